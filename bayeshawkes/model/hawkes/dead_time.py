"""Dead time in a Hawkes model's parameters.

`branching` is the kernel's own. `n` leaves out the part that falls in dead time, which is reported as `n_dead`; so do
`excitation` and `window_n`, likewise. Their sums are what the model takes, on any events. With factors, `n` also
includes what they add to it or take from it, which is reported as `n_factored`.
"""

from typing import Any

import numpy as np

from ..parameters import Named
from ..tabulated import tabulated

DEAD, FACTORED = "_dead", "_factored"


def whole(params: Named) -> dict[str, Any]:
    """These parameters with the dead parts added back, and the factors' parts taken out."""
    kept = {name: value for name, value in params.items() if not name.endswith((DEAD, FACTORED))}
    changed = [name for name in kept if name + DEAD in params or name + FACTORED in params]
    return kept | {
        x: np.maximum(np.add(kept[x], params.get(x + DEAD, 0)) - params.get(x + FACTORED, 0), 0) for x in changed
    }


def lost(data: Named, rows: Any, tau: Any, xp: Any) -> Any:
    """The events that a unit of branching would trigger in dead time, by row of the table and timescale."""
    return tabulated(data["dead_table"], data["dead_low"], rows, tau, xp)
