"""Running jobs on a `concurrent.futures` executor, a few at a time, through the death of its workers."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import Any, NamedTuple

# Jobs that are sent ahead for each worker, so that none waits for its next.
AHEAD = 3
CONNECT_SECONDS = 15
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool(NamedTuple):
    executor: Executor
    size: Callable[[], int]
    """How many workers it has now. It raises if there will never be any again."""
    cancels: bool = True
    """Whether to cancel unfinished jobs. loky fails them as it closes, and prints a traceback for a cancelled one."""


type Opener = Callable[[], AbstractContextManager[Pool]]


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    """Processes from loky, which, unlike the standard library's, do not run the user's script again."""
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD)
    try:
        yield Pool(executor, lambda: workers, cancels=False)
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('A scheduler needs Dask: install the extra, as in pip install ".[dask]".') from None

    def size() -> int:
        if client.status != "running":
            raise ConnectionError(f"The Dask scheduler at {address} is gone. The same command resumes the study.")
        return max(sum(client.nthreads().values()), 4)

    with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        if not client.nthreads():
            print(f"bayeshawkes: waiting for workers to join {address}", file=sys.stderr)
        yield Pool(client.get_executor(pure=False), size)


def choose_pool(workers: int | None, scheduler: str | None, executor: Executor | None, jobs: int) -> Opener:
    from ..backend.threads import core_count

    if scheduler is not None and (workers is not None or executor is not None):
        raise ValueError("A scheduler brings its own workers, so give neither workers nor an executor with it.")
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise ValueError(f"workers must be a whole number, at least 1, not {workers!r}.")
    if scheduler is not None:
        return lambda: dask_pool(scheduler)
    count = min(workers or core_count(), jobs)
    return (lambda: local_pool(count)) if executor is None else lambda: nullcontext(Pool(executor, lambda: count))


def _drain[Key](
    pool: Pool, function: Callable, job_of: Callable[[Key], Any], keys: Iterator[Key], running: dict[Future, Key]
) -> Iterator[tuple[Key, Any]]:
    size, asked = pool.size(), time.monotonic()
    while True:
        for key in islice(keys, max(AHEAD * size - len(running), 0)):
            try:
                running[pool.executor.submit(function, job_of(key))] = key
            except BrokenExecutor:
                running[Future()] = key
                raise
        if not running:
            return
        for future in wait(running, 1.0, FIRST_COMPLETED).done:
            if future.cancelled() or isinstance(future.exception(), CancelledError):
                raise ConnectionError("The executor dropped a window. The same command resumes the study.")
            if isinstance(error := future.exception(), BrokenExecutor):
                raise error
            yield running.pop(future), error or future.result()
        if time.monotonic() > asked + 5:
            size, asked = pool.size(), time.monotonic()


def run_jobs[Key](
    opener: Opener, function: Callable, job_of: Callable[[Key], Any], keys: Iterable[Key], check: Callable[[Pool], None]
) -> Generator[tuple[Key, Any]]:
    """Each key with its job's result, or with the exception that ended it, in the order of finishing.

    A dead worker breaks a whole local pool. The jobs that were under way then run one at a time in a new pool,
    so that only one that kills its worker on its own is given up.
    """
    waiting, suspects = iter(keys), list[Key]()
    while True:
        running: dict[Future, Key] = {}
        with opener() as pool:
            check(pool)
            try:
                while suspects:
                    yield from _drain(pool, function, job_of, iter(suspects[-1:]), running)
                    suspects.pop()
                yield from _drain(pool, function, job_of, waiting, running)
                return
            except BrokenExecutor:
                if suspects:
                    yield suspects.pop(), RuntimeError("its worker died, perhaps for lack of memory")
                else:
                    suspects = list(running.values())
            finally:
                for future in running if pool.cancels else ():
                    future.cancel()
