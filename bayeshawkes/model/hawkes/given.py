"""The first events of sequences, which excite but are not scored.

The recursion scores them like any other. Nothing comes before them, so their terms are the log of the baseline.
"""

from typing import Any

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion.intervals import END, LEFT, RIGHT, fraction_at
from ..parameters import Named


class Given:
    def __init__(self, events: Events, intervals: Floats, nodes: int, typed: bool) -> None:
        given = events.given[events.times[events.given] <= intervals[-1, END]]
        self.places = len(events.history) + given
        """Among the process's times."""
        own = intervals[np.searchsorted(intervals[:, END], events.times[given])].T
        first = events.types[given].astype(int) * nodes if typed and events.types is not None else 0
        terms = np.column_stack([first + own[LEFT], first + own[RIGHT], fraction_at(own, events.times[given])])
        terms, counts = np.unique(terms, axis=0, return_counts=True)
        weights = np.column_stack([1 - terms[:, 2], terms[:, 2]])
        self.data = {"given_nodes": terms[:, :2].copy(), "given_weights": weights, "given_counts": 1.0 * counts}

    def _baselines(self, rates: Any, data: Named) -> Any:
        return (rates[data["given_nodes"].astype("int64")] * data["given_weights"]).sum(-1)

    def terms(self, rates: Any, data: Named, xp: Any) -> Any:
        """Their sum."""
        return (data["given_counts"] * xp.log(xp.maximum(self._baselines(rates, data), 1e-300))).sum()

    def gradient(self, rates: Floats, size: int) -> Floats:
        """Of `terms`, in so many inputs that begin with the rates."""
        data = self.data
        slopes = data["given_weights"] * (data["given_counts"] / self._baselines(rates, data))[:, None]
        return np.bincount(data["given_nodes"].astype(int).ravel(), slopes.ravel(), size)
