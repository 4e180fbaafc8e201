"""Simulated markets with a known branching ratio, whose baselines move in ways that no model here assumes."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

import bayeshawkes as bh

HOUR, DAY, RATE, STEP = 3600.0, 23400.0, 0.8, 0.5


def flat(t, rng):
    return np.ones(len(t))


def u_shape(t, rng):
    return (1 + 8 * (t / t[-1] - 0.5) ** 2) * 3 / 5


def drift(sd, memory):
    def shape(t, rng):
        kept = np.exp(-STEP / memory)
        logs = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=len(t)), zi=[kept * rng.normal()])[0]
        return np.exp(sd * logs) / np.exp(sd * logs).mean()

    return shape


def news(count, height, decay):
    def shape(t, rng):
        lags = t - rng.uniform(0.05, 0.95, (count, 1)) * t[-1]
        return 1 + height * (np.exp(-np.abs(lags) / decay) * (lags >= 0)).sum(0)

    return shape


def times_of(*shapes):
    return lambda t, rng: np.prod([shape(t, rng) for shape in shapes], axis=0)


def cascade(rng, shape, length, terms, rate=RATE):
    """Immigrants, each of which has Poisson children, and so on. This shares no code with the package's simulator."""
    grid = np.arange(0, length, STEP)
    counts = rng.poisson(rate * (1 - sum(n for n, _ in terms)) * STEP * shape(grid, rng))
    born = [np.repeat(grid, counts) + STEP * rng.random(counts.sum())]
    while len(born[-1]) and terms:
        parents = [np.repeat(born[-1], rng.poisson(n, len(born[-1]))) for n, _ in terms]
        children = np.concatenate(
            [x + rng.exponential(tau, len(x)) for x, (_, tau) in zip(parents, terms, strict=True)]
        )
        born.append(children[children < length])
    return np.sort(np.concatenate(born))


def whole(times, length, rng):
    return bh.Events(times, 0.0, length)


def stray(lead):
    return lambda times, length, rng: bh.Events(np.append(times[0] - lead, times))


def early_hours(times, length, rng):
    return bh.Events(times, -600.0, length)


def halt(seconds):
    def cut(times, length, rng):
        start = rng.uniform(0.2, 0.7) * length
        return bh.Events(times[(times < start) | (times > start + seconds)], 0.0, length)

    return cut


def auction(times, length, rng):
    return bh.Events(np.sort(np.append(times, rng.uniform(0.1, 0.9) * length + rng.random(200))), 0.0, length)


def short_records(times, length, rng):
    records = [cascade(rng, flat, 100.0, STEADY) for _ in range(40)]
    return bh.chain_events({str(i): bh.Events(x, 0.0, 100.0) for i, x in enumerate(records)})


class Market(NamedTuple):
    length: float
    shape: object
    terms: list
    """Each term's (branching ratio, timescale)."""
    width: float
    """The widest median 90% interval that is still of use."""
    accident: object = whole

    @property
    def n(self):
        return sum(n for n, _ in self.terms)

    def events(self, seed):
        rng = np.random.default_rng(seed)
        return self.accident(cascade(rng, self.shape, self.length, self.terms), self.length, rng)

    def by_side(self, seed, same=0.75):
        """Buys and sells on one baseline, where an event's children keep its side with the probability `same`."""
        rng, ((n, tau),) = np.random.default_rng(seed), self.terms
        times = [cascade(rng, self.shape, self.length, [], RATE * (1 - n))]
        sides = [rng.choice([-1, 1], len(times[0]))]
        while len(times[-1]):
            counts = rng.poisson(n, len(times[-1]))
            children = np.repeat(times[-1], counts) + rng.exponential(tau, counts.sum())
            kinds = np.repeat(sides[-1], counts) * np.where(rng.random(len(children)) < same, 1, -1)
            times.append(children[children < self.length])
            sides.append(kinds[children < self.length])
        order = np.argsort(np.concatenate(times))
        return bh.Events(np.concatenate(times)[order], 0.0, self.length, sides=np.concatenate(sides)[order])


STEADY = [(0.5, 1.0)]
MARKETS = {
    "steady hour": Market(HOUR, flat, [(0.37, 0.15), (0.42, 21.0)], 0.25),
    "opening hour": Market(HOUR, lambda t, rng: 0.6 + 2.4 * np.exp(-t / 600), [(0.3, 0.5)], 0.25),
    "drifting Poisson hour": Market(HOUR, drift(0.5, 600), [], 0.45),
    "drifting hour": Market(HOUR, drift(0.5, 600), [(0.4, 1.0)], 0.35),
    "fast day": Market(DAY, u_shape, [(0.3, 0.1), (0.4, 5.0)], 0.08),
    "slow day": Market(DAY, u_shape, [(0.7, 100.0)], 0.45),
    "slower day": Market(DAY, u_shape, [(0.3, 0.5), (0.4, 300.0)], 0.5),
    "drifting day": Market(DAY, times_of(u_shape, drift(0.4, 900)), [(0.4, 1.0)], 0.2),
    "news day": Market(DAY, times_of(u_shape, news(4, 8, 120)), [(0.4, 1.0)], 0.2),
    "sharp day": Market(
        DAY,
        lambda t, rng: 0.7 + 2 * np.exp(-t / 1000) + 1.5 * np.exp((t - DAY) / 900),
        [(0.3, 0.2), (0.35, 200.0)],
        0.5,
    ),
    "stray trade, 5 min": Market(HOUR, flat, STEADY, 0.25, stray(300)),
    "stray trade, 10 min": Market(HOUR, flat, STEADY, 0.25, stray(600)),
    "stray trade, Poisson": Market(HOUR, flat, [], 0.25, stray(600)),
    "early hours": Market(HOUR, flat, STEADY, 0.25, early_hours),
    "halt, 5 min": Market(2 * HOUR, flat, STEADY, 0.25, halt(300)),
    "halt, 10 min": Market(2 * HOUR, flat, STEADY, 0.25, halt(600)),
    "auction": Market(4750.0, flat, STEADY, 0.25, auction),
    "forty records": Market(100.0, flat, STEADY, 0.25, short_records),
    "near critical": Market(2 * HOUR, flat, [(0.95, 1.0)], 0.25),
    "near critical, two terms": Market(DAY, flat, [(0.45, 0.2), (0.5, 10.0)], 0.25),
    "change of regime": Market(2 * HOUR, lambda t, rng: np.where(t < rng.uniform(2000, 5000), 0.5, 1.8), STEADY, 0.25),
    "small news": Market(2 * HOUR, news(3, 4, 40), STEADY, 0.25),
}
