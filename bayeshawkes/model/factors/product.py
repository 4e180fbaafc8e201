"""A process's factors together: what they add to its log-likelihood and its traces, and what they make of `n`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion import dead_tables, exposure
from ..parameters import Named, Parameter, Values
from ..tabulated import tabulated
from .cells import Cells
from .prior import FactorPrior
from .table import Table

# With equal jumps, the exposures are tabulated in log tau, as dead time is, if the table has at most so many rows.
MOST_TABLE_ROWS = 5000
# It runs from this part of the least timescale to this multiple of the longest segment, for a power law's tail.
TABLE_FROM, TABLE_TO = 1e-3, 1e6
# A record's models share their cells and tables. It keeps those of this many sets of factors.
_KNOWN: WeakKeyDictionary[Events, dict[Any, Any]] = WeakKeyDictionary()
MOST_KEPT = 4
N_BY = "n_by_"


class Product:
    """`process` is a `HawkesLayout`. `xp`, in any method, is numpy or `pytensor.tensor`."""

    def __init__(self, process: Any, tables: Sequence[Table]) -> None:
        self._process, self.tables, self._probed = process, tables, dict[bytes, Cells]()

    def _cut(self, times: Floats, types: Floats, dead: Any, real: np.ndarray) -> Cells:
        return Cells(self._process, [table.factor for table in self.tables], times, types, dead and dead.holes, real)

    @cached_property
    def _shared(self) -> dict[Any, Any]:
        process, kept = self._process, _KNOWN.setdefault(self._process.events, {})
        key = tuple(table.factor for table in self.tables), process.data["intervals"].tobytes(), process.type_names
        if key not in kept and len(kept) >= MOST_KEPT:
            kept.clear()
        return kept.setdefault(key, {})

    @property
    def cells(self) -> Cells:
        if "cells" not in (shared := self._shared):
            process = self._process
            shared["cells"] = self._cut(
                process.times, process.data["types"], process.dead, np.ones(len(process.times), bool)
            )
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
        scored = ~np.isin(np.arange(cells.past, len(process.times)), cells.past + process.events.given)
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

    @property
    def parameters(self) -> list[Parameter]:
        return [free for free, _ in self.measured]

    @property
    def priors(self) -> list[FactorPrior]:
        return [FactorPrior(*x, len(self._process.events)) for x in zip(self.tables, self.parameters, strict=True)]

    @cached_property
    def shares(self) -> Values:
        return {name: x for _, own in self.measured for name, x in own.items()}

    @cached_property
    def groups(self) -> dict[str, tuple[Floats, Sequence[Any]]]:
        """For each `n_by_...`: which combinations are in each of its groups, and their labels."""
        found = {}
        for table, places in zip(self.tables, self.cells.places, strict=True):
            if table.factor.splits_n:
                numbers, labels = table.groups(places, self.cells.seconds)
                found[N_BY + table.word] = 1.0 * (numbers == np.arange(len(labels))[:, None]), labels
        return found

    def _table(self) -> Values:
        process, cells, count = self._process, self.cells, self._process.types.count
        grid = dead_tables.grid_between(TABLE_FROM * process.scales.shortest, TABLE_TO * process.scales.window)
        if (key := ("table", grid[0], len(grid))) not in self._shared:
            tau, weights = (
                np.tile(np.exp(grid), (int(cells.windows.max()) + 1, 1)),
                np.zeros((len(cells.seconds), len(grid))),
            )
            markings = (
                (np.empty((0, 0)), process.data["types"], np.tile([x, 0.0], (len(grid), 1))) for x in range(count)
            )
            found = [exposure.exposures(cells.table, process.times, *marking, tau, weights)[:2] for marking in markings]
            values, slopes = np.stack(found, 2).reshape(2, -1, len(grid))
            self._shared[key] = dead_tables.polynomials(values, slopes * tau[0])
        rows = np.add.outer(np.arange(len(cells.seconds)) * count, process.data["rows"][:, 0])
        return {"exposure_table": self._shared[key], "exposure_low": np.asarray(grid[0]), "exposure_rows": rows}

    @cached_property
    def _untabulated(self) -> Values:
        """For a few passes, the table would take longer to make than it saves."""
        cells = self.cells
        data = {f"{x.stem}_places": x.known(places) for x, places in zip(self.tables, cells.places, strict=True)}
        data |= {"level_counts": self.counts, "level_alive": cells.alive, "level_hats": cells.hats_by_level}
        return self._process.data | self.shares | data | {"level_windows": 1.0 * cells.windows, "cells": cells.table}

    @property
    def is_tabulated(self) -> bool:
        return not self._process.jumps and self.cells.alive.size <= MOST_TABLE_ROWS

    @cached_property
    def data(self) -> Values:
        if not self.is_tabulated:
            return self._untabulated
        return {name: x for name, x in self._untabulated.items() if name != "cells"} | self._table()

    def _logs(self, values: Named, data: Named, xp: Any) -> Any:
        """For one set of values, the log of the product by target and combination."""
        each = ((table, table.logs(values, data[f"{table.stem}_places"], xp)) for table in self.tables)
        return sum((logs if table.lead else logs[0] for table, logs in each), xp.zeros_like(data["level_counts"]))

    def _exposures(self, tau: Any, marking: Any, data: Named, xp: Any) -> Any:
        """By combination of levels and term. `tau` has a row for each window."""
        own = tau[data["level_windows"].astype("int64")]
        if "exposure_table" in data:
            return tabulated(data["exposure_table"], data["exposure_low"], data["exposure_rows"], own, xp)
        inputs = data["cells"], data["times"], *(marking or (np.empty((0, 0)), data["types"], data["rows"])), tau
        if xp is np:
            return exposure.exposures(*inputs, np.zeros(own.shape))[0]
        from ...recursion.ops.exposure import Exposures

        return Exposures()(*inputs, data["level_windows"])[0]

    def gain(self, values: Named, inputs: tuple, marking: Any, data: Named | None, xp: Any) -> Any:
        """What the factors add to the log-likelihood, for one set of values and its (rates, branching, tau)."""
        (rates, branching, tau), data, gain = inputs, data or self._untabulated, exposure.factor_gain
        if xp is not np:
            from ...recursion.ops.exposure import FactorGain

            gain = FactorGain()
        exposures = self._exposures(xp.atleast_2d(tau), marking, data, xp)
        known = (data[f"level_{name}"] for name in ("counts", "alive", "hats", "windows"))
        logs = self._logs(values, data, xp)
        return gain(
            np.ascontiguousarray(logs) if xp is np else logs, rates, xp.atleast_2d(branching), exposures, *known
        )[0]

    def met(self, values: Named, tau: Any, marking: Any, data: Named | None, xp: Any) -> Any:
        """The mean factor that each term's excitation meets, (group, target, term): in all, then in the `groups`."""
        data = data or self.data
        exposures, alive = self._exposures(xp.atleast_2d(tau), marking, data, xp) + 1e-100, data["level_alive"]
        members, factors = self._members[:, None], xp.exp(self._logs(values, data, xp)) * alive
        return ((members * factors) @ exposures + 1e-200) / ((members * alive) @ exposures + 1e-200)

    @cached_property
    def _members(self) -> Floats:
        return np.vstack([np.ones(len(self.cells.seconds)), *(members for members, _ in self.groups.values())])

    def traced(self, cells: Cells, values: Named, traced: tuple, kind: int, inputs: tuple, marking: Any) -> tuple:
        """One type's `likelihood.trace` under the factors, from that without them and its (rates, branching, tau)."""
        (intensity, increments, tails), (rates, branching, tau), process = traced, inputs, self._process
        each = zip(self.tables, cells.places, strict=True)
        factors = np.exp(sum(x.logs(values, x.known(places), np)[kind * bool(x.lead)] for x, places in each))
        excess = (factors - 1) * cells.alive[kind]
        marking = marking or (np.empty((0, 0)), process.data["types"], process.data["rows"])
        weights = excess[:, None] * np.atleast_2d(branching)[cells.windows]
        more = exposure.exposures(cells.table, cells.times, *marking, np.atleast_2d(tau), weights)[2][0]
        more = np.bincount(
            cells.owners, more + excess[cells.levels] * (cells.hats @ rates), len(increments) + len(tails)
        )
        intensity[cells.past :] *= factors[cells.at_times]
        return intensity, np.maximum(increments + more[: len(increments)], 0), tails + more[len(increments) :]
