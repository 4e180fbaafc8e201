"""Array types that every layer shares."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]


def frozen(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray:
    """A read-only, contiguous array that no caller can change afterwards; copied unless it already is one."""
    array = np.asarray(values, dtype=dtype, order="C")
    if array.flags.writeable:
        array = array.copy()
        array.flags.writeable = False
    return array
