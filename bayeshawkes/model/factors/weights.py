"""A factor on what each event excites, as a jump."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Floats
from ...events import Events
from ..jumps import Jump
from ..parameters import Named, Parameter
from .factor import Moments
from .prior import FactorPrior
from .table import Table


def just_after(events: Events, times: Floats) -> Moments:
    """A state that an event sets acts from the end of its tick."""
    ends = (np.floor(times / events.resolution) + 1) * events.resolution if events.resolution else times
    return Moments(np.nextafter(ends, np.inf) + 1e-6 * events.resolution, np.inf + times, np.zeros(len(times), int))


class StateJumps(Jump):
    """Each type's factors have a mean of 1 over its events. For a number, they are 1 at its centre."""

    def __init__(self, table: Table, events: Events, times: Floats, names: Sequence[str]) -> None:
        self.table, self.uncounted, past = table, table.uncounted, len(events.history)
        self._events, self._names, kinds = events, names, np.zeros(len(times))
        if names and events.types is not None:
            history = () if events.history_types is None else events.history_types
            kinds = np.append(history, events.types[: len(times) - past]).astype(float)
        places, mine = self._places(times), 1.0 * (kinds[past:] == np.arange(table.rows)[:, None])
        free, shares = table.measure(places[past:], mine, mine)
        self.data = shares | {f"{table.stem}_places": table.known(places), f"{table.stem}_types": kinds}
        self.parameters, self.prior = [free], FactorPrior(table, free, len(events))

    @property
    def reported(self) -> Sequence[Parameter]:
        return [self.table.parameter]

    def _places(self, times: Floats) -> Floats:
        return self.table.factor.places(self._events, just_after(self._events, times), self._names)

    def at(self, values: Named, times: Floats) -> Floats:
        """By type, the factor of an event at each of these times."""
        return np.exp(self.table.logs(values, self.table.known(self._places(times)), np))

    def public(self, values: Named, data: Named) -> dict[str, Any]:
        return {}

    def of(self, values: Named, data: Named, xp: Any) -> Any:
        kinds = data[f"{self.table.stem}_types"].astype("int64")
        logs = self.table.logs(values, data[f"{self.table.stem}_places"], xp)
        return xp.exp(logs[kinds, xp.arange(kinds.shape[0])])[None, :]
