"""Running sums for importance sampling, one draw at a time."""

from ..arrays import Floats
from ..backend.jit import jit
from .powers import LOG2_E, exp2


@jit
def add_draw(intensity: Floats, exposure: Floats, base_inverse: Floats, base_exposure: Floats, sums: Floats) -> None:
    """Take each event's likelihood over a base draw's. `sums` holds its sum, its inverse's, its least and its most."""
    total, inverse, least, most = sums[0], sums[1], sums[2], sums[3]
    for i in range(len(intensity)):
        power = (base_exposure[i] - exposure[i]) * LOG2_E
        ratio = intensity[i] * base_inverse[i] * exp2(power if power < 250.0 else 250.0)
        total[i] += ratio
        inverse[i] += 1 / ratio
        least[i] = ratio if ratio < least[i] else least[i]
        most[i] = ratio if ratio > most[i] else most[i]
