"""Dead time in a Hawkes model's parameters.

`branching` is the kernel's own. `n` leaves out the part that falls in dead time, which is reported as `n_dead`; so do
`excitation` and `window_n`, likewise. Their sums are what the model takes, on any events.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..recursion.dead_loglik import lost_events

DEAD = "_dead"
MEANING = "hidden by merging, and not part of n"


def whole(params: Mapping[str, Any]) -> dict[str, Any]:
    """These parameters with the dead parts added back."""
    kept = {name: value for name, value in params.items() if not name.endswith(DEAD)}
    return kept | {name: np.add(x, params[name + DEAD]) for name, x in kept.items() if name + DEAD in params}


def without_dead(params: Mapping[str, Any], name: str, dead: Any) -> dict[str, Any]:
    """The inverse of `whole`, for one parameter."""
    return {**params, name: params[name] - dead, name + DEAD: dead}


def lost(data: Mapping[str, Any], rows: Any, tau: Any, xp: Any) -> Any:
    """The events that a unit of branching would trigger in dead time, by row of the table and timescale."""
    if xp is np:
        return lost_events(data, rows, tau)
    from ..recursion.ops.dead_time import LookUp

    return lost_events(data, rows, tau, LookUp())


def dead_shares(data: Mapping[str, Any], rows: Any, tau: Any, xp: Any) -> Any:
    """The share of each term's excitation that falls in dead time. `rows` is an array of whole numbers."""
    return lost(data, rows * 1.0, tau, xp) / data["dead_sources"][rows]
