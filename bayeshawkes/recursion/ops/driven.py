"""The log-likelihood of the driven Poisson process as an Op."""

from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.tensor import TensorLike, TensorVariable

from ...events import Events
from .. import driven_filter
from ..driven_grid import FINE_STEP, chain_on, wide_nodes
from ..driven_steps import cut_steps
from ..holes import merger_of
from ..intervals import cut_intervals
from .base import LoglikOp


class DrivenLoglik(LoglikOp):
    """(gaps, kinds, chain) -> the log-likelihood, and its gradients in the gaps and the chain.

    `recursion/driven_filter.py` describes the inputs. Most models want `driven_loglik`, which builds them.
    """

    loop = driven_filter.loglik_gradient
    input_ndims, output_ndims, shaped_like = (1, 1, 2), (0, 1, 2), (0, 2)


def scored_loglik(gaps: Any, kinds: Any, warm: Any, chain: Any) -> TensorVariable:
    """The log-likelihood of the steps after the first `warm`, given those."""
    count = warm.astype("int64")
    whole, history = DrivenLoglik()(gaps, kinds, chain)[0], DrivenLoglik()(gaps[:count], kinds[:count], chain)[0]
    return whole - pt.switch(pt.isinf(history), 0.0, history)


@pytensor.config.change_flags(floatX="float64")
def driven_loglik(
    events: Events,
    tau0: TensorLike,
    sigma: TensorLike,
    gamma: TensorLike,
    eps: TensorLike,
    *,
    m: float = 2.0,
    step: float = FINE_STEP,
) -> TensorVariable:
    """The log-likelihood of `events`, as a scalar for `pm.Potential`. It is minus infinity for impossible values.

    `tau0`, `sigma` and `eps` are in seconds, and `gamma` is above 1/2. `step` is the spacing of the grid of mean
    gaps: the cost goes as its inverse and the error as its square. 0.1 is enough for most sampling.
    """
    if not isinstance(events, Events):
        raise TypeError(f"Expected Events, not {type(events).__name__}: use read_events or Events first.")
    if not (0 < m < np.inf and 1e-3 <= step <= 1):
        raise ValueError(f"m must be positive, and step from 0.001 to 1, not {m!r} and {step!r}.")
    given: list[Any] = [pt.as_tensor(x).astype("float64") for x in (tau0, sigma, gamma, eps)]
    if any(x.ndim for x in given):
        raise ValueError("tau0, sigma, gamma and eps must be scalars.")
    steps = cut_steps(
        events.times, events.history, cut_intervals(events.segments, np.empty(0)), merger=merger_of(events)
    )
    nodes = wide_nodes(steps.gaps, events.duration / max(len(events), 1), step)
    # Constants would enter the key of the compiled code, so that each new record would compile anew.
    data = {"gaps": steps.gaps, "kinds": steps.kinds, "warm": np.asarray(float(steps.warm)), "nodes": nodes}
    gaps, kinds, warm, grid = (pytensor.shared(x, name=f"event_{name}") for name, x in data.items())
    possible = (given[0] > 0) & (given[1] > 0) & (given[2] > 0.5) & (given[3] >= 0)
    params = {
        name: pt.switch(possible, x, 1.0) for name, x in zip(("tau0", "sigma", "gamma", "eps"), given, strict=True)
    }
    value = scored_loglik(gaps, kinds, warm, chain_on(grid, params, float(m), pt))
    if events.merging:
        value = value + pytensor.shared(steps.constant, name="event_dead_constant")
    return pt.switch(possible, value, -np.inf)
