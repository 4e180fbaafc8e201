"""What a Hawkes fit cannot see, and which of its values lean on the clock or on a bound."""

from typing import TYPE_CHECKING

import numpy as np

from ..events.cleaning import spell_seconds
from .dead_time import MEANING
from .parameters import Params
from .scales import CLOCK_TICKS

if TYPE_CHECKING:
    from .hawkes_process import HawkesProcess

# A timescale whose interval reaches within this factor of its lower bound has no lower end of its own.
UNRESOLVED = 1.25


def caveats(process: "HawkesProcess") -> list[str]:
    caveats = []
    if process.latent:
        longest = spell_seconds(float(f"{process.scales.longest:.3g}"))
        caveats.append(f"Fitted timescales end at {longest}: anything slower counts as baseline.")
    elif process.scales.longest < process.scales.window:
        caveats.append(
            f"This baseline ends timescales at {process.scales.longest:.0f} s and takes the credit for part of any "
            f"excitation slower than about {process.scales.longest / 10:.0f} s; try wider knots to see how n moves."
        )
    tied = process.events.cleaning and process.events.cleaning.tied
    if tied and process.events.merging and process.model.types:
        caveats.append("Events with equal stamps do not excite each other: a lead of less than a tick is not seen.")
    elif tied and (process.model.types or process.model.marks):
        caveats.append(
            "Events with equal stamps are in one random order. With types or marks the likelihood jumps when two "
            "events swap, so their positions are not sampled."
        )
    return caveats


def notes(process: "HawkesProcess", draws: Params) -> dict[str, str]:
    notes = {
        "n_window": "the part of n that acts within the window",
        "n_clock": f"the part of n within {CLOCK_TICKS} ticks of the clock",
        "n_resolved": "the rest of n",
        "n_dead": MEANING,
    }
    timescales = {f"tau[{k}]": tau for k, tau in enumerate(np.transpose(draws.get("tau", [])))}
    for row, tau in (timescales | ({"tau0": draws["tau0"]} if "tau0" in draws else {})).items():
        lower, median, upper = np.quantile(tau, [0.05, 0.5, 0.95])
        if median <= CLOCK_TICKS * process.events.resolution:
            notes[row] = notes[row.replace("tau[", "branching[")] = "clock-limited"
            if lower < UNRESOLVED * process.scales.shortest and row.split("[")[0] not in process.model.fixed:
                limit = f"shorter than {upper:.2g} s" if len(tau) > 1 else "near its lower bound"
                notes[row] = f"clock-limited: {limit}"
        elif median > process.scales.longest / 2 and upper > process.scales.longest / UNRESOLVED:
            notes[row] = f"near its upper bound of {process.scales.longest:.3g} s"
    return notes
