"""Saving and loading any result."""

import os
from pathlib import Path

from ..inference import storage
from ..inference.results import Fit, Sampled
from ..report.sources import ANALYSIS, read_analysis
from .result import Analysis


def save(result: Fit | Sampled | Analysis, path: str | os.PathLike) -> None:
    """Write a fit or a posterior as one file, with its model and events; or an analysis as a folder of those.

    An earlier file is replaced only by a whole one.
    """
    if isinstance(result, Analysis):
        result.save(path)
    else:
        storage.save(result, path)


def load(path: str | os.PathLike) -> Fit | Sampled | Analysis:
    """What `save` wrote, or the folder of `fit --out`. Files are read whole and closed."""
    if not ((folder := Path(path).expanduser()) / ANALYSIS).is_file():
        return storage.load(path)
    names, *rest = read_analysis(folder)
    return Analysis({name: storage.load(folder / f"{name}.nc") for name in names}, *rest)  # type: ignore[arg-type, misc]
