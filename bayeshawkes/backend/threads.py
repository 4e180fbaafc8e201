"""Sharing a fit's independent passes over the events among cores. The compiled loops release the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

# From so many events on, a gradient takes long enough to be worth a thread.
THREADED_EVENTS = 20_000
_ALLOWED = threading.local()


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's limits."""
    from loky import cpu_count

    return cpu_count()


@contextmanager
def on_cores(cores: int | None, events: int) -> Iterator[None]:
    """While this is open, `each` uses so many cores for this thread; by default, all."""
    before = getattr(_ALLOWED, "cores", 1)
    _ALLOWED.cores = 1 if events < THREADED_EVENTS else cores or core_count()
    try:
        yield
    finally:
        _ALLOWED.cores = before


def each(function: Callable, *arguments: Iterable) -> list:
    """`map`, on the cores that this thread is allowed. Each call then runs on one."""
    if (cores := getattr(_ALLOWED, "cores", 1)) == 1:
        return list(map(function, *arguments))
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(function, *arguments))
