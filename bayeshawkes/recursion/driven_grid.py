"""Grids of mean gaps, and the driven Poisson process's diffusion as a chain on them.

From one event to the next, `u = log tau` moves with variance `c^2 = (sigma / (eps + tau))^2`, in the potential
`psi = (2 gamma - 1) u - (tau / tau0)^m`: its generator is `c^2 (f'' + psi' f') / 2`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Floats
from .driven_solve import LEAST_NODES, SIMD_WIDTH

COARSE_STEP, FINE_STEP = 0.12, 0.03
# Nodes per unit of log tau, at a step of 1: `SPARSE` far from the mean gap, and more by `CROWD` at most, at `PEAK`
# mean gaps. The rate moves least at long gaps, so the filter knows it best there; much longer ones are rare.
SPARSE, CROWD, PEAK = 0.3, 1.1, 2.0
# In mean gaps: the least that a grid reaches up to, and the furthest that it reaches either way.
LEAST_TOP, FURTHEST = 8.0, 1e20
RUN = 20


def spaced_nodes(gap: float, low: float, high: float, step: float) -> Floats:
    """Increasing mean gaps that cover `low` to `high`, at most `step` apart, in a number that the filter takes.

    One is the mean `gap` itself, so that a rate that never moves is on the grid.
    """
    logs = np.linspace(-2, 2, 4001) * np.log(FURTHEST)
    places = SPARSE * logs + 4 * CROWD * (np.arctan(np.sqrt(np.exp(logs) / PEAK)) - np.arctan(PEAK**-0.5))
    first, last = np.interp(np.log(np.clip([low / gap, high / gap], 1 / FURTHEST, FURTHEST)), logs, places)
    count = max(int(np.ceil(((last - first) / step + 2) / SIMD_WIDTH)) * SIMD_WIDTH, LEAST_NODES)
    step = (last - first) / (count - 2)
    top = int(np.ceil(last / step))
    return gap * np.exp(np.interp(step * np.arange(top + 1 - count, top + 1), places, logs))


def wide_nodes(gaps: Floats, gap: float, step: float, high: float = 0.0) -> Floats:
    """A grid that reaches beyond every one of the `gaps`, and at least up to `high`."""
    shortest = gaps.min(where=gaps > 0, initial=gap)
    return spaced_nodes(gap, min(1e-4 * gap, shortest / 5), max(LEAST_TOP * gap, gaps.max(), high), step)


def narrow_nodes(gaps: Floats, gap: float, step: float) -> Floats:
    """A cheaper grid, which follows every burst down, but not a lone short gap."""
    gaps = gaps[gaps > 0]
    runs = gaps[: len(gaps) // RUN * RUN].reshape(-1, RUN)
    low = min(gap / 100, np.median(runs, axis=1).min(initial=gap) / 10, np.quantile(np.append(gaps, gap), 0.002))
    return spaced_nodes(gap, low, max(LEAST_TOP * gap, gaps.max(initial=0)), step)


def chain_on(nodes: Any, params: Mapping[str, Any], m: Any, xp: Any = np) -> Any:
    """The filter's chain. It starts from the stationary law in time. `xp` is numpy or `pytensor.tensor`."""
    tau0, sigma, gamma, eps, logs = params["tau0"], params["sigma"], params["gamma"], params["eps"], xp.log(nodes)
    spans = logs[1:] - logs[:-1]
    widths = (xp.concatenate([spans[:1], spans]) + xp.concatenate([spans, spans[-1:]])) / 2
    potential = (2 * gamma - 1) * logs - xp.exp(m * (logs - xp.log(tau0)))
    # Scharfetter and Gummel's weights, d / (1 - exp(-d)), keep the stationary law and the drift on a steep slope.
    slopes = potential[1:] - potential[:-1]
    sizes = xp.sqrt(slopes**2 + 1e-12)
    shared, none = sizes / -xp.expm1(-sizes) / spans, xp.zeros(1)
    speeds = (sigma / (eps + nodes)) ** 2 / (2 * widths)
    up = speeds * xp.concatenate([shared * xp.exp((slopes - sizes) / 2), none])
    down = speeds * xp.concatenate([none, shared * xp.exp(-(slopes + sizes) / 2)])
    return xp.stack([1 / nodes, potential + logs + 2 * xp.log(eps + nodes) + xp.log(widths), up, down])
