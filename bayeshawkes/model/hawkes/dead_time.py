"""Dead time in a Hawkes model's parameters.

`branching` is the kernel's own. `n` leaves out the part that falls in dead time, which is reported as `n_dead`; so do
`excitation` and `window_n`, likewise. Their sums are what the model takes, on any events.
"""

from typing import Any

import numpy as np

from ...recursion.dead_tables import look_up
from ..parameters import Named

DEAD = "_dead"


def whole(params: Named) -> dict[str, Any]:
    """These parameters with the dead parts added back."""
    kept = {name: value for name, value in params.items() if not name.endswith(DEAD)}
    return kept | {name: np.add(x, params[name + DEAD]) for name, x in kept.items() if name + DEAD in params}


def lost(data: Named, rows: Any, tau: Any, xp: Any) -> Any:
    """The events that a unit of branching would trigger in dead time, by row of the table and timescale."""
    rows, tau = xp.broadcast_arrays(rows * 1.0, tau)
    if xp is np:
        return look_up(data["dead_table"], float(data["dead_low"]), rows.flatten(), tau.flatten())[0].reshape(tau.shape)
    from ...recursion.ops.dead_time import LookUp

    return LookUp()(data["dead_table"], data["dead_low"], rows.ravel(), tau.ravel())[0].reshape(tau.shape)
