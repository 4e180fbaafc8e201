"""`study`: fit several models to every window of one instrument or many."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..events import Events
from ..inference.convergence import Budget
from ..inference.storage import versions
from ..processes.baselines import Baseline
from ..processes.days import HOUR, Length, wall_seconds
from ..processes.protocol import Model
from ..progress import progress_bar
from .executors import Opener, Pool, choose_pool, run_jobs
from .folder import JOURNAL, TABLE, Journal, claim, open_journal
from .plan import Plan, choose_models, fingerprint
from .results import Study
from .windows import Windows
from .worker import VERSION, Job, Row, fit_window, installed_version, reason

TRIED = 20


class _Work:
    """The windows of all instruments, numbered."""

    def __init__(self, records: Mapping[str, Events], plan: Plan) -> None:
        if any(model.get("types") for model in plan.models.values()):  # So that every window has the same types.
            records = {name: x if x.type_names else x.by_side() for name, x in records.items()}
        self.records, self.plan, self.names = records, plan, list(records)
        if len({x.origin and x.origin.tz is None for x in records.values()}) > 1:
            raise ValueError("To share a table, all instruments need dates and a zone, or dates alone, or neither.")
        self.edges, self.skipped = zip(*map(plan.windows.cut, records.values()), strict=True)
        self.firsts = np.cumsum([0, *map(len, self.edges)])
        self.total = int(self.firsts[-1])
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

    def job(self, number: int) -> Job:
        name, events, start, _ = self._window(number)
        return Job(self.plan, name, start, events.to_plain())

    def labelled(self, number: int, rows: list[Row]) -> list[Row]:
        name, events, start, end = self._window(number)
        # A float of seconds is not exact to the nanosecond, late in a long record.
        edges = [x if events.origin is None else round(events.timestamp(x).value, -3) for x in (start, end)]
        hour = round(float(wall_seconds(events, np.array([start]), 0.0)[0]), 3) / HOUR % 24
        window = {"instrument": name, "window_start": edges[0], "window_end": edges[1], "hour": round(hour, 9)}
        size = {"events": len(events), "duration": events.duration}
        return [window | {"kernel": kernel} | size | row for kernel, row in zip(self.plan.models, rows, strict=True)]


def _check(pool: Pool) -> None:
    try:
        theirs = pool.executor.submit(installed_version).result()
    except (BrokenExecutor, ImportError) as error:
        raise OSError(f"The workers cannot run bayeshawkes: {reason(error)}") from error
    if theirs != VERSION:
        raise ValueError(f"The workers have bayeshawkes {theirs}, and this is {VERSION}.")


def _fill(journal: Journal, work: _Work, opener: Opener, progress: Callable[[float], None]) -> bool:
    """Run the windows that the journal lacks. Returns whether none was lost with its worker."""
    waiting = np.ones(work.total, bool)
    waiting[np.fromiter(journal.finished(), int)] = False
    whole, done = True, work.total - int(waiting.sum())
    if done == work.total:
        return whole
    with closing(run_jobs(opener, fit_window, work.job, map(int, np.flatnonzero(waiting)), _check)) as results:
        for number, outcome in results:
            lost = isinstance(outcome, BaseException)
            rows = [{"error": reason(outcome)}] * len(work.plan.models) if lost else outcome
            journal.add(number, work.labelled(number, rows), lost)
            whole, done = whole and not lost, done + 1
            progress(done / work.total)
    return whole


def study(
    events: Events | Mapping[str, Events],
    window: Length = "1h",
    *,
    out: str | os.PathLike | None = None,
    step: Length | None = None,
    min_events: int = 200,
    kernels: str | Iterable[str] | Mapping[str, Model] | None = None,
    baseline: Baseline | None = None,
    method: str = "mle",
    positions: bool = False,
    draws: int = Budget.draws,
    chains: int = Budget.chains,
    retries: int = Budget.retries,
    lags: int = 10,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Study:
    """Fit and test several models on every window. Calling it again with the same `out` resumes it.

    Args:
        events: One record, or several by the name of their instrument.
        window: Seconds, a length such as "30min", "1h" or "day", or "two-day" for the paper's
            Tuesday-Wednesday and Wednesday-Thursday pairs.
        out: The folder for the results. Without one, they last only as long as the returned object.
        step: From one window's start to the next, for rolling windows.
        min_events: Windows with fewer are skipped, and counted.
        kernels: Names such as "exp2", or a dict of models by name. By default, the paper's for this length.
        baseline: For named kernels. By default, the paper's for this length.
        method: "mle"; or "nuts" or "both", which also sample. Tables show posterior medians for "nuts".
        positions: Also sample each event's place in its tick, where the clock biases a fit.
        draws, chains, retries: As in `sample`.
        lags: Of the Ljung-Box test.
        seed: With the events and the settings, it decides every result.
        workers: Local processes; by default, one per core.
        scheduler: The address of a Dask scheduler, whose workers then do the fits.
        executor: Any `concurrent.futures` executor, which is left running afterwards.
        progress: Show a bar with the time left, in a terminal or a notebook.
    """
    records = dict(events) if isinstance(events, Mapping) else {"": events}
    if not records or not all(isinstance(name, str) and isinstance(x, Events) for name, x in records.items()):
        raise TypeError("study takes Events, or a dict of Events by name: use read_events or read_instruments first.")
    windows = Windows.named(window, step, min_events)
    chosen = choose_models(kernels, baseline, windows.length)
    models = {name: model.describe() for name, model in chosen.items()}
    work = _Work(records, Plan(windows, models, method, Budget(draws, chains, retries, 1), positions, lags, seed))
    opener = choose_pool(workers, scheduler, executor, work.total)
    for name, model in chosen.items():
        work.check(name, model)
    scratch = tempfile.TemporaryDirectory(prefix="bayeshawkes-") if out is None else None
    folder = Path(scratch.name if scratch else str(out)).expanduser().absolute()
    claim(folder, work.about())
    if (folder / JOURNAL).exists() or not (folder / TABLE).exists():
        with open_journal(folder) as journal, progress_bar(f"{work.total:,} windows", not progress) as show:
            whole = _fill(journal, work, opener, show)
            journal.write_table(folder / TABLE, work.time_type(), list(models))
        if whole:
            (folder / JOURNAL).unlink(missing_ok=True)
    return Study(folder, scratch)
