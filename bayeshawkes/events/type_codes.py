"""Event types as codes and names, from whatever the caller has."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..arrays import frozen
from .layout import listing

type Codes = NDArray[np.int16]

MAX_NAMES = 1000


def code_types(types: ArrayLike, names: Sequence[str], what: str = "types") -> tuple[Codes, tuple[str, ...]]:
    """Read-only codes from 0, and their names.

    With `names`, numbers are codes already and texts are looked up. Without, the different labels are the
    names, in sorted order.
    """
    names, values = _checked(names), np.asarray(types)
    if values.ndim != 1:
        raise ValueError(f"{what} must be a flat array with one label per event")
    # A list that mixes texts with NaN becomes all text in an array, so it is looked at as it was given.
    if len(bad := np.flatnonzero(pd.isna(np.array(types, object) if values.dtype.kind == "U" else values))):
        raise ValueError(f"{what} has no label at index {bad[0]}")
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    if values.dtype.kind == "f":
        if not (np.isfinite(values) & (values == np.rint(values))).all():
            raise ValueError(f"{what} must be texts or whole numbers")
        values = values.astype(np.int64)
    if names and values.dtype.kind in "iub":
        if len(values) and not 0 <= values.min() <= values.max() < len(names):
            raise ValueError(f"{what} must be codes from 0 to {len(names) - 1}, one for each of type_names")
        return frozen(values, np.int16), names
    found, codes = np.unique(values if values.dtype.kind in "iub" else values.astype(str), return_inverse=True)
    labels = [str(label) for label in found.tolist()]
    if not (names := names or _checked(labels)):
        raise ValueError("with no events to take them from, give type_names")
    if strange := [label for label in labels if label not in names]:
        raise ValueError(f"{what} has {listing(map(repr, strange))}, and type_names has {listing(map(repr, names))}")
    return frozen(np.array([names.index(label) for label in labels], np.int16)[codes], np.int16), names


def _checked(names: Sequence[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise ValueError(f"type_names must be a sequence of names, not the one text {names!r}")
    if len(names) > MAX_NAMES:
        raise ValueError(f"{len(names):,} types are over the limit of {MAX_NAMES:,}")
    names = tuple(map(str, names))
    if len(set(names)) < len(names) or not all(map(str.strip, names)):
        raise ValueError(f"the names of types must differ and must not be empty: {listing(map(repr, names))}")
    return names
