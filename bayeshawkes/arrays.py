"""Array types, read-only containers and the check of a positive number, which every layer shares."""

from typing import Any, NoReturn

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


def nested(value: Any) -> Any:
    """Lists and arrays as tuples within tuples, which can be hashed; with None for NaN."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return tuple(map(nested, value)) if isinstance(value, list | tuple) else None if value != value else value


def trailing(value: Any, axes: int) -> Any:
    """An array or a tensor with so many further axes, of length 1, at its end."""
    return value[(..., *[None] * axes)]


class FrozenDict(dict[str, Any]):
    """A dict that refuses changes. Its copies are ordinary dicts."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("These values are read-only: change a copy, such as values | {'mu': 0.1}.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)


def check_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < np.inf:
            raise ValueError(f"{name} must be a positive number, not {value!r}.")
