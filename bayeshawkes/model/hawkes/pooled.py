"""The hierarchical model: each day or instrument has its own kernel, drawn from one population."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...events import Events
from ..baselines import ConstantBaseline, DailyBaseline, SpanBaseline, StepBaseline
from ..days import DAY, HOUR, clock_times, open_seconds, traded_hours, turn_of_day
from ..lengths import seconds_in
from ..model import Model
from ..outcomes import Path
from ..parameters import Named
from .model import Hawkes
from .process import HawkesProcess
from .sparse import SPARSE
from .thinning import simulator

MOST_WINDOWS = 400
SLIVER = 0.01


@dataclass(frozen=True)
class Pooled(Model):
    """A Hawkes `model` whose kernel varies from window to window about the population's.

    `by` is "day"; "instrument", for records laid end to end by `chain_events`; a length such as "1h"; or the
    seconds at which each window after the first begins.
    """

    model: Hawkes
    by: str | float | Sequence[float] = "day"

    def __post_init__(self) -> None:
        if not isinstance(self.model, Hawkes):
            raise TypeError(f"Pooled takes a Hawkes model, not {self.model!r}.")
        if self.model.types and self.by == "instrument":
            raise ValueError("Chained records hold their instruments as types, so a window has one type: pool by day.")
        if np.ndim(self.by):
            vars(self)["by"] = StepBaseline(self.by).edges  # type: ignore[arg-type]
        elif self.by not in ("day", "instrument"):
            vars(self)["by"] = seconds_in(self.by, "by, unless it is 'instrument',")

    @property
    def name(self) -> str:
        return f"{self.model.name}+pooled"

    @property
    def spec(self) -> Hawkes:
        return self.model

    def changed(self, **fields: Any) -> Self:
        return replace(self, model=replace(self.model, **fields))

    @property
    def words(self) -> str:
        return f"{self.model.words}, window by window"

    def __str__(self) -> str:
        if isinstance(self.by, tuple):
            return f"{self.model}, pooled over {len(self.by) + 1} windows"
        return f"{self.model}, pooled over " + (f"{self.by:g} s" if isinstance(self.by, float) else f"{self.by}s")

    def _edges(self, events: Events) -> tuple[float, ...]:
        """Where each window after the first begins. A sliver joins its neighbour."""
        if isinstance(self.by, tuple):
            return self.by
        if self.by == "instrument":
            changes = np.flatnonzero(np.diff(events.types)) + 1 if events.types is not None else np.empty(0, int)
            opens = events.segments[np.searchsorted(events.segments[:, 1], events.times[changes]), 0]
            if len(changes) >= len(events.type_names) or np.any(opens < events.times[changes - 1]):
                raise ValueError("Pooling by instrument needs their records laid end to end, by chain_events.")
            edges = opens
        elif self.by == "day":
            # The day turns midway through the longest daily closure, so that no session is cut at midnight.
            hours = traded_hours(events, events.segments)
            edges = clock_times(events, np.array([turn_of_day(hours[0, 0], hours[-1, 1]) % 24]), events.start)
        else:
            length = float(self.by)  # type: ignore[arg-type]
            midnights = clock_times(events, np.zeros(1), events.start)
            first = midnights[midnights <= events.start][-1] if length <= DAY else events.start // HOUR * HOUR
            if (events.duration / length) > 100 * MOST_WINDOWS:
                raise ValueError(f"Pooling takes at most {MOST_WINDOWS} windows, and {length:g} s gives far more.")
            steps = [np.arange((start - first) // length, (end - first) / length) for start, end in events.segments]
            edges = first + length * np.unique(np.concatenate(steps))
        # A window counts by its events; or, in a frame for a simulation, by its open time.
        before = np.searchsorted(events.times, edges) if len(events) else open_seconds(events, edges)
        sizes = np.diff(before, prepend=0, append=len(events) or events.duration)
        enough = sizes > (0 if self.by == "instrument" else SLIVER * sizes.max())
        kept = edges[enough[1:] & (np.cumsum(enough)[:-1] > 0)]
        if not 1 <= len(kept) < MOST_WINDOWS:
            raise ValueError(
                f"Pooling needs 2 to {MOST_WINDOWS} windows with events, and by {self.by} there are {len(kept) + 1}."
            )
        return tuple(kept.tolist())

    def resolve(self, events: Events) -> Self:
        """This model with its windows spelled out, and with a baseline that lets each have its own rate."""
        if self.model.sparse_on(events):
            raise ValueError(f"{SPARSE} cannot be pooled: fit each window alone, or use fewer types.")
        edges, baseline = self._edges(events), self.model.chosen_baseline()
        if baseline == SpanBaseline() and self.by == "instrument":
            baseline = DailyBaseline(days_per_level=1)
        elif isinstance(baseline.resolve(events), ConstantBaseline):
            baseline = StepBaseline(edges)
        return replace(self, model=replace(self.model, baseline=baseline).resolve(events), by=edges)

    def bind(self, events: Events) -> HawkesProcess:
        return HawkesProcess(self.resolve(events := self.model.typed(events)), events)

    def simulate(self, params: Named, like: Events, rng: np.random.Generator, most: int) -> Path:
        """Without the windows' own parameters, they are drawn from the population."""
        model, frame = self.model.framed(params, like)
        process = Pooled(model, self.by if frame is like else self._edges(like)).bind(frame)
        return simulator(process, process.drawn(params, rng), rng).whole(most)

    def describe(self) -> dict[str, Any]:
        return {"process": "Pooled", "model": self.model.describe(), "by": self.by}

    @classmethod
    def from_description(cls, plain: Named) -> Self:
        return cls(Hawkes.from_description(plain["model"]), plain["by"])
