"""Where the search for a driven model's maximum starts."""

from typing import TYPE_CHECKING

import numpy as np

from .driven_law import Diffusion
from .parameters import Values

if TYPE_CHECKING:
    from .driven_process import DrivenProcess

VOLATILITIES = (0.001, 0.005, 0.02, 0.08, 0.3, 1.0)
# (gamma, eps in mean gaps): the paper's, whose rate has deep bursts, and a rate that is close to lognormal.
SHAPES = ((0.64, 0.05), (2.0, 5.0))


def _vectors(process: "DrivenProcess") -> Values:
    """The factor and the levels of a Poisson process, each against its held entry."""
    counts, seconds = process.tally
    level = (counts.sum(1) + 1) / (seconds.sum(1) + process.gap)
    vectors = {"level": level, "factor": (counts.sum(0) + 1) / (level @ seconds + 1)}
    return {
        name: vectors[name] / vectors[name][~np.isnan(process.space.parameters[name].fixed)].mean()
        for name in process.sizes
    }


def find_starts(process: "DrivenProcess") -> list[Values]:
    """For each shape, the most likely of a few volatilities, with the `tau0` that gives the events' mean rate."""
    space, vectors, starts = process.space, _vectors(process), []
    for gamma, eps in SHAPES:
        shape = {"gamma": gamma, "eps": eps * process.gap} | dict(process.model.fixed)
        scaled = Diffusion(1.0, 1.0, shape["gamma"], shape["eps"] / process.gap, process.model.m)
        best, start = -np.inf, None
        for volatility in VOLATILITIES[:1] if "sigma" in shape else VOLATILITIES:
            guess = {"tau0": process.gap * scaled.mean_rate, "sigma": volatility * (shape["eps"] + process.gap)}
            values = space.values(space.locate(process.own(guess | shape | vectors)))
            score = process.run(process.report(values), process.steps, process.data["nodes"]).loglik(process.steps)
            if start is None or score > best:
                best, start = score, values
        assert start is not None
        starts.append(start)
    return starts
