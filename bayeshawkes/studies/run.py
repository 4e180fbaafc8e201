"""`study`: fit several models to every window of one instrument or many."""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from pathlib import Path

import numpy as np

from ..events import Events
from ..inference.convergence import Budget
from ..model.baselines import Baseline
from ..model.lengths import Length
from ..model.model import Model
from ..progress import progress_bar
from .executors import Opener, Pool, choose_pool, run_jobs
from .folder import JOURNAL, TABLE, Journal, claim, open_journal
from .plan import Plan, choose_models
from .results import Study
from .resuming import plan_as_begun, records_as_begun
from .windows import Windows
from .work import Work
from .worker import VERSION, fit_window, installed_version, reason


def _check(pool: Pool) -> None:
    """Ask once for each worker, so that they all load the package at the same time."""
    try:
        answers = [pool.executor.submit(installed_version) for _ in range(pool.size())]
        others = {answer.result() for answer in answers} - {VERSION}
    except (BrokenExecutor, ImportError) as error:
        raise OSError(f"The workers cannot run bayeshawkes: {reason(error)}") from error
    if others:
        raise ValueError(f"The workers have bayeshawkes {min(others)}, and this is {VERSION}.")


def _fill(journal: Journal, work: Work, opener: Opener, progress: Callable[[float], None]) -> bool:
    """Run the windows that the journal lacks. Returns whether none was lost with its worker."""
    waiting = np.ones(work.total, bool)
    waiting[np.fromiter(journal.finished(), int)] = False
    whole, done = True, work.total - int(waiting.sum())
    if done == work.total:
        return whole
    tasks = (work.task(int(number)) for number in np.flatnonzero(waiting))
    with closing(run_jobs(opener, fit_window, lambda task: task.job, tasks, _check)) as results:
        for task, outcome in results:
            lost = isinstance(outcome, BaseException)
            rows = [{"error": reason(outcome)}] * len(task.labels) if lost else outcome
            journal.add(task.number, [label | row for label, row in zip(task.labels, rows, strict=True)], lost)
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
    baseline: Baseline | str | None = None,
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
        baseline: For named kernels. By default it is learned; "paper" is the paper's for this length.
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
    records = records if out is None else records_as_begun(records, Path(out).expanduser())
    windows = Windows.named(window, step, min_events)
    chosen = choose_models(kernels, baseline, windows.length, next(iter(records.values())))
    models = {name: model.describe() for name, model in chosen.items()}
    plan = Plan(windows, models, method, Budget(draws, chains, retries, 1), positions, lags, seed)
    work = Work(records, plan if out is None else plan_as_begun(plan, Path(out).expanduser()))
    opener = choose_pool(workers, scheduler, executor, work.total)
    for name, model in work.models.items():
        work.check(name, model)
    scratch = tempfile.TemporaryDirectory(prefix="bayeshawkes-") if out is None else None
    folder = Path(scratch.name if scratch else str(out)).expanduser().absolute()
    begun_with = claim(folder, work.about()).get("versions", {}).get("bayeshawkes", VERSION)
    if (folder / JOURNAL).exists() or not (folder / TABLE).exists():
        if begun_with != VERSION:
            warnings.warn(
                f"The study in {folder} was begun with bayeshawkes {begun_with}, and goes on with {VERSION}. "
                "To have every window fitted by one version, choose another folder.",
                stacklevel=2,
            )
        with open_journal(folder) as journal, progress_bar(f"{work.total:,} windows", not progress) as show:
            whole = _fill(journal, work, opener, show)
            journal.write_table(folder / TABLE, work.time_type(), list(models))
        if whole:
            (folder / JOURNAL).unlink(missing_ok=True)
    return Study(folder, scratch)
