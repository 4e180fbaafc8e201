"""The windows of all instruments, numbered, as jobs for the workers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Floats
from ..events import Events
from ..model.days import HOUR, open_seconds, wall_seconds
from ..model.model import Model
from ..model.names import model_from
from ..versions import versions
from .plan import Plan, fingerprint
from .worker import Job, Row

TRIED = 20


class Task(NamedTuple):
    number: int
    job: Job
    labels: list[Row]
    """For each model, the columns that say which fit a row is."""


def _typical(events: Events, edges: Floats) -> float:
    """Half of the windows' open time is in those that have at least this much."""
    lengths = np.diff(open_seconds(events, edges))[:, 0]
    return float(np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf")) if lengths.any() else 0.0


class Work:
    def __init__(self, records: Mapping[str, Events], plan: Plan) -> None:
        self.models = {name: model_from(description) for name, description in plan.models.items()}
        if any(model.spec.types for model in self.models.values()):  # So that every window has the same types.
            records = {name: x if x.type_names else x.by_side() for name, x in records.items()}
        self.records, self.plan, self.names = records, plan, list(records)
        if len({x.origin and x.origin.tz is None for x in records.values()}) > 1:
            raise ValueError("To share a table, all instruments need dates and a zone, or dates alone, or neither.")
        self.edges, self.skipped = zip(*map(plan.windows.cut, records.values()), strict=True)
        self.firsts = np.cumsum([0, *map(len, self.edges)])
        self.total = int(self.firsts[-1])
        self.typical = {name: _typical(x, edges) for (name, x), edges in zip(records.items(), self.edges, strict=True)}
        if not self.total:
            few = f"none of the {sum(self.skipped):,} has {plan.windows.min_events} events (min_events, --min-events)"
            days = "no Tuesday or Wednesday has events on both that day and the next"
            raise ValueError(
                f"There is no window to fit: {days if plan.windows.pairs and not any(self.skipped) else few}."
            )

    def about(self) -> dict[str, Any]:
        instruments = {
            name: {
                "sha256": fingerprint(events),
                "events": len(events),
                "windows": len(edges),
                "skipped": skipped,
                "types": list(events.type_names),
                "dead_time": events.merging is not None,
                "cleaning": events.cleaning and str(events.cleaning),
            }
            for (name, events), edges, skipped in zip(self.records.items(), self.edges, self.skipped, strict=True)
        }
        return {"settings": self.plan.describe(), "instruments": instruments, "versions": versions()}

    def time_type(self) -> pa.DataType:
        origins = [events.origin for events in self.records.values()]
        if origins[0] is None:
            return pa.float64()
        kinds = {pa.array([origin]).type.tz for origin in origins}
        return pa.timestamp("ns", kinds.pop() if len(kinds) == 1 else "UTC")

    def _window(self, number: int) -> tuple[str, Events, float, float]:
        which = int(np.searchsorted(self.firsts, number, "right")) - 1
        start, end = self.edges[which][number - self.firsts[which]].tolist()
        return self.names[which], self.records[self.names[which]].window(start, end), start, end

    def check(self, name: str, model: Model) -> None:
        """Refuse a model that can be laid on none of a few windows, as that is a mistake in the settings."""
        for number in np.linspace(0, self.total - 1, TRIED, dtype=int).tolist():
            try:
                model.bind(self._window(number)[1])
                return
            except ValueError as error:
                cause = error
        raise ValueError(f"{name} does not suit these windows. {cause}")

    def task(self, number: int) -> Task:
        name, events, start, end = self._window(number)
        # A float of seconds is not exact to the nanosecond, late in a long record.
        edges = [x if events.origin is None else round(events.timestamp(x).value, -3) for x in (start, end)]
        hour = round(float(wall_seconds(events, np.array([start]), 0.0)[0]), 3) / HOUR % 24
        window = {"instrument": name, "window_start": edges[0], "window_end": edges[1], "hour": round(hour, 9)}
        size = {"events": len(events), "duration": events.duration}
        size |= {"stub": events.duration < self.plan.stub_share * self.typical[name]}
        labels = [window | {"kernel": kernel} | size for kernel in self.plan.models]
        return Task(number, Job(self.plan, self.models, name, start, events.to_plain()), labels)
