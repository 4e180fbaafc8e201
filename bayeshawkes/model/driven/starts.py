"""Where the search for a driven model's maximum starts."""

import numpy as np

from ..baselines import poisson_rates
from ..parameters import Values
from .law import Diffusion
from .likelihood import DrivenLikelihood

VOLATILITIES = (0.001, 0.005, 0.02, 0.08, 0.3, 1.0)
# (gamma, eps in mean gaps): the paper's, whose rate has deep bursts, and a rate that is close to lognormal.
SHAPES = ((0.64, 0.05), (2.0, 5.0))
# A record this long has one clear maximum, so the first shape is enough.
MANY_EVENTS = 30_000


def _vectors(process: DrivenLikelihood) -> Values:
    """The factor and the levels of a Poisson process, each against its held entry."""
    if process.latent:
        return process.started({})
    counts, seconds = process.layout.tally(process.events)
    vectors = dict(zip(("factor", "level"), poisson_rates(counts, seconds, process.gap), strict=True))
    own = {p.name: np.full(p.shape, process.space.parameters[p.name].start) for p in process.baseline.parameters}
    return own | {
        name: vectors[name] / vectors[name][~np.isnan(process.space.parameters[name].fixed)].mean()
        for name in process.vectors
    }


def find_starts(process: DrivenLikelihood) -> list[Values]:
    """For each shape, the most likely of a few volatilities, with the `tau0` that gives the events' mean rate."""
    space, vectors, steps = process.space, _vectors(process), process.steps

    def score(values: Values) -> float:
        return process.run(process.report(values), steps).loglik(steps)

    starts = []
    for gamma, eps in SHAPES[: 1 if len(process.times) > MANY_EVENTS else None]:
        shape = {"gamma": gamma, "eps": eps * process.gap} | dict(process.model.fixed)
        scaled = Diffusion(1.0, 1.0, shape["gamma"], shape["eps"] / process.gap, process.model.m)
        guesses = [
            {"tau0": process.gap * scaled.mean_rate, "sigma": volatility * (shape["eps"] + process.gap)}
            for volatility in VOLATILITIES
        ]
        starts.append(max((space.values(space.locate(process.own(x | shape | vectors))) for x in guesses), key=score))
    return starts
