"""A Hawkes process's learned baseline. Its own `mu` is then the baseline's level: its mean over the open time.

The likelihood is close to quadratic in the baseline and the kernel's weights themselves. So the pilot's score and
information can be carried to any other level and kernel, and `recursion/random_walk.py` whitens the baseline for those.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import helmert

from ...arrays import Floats
from ...events import Events
from ...recursion import random_walk
from ..learned.baseline import LearnedBaseline
from ..learned.latent import INNOVATIONS, Latent
from ..parameters import Values

# So many knots are laid at a time, to bound the memory that many draws need.
BATCH = 100_000


def _transform(z: Floats, score: Floats, steps: Floats, size: Floats, *table: Floats) -> tuple[Floats, Floats]:
    """`random_walk.transform` with any leading axes."""
    leading, count = z.shape[:-1], max(BATCH // z.shape[-1], 1)
    rows: list[Floats] = [
        np.broadcast_to(x, (*leading, x.shape[-1])).reshape(-1, x.shape[-1]) for x in (z, score, steps)
    ]
    rows.append(np.broadcast_to(size, leading).ravel())
    parts = [
        random_walk.transform(*(np.ascontiguousarray(x[first : first + count]) for x in rows), *table)[:2]
        for first in range(0, len(rows[0]), count)
    ]
    x, density = (np.concatenate(part) for part in zip(*parts, strict=True))
    return x.reshape(*leading, -1), density.reshape(leading)


def _bumps(logs: Any, data: Mapping[str, Any], xp: Any) -> Any:
    """How near each log-timescale is to those of the pilot. One far below them counts as the first."""
    grid = data["pilot_grid"]
    place = (logs - grid[0]) / (grid[1] - grid[0])
    place = (place + xp.sqrt(place**2 + 0.01)) / 2
    bumps = xp.exp(-((place[..., None] - data["pilot_places"]) ** 2))
    return bumps / (bumps.sum(-1, keepdims=True) + 1e-9)


class HawkesLatent(Latent):
    """With types, there is one walk that they share, and one for each contrast between them, with sizes of their own.

    If the types' drifts were independent, a common one could only be read as excitation between them.
    """

    def __init__(self, baseline: LearnedBaseline, events: Events, stop: float, typed: bool, terms: Callable) -> None:
        """`terms` gives, for (values, data, xp), the (branching, tau) of the kernel of an average event."""
        super().__init__(baseline, events)
        self._stop, self._typed, self._terms = stop, typed, terms
        self.size_shape = (2,) * typed
        self.words = {"mu": "{mu}; about that, a smooth shape, sharp features and a random walk in its log"}

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.events.type_names) if self._typed else 1, sum(self.pilot.walk.basis.shape))

    @cached_property
    def data(self) -> Values:
        pilot, walk, fit = self.pilot, self.pilot.walk, self.pilot.fit
        seen = np.where(np.append(-np.inf, walk.knots[:-1]) < self._stop, 1, 1e-9)
        information = walk.information(fit.information.totals * seen)
        shares = walk.seconds / walk.seconds.sum()
        data = {"pilot_grid": np.log(pilot.terms.tau), "pilot_places": np.arange(len(pilot.weights), dtype=float)}
        cross = information.centred(fit.cross * seen)
        data |= {
            "walk_table": information.arrays[0],
            "walk_gram": information.arrays[1],
            "walk_variances": walk.variances,
            "walk_offset": walk.offset - walk.offset.max(),
            "knot_shares": shares,
            "pilot_mean": np.asarray(fit.rates @ shares),
            "pilot_share": np.asarray(fit.share),
            "pilot_score": information.centred(information.times(pilot.logs))[None],
            "pilot_slopes": information.centred(fit.slopes * seen) + pilot.weights @ cross,
            "pilot_cross": np.linalg.solve(_bumps(data["pilot_grid"], data, np), cross),
            "informed": np.ones(()),
        }
        if not self._typed:
            return data
        assert self.events.types is not None
        mixing, shares, contrasts = self._contrasts(self.events.types)
        scores = np.vstack([data["pilot_score"], information.centred(information.times(contrasts))])
        common = (np.arange(len(shares)) == 0) * 1.0
        return data | {"pilot_score": scores, "walk_mixing": mixing, "walk_shares": shares, "walk_common": common}

    def _contrasts(self, types: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """Each walk's weight in each type; its share of the information; and a rough value of each contrast."""
        count, knots, (lefts, fractions) = self.shape[0], len(self.pilot.logs), self.pilot.places
        places = types.astype(int) * knots + lefts
        counts = np.bincount(places, 1 - fractions, count * knots) + np.bincount(places + 1, fractions, count * knots)
        counts = counts.reshape(count, knots)
        shares = (counts.sum(1) + 1e-3) / (counts.sum() + 1e-3 * count)
        contrasts = helmert(count) - (helmert(count) @ shares)[:, None]
        strengths, directions = np.linalg.eigh(contrasts * shares @ contrasts.T)
        contrasts = directions.T @ contrasts
        rough = contrasts @ counts / (counts.sum(0) + 1) / strengths[:, None]
        return np.vstack([np.ones(count), contrasts]).T, np.append(1, strengths), rough

    def lay(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[dict[str, Any], Any]:
        transform: Any = _transform
        if xp is not np:
            from ...recursion.ops.random_walk import RandomWalk

            transform = RandomWalk()
        mu, sizes = values["mu"], [values[name] for name in self.names]
        level = (mu.sum(-2) if self._typed else mu).sum(-1, keepdims=True) / data["pilot_mean"]
        # The information grows as the square of the level, until the baseline has replaced all slow excitation.
        share = data["pilot_share"]
        root = level * xp.sqrt(data["informed"]) * ((1 + share**16) / (1 + (share * level) ** 16)) ** (1 / 32)
        branching, tau = self._terms(values, data, xp)
        weights = (branching[..., None] * _bumps(xp.log(tau), data, xp)).sum(-2)
        moved = ((data["pilot_slopes"] - weights @ data["pilot_cross"]) / level)[..., None, :]
        if self._typed:
            common = data["walk_common"]
            sizes = [x[..., 0][..., None] * common + x[..., 1][..., None] * (1 - common) for x in sizes]
            root, moved = root * xp.sqrt(data["walk_shares"]), moved * common[:, None]
        else:
            sizes = [x[..., None] for x in sizes]
        (drift, shape_size, level_step), variances, unit = sizes, data["walk_variances"], root[..., None]
        steps = drift[..., None] ** 2 * variances[0] + level_step[..., None] ** 2 * variances[1] + variances[2]
        inputs = unit * (data["pilot_score"] + moved), unit**2 * steps, root * shape_size
        logs, density, *_ = transform(values[INNOVATIONS], *inputs, data["walk_table"], data["walk_gram"])
        logs = data["walk_mixing"] @ (logs / unit) if self._typed else (logs / unit)[..., 0, :]
        laid = {name: value for name, value in values.items() if name != INNOVATIONS}
        factors = xp.exp(logs + data["walk_offset"])
        means = (factors * data["knot_shares"]).sum(-1, keepdims=True)
        return laid | {"mu": mu.sum(-1, keepdims=True) / means * factors}, density.sum(-1)

    def started(self, values: Mapping[str, Any]) -> Values:
        """The level is the mean of a `mu` that is given at each knot."""
        mu, seconds = values["mu"], self.pilot.walk.seconds
        return super().started(values) | {"mu": mu if mu.shape[-1] == 1 else mu @ seconds[:, None] / seconds.sum()}

    def poisson(self) -> Values:
        """The pilot's baseline, raised to explain the events alone."""
        rates = self.pilot.fit.rates
        return {"mu": rates * len(self.events) / (rates @ self.pilot.walk.seconds)}

    def ends(self, values: Values) -> tuple[Values, Values]:
        """These values with no drift to speak of; and with a strong one."""
        return values | {"drift": 0 * values["drift"]}, values | {
            "drift": 2 * np.abs(values["drift"]) + 4 * self.units["drift"]
        }
