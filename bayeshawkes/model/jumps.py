"""Sizes and seasons, which scale what an event excites. Each has a mean of 1, so `n` stays the mean branching ratio."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..events import Events
from ..recursion import jumps
from .baselines import ONE_LEVEL, DailyBaseline
from .coordinates import Block, Layer
from .distributions import STANDARD, Prior
from .parameters import Named, Parameter, Values

SEASON_SPACING = 1800.0
UNSIZED_DRAWS = 10_000
# The log of a season is asinh(amplitude * sinh(TAILS * g)), where g is a Gaussian process over the day
# with correlation exp(-hours apart / SMOOTHING). Without those heavy tails, a short lull would be smoothed away.
SMOOTHING, TAILS = 2.0, 1.5
AMPLITUDE = Prior("HalfNormal", sigma=0.1)


class Jump:
    """A factor on what each event excites, laid over some events. At its parameters' starts it is 1."""

    parameters: Sequence[Parameter]
    data: Values
    uncounted = 0
    """The directions of its parameters in which it does not change."""
    prior: Layer | None = None
    """In place of the parameters' own priors."""
    by_part = False
    """Whether each part of the kernel has its own row of factors."""

    @property
    def reported(self) -> Sequence[Parameter]:
        """As users see them."""
        return self.parameters

    def of(self, values: Named, data: Named, xp: Any) -> Any:
        """For one set of values, its rows of factors by event."""
        raise NotImplementedError

    def public(self, values: Named, data: Named) -> dict[str, Any]:
        return {p.name: values[p.name] for p in self.parameters}

    def pool(self, values: Values, types: int, rng: np.random.Generator) -> tuple[Any, Floats, Floats] | None:
        """If a simulation draws it at random: any sizes to draw from, by type; their jumps; where each type's begin."""


