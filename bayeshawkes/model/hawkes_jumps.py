"""Sizes and seasons, which scale what an event excites. Each has a mean of 1, so `n` stays the mean branching ratio.

With marks, an event's jump is `size**size_exponent` over the mean of that among the events of its type. With
seasons, each part of the kernel (the power law, then each free exponential) has a `season`: a factor that is linear
between hours of the day, taken at the exciting event's time.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats
from ..events import Events
from ..recursion import jumps
from .baselines import ONE_LEVEL, DailyBaseline, intervals_ahead
from .parameters import Parameter, Values

if TYPE_CHECKING:
    from .hawkes import Hawkes

SEASON_SPACING = 1800.0
MOST_EXPONENT = 5.0
UNSIZED_DRAWS = 10_000


def season_hours(events: Events) -> tuple[float, ...]:
    """A knot about every half hour, over the hours traded."""
    return tuple(DailyBaseline(spacing=SEASON_SPACING, days_per_level=ONE_LEVEL).resolve(events).hours or ())


class Jumps:
    """What a resolved model's marks and seasons add to its process. With neither, it is false and adds nothing."""

    def __init__(self, model: "Hawkes", events: Events, scored: int, groups: Any) -> None:
        """`scored` events count in the likelihood. `groups` has every event's type, or zeros."""
        kernel, self.events, self.marks, self.groups = model.kernel, events, model.marks, groups
        self.hours = np.array(model.seasonal or (), dtype=float)
        self.seasonal, self.power = len(self.hours) > 0, int(kernel.power_law is not None)
        self.parts = self.power + kernel.exponentials
        self.priors, self.fixed = model.priors, model.fixed
        self.data: Values = {}
        self.known = len(events)
        """Sizes are scaled by, and drawn from, those of this many first events: a forecast must not see the rest."""
        law_terms = len(kernel.constants().get("power_ratios", ()))
        self.rows = np.append(np.zeros(law_terms), np.arange(self.power, self.parts)) * self.seasonal
        """The row of jumps that each of the kernel's terms takes."""
        if self.marks:
            if events.sizes is None and len(events):
                raise ValueError(
                    "Marks need the trades' sizes, and these events have none: name their column with size= (--size)."
                )
            sizes = np.ones(0) if events.sizes is None else events.sizes
            # A size of zero has no logarithm, and counts as the smallest other one.
            logs = np.log(np.maximum(sizes, sizes.min(where=sizes > 0, initial=sizes.max(initial=0) or 1.0)))
            self.logs, history = logs - logs.sum() / max(len(logs), 1), np.zeros(len(events.history))
            self.data["size_logs"] = np.append(history, self.logs[:scored])
            self.data["size_groups"] = np.append(history - 1, groups[:scored])
        if self.seasonal:
            self._shape = DailyBaseline(self.hours.tolist(), days_per_level=ONE_LEVEL)
            self._layout, first = self._shape.layout(events), min([events.start, *events.history[:1]])
            lengths = np.diff(self.hours, prepend=self.hours[0], append=self.hours[-1])
            self.data["season_weights"] = (lengths[1:] + lengths[:-1]) / (2 * lengths.sum())
            self.data["season_intervals"] = self.season_intervals(first, events.end - first + 1)

    def __bool__(self) -> bool:
        return self.marks or self.seasonal

    @property
    def neutral(self) -> Values:
        """The values at which every jump is 1."""
        season = {"season": np.ones((self.parts, len(self.hours)))} if self.seasonal else {}
        return season | ({"size_exponent": np.zeros(())} if self.marks else {})

    def season_intervals(self, start: float, length: float) -> Floats:
        return intervals_ahead(self._shape, self.events, self._layout, start, length)

    def parameters(self) -> list[Parameter]:
        found, count = [], max(len(self.events), 1)
        if self.seasonal:
            scale = 0.6 * np.sqrt(1 + self._layout.tally(self.events)[0][0])
            found.append(Parameter("season", self.neutral["season"].shape, 0, np.inf, "root", scale))
        if self.marks:
            scale, fixed = 0.3 * np.sqrt(1 + self.logs @ self.logs), self.fixed.get("size_exponent", np.nan)
            if np.isnan(fixed) and count > 1 and np.ptp(self.logs) == 0:
                raise ValueError("All the trades have the same size, so marks have nothing to fit.")
            found.append(Parameter("size_exponent", (), -MOST_EXPONENT, MOST_EXPONENT, "plain", scale, fixed))
        return found

    def _means(self, season: Any, data: Mapping[str, Any]) -> Any:
        return (season * data["season_weights"]).sum(-1, keepdims=True)

    def of(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any = np) -> Any:
        """The rows of jumps, for one set of values. `xp` is numpy or `pytensor.tensor`."""
        interpolate, sized, found = jumps.interpolate, lambda *x: jumps.size_jumps(*x[:2], float(x[2])), None
        if xp is not np:
            from ..recursion.ops.marked import Interpolate, SizeJumps

            interpolate, sized = Interpolate(), SizeJumps()
        if self.seasonal:
            found = interpolate(data["times"], data["season_intervals"], self.report(values, data)["season"])
        if self.marks:
            factors = sized(data["size_logs"], data["size_groups"], values["size_exponent"])[0][None, :]
            if xp is np and self.known < len(self.events):
                groups, seen = data["size_groups"].astype(int) + 1, len(self.events.history) + self.known
                sums, counts = (np.bincount(groups[:seen], x, groups.max() + 1) for x in (factors[0, :seen], None))
                factors = factors * np.divide(counts, sums, out=np.ones(len(sums)), where=sums > 0)[groups]
            found = factors if found is None else found * factors
        return np.empty((0, 0)) if found is None else found

    def report(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
        """The seasons with their mean of 1, and the exponent."""
        found = {name: values[name] for name in self.neutral}
        return found | ({"season": values["season"] / self._means(values["season"], data)} if self.seasonal else {})

    def read(self, values: Values, params: Mapping[str, Any]) -> Values:
        """Add the user's seasons and exponent to these values, whose weights take over a season's mean."""
        given = {name: value for name, value in self.fixed.items() if name == "size_exponent"} | dict(params)
        values = dict(values)
        for name, neutral in self.neutral.items():
            if name not in given:
                raise ValueError(f"This model needs a value for {name}.")
            value = np.array(given[name], dtype=float, ndmin=neutral.ndim)
            if value.shape != neutral.shape or not np.all(np.isfinite(value)):
                what = f"a row of {len(self.hours)} for each of {self.parts} parts" if neutral.ndim else "one number"
                raise ValueError(f"{name} must be {what}, all finite.")
            if name in self.fixed and not np.isclose(value, self.fixed[name]):
                raise ValueError(
                    f"The model fixes {name} at {self.fixed[name]}, but the parameters give {given[name]}."
                )
            values[name] = value
        if self.seasonal:
            means = self._means(values["season"], self.data)[:, 0]
            if np.any(values["season"] < 0) or not means.all():
                raise ValueError("season must not be negative, nor zero all day.")
            for name, mean in {"n_power": means[0], "branching": means[self.power :]}.items():
                if name in values:
                    values[name] = values[name] * mean
        return values

    def pool(self, values: Values, types: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """The sizes that a simulation draws from, by type; their jumps; and where each type's begin.

        They are the events' own. A type with none gets standard lognormal ones.
        """
        if not self.marks:
            return np.ones(types), np.ones(types), np.arange(types + 1.0)
        own = np.ones(0) if self.events.sizes is None else self.events.sizes
        chosen = [(self.groups == kind) & (np.arange(len(self.groups)) < self.known) for kind in range(types)]
        made = [np.zeros(0) if mine.any() else rng.normal(size=UNSIZED_DRAWS) for mine in chosen]
        logs = [np.append(self.logs[mine], more) for mine, more in zip(chosen, made, strict=True)]
        sizes = [np.append(own[mine], np.exp(more)) for mine, more in zip(chosen, made, strict=True)]
        counts = [len(each) for each in logs]
        groups = np.repeat(np.arange(types, dtype=float), counts)
        factors = jumps.size_jumps(np.concatenate(logs), groups, float(values["size_exponent"]))[0]
        return np.concatenate(sizes), factors, np.cumsum([0.0, *counts])
