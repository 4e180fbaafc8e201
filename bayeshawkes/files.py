"""Writing a file so that it is either whole or untouched."""

import bz2
import gzip
import lzma
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CODECS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise NotADirectoryError(f"Cannot write into {path}: it is a file, and the results need a folder.") from None


def is_draft(path: Path) -> bool:
    """Whether this is what a kill left of a call to `replacing`."""
    return bool(re.match(r"\.[0-9a-f]{32}\.", path.name))


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block succeeds, and is removed if not."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file.")
    draft = target.with_name(f".{uuid.uuid4().hex}.{target.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, f"Cannot write {path}: {os.strerror(error.errno)}") from error
    finally:
        draft.unlink(missing_ok=True)
