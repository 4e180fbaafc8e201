"""Why each event happened: the shares of its intensity that the baseline and each part of the kernel supplied."""

import numpy as np
import pandas as pd

from ..inference.results import Fit, Posterior
from ..model.typed_process import TypedProcess
from .validation import hawkes_process_of


def attribution(result: Fit | Posterior, *, by: str = "term", draws: int = 50) -> pd.DataFrame:
    """Each event's probability of being `exogenous`, or triggered through each term, averaged over `draws`.

    A power law counts as one term. With types, `by="source"` gives the type that triggered it instead. The
    index is the event's time, and each row sums to 1.
    """
    process = hawkes_process_of(result, "Attribution")
    values, power = process.own(result.draws(draws)), process.jumps.power
    if by == "term":
        parts = {name: np.arange(len(process.part_names)) == i for i, name in enumerate(process.part_names)}
        masks = {name: {"n_power": mask[0], "branching": mask[power:]} for name, mask in parts.items()}
    elif by == "source" and isinstance(process, TypedProcess):
        pairs = {f"from {name}": process.source == i for i, name in enumerate(process.model.types)}
        masks = {name: {"n_power": mask, "branching": mask[:, None]} for name, mask in pairs.items()}
    else:
        raise ValueError(f"by must be 'term', or 'source' for a model with types, not {by!r}.")
    masks = {"exogenous": {"n_power": 0, "branching": 0}} | {name: mask | {"mu": 0} for name, mask in masks.items()}
    alone = [process.own_traces({name: x * mask.get(name, 1) for name, x in values.items()}) for mask in masks.values()]
    shares = np.zeros((len(masks), len(result.events)))
    for traces in zip(*alone, strict=True):
        intensities = np.maximum([trace.intensity for trace in traces], 0)
        shares += intensities / intensities.sum(0)
    table = pd.DataFrame(shares.T / len(values["mu"]), pd.Index(result.events.times, name="time"), list(masks))
    return result.flagged(table)
