"""How a kernel varies: over the day in a seasonal model, and from window to window in a pooled one."""

import numpy as np
import pandas as pd

from ..arrays import trailing
from ..inference.results import Fit, Sampled, interval
from ..model.hawkes.hierarchical import WINDOW
from ..model.parameters import rows
from .validation import hawkes_process_of

DRAWS = 2000


def seasonal_profile(result: Fit | Sampled, prob: float = 0.9) -> pd.DataFrame:
    """Each part's branching ratio, and their `total`, at each knot of the day; with bands for a posterior.

    With types it is the mean over the events that trigger, of all that they trigger.
    """
    process = hawkes_process_of(result, "A seasonal profile")
    if not process.seasons:
        raise TypeError("A seasonal profile needs a model with seasonal=True.")
    values = process.kernel_values(draws := result.draws(DRAWS))
    weights = np.concatenate([trailing(values[x], x != "branching") for x in process.kernel.weights], -1)
    weights = process.data["source_shares"] @ weights if process.type_names else weights
    profiles = np.moveaxis(weights[..., None] * draws["season"], 1, 0)
    named = dict(zip(process.kernel.labels, profiles, strict=True)) | {"total": profiles.sum(0)}
    hours = pd.Index(process.seasons.hours, name="hour")
    return result.flagged(
        pd.concat({k: pd.DataFrame(interval(x, prob), hours) for k, x in named.items()}, names=["part"])
    )


def pooled_windows(result: Fit | Sampled, prob: float = 0.9) -> pd.DataFrame:
    """Each window's kernel: shrunken towards the population's in a posterior, and its own in a maximum likelihood."""
    if not (windows := hawkes_process_of(result, "A table of windows").windows):
        raise TypeError("A table of windows needs a Pooled model.")
    own = {name.removeprefix(WINDOW): x for name, x in result.draws(DRAWS).items() if name.startswith(WINDOW)}
    columns = {"events": windows.sizes}
    for name, draws in rows(own, draw_axes=2).items():
        lower, columns[name], upper = interval(draws, prob).values()
        columns |= {f"{name}_lower": lower, f"{name}_upper": upper} if len(draws) > 1 else {}
    return result.flagged(pd.DataFrame(columns, pd.Index(windows.labels, name="window")))