class Marks(Jump):
    """An event's jump is `size**size_exponent`, over the mean of that among the events of its type."""

    EXPONENT = Parameter("size_exponent", prior=STANDARD, start=0.0, within=(-5, 5))

    def __init__(self, events: Events, scored: int, groups: Any) -> None:
        """`scored` events count in the likelihood. `groups` has every event's type, or zeros."""
        if events.sizes is None and len(events):
            raise ValueError(
                "Marks need the trades' sizes, and these events have none: name their column with size= (--size)."
            )
        self.events, self.groups, self.sizes = events, groups, np.ones(0) if events.sizes is None else events.sizes
        self.known = len(events)
        """Sizes are scaled by, and drawn from, those of this many first events: a forecast must not see the rest."""
        # A size of zero has no logarithm, and counts as the smallest other one.
        least = self.sizes.min(where=self.sizes > 0, initial=self.sizes.max(initial=0) or 1.0)
        logs, history = np.log(np.maximum(self.sizes, least)), np.zeros(len(events.history))
        self.logs = logs - logs.sum() / max(len(logs), 1)
        self.parameters = [replace(self.EXPONENT, scale=0.3 * np.sqrt(1 + self.logs @ self.logs))]
        self.data = {"size_logs": np.append(history, self.logs[:scored])}
        self.data["size_groups"] = np.append(history - 1, groups[:scored])

    def of(self, values: Named, data: Named, xp: Any) -> Any:
        if xp is not np:
            from ..recursion.ops.marked import SizeJumps

            return SizeJumps()(data["size_logs"], data["size_groups"], values["size_exponent"])[0][None, :]
        factors = jumps.size_jumps(data["size_logs"], data["size_groups"], float(values["size_exponent"]))[0]
        if self.known < len(self.events):
            groups, seen = data["size_groups"].astype(int) + 1, len(self.events.history) + self.known
            sums, counts = (np.bincount(groups[:seen], x, groups.max() + 1) for x in (factors[:seen], None))
            factors = factors * np.divide(counts, sums, out=np.ones(len(sums)), where=sums > 0)[groups]
        return factors[None, :]

    def pool(self, values: Values, types: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """The sizes are the events' own. A type with none gets standard lognormal ones."""
        chosen = [(self.groups == kind) & (np.arange(len(self.groups)) < self.known) for kind in range(types)]
        made = [np.zeros(0) if mine.any() else rng.normal(size=UNSIZED_DRAWS) for mine in chosen]
        logs = [np.append(self.logs[mine], more) for mine, more in zip(chosen, made, strict=True)]
        sizes = [np.append(self.sizes[mine], np.exp(more)) for mine, more in zip(chosen, made, strict=True)]
        counts = [len(each) for each in logs]
        groups = np.repeat(np.arange(types, dtype=float), counts)
        factors = jumps.size_jumps(np.concatenate(logs), groups, float(values["size_exponent"]))[0]
        return np.concatenate(sizes), factors, np.cumsum([0.0, *counts])


def season_hours(events: Events) -> tuple[float, ...]:
    """A knot about every half hour, over the hours traded."""
    return tuple(DailyBaseline(spacing=SEASON_SPACING, days_per_level=ONE_LEVEL).resolve(events).hours or ())


class Seasons(Jump):
    """Each of the kernel's `parts` has a `season`: a factor that is linear between `hours`, taken at the event."""

    by_part = True

    def __init__(self, events: Events, times: Floats, hours: Sequence[float], parts: int) -> None:
        self.events, self.hours, self.uncounted = events, np.array(hours, dtype=float), parts
        self._shape, shape = DailyBaseline(hours, days_per_level=ONE_LEVEL), (parts, len(hours))
        self._layout, first = self._shape.layout(events), min([events.start, *events.history[:1]])
        lengths = np.diff(self.hours, prepend=hours[0], append=hours[-1])
        self.data = {"season_weights": (lengths[1:] + lengths[:-1]) / (2 * lengths.sum())}
        self.data["season_times"], self.data["season_intervals"] = times, self.intervals(first, events.end - first + 1)
        scale = 0.6 * np.sqrt(1 + self._layout.tally(events)[0][0])
        self.parameters = [Parameter("season", shape, 0, np.inf, "root", scale, start=1.0, axes=("part", "hour"))]
        self.prior = SeasonPrior(self.hours, parts)

    def intervals(self, start: float, length: float) -> Floats:
        return self._shape.ahead(self.events, self._layout, start, length).intervals

    def public(self, values: Named, data: Named) -> dict[str, Any]:
        return {"season": values["season"] / (values["season"] * data["season_weights"]).sum(-1, keepdims=True)}

    def of(self, values: Named, data: Named, xp: Any) -> Any:
        inputs = data["season_times"], data["season_intervals"], self.public(values, data)["season"]
        if xp is np:
            return jumps.interpolate(*inputs)
        from ..recursion.ops.marked import Interpolate

        return Interpolate()(*inputs)


class SeasonPrior(Layer):
    def __init__(self, hours: Floats, parts: int) -> None:
        apart = np.abs(hours[:, None] - hours)
        correlation = np.exp(-np.minimum(apart, 24 - apart) / SMOOTHING) + 1e-3 * np.eye(len(apart))
        self.constants = {"season_root": np.linalg.cholesky(correlation).T}
        self.blocks = [
            Block("season_amplitude", "season", AMPLITUDE, (parts,)),
            Block("season_standard", "season", STANDARD, (parts, len(hours))),
        ]
        words = f"a heavy-tailed process over the day, correlated over {SMOOTHING:g} h, with amplitude {AMPLITUDE}"
        self.words = {"season": words}

    def natural(self, values: Named, variables: Named, data: Named, xp: Any) -> dict[str, Any]:
        field = TAILS * variables["season_standard"] @ data["season_root"]
        return {"season": xp.exp(xp.arcsinh(variables["season_amplitude"][..., None] * xp.sinh(field)))}

    def locate(self, values: Values) -> Values:
        """A start for the sampler's search. The noisy seasons of a maximum of the likelihood would be a poor one."""
        return {"season_amplitude": np.asarray(0.05), "season_standard": np.zeros(())}
