"""A kernel and a baseline as a user would write them."""

from dataclasses import dataclass

import numpy as np

import bayeshawkes as bh


@dataclass(frozen=True)
class Bump(bh.Kernel):
    """Weights that are Gaussian in the log of the timescale."""

    count: int = 5
    parameters = (
        bh.Parameter("centre", timescale=True),
        bh.Parameter("width", prior=bh.Prior("Beta", alpha=2, beta=2), note="in decades"),
    )

    def terms(self, params, xp):
        steps = np.linspace(-1, 1, self.count)
        return xp.exp(-((steps / (0.1 + params["width"])) ** 2) / 2), params["centre"] * 10**steps


class Opening(bh.Baseline):
    """A rate that fades, or rises, from the moment `bell` on."""

    parameters = (bh.Parameter("lift", prior=bh.Prior("Normal", mu=0, sigma=1)), bh.Parameter("fade", timescale=True))

    def __init__(self, bell=0.0):
        self.bell = bell

    def shape(self, params, t, xp):
        return xp.exp(params["lift"] * xp.exp(-abs(t - self.bell) / params["fade"]))
