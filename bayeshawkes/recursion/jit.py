"""Compilation settings for the loops, with a disk cache that cannot go stale."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba


def source_digest(*paths: Path) -> str:
    """A short hash of Python files, and of those in folders."""
    files = [file for path in paths for file in (sorted(path.glob("*.py")) if path.is_dir() else [path])]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


VERSION = source_digest(Path(__file__).parent)


def jit(function: Any = None, *, reorder: bool = False) -> Callable:
    """Compile without the GIL. `reorder` lets LLVM reorder sums, which it needs to vectorise them."""
    if function is None:
        return lambda function: jit(function, reorder=reorder)
    # numba watches only a function's own file, so an edit to a function that it calls would go unnoticed.
    # The cache is named after the function, so the name carries the version of the whole folder.
    function.__qualname__ += f"_{VERSION}"
    flags = {"contract", "nsz", "reassoc"} if reorder else {"contract"}
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath=flags)
