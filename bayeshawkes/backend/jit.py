"""Compilation settings for the loops, with a disk cache that cannot go stale."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite.binding import Linkage
from numba.core.bytecode import FunctionIdentity
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

PACKAGE = Path(__file__).parents[1]

# numba tells closures of one function apart by a counter, which each process starts at 1. Cached code from two
# processes could then hold different closures under one symbol, and the linker would silently take either.
_RANDOM_IDS: Any = iter(lambda: uuid4().int, None)


def _finalize_privately(library: Any, finalize: Callable = CPUCodeLibrary._finalize_final_module) -> None:
    """Make each of this package's compiled functions call its own copies of its callees.

    numba optimises a callee again in each caller, which can reorder its sums, and all callers then run the copy that
    was loaded first. A seed would give other draws in the run that compiles than in those that read the cache.
    """
    defined = [function for function in library._final_module.functions if not function.is_declaration]
    ours = any("bayeshawkes" in function.name for function in defined)
    copies = [function for function in defined if ours and function.linkage == Linkage.linkonce_odr]
    for function in copies:
        function.linkage = Linkage.internal
    finalize(library)
    for function in copies:  # The machine code is made. Later callers may merge their copies again.
        function.linkage = Linkage.linkonce_odr


@contextmanager
def compiling() -> Iterator[None]:
    """Name and link functions our way. No other thread can compile meanwhile, so no one else's code is affected."""
    with global_compiler_lock:
        ids, finalize = FunctionIdentity._unique_ids, CPUCodeLibrary._finalize_final_module
        try:
            FunctionIdentity._unique_ids = _RANDOM_IDS
            CPUCodeLibrary._finalize_final_module = _finalize_privately  # type: ignore[method-assign]
            yield
        finally:
            CPUCodeLibrary._finalize_final_module = finalize  # type: ignore[method-assign]
            # A graph may have been the first to import PyTensor, which puts in random ids of its own and needs them.
            if FunctionIdentity._unique_ids is _RANDOM_IDS:
                FunctionIdentity._unique_ids = ids


@cache
def source_digest(*places: Path) -> str:
    """A short hash of `backend/` and `recursion/`, which all compiled code calls, and of these files or folders."""
    places = PACKAGE / "backend", PACKAGE / "recursion", *places
    files = [file for place in places for file in (sorted(place.rglob("*.py")) if place.is_dir() else [place])]
    return sha256(b"".join(file.read_bytes() for file in dict.fromkeys(files))).hexdigest()[:12]


def _versioned(function: Any) -> Any:
    # numba watches only a function's own file, so an edit to a function that it calls would go unnoticed.
    # The cache is named after the function, so the name carries the version of all that it may call.
    function.__qualname__ += f"_{source_digest(Path(function.__code__.co_filename).parent)}"
    return function


@compiling()
@cache
def callback(function: Callable, signature: Any) -> Any:
    """A C function. Nothing is compiled or loaded until this is called."""
    return numba.cfunc(signature, cache=True)(_versioned(function))


class _Dispatcher(CPUDispatcher):
    def compile(self, sig: Any) -> Any:
        with compiling():
            return super().compile(sig)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:  # numba wraps what a signal raises, such as a Ctrl-C, while it boxes a result.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from cause.__cause__


def jit(function: Any = None, *, reorder: bool = False, lean: bool = False, inline: bool = False) -> Callable:
    """Compile without the GIL. `reorder` lets LLVM reorder sums, which it needs to vectorise them.

    A `lean` function makes no arrays and is called only from compiled code, so its views need not be counted.
    """
    if function is None:
        return lambda function: jit(function, reorder=reorder, lean=lean, inline=inline)
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= {"fastmath": {"contract", "nsz", "reassoc"} if reorder else {"contract"}}
    options |= {"_nrt": not lean, "no_cpython_wrapper": lean} | ({"forceinline": True} if inline else {})
    dispatcher = numba.njit(_versioned(function), cache=True, **options)
    if isinstance(dispatcher, CPUDispatcher):
        dispatcher.__class__ = _Dispatcher
    return dispatcher
