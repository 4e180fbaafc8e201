"""Saved results, from the path of a fit, of a folder of fits, or of a study."""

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
    from ..inference.storage import load_with_versions

    files = [file for file in sorted(path.glob("*.nc")) if not is_draft(file)] if path.is_dir() else [path]
    if not files:
        raise FileNotFoundError(f"{path} holds neither a study nor saved fits (*.nc).")
    results, seen = dict[str, Fit | Posterior](), dict[str, dict[str, None]]()
    for file in files:
        results[file.stem], versions = load_with_versions(file)
        for library, version in versions.items():
            seen.setdefault(library, {})[version] = None
    return results, {library: " and ".join(versions) for library, versions in seen.items()}
