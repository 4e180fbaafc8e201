"""A process's factors together: what they add to its log-likelihood and its traces, and what they make of `n`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion import dead_tables, exposure
from ..parameters import Named, Values
from .cells import Cells
from .factor import Table

# With equal jumps, the exposures are tabulated in log tau, as dead time is, if the table has at most so many rows.
MOST_TABLE_ROWS = 3000
# It runs from this part of the least timescale to this multiple of the longest segment, for a power law's tail.
TABLE_FROM, TABLE_TO = 1e-3, 1e6
# A record's models share their cells and tables. It keeps those of this many sets of factors.
_KNOWN: WeakKeyDictionary[Events, dict[Any, Any]] = WeakKeyDictionary()
MOST_KEPT = 4


class Product:
    """`process` is a `HawkesLayout`. `xp`, in any method, is numpy or `pytensor.tensor`."""

    def __init__(self, process: Any, tables: Sequence[Table]) -> None:
        self._process, self.tables, self._probed = process, tables, dict[bytes, Cells]()

    def _cut(self, times: Floats, types: Floats, dead: Any, real: np.ndarray) -> Cells:
        return Cells(self._process, [table.factor for table in self.tables], times, types, dead and dead.holes, real)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        process, kept = self._process, _KNOWN.setdefault(self._process.events, {})
        key = tuple(table.factor for table in self.tables), process.data["intervals"].tobytes(), process.type_names
        if key not in kept and len(kept) >= MOST_KEPT:
            kept.clear()
        return kept.setdefault(key, {})

    @property
    def cells(self) -> Cells:
        if "cells" not in (shared := self._shared):
            process = self._process
            shared["cells"] = self._cut(process.times, process.data["types"], process.dead, np.ones(len(process.times), bool))
        return shared["cells"]

    def probed(self, times: Floats, types: Floats, dead: Any, real: np.ndarray) -> Cells:
        """The cells with probes among the events. Every draw asks for the same."""
        if (key := times.tobytes()) not in self._probed:
            self._probed = {key: self._cut(times, types, dead, real)}
        return self._probed[key]

    @cached_property
    def counts(self) -> Floats:
        """The events that are scored, by type and combination of levels."""
        process, cells = self._process, self.cells
        kinds = process.data["types"][cells.past :].astype(int) if process.type_names else 0
        scored = ~np.isin(np.arange(cells.past, len(process.times)), process.given)
        places = kinds * len(cells.seconds) + cells.at_times
        return np.bincount(places, scored, cells.alive.size).reshape(cells.alive.shape)

    @cached_property
    def measured(self) -> list[tuple]:
        """`Table.measure` for each factor. The mean is over the open time."""
        seconds, counts = self.cells.seconds[None], self.counts
        return [
            table.measure(places, seconds, counts if table.lead else counts.sum(0)[None])
            for table, places in zip(self.tables, self.cells.places, strict=True)
        ]

    def _table(self) -> Values:
        process, cells, count = self._process, self.cells, self._process.types.count
        grid = dead_tables.grid_between(TABLE_FROM * process.scales.shortest, TABLE_TO * process.scales.window)
        if (key := ("table", grid[0], len(grid))) not in self._shared:
            tau, weights = np.tile(np.exp(grid), (cells.windows.max() + 1, 1)), np.zeros((len(cells.seconds), len(grid)))
            markings = ((np.empty((0, 0)), process.data["types"], np.tile([x, 0.0], (len(grid), 1))) for x in range(count))
            found = [exposure.exposures(cells.table, process.times, *marking, tau, weights)[:2] for marking in markings]
            values, slopes = np.stack(found, 2).reshape(2, -1, len(grid))
            self._shared[key] = dead_tables.polynomials(values, slopes * tau[0])
        rows = np.add.outer(np.arange(len(cells.seconds)) * count, process.data["rows"][:, 0])
        return {"exposure_table": self._shared[key], "exposure_low": np.asarray(grid[0]), "exposure_rows": rows}

    @cached_property
    def data(self) -> Values:
        process, cells = self._process, self.cells
        data = {f"{table.stem}_places": places for table, places in zip(self.tables, cells.places, strict=True)}
        data |= {name: x for _, own in self.measured for name, x in own.items()}
        data |= {"level_counts": self.counts, "level_alive": cells.alive, "level_hats": cells.hats_by_level}
        data["level_windows"] = 1.0 * cells.windows
        tabulated = not process.jumps and cells.alive.size <= MOST_TABLE_ROWS
        return data | (self._table() if tabulated else {"cells": cells.table})

    def lay(self, values: Named, data: Named | None, xp: Any) -> dict[str, Any]:
        """The tables of those factors whose free logs are among the values."""
        shares = data or (x for _, own in self.measured for x in own.items())
        tables = [table for table in self.tables if table.free in values]
        shares = dict(shares) if tables else {}
        return {name: x for table in tables for name, x in table.lay(values, shares, xp).items()}

    def logs(self, values: Named, places: Sequence[Any], xp: Any) -> Any:
        """For one set of values, the log of the product by target and place."""
        ones = np.ones((self._process.types.count, 1))
        return sum(table.logs(values, at, xp) * ones for table, at in zip(self.tables, places, strict=True))

    def _logs(self, values: Named, data: Named, xp: Any) -> Any:
        return self.logs(values, [data[f"{table.stem}_places"] for table in self.tables], xp)

    def _exposures(self, tau: Any, marking: Any, data: Named, xp: Any) -> Any:
        """By combination of levels and term. `tau` has a row for each window."""
        own = tau[data["level_windows"].astype("int64")]
        if "exposure_table" in data:
            return dead_tables_at(data["exposure_table"], data["exposure_low"], data["exposure_rows"], own, xp)
        inputs = data["cells"], data["times"], *(marking or (np.empty((0, 0)), data["types"], data["rows"])), tau
        if xp is np:
            return exposure.exposures(*inputs, np.zeros(own.shape))[0]
        from ...recursion.ops.exposure import Exposures

        return Exposures()(*inputs, data["level_windows"])[0]

    def gain(self, values: Named, inputs: tuple, marking: Any, data: Named | None, xp: Any) -> Any:
        """What the factors add to the log-likelihood, for one set of values and its (rates, branching, tau)."""
        (rates, branching, tau), gain = inputs, exposure.factor_gain
        if xp is np:  # No table, which takes longer to make than many passes.
            cells = self.cells
            data = {f"{table.stem}_places": places for table, places in zip(self.tables, cells.places, strict=True)}
            data |= self._process.data | {"cells": cells.table, "level_windows": 1.0 * cells.windows}
            data |= {"level_counts": self.counts, "level_alive": cells.alive, "level_hats": cells.hats_by_level}
        else:
            from ...recursion.ops.exposure import FactorGain

            gain = FactorGain()
        assert data is not None
        exposures = self._exposures(xp.atleast_2d(tau), marking, data, xp)
        known = (data[f"level_{name}"] for name in ("counts", "alive", "hats", "windows"))
        logs = self._logs(values, data, xp)
        return gain(np.ascontiguousarray(logs) if xp is np else logs, rates, xp.atleast_2d(branching), exposures, *known)[0]

    def met(self, values: Named, tau: Any, marking: Any, data: Named, xp: Any, members: Sequence[Any]) -> list[Any]:
        """The mean factor that each term's excitation meets, (group, target, term), for each grouping of the combinations.

        Each of the `members` says which combinations are in each of its groups.
        """
        exposures, alive = self._exposures(xp.atleast_2d(tau), marking, data, xp) + 1e-100, data["level_alive"]
        factors = xp.exp(self._logs(values, data, xp)) * alive
        return [((x[:, None] * factors) @ exposures + 1e-100) / ((x[:, None] * alive) @ exposures + 1e-100) for x in members]

    def traced(self, traced: tuple, cells: Cells, kind: int, values: Named, inputs: tuple, marking: Any) -> tuple:
        """One type's `likelihood.trace` under the factors, from that without them and its (rates, branching, tau)."""
        (intensity, increments, tails), (rates, branching, tau), process = traced, inputs, self._process
        factors = np.exp(self.logs(values, cells.places, np)[kind])
        excess = (factors - 1) * cells.alive[kind]
        marking = marking or (np.empty((0, 0)), process.data["types"], process.data["rows"])
        weights = excess[:, None] * np.atleast_2d(branching)[cells.windows]
        more = exposure.exposures(cells.table, cells.times, *marking, np.atleast_2d(tau), weights)[2][0]
        more = np.bincount(cells.owners, more + excess[cells.levels] * (cells.hats @ rates), len(increments) + len(tails))
        intensity[cells.past :] *= factors[cells.at_times]
        return intensity, np.maximum(increments + more[: len(increments)], 0), tails + more[len(increments) :]
