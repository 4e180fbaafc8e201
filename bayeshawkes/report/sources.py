"""Saved results, from the path of a fit, of a folder of fits, or of a study."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from ..files import is_draft
from ..inference.results import Fit, Sampled
from ..studies.folder import ABOUT
from ..studies.results import Study, load_study

ANALYSIS, ANALYSIS_FORMAT = "analysis.json", 1


def table_as_plain(table: pd.DataFrame | None) -> dict[str, Any] | None:
    if table is None:
        return None
    columns = {name: [str(x.dtype), x.astype(object).where(x.notna(), None).tolist()] for name, x in table.items()}
    return {"name": table.index.name, "index": list(table.index), "columns": columns}


def _table(plain: dict[str, Any] | None) -> pd.DataFrame | None:
    if plain is None:
        return None
    index = pd.Index(plain["index"], name=plain["name"])
    return pd.DataFrame({name: pd.Series(values, index, kind) for name, (kind, values) in plain["columns"].items()})


def read_analysis(folder: Path) -> tuple[list[str], pd.DataFrame | None, pd.DataFrame | None, int]:
    """The names of an analysis's results, its comparison, its alternatives and its lags."""
    try:
        about = json.loads((folder / ANALYSIS).read_bytes())
        if about["format"] <= ANALYSIS_FORMAT:
            names = [Path(name).name for name in about["results"]]
            return names, _table(about["comparison"]), _table(about["alternatives"]), about["lags"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{folder / ANALYSIS} is damaged, or is not from bayeshawkes.") from None
    raise ValueError(f"{folder} has format {about['format']}, newer than {ANALYSIS_FORMAT}: upgrade bayeshawkes.")


def saved_alternatives(path: str | os.PathLike, names: list[str]) -> pd.DataFrame | None:
    """Those of the analysis in this folder, if its results are these."""
    if not ((folder := Path(path).expanduser()) / ANALYSIS).is_file():
        return None
    own, _, alternatives, _ = read_analysis(folder)
    return alternatives if set(own) == set(names) else None


def load_saved(path: str | os.PathLike) -> tuple[Study | dict[str, Fit | Sampled], dict[str, str] | None]:
    """The study, or the fits by their files' names with the versions of the libraries that saved them."""
    path = Path(path).expanduser()
    if (path / ABOUT).is_file():
        return load_study(path), None
    from ..inference.storage import load_with_versions

    files = [file for file in sorted(path.glob("*.nc")) if not is_draft(file)] if path.is_dir() else [path]
    if not files:
        raise FileNotFoundError(f"{path} holds neither a study nor saved fits (*.nc).")
    results, seen = dict[str, Fit | Sampled](), dict[str, dict[str, None]]()
    for file in files:
        results[file.stem], versions = load_with_versions(file)
        for library, version in versions.items():
            seen.setdefault(library, {})[version] = None
    return results, {library: " and ".join(versions) for library, versions in seen.items()}
