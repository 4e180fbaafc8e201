"""A chain that alternates between the events' positions in their ticks and the parameters."""

import numpy as np

from ..arrays import Floats
from ..backend.jit import jit
from ..backend.pointers import call_graph
from ..recursion.blocks import keep
from ..recursion.positions import move_events
from .warp_u import add_product, add_transposed

# As in nutpie, a trajectory that gains this much energy has diverged.
DIVERGENT = 1000.0
MOST_STEPS = 32


@jit
def _kick(root: Floats, dense: int, gradient: Floats, step: float, momentum: Floats) -> None:
    add_transposed(root, gradient[:dense], step, momentum)
    for i in range(dense, len(momentum)):
        momentum[i] += step * gradient[i]


@jit
def alternate(
    rng: np.random.Generator,
    function: int,
    table: int,
    extras: Floats,
    kept: Floats,
    positions: tuple | None,
    root: Floats,
    step: float,
    start: Floats,
    count: int,
) -> Floats:
    """`count` rounds of one sweep of the positions and one Hamiltonian trajectory, with the flat metric `root`.

    That may cover only the first coordinates; for the others it is the identity.

    `positions` are the arguments of `move_events`, if that is to run. The graph must read its times, and write its
    parameters to `extras`; they are views of `kept`, which holds those of the chain's point. Each row of the result
    holds the point, the gradient there, the acceptance probability, and whether the trajectory diverged.
    """
    size, dense = len(start), int(np.sqrt(len(root)))
    chain, point, output = np.empty((count, 2 * size + 2)), start.copy(), np.empty(size + 1)
    call_graph(function, table, point, output)
    keep(extras, len(kept), kept)
    for turn in range(count):
        if positions is not None:
            move_events(rng, *positions)
        call_graph(function, table, point, output)
        gradient, trial, momentum, gain = output[1:].copy(), point.copy(), np.empty(size), -output[0]
        for i in range(size):
            momentum[i] = rng.standard_normal()
            gain += momentum[i] ** 2 / 2
        stride = step * (0.6 + 0.8 * rng.random())
        # A third of a period overshoots the conditional mean, which speeds the walk that positions hold back.
        for _ in range(min(int(2.1 / step + rng.random()) + (step > 2.1), MOST_STEPS)):
            _kick(root, dense, output[1:], stride / 2, momentum)
            add_product(root, stride * momentum[:dense], trial)
            for i in range(dense, size):
                trial[i] += stride * momentum[i]
            call_graph(function, table, trial, output)
            _kick(root, dense, output[1:], stride / 2, momentum)
        gain += output[0]
        for i in range(size):
            gain -= momentum[i] ** 2 / 2
        acceptance = min(np.exp(gain), 1.0) if np.isfinite(gain) else 0.0
        if rng.random() < acceptance:
            point, gradient = trial, output[1:].copy()
            keep(extras, len(kept), kept)
        for i in range(size):
            chain[turn, i], chain[turn, size + i] = point[i], gradient[i]
        chain[turn, -2], chain[turn, -1] = acceptance, not gain > -DIVERGENT
    return chain
