"""A particle filter for the driven Poisson process, written from its equations, and data that tests share."""

import numba
import numpy as np

import bayeshawkes as bh
from bayeshawkes.model.driven.model import DrivenPoisson

DRIVEN = DrivenPoisson(bh.ConstantBaseline())
PAPER = {"tau0": 1.0, "sigma": 0.006, "gamma": 0.64, "eps": 0.05}
LIVELY = {"tau0": 2.0, "sigma": 0.15, "gamma": 1.2, "eps": 0.5}


def first_events(count, seed, params=PAPER, model=DRIVEN):
    """This many events from time 0, and half of the gap after the last."""
    duration = 2.0 * count
    while len(times := bh.simulate(model, params, duration, seed=seed).times) <= count:
        duration *= 2
    return bh.Events(times[:count], 0.0, times[count - 1 : count + 1].mean())


def with_gaps(events, first, change):
    """The same events, with `change` applied to the gaps from `first` on."""
    gaps = np.diff(events.times, prepend=0)
    changed = change(gaps[first:])
    gaps[first : first + len(changed)] = changed
    return bh.Events(np.cumsum(gaps), 0.0)


@numba.njit
def _particles(rng, gaps, rest, tau, tau0, sigma, gamma, eps, m, own_wait):
    weights, total = np.full(len(tau), 1 / len(tau)), 0.0
    for gap in gaps:
        weights *= np.exp(-gap / tau) / tau
        total += np.log(weights.sum())
        weights /= weights.sum()
        if (weights**2).sum() * len(tau) > 1.5:
            marks = (rng.random() + np.arange(len(tau))) / len(tau) * (1 - 1e-9)
            tau, weights = tau[np.searchsorted(np.cumsum(weights), marks)], np.full(len(tau), 1 / len(tau))
        for i in range(len(tau)):
            scale, wait = sigma / (eps + tau[i]), gap / tau[i] if own_wait else rng.standard_exponential()
            drift = scale**2 * (gamma - 0.5 - m / 2 * ((tau[i] / tau0) ** 2 if m == 2 else (tau[i] / tau0) ** m))
            tau[i] = max(tau[i] * np.exp(drift * wait + scale * np.sqrt(wait) * rng.standard_normal()), 1e-30)
    return total + np.log((weights * np.exp(-rest / tau)).sum())


def particle_loglik(events, params, count, seed, m=2.0, own_wait=False):
    """One segment's log-likelihood. With `own_wait`, each step's length is its event's gap, as in the simulator."""
    rng, y = np.random.default_rng(seed), np.linspace(1e-6, 30, 3_000_000)
    law = np.cumsum((params["eps"] / params["tau0"] + y) ** 2 * y ** (2 * params["gamma"] - 1) * np.exp(-(y**m)))
    tau = params["tau0"] * np.interp((np.arange(count) + 0.5) / count, law / law[-1], y)
    gaps, rest = np.diff(events.times, prepend=events.start), events.end - events.times[-1]
    return _particles(rng, gaps, rest, tau, *(float(params[name]) for name in PAPER), float(m), own_wait)
