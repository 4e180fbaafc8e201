"""A factor's parameter: a table by level and perhaps by type, or a coefficient. Its own values are (rows, size)."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...arrays import Floats
from ..parameters import Named, Parameter, Values
from .factor import Axis, Factor, as_word

MOST_LOG = 12.0
"""The optimiser's bound on a log. A level with no events would otherwise fall for ever."""
MOST_ENTRIES, MOST_GROUPS = 10_000, 8


class Table:
    """In a model with these types. A fit moves the `free` logs, and scales each row to a mean factor of 1."""

    def __init__(self, factor: Factor, types: Sequence[str]) -> None:
        self.factor, self.word = factor, as_word(factor.name)
        self.lead = [Axis("source" if factor.on_jumps else "target", types)] * bool(types and factor.by_target)
        self.axes = [axis._replace(name=as_word(axis.name)) for axis in factor.axes(types)]
        self.rows, self.size = len(types) if self.lead else 1, prod(len(axis.labels) for axis in self.axes)
        if self.rows * self.size > MOST_ENTRIES:
            raise ValueError(f"The factor {factor.name} would have over {MOST_ENTRIES:,} values: take fewer levels.")
        shape, names = (
            zip(*((len(x.labels), x.name) for x in self.lead + self.axes), strict=True)
            if self.lead + self.axes
            else ((), ())
        )
        self.parameter = Parameter(f"{self.word}_factor", shape, 0, axes=names)
        self.stem = f"factor_{self.word}"
        """Of the names of its data and coordinates."""
        self.free, self.uncounted = f"{self.stem}_log", self.rows

    @property
    def name(self) -> str:
        return self.parameter.name

    def measure(self, places: Floats, weights: Floats, counts: Floats) -> tuple[Parameter, Values]:
        """The free parameter and the data of `lay`, from the mean's `weights` and the events, by row and place."""
        known = ~np.isnan(places)
        weights, counts = (
            np.array([np.bincount(places[known].astype(int), row[known], self.size) for row in x])
            for x in (weights, counts)
        )
        weights = np.broadcast_to(weights, counts.shape)
        # A level that never occurs is not fitted.
        free = Parameter(
            self.free,
            counts.shape,
            -MOST_LOG,
            MOST_LOG,
            "plain",
            np.sqrt(counts + 1),
            np.where(weights > 0, np.nan, 0),
            start=0.0,
        )
        return free, {f"{self.stem}_shares": (weights + 1e-100) / (weights + 1e-100).sum(-1, keepdims=True)}

    def lay(self, values: Named, data: Named, xp: Any) -> Any:
        """Its own value, from the free one."""
        table = xp.exp(values[self.free])
        return table / (table * data[f"{self.stem}_shares"]).sum(-1, keepdims=True)

    def own(self, given: Floats) -> Values:
        value = given.reshape(*given.shape[: given.ndim - len(self.parameter.shape)], self.rows, self.size)
        return {self.name: value, self.free: self._logs(value, np)}

    def public(self, values: Named) -> Any:
        value = values[self.name]
        return value.reshape((*(value.shape[i] for i in range(value.ndim - 2)), *self.parameter.shape))

    def _logs(self, value: Any, xp: Any) -> Any:
        return xp.log(xp.maximum(value, 1e-300))

    def known(self, places: Floats) -> Floats:
        """A factor's `places`, as `logs` takes them."""
        return np.nan_to_num(places, nan=-1)

    def logs(self, values: Named, places: Any, xp: Any) -> Any:
        """For one set of values, the log of the factor by row and place."""
        logs = self._logs(values[self.name], xp)
        return xp.concatenate([logs, 0 * logs[:, :1]], -1)[:, places.astype("int64")]

    def groups(self, places: Floats, weights: Floats) -> tuple[Floats, Sequence[Any]]:
        """The number of each place's group, or NaN; and the groups' labels. `n` is reported for each."""
        return places, self.axes[0].labels

    def bases(self) -> list[tuple[Floats, Floats]]:
        return [axis.basis() for axis in self.axes]

    def shown(self, value: Floats) -> tuple[list[Axis], Floats]:
        """The factor at each level that is shown, from its parameter; and the axes of that."""
        return self.lead + self.axes, value


class Slope(Table):
    """`exp(coefficient * place)`, where the places are a number's distances from its centre."""

    points: Floats
    """The places at which it is shown, once it is measured: all of a few, or else some quantiles."""

    def __init__(self, factor: Factor, types: Sequence[str], unit: float, centre: float) -> None:
        super().__init__(factor, types)
        self.unit, self.centre, self.uncounted = unit, centre, 0
        self.parameter = replace(self.parameter, name=f"{self.word}_coefficient", lower=-np.inf)

    def _some(self, places: Floats, weights: Floats, shares: Any) -> Floats:
        known = ~np.isnan(places) & (weights > 0)
        if len(values := np.unique(places[known])) <= MOST_GROUPS:
            return values
        return np.unique(np.quantile(places[known], shares, weights=weights[known], method="inverted_cdf"))

    def measure(self, places: Floats, weights: Floats, counts: Floats) -> tuple[Parameter, Values]:
        self.points = self._some(places, weights.sum(0), [0.05, 0.25, 0.5, 0.75, 0.95])
        most, scale = (
            50 / np.nanmax(np.abs(places), initial=1e-100),
            self.unit * np.sqrt(counts.sum(1, keepdims=True) + 1),
        )
        return Parameter(self.free, (self.rows, 1), -most, most, "plain", scale, start=0.0), {}

    def lay(self, values: Named, data: Named, xp: Any) -> Any:
        return values[self.free]

    def _logs(self, value: Any, xp: Any) -> Any:
        return value

    def known(self, places: Floats) -> Floats:
        return np.nan_to_num(places)

    def logs(self, values: Named, places: Any, xp: Any) -> Any:
        return values[self.name][:, 0][:, None] * places

    def groups(self, places: Floats, weights: Floats) -> tuple[Floats, Sequence[Any]]:
        edges = self._some(places, weights, np.linspace(0.2, 1, 5))
        ranges = not np.isin(places[~np.isnan(places) & (weights > 0)], edges).all()
        labels = ["up to " * ranges + f"{round(x + self.centre, 12):.{4 if ranges else 6}g}" for x in edges]
        return np.where(np.isnan(places), np.nan, np.searchsorted(edges, places)), labels

    def bases(self) -> list[tuple[Floats, Floats]]:
        """The prior is in standard deviations of the number. The first row stands for the constant, as in a table."""
        return [(np.array([[0.0], [1 / self.unit]]), np.ones(2))]

    def shown(self, value: Floats) -> tuple[list[Axis], Floats]:
        labels = [float(f"{round(x + self.centre, 12):.6g}") for x in self.points]
        return [*self.lead, Axis(self.word, labels, True)], np.exp(np.multiply.outer(value, self.points))


def table_of(factor: Factor, types: Sequence[str]) -> Table:
    return Slope(factor, types, *factor.slope) if factor.slope else Table(factor, types)
