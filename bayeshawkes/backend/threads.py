"""Sharing work among cores: from Python, and by threads that compiled code starts and waits for without the GIL.

numba's own pools cannot serve here: one aborts when two threads use it at once, and another after a fork.
"""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding
from numba import carray, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed

from ..arrays import Ints
from .jit import jit
from .pointers import call_address, instruction, pointer, word_at

WORD = types.int64
KEY, ENTRY = range(2)
"""The settings: the key under which each thread keeps its number of helpers, and the address of their C function."""
# A job: the thread takes every `STRIDE`th task from `FIRST` on, of those at the address `SHARED`.
LOCK, SHARED, FIRST, STRIDE, JOB_WORDS = range(5)
_new_key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))
_create_key = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("PyThread_tss_create", ctypes.pythonapi))
_set_helpers = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(("PyThread_tss_set", ctypes.pythonapi))
_get_helpers = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)(("PyThread_tss_get", ctypes.pythonapi))
_SETTINGS = np.array([_new_key(), 0])
_create_key(int(_SETTINGS[KEY]))
binding.add_symbol(__name__, _SETTINGS.ctypes.data)


def _from_python(name: str, signature: Any) -> Any:
    binding.add_symbol(name, ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value)
    return types.ExternalFunction(name, signature)


_start = _from_python("PyThread_start_new_thread", types.int32(WORD, WORD))
_helpers = _from_python("PyThread_tss_get", WORD(WORD))
_new_lock = _from_python("PyThread_allocate_lock", WORD())
_free_lock = _from_python("PyThread_free_lock", types.void(WORD))
_acquire = _from_python("PyThread_acquire_lock", types.int32(WORD, types.int32))
_release = _from_python("PyThread_release_lock", types.void(WORD))


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's limits."""
    from loky import cpu_count

    return cpu_count()


@contextmanager
def allowed(count: int, entry: int) -> Iterator[None]:
    """Let this thread's compiled code use `count` threads. `entry` is the address of the C function that runs a job."""
    _SETTINGS[ENTRY] = entry
    _set_helpers(int(_SETTINGS[KEY]), int(count) - 1)
    try:
        yield
    finally:
        _set_helpers(int(_SETTINGS[KEY]), 0)


def each(function: Callable, *arguments: Iterable) -> list:
    """`map`, on the threads that this one is allowed. Each call then runs on one."""
    if not (helpers := _get_helpers(int(_SETTINGS[KEY]))):
        return list(map(function, *arguments))
    with ThreadPoolExecutor(helpers + 1) as pool:
        return list(pool.map(function, *arguments))


@instruction
def setting(_typing: Any, _which: Any) -> Any:
    return WORD(WORD), lambda _context, builder, _signature, args: word_at(builder, __name__, args[0])


def shared(kind: Any) -> tuple[Any, Any]:
    """`put(value)`, which gives an address on the caller's stack, and `read(address)`; for a tuple of this type."""

    @instruction
    def put(_typing: Any, _value: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.ptrtoint(cgutils.alloca_once_value(builder, args[0]), cgutils.intp_t)

        return WORD(kind), emit

    @instruction
    def read(_typing: Any, _address: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            value = builder.load(builder.inttoptr(args[0], context.get_value_type(kind).as_pointer()))
            return impl_ret_borrowed(context, builder, kind, value)

        return kind(WORD), emit

    return put, read


@jit
def start(address: int, tasks: int) -> Ints:
    """Start a thread for each share of the tasks but the caller's own, the first. Returns their jobs."""
    jobs = np.empty((min(_helpers(setting(KEY)), tasks - 1), JOB_WORDS), np.int64)
    for share, job in enumerate(jobs):
        job[LOCK], job[SHARED], job[FIRST], job[STRIDE] = _new_lock(), address, share + 1, len(jobs) + 1
        _acquire(job[LOCK], 1)
        if _start(setting(ENTRY), job.ctypes.data) == -1:  # The system has no thread to give.
            call_address(setting(ENTRY), job.ctypes.data, 0, 0)
    return jobs


@jit
def job_at(address: int) -> Ints:
    return carray(pointer(address), JOB_WORDS, np.int64)


@jit(lean=True)
def finish(job: Ints) -> None:
    """The last thing that the entry does."""
    _release(job[LOCK])


@jit(lean=True)
def join(jobs: Ints) -> None:
    for share in range(len(jobs)):
        _acquire(jobs[share, LOCK], 1)
        _release(jobs[share, LOCK])
        _free_lock(jobs[share, LOCK])
