"""A slow, obvious Hawkes likelihood written straight from the paper, and data that several tests share."""

import signal

import numpy as np
import pandas as pd

import bayeshawkes as bh

PAPER = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
BY_SPAN = bh.SpanBaseline()
"""Most tests are of the kernels. Those of the default baseline ask for it."""
EXP2 = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline())
KERNELS = ["exp1", "exp2", "exp3", "exp4", "exp5", "pl15", "pl30", "hbb15", "hbb30", "plx15"]


def hawkes(name, baseline=BY_SPAN, **options):
    return bh.Hawkes(bh.kernel_named(name), baseline, **options)


def amplitudes(kernel, params):
    """(alpha, tau) such that phi(t) = sum alpha * exp(-t / tau)."""
    tau = np.array(params.get("tau", []), dtype=np.longdouble)
    alpha = np.array(params.get("branching", []), dtype=np.longdouble) / tau
    for law in kernel.parametric:
        a = params["tau0"] * np.longdouble(law.m) ** np.arange(law.M)
        heights = (a / a[0]) ** -(1 + params["epsilon"])
        if law.cutoff:
            a, heights = np.append(a, a[0] / law.m), np.append(heights, -heights.sum())
        heights *= (params["n"] - alpha @ tau) / (heights @ a)
        alpha, tau = np.append(alpha, heights), np.append(tau, a)
    return alpha, tau


class Oracle:
    """O(N^2), in extended precision. The baseline is linear between `knots`, or constant."""

    def __init__(self, kernel, events, params, knots=(0.0,)):
        self.alpha, self.tau = amplitudes(kernel, params)
        self.events, self.knots, self.mu = events, np.array(knots), np.broadcast_to(params["mu"], len(knots))

    def baseline(self, t):
        return np.interp(t, self.knots, self.mu)

    def sources(self, segment):
        start, end = self.events.segments[segment]
        own = self.events.times[np.searchsorted(self.events.segments[:, 1], self.events.times) == segment]
        return np.append(self.events.history if segment == 0 else [], own).astype(np.longdouble), start, end

    def intensity(self, t):
        sources, start, _ = self.sources(np.searchsorted(self.events.segments[:, 1], t))
        lags = t - sources[sources < t]
        return self.baseline(t) + (self.alpha * np.exp(-lags[:, None] / self.tau)).sum() if t >= start else 0.0

    def compensator(self, t):
        total = 0.0
        for segment in range(len(self.events.segments)):
            sources, start, end = self.sources(segment)
            if (stop := min(t, end)) > start:
                grid = np.unique(np.clip([start, stop, *self.knots], start, stop))
                sources = sources[sources < stop, None]
                begun = np.maximum(sources, start)
                shares = np.exp((sources - begun) / self.tau) * -np.expm1((begun - stop) / self.tau)
                total += np.trapezoid(self.baseline(grid), grid) + (self.alpha * self.tau * shares).sum()
        return total

    def loglik(self):
        return float(sum(np.log(self.intensity(t)) for t in self.events.times) - self.compensator(self.events.end))


def differences(function, point, step=1e-6):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / (2 * step)


def sliced(events, width, seed=0):
    """What a clock with this tick leaves of exact times: each is spread anew within its tick."""
    ticks = np.floor(events.times / width) + np.random.default_rng(seed).random(len(events))
    return bh.Events(np.sort(ticks * width), events.start, events.end, resolution=width)


def poisson_day(count, seed, start=0.0):
    """6.5 hours with no excitation, whose edges are three times as busy as midday."""
    rng = np.random.default_rng(seed)
    place = rng.uniform(-1, 1, rng.poisson(count * 1.8))
    place = place[3 * rng.random(len(place)) < 1 + 2 * place**2]
    return bh.Events(start + np.sort(place + 1) * 11700, start, start + 23400)


def reference(shared_data, name):
    """A reference window, and its row of known optima."""
    optima = pd.read_csv(shared_data / "reference/optima.csv", index_col="file").loc[f"{name}.csv"]
    return bh.Events(pd.read_csv(shared_data / f"reference/{name}.csv")["seconds"], 0.0, optima["end"]), optima


REFERENCES = ["amzn-hour", "xrp-4h", "ibm13-hour", "xrp-day", "mtgox", "ibm99-day"]


SIDES = {"mu": [0.03, 0.02], "branching": [[[0.3, 0.25], [0.04, 0.15]], [[0.02, 0.1], [0.35, 0.3]]], "tau": [0.15, 21]}
BY_SIDE = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline(), types=("buy", "sell"))


def interruptible():
    """For `preexec_fn`: a child inherits an ignored Ctrl-C from a test run in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
