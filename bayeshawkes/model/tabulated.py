"""Functions of a timescale that `recursion/dead_tables.py` has tabulated, in numpy or in a graph."""

from typing import Any

import numpy as np

from ..recursion.dead_tables import look_up


def tabulated(table: Any, low: Any, rows: Any, tau: Any, xp: Any) -> Any:
    """These rows of a table whose grid starts at `low`, each at its timescale."""
    rows, tau = xp.broadcast_arrays(rows * 1.0, tau)
    if xp is np:
        return look_up(table, float(low), rows.flatten(), tau.flatten())[0].reshape(tau.shape)
    from ..recursion.ops.dead_time import LookUp

    return LookUp()(table, low, rows.ravel(), tau.ravel())[0].reshape(tau.shape)
