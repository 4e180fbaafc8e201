"""Saved results, from the path of a fit, of a folder of fits, or of a study."""

import json
import os
from pathlib import Path

from ..files import is_draft
from ..inference.results import Fit, Posterior
from ..studies.folder import ABOUT
from ..studies.results import Study, load_study


def load_saved(path: str | os.PathLike) -> tuple[Study | dict[str, Fit | Posterior], dict[str, str] | None]:
    """The study, or the fits by their files' names with the versions of the libraries that saved them."""
    path = Path(path).expanduser()
    if (path / ABOUT).is_file():
        return load_study(path), None
    import xarray as xr

    from ..inference.storage import ENGINE, OURS, load

    files = [file for file in sorted(path.glob("*.nc")) if not is_draft(file)] if path.is_dir() else [path]
    if not files:
        raise FileNotFoundError(f"{path} holds neither a study nor saved fits (*.nc).")
    results, seen = {file.stem: load(file) for file in files}, dict[str, dict[str, None]]()
    for file in files:
        with xr.open_dataset(file, group=OURS, engine=ENGINE) as ours:
            for library, version in json.loads(ours.attrs["about"])["versions"].items():
                seen.setdefault(library, {})[version] = None
    return results, {library: " and ".join(versions) for library, versions in seen.items()}
