"""Compilation settings for the loops, with a disk cache that cannot go stale."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from llvmlite.binding import Linkage
from numba.core.bytecode import FunctionIdentity
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
LEAN: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True}
PACKAGE = Path(__file__).parents[1]
COMPILED = ("backend", "recursion", "model", "inference")
"""The folders whose code can end up in compiled functions."""

# numba tells closures of one function apart by a counter, which each process starts at 1. Cached code from two
# processes could then hold different closures under one symbol, and the linker would silently take either.
FunctionIdentity._unique_ids = iter(lambda: uuid4().int, None)  # type: ignore[assignment]


def _finalize_privately(library: Any, finalize: Callable = JITCodeLibrary._finalize_final_module) -> None:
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


JITCodeLibrary._finalize_final_module = _finalize_privately  # type: ignore[method-assign]


@cache
def _imported(file: Path) -> list[Path]:
    """The modules of those folders that a file imports, at its top or inside a function."""
    found = []
    for dots, module, names in re.findall(r"^ *from (\.+)([\w.]*) import (.*)", file.read_text("utf-8"), re.MULTILINE):
        place = file.parents[len(dots) - 1].joinpath(*module.split("."))
        found += [place / f"{name}.py" for name in names.split(", ")] if place.is_dir() else [place.with_suffix(".py")]
    return [path for path in found if path.relative_to(PACKAGE).parts[0] in COMPILED and path.is_file()]


@cache
def source_digest(*files: str) -> str:
    """A short hash of Python files, and of all the compiled code that they import."""
    reached = [Path(file) for file in files]
    for file in reached:
        reached += [path for path in dict.fromkeys(_imported(file)) if path not in reached]
    return sha256(b"".join(file.read_bytes() for file in reached)).hexdigest()[:12]


def _versioned(function: Any) -> Any:
    # numba watches only a function's own file, so an edit to a function that it calls would go unnoticed.
    # The cache is named after the function, so the name carries the version of all that its file imports.
    function.__qualname__ += f"_{source_digest(function.__code__.co_filename)}"
    return function


@global_compiler_lock
@cache
def callback(function: Callable, signature: Any) -> Any:
    """A C function. Nothing is compiled or loaded until this is called."""
    return numba.cfunc(signature, cache=True)(_versioned(function))


class _Interruptible(CPUDispatcher):
    """numba wraps in SystemErrors what a signal raises, such as a Ctrl-C, while it boxes a result."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from cause.__cause__


def jit(function: Any = None, *, reorder: bool = False, lean: bool = False) -> Callable:
    """Compile without the GIL. `reorder` lets LLVM reorder sums, which it needs to vectorise them.

    A `lean` function makes no arrays and is called only from compiled code, so its views need not be counted.
    """
    if function is None:
        return lambda function: jit(function, reorder=reorder, lean=lean)
    options: dict[str, Any] = OPTIONS | ({"fastmath": {"contract", "nsz", "reassoc"}} if reorder else {})
    dispatcher = numba.njit(_versioned(function), cache=True, **options | (LEAN if lean else {}))
    if isinstance(dispatcher, CPUDispatcher):
        dispatcher.__class__ = _Interruptible
    return dispatcher
