"""What a factor on the intensity declares. Its log is a table, by level and perhaps by target type."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import helmert

from ...arrays import Floats, Ints
from ...events import Events
from ..component import Component
from ..parameters import Named, Parameter

MOST_LOG = 12.0
"""The optimiser's bound on a log. A level with no events would otherwise fall for ever."""


class Moments(NamedTuple):
    """Times at which to look a factor up, with the seconds since the last event (infinite for none) and its type."""

    times: Floats
    lags: Floats
    last: Ints


class Axis(NamedTuple):
    """An axis of a factor's table. Along a `smooth` one, the prior is a random walk."""

    name: str
    labels: Sequence[Any]
    smooth: bool = False

    def basis(self) -> tuple[Floats, Floats]:
        """Orthogonal rows with a mean square of 1, the first of them constant; and each one's share of the prior's SD."""
        count, ranks = len(self.labels), np.arange(len(self.labels))
        if self.smooth:
            cosines = np.cos(np.pi * np.outer(ranks, ranks + 0.5) / count) * np.where(ranks, np.sqrt(2), 1)[:, None]
            return cosines, 1 / np.maximum(ranks, 1)
        return helmert(count, full=True) * np.sqrt(count), np.where(ranks, count**-0.5, 1)


class Factor(Component):
    """A step function that multiplies the intensity. All but `resolve` are asked of a resolved one."""

    by_target = False
    on_jumps = False
    """Whether it scales what an event excites instead, by that event's own type."""
    lags: Sequence[float] | None = None
    """If it follows the last event: the times after that at which it steps."""

    @property
    def name(self) -> str:
        raise NotImplementedError

    def resolve(self, events: Events) -> Self:
        """This factor with all that it takes from the events spelled out."""
        return self

    def axes(self, types: Sequence[str]) -> list[Axis]:
        """Those of its levels, in a model with these types."""
        raise NotImplementedError

    def cuts(self, events: Events, spans: Floats) -> Floats:
        """The times at which it steps, whatever the events do; at least within these (start, end)."""
        return np.empty(0)

    def places(self, events: Events, at: Moments, types: Sequence[str]) -> Floats:
        """The number of its level just before each moment; NaN where the factor is 1."""
        raise NotImplementedError

    def laid(self, types: Sequence[str]) -> "Table":
        return Table(self, types)


class Table:
    """A factor's parameter in a model with these types. A fit moves its `free` logs, and scales them to a mean of 1."""

    def __init__(self, factor: Factor, types: Sequence[str]) -> None:
        self.factor, self.stem = factor, re.sub(r"\W", "_", factor.name)
        self.lead = [Axis("source" if factor.on_jumps else "target", types)] * bool(types and factor.by_target)
        self.own = factor.axes(types)
        self.size = int(np.prod([len(axis.labels) for axis in self.own]))
        axes = self.lead + self.own
        self.parameter = Parameter(f"{self.stem}_factor", tuple(len(x.labels) for x in axes), 0, axes=tuple(x.name for x in axes))
        self.rows = len(types) if self.lead else 1
        self.free, self.uncounted = f"{self.stem}_log", self.rows

    def measure(self, places: Floats, weights: Floats, counts: Floats) -> tuple[Parameter, dict[str, Floats]]:
        """The free parameter, and the data of `lay`. By row and place, `weights` count in the mean, and events in `counts`."""
        known = ~np.isnan(places)
        weights, counts = (np.array([np.bincount(places[known].astype(int), row[known], self.size) for row in x]) for x in (weights, counts))
        weights = np.broadcast_to(weights, counts.shape)
        # A level that never occurs keeps a factor of about 1.
        free = Parameter(self.free, counts.shape, -MOST_LOG, MOST_LOG, "plain", np.sqrt(counts + 1), np.where(weights > 0, np.nan, 0), start=0.0)
        return free, {f"{self.stem}_shares": (weights + 1e-100) / (weights + 1e-100).sum(-1, keepdims=True)}

    def lay(self, values: Named, data: Named, xp: Any) -> dict[str, Any]:
        """The table, from the free logs."""
        table = xp.exp(values[self.free])
        table = table / (table * data[f"{self.stem}_shares"]).sum(-1, keepdims=True)
        return {self.parameter.name: table.reshape((*table.shape[:-2], *self.parameter.shape))}

    def logs(self, values: Named, places: Any, xp: Any) -> Any:
        """For one set of values, the log of the factor at these places, by row."""
        logs = xp.log(xp.maximum(values[self.parameter.name], 1e-300)).reshape((self.rows, self.size))
        padded = xp.concatenate([logs, np.zeros((self.rows, 1))], -1)
        return padded[:, xp.where(xp.isnan(places), self.size, places).astype("int64")]

    def groups(self, places: Floats, weights: Floats) -> tuple[Floats, Sequence[Any]]:
        """The number of each place's group, or NaN; and the groups' labels. `n` is reported for each."""
        return places, self.own[0].labels

    def bases(self) -> list[tuple[Floats, Floats]]:
        return [axis.basis() for axis in self.own]


class Slope(Table):
    """`exp(coefficient * place)`, where the places are a number's distances from its centre."""

    MOST_GROUPS = 8

    def __init__(self, factor: Factor, types: Sequence[str], unit: float, centre: float) -> None:
        super().__init__(factor, types)
        self.unit, self.centre, self.uncounted = unit, centre, 0
        self.parameter = replace(self.parameter, name=f"{self.stem}_coefficient", lower=-np.inf)

    def measure(self, places: Floats, weights: Floats, counts: Floats) -> tuple[Parameter, dict[str, Floats]]:
        most, scale = 50 / max(np.nanmax(np.abs(places), initial=0), 1e-100), self.unit * np.sqrt(counts.sum(1, keepdims=True) + 1)
        return Parameter(self.free, (self.rows, 1), -most, most, "plain", scale, start=0.0), {}

    def lay(self, values: Named, data: Named, xp: Any) -> dict[str, Any]:
        return {self.parameter.name: values[self.free][..., 0] if self.lead else values[self.free][..., 0, 0]}

    def logs(self, values: Named, places: Any, xp: Any) -> Any:
        return xp.reshape(values[self.parameter.name], (self.rows, 1)) * xp.where(xp.isnan(places), 0, places)

    def groups(self, places: Floats, weights: Floats) -> tuple[Floats, Sequence[Any]]:
        known = ~np.isnan(places)
        edges = values = np.unique(places[known])
        if len(values) > self.MOST_GROUPS:
            edges = np.unique(np.quantile(places[known], np.linspace(0.2, 1, 5), weights=weights[known], method="inverted_cdf"))
            edges[-1] = values[-1]
        labels = ["up to " * (len(edges) < len(values)) + f"{x + self.centre:.6g}" for x in edges]
        return np.where(known, np.searchsorted(edges, places), np.nan), labels

    def bases(self) -> list[tuple[Floats, Floats]]:
        """The prior is in standard deviations of the number. The first row stands for the constant, as in a table."""
        return [(np.array([[0.0], [1 / self.unit]]), np.ones(2))]
