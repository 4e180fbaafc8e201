"""Factors that follow a state of the market, such as the spread."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...events.layout import listing
from ...events.states import MAX_LABELS
from ..days import open_seconds
from .factor import Axis, Factor, Moments, checked_edges

LAST_TYPE = "last_type"


@dataclass(frozen=True)
class StateFactor(Factor):
    """A factor on each type's intensity by the label of a `state`; for a number, `exp(coefficient * (value - centre))`.

    `state` names one of the events' `states`, or is "last_type", the type of the last event. With `edges`, a number is
    cut there into labels. `labels`, `centre` and `unit` are by default the record's: its labels, and the number's mean
    and standard deviation over the open time.
    """

    state: str
    _: KW_ONLY
    edges: Sequence[float] | None = None
    labels: Sequence[str] | None = None
    centre: float | None = None
    unit: float | None = None
    by_target = True

    def __post_init__(self) -> None:
        if not isinstance(self.state, str):
            raise TypeError(f"A state is given by its name, such as 'spread', not by {type(self.state).__name__}.")
        vars(self)["edges"] = checked_edges(self.edges, MAX_LABELS)
        vars(self)["labels"] = None if self.labels is None else tuple(map(str, self.labels))

    @property
    def name(self) -> str:
        return self.state

    @property
    def lags(self) -> Sequence[float] | None:  # type: ignore[override]
        return () if self.state == LAST_TYPE else None

    def resolve(self, events: Events) -> Self:
        if self.state == LAST_TYPE:
            return self
        if self.state not in events.states:
            has = f"they have {', '.join(events.states)}" if events.states else "they have none"
            raise ValueError(f"The events have no state {self.state!r}; {has}. Use state= (--state) or with_state.")
        state = events.states[self.state]
        if not (known := ~np.isnan(state.values)).any():
            raise ValueError(f"{self.state} has no value in these events.")
        if state.labels:
            if self.edges or self.centre is not None:
                raise ValueError(f"The model takes {self.state} as a number, but these events have labels for it.")
            labels, used = (
                self.labels or state.labels,
                [state.labels[int(code)] for code in np.unique(state.values[known])],
            )
            if unseen := [label for label in used if label not in labels]:
                raise ValueError(
                    f"{self.state} has the label {unseen[0]!r}, which the model has not seen among {listing(labels)}."
                )
            if len(labels) < 2:
                raise ValueError(f"{self.state} has only one label, so it has no effect to fit.")
            return replace(self, labels=labels)
        if self.labels:
            raise ValueError(f"The model takes {self.state} as labels, but these events have a number for it.")
        if self.edges or (self.centre is not None and self.unit):
            return self
        values, seconds = (
            state.values[known],
            np.diff(open_seconds(events, np.append(state.times, np.inf)))[known] + 1e-100,
        )
        mean = np.average(values, weights=seconds)
        unit = np.sqrt(np.average((values - mean) ** 2, weights=seconds))
        if not unit > 1e-12 * np.abs(values).max():
            raise ValueError(f"{self.state} never changes while the market is open, so it has no effect to fit.")
        return replace(self, centre=float(mean) if self.centre is None else self.centre, unit=self.unit or float(unit))

    def axes(self, types: Sequence[str]) -> list[Axis]:
        if self.state == LAST_TYPE:
            if not types or self.on_jumps:
                raise ValueError("The last event's type is a state only for a StateFactor in a model with types.")
            return [Axis("last", types)]
        if self.edges:
            return [
                Axis(f"{self.name}_label", [*(f"up to {x:g}" for x in self.edges), f"over {self.edges[-1]:g}"], True)
            ]
        return [Axis(f"{self.name}_label", self.labels)] if self.labels else []

    def cuts(self, events: Events, spans: Floats) -> Floats:
        return np.empty(0) if self.state == LAST_TYPE else events.states[self.state].times

    def places(self, events: Events, at: Moments, types: Sequence[str]) -> Floats:
        if self.state == LAST_TYPE:
            return np.where(at.lags < np.inf, at.last, np.nan)
        values = (state := events.states[self.state]).at(at.times)
        if self.edges:
            return np.where(np.isnan(values), np.nan, np.searchsorted(self.edges, values))
        if not self.labels:
            return values - (self.centre or 0.0)
        codes = [self.labels.index(x) if x in self.labels else np.nan for x in state.labels]
        return np.append(codes, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]

    @property
    def slope(self) -> tuple[float, float] | None:
        return None if self.state == LAST_TYPE or self.edges or self.labels else (self.unit or 1.0, self.centre or 0.0)

    @property
    def splits_n(self) -> bool:  # type: ignore[override]
        return self.state != LAST_TYPE


@dataclass(frozen=True)
class StateWeights(StateFactor):
    """As `StateFactor`, but on what an event excites: by its type, and by the state just after it."""

    on_jumps, extra = True, "weights"

    @property
    def name(self) -> str:
        return f"{self.state}_weights"

    @property
    def words(self) -> str:
        return f"{self.state} after the source event"
