"""A factor on what each event excites, as a jump."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Floats
from ...events import Events
from ..jumps import Jump
from ..parameters import Named
from .factor import Moments, Table
from .prior import FactorPrior


def just_after(events: Events, times: Floats) -> Moments:
    """A state that an event sets acts from the end of its tick."""
    ends = (np.floor(times / events.resolution) + 1) * events.resolution if events.resolution else times
    return Moments(np.nextafter(ends, np.inf) + 1e-6 * events.resolution, np.inf + times, np.zeros(len(times), int))


class StateJumps(Jump):
    """Each type's factors have a mean of 1 over its events. For a number, their logs have about a mean of 0."""

    def __init__(self, table: Table, events: Events, times: Floats, names: Sequence[str]) -> None:
        self.table, self.uncounted, past = table, table.uncounted, len(events.history)
        places = table.factor.places(events, just_after(events, times), names)
        kinds = np.zeros(len(times))
        if names:
            kinds = np.append(events.history_types if past else [], events.types[: len(times) - past]).astype(float)
        mine = 1.0 * (kinds[past:] == np.arange(table.rows)[:, None])
        free, shares = table.measure(places[past:], mine, mine)
        self.data = shares | {f"{table.stem}_places": places, f"{table.stem}_rows_of": kinds}
        self.parameters, self.prior = [free], FactorPrior(table, free, len(events))

    def of(self, values: Named, data: Named, xp: Any) -> Any:
        kinds = data[f"{self.table.stem}_rows_of"].astype("int64")
        logs = self.table.logs(values, data[f"{self.table.stem}_places"], xp)
        return xp.exp(logs[kinds, xp.arange(kinds.shape[0])])[None, :]
