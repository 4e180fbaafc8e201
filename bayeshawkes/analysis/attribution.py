"""Why each event happened: the shares of its intensity that the baseline and each part of the kernel supplied."""

import numpy as np
import pandas as pd

from ..inference.results import Fit, Sampled
from .validation import hawkes_process_of


def attribution(result: Fit | Sampled, *, by: str = "term", draws: int = 50) -> pd.DataFrame:
    """Each event's probability of being `exogenous`, or triggered through each term, averaged over `draws`.

    A parametric kernel, such as a power law, counts as one term. With types, `by="source"` gives the type that
    triggered it instead. The index is the event's time, and each row sums to 1.
    """
    process = hawkes_process_of(result, "Attribution")
    values, kernel = process.own(result.draws(draws)), process.kernel
    ones = dict.fromkeys(kernel.weights, np.ones(()))
    if by == "term":
        masks = dict(zip(kernel.labels, map(kernel.by_label, np.eye(len(kernel.labels))), strict=True))
    elif by == "source" and process.type_names:
        masks = {f"from {x}": kernel.scaled(ones, process.types.source == i) for i, x in enumerate(process.type_names)}
    else:
        raise ValueError(f"by must be 'term', or 'source' for a model with types, not {by!r}.")
    masks = {"exogenous": dict.fromkeys(ones, 0)} | {name: mask | {"mu": 0} for name, mask in masks.items()}
    alone = [process.own_traces({name: x * mask.get(name, 1) for name, x in values.items()}) for mask in masks.values()]
    shares = np.zeros((len(masks), len(result.events)))
    for traces in zip(*alone, strict=True):
        intensities = np.maximum([trace.intensity for trace in traces], 0)
        shares += intensities / intensities.sum(0)
    shares[:, result.events.given] = len(values["mu"]) * np.eye(len(masks), 1)
    table = pd.DataFrame(shares.T / len(values["mu"]), pd.Index(result.events.times, name="time"), list(masks))
    return result.flagged(table)
