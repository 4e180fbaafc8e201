"""Names for files, folders and globs that each stand for a type or an instrument."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .labels import label_key
from .sources import Location, expand, paths_in

_ENDINGS = re.compile(
    r"(?i)(?<=.)(\.(csv|tsv|txt|dat|(nd)?jsonl?|parquet|pq|feather|arrows?|xls[xmb]?|ods|gz|bz2|xz|zst|zip))+$"
)
_WILD = re.compile(r"\[[^]]*\]|[*?]")


def named_sources(source: Any, what: str, open_one: bool = False) -> dict[str, Location]:
    """Each path, folder or glob under its name. With `open_one`, a lone folder or glob gives each of its files."""
    if not (paths := paths_in(source)):
        raise ValueError(f"{what}='file' needs paths: for a table in memory, name a column")
    if open_one and len(paths) == 1:
        paths = list(expand(paths[0]))
    owners: dict[Path, int] = {}
    for index, path in enumerate(paths):
        for file in expand(path):
            if owners.setdefault(file.resolve(), index) != index:
                raise ValueError(f"{file} is given twice, and {what}='file' (--{what} file) takes each source apart")
    return dict(zip(source_names(paths), paths, strict=True))


def source_names(paths: Sequence[Location]) -> list[str]:
    """Short names that differ: without endings and wildcards, and with folders only where those tell them apart."""
    choices = [_names_for(path) for path in paths]
    levels = [0] * len(paths)
    while True:
        names = [options[level] for options, level in zip(choices, levels, strict=True)]
        counts = Counter(map(label_key, names))
        shared = [i for i, name in enumerate(names) if counts[label_key(name)] > 1]
        if not (longer := [i for i in shared if levels[i] + 1 < len(choices[i])]):
            return [f"{name} ({i + 1})" if i in shared else name for i, name in enumerate(names)]
        for i in longer:
            levels[i] += 1


def _names_for(given: Location) -> list[str]:
    """Ever more exact names of one source."""
    path = Path(os.path.abspath(Path(given).expanduser()))
    parts = [*path.parts[1:-1], _ENDINGS.sub("", path.name)]
    if not path.exists():
        parts = [_WILD.sub("", part).strip("._- ") for part in parts]
    parts = [part for part in parts if part] or [str(given)]
    return [parts[-1], "/".join(parts[-2:]), "/".join(parts[-3:]), path.name or str(given), str(given)]
