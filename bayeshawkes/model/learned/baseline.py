"""`LearnedBaseline`, the default baseline of every model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary, proxy

import numpy as np

from ...arrays import check_positive
from ...events import Events
from ...recursion.intervals import checked_knots, cut_intervals
from ..baselines import Baseline, Layout
from .features import Feature, open_stretches
from .pilot import Pilot, Pilots
from .search import FeatureSearch
from .walk import place_knots, with_features

# Timescales end at this share of the open time, and of the longest segment. A slower term costs the likelihood next to
# nothing whatever its weight, and would take every interval for n up to 1.
OF_RECORD, OF_SEGMENT = 1 / 20, 1 / 4
# What was learned from each record that is still in use, so that its models share the work.
_KNOWN: WeakKeyDictionary[Events, dict] = WeakKeyDictionary()


@dataclass(frozen=True)
class LearnedBaseline(Baseline):
    """log baseline(t) = level + shape(time of day) + drift(t) + sharp features, with one `mu` per knot.

    The shape is smooth, and days share it. The drift is a random walk. The size of each is a parameter, which can be
    zero. Bursts, steps, auctions and halts are searched for, unless `features` lists them; `()` means none.

    Timescales end at `longest` seconds, and anything slower is baseline. By default that is a twentieth of the open
    time, and at most a quarter of the longest segment. `knots` are placed from the events.
    """

    features: Sequence[Feature] | None = None
    longest: float | None = None
    knots: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.features is not None:
            if not all(isinstance(x, Feature | dict) for x in self.features):
                raise TypeError("features must be a list such as [Feature('burst', time=600, duration=60, size=5)].")
            vars(self)["features"] = tuple(x if isinstance(x, Feature) else Feature(**x) for x in self.features)
        if self.longest is not None:
            check_positive(longest=self.longest)
        if self.knots is not None:
            if len(knots := checked_knots(self.knots)) < 2 or self.features is None or self.longest is None:
                raise ValueError("A learned baseline places its own knots. For yours, use PiecewiseLinearBaseline.")
            vars(self)["knots"] = tuple(knots.tolist())

    def resolve(self, events: Events) -> "LearnedBaseline":
        """The same baseline with its features, its cap on timescales and its knots spelled out."""
        if self.knots is not None:
            return self
        if self not in (known := _KNOWN.setdefault(events, {})):
            longest = self.longest or min(OF_RECORD * events.duration, OF_SEGMENT * np.diff(events.segments).max())
            base, features, pilot = place_knots(events), self.features, None
            if features is None and len(events) > 1:
                features, pilot = FeatureSearch(proxy(events), base, longest).run()
            knots = with_features(base, features or (), open_stretches(events, features or ()))
            known[self] = replace(self, features=features or (), longest=float(longest), knots=knots.tolist())
            known |= {known[self]: pilot} if pilot else {}
        return known[self]

    def pilot(self, events: Events) -> Pilot:
        """Of a resolved baseline."""
        if self not in (known := _KNOWN.setdefault(events, {})):
            assert self.features is not None
            assert self.longest is not None
            known[self] = Pilots(proxy(events), np.array(self.knots), self.features, self.longest).best
        return known[self]

    def layout(self, events: Events) -> Layout:
        whole = self.resolve(events)
        knots = np.array(whole.knots)
        return Layout(cut_intervals(open_stretches(events, whole.features or ()), knots), len(knots), 1, whole.longest)

    @cached_property
    def _text(self) -> str:
        return f"LearnedBaseline(features={self.features}, longest={self.longest}, knots={self.knots})"

    def __repr__(self) -> str:
        return self._text

    def __str__(self) -> str:
        count = len(self.features or ())
        return "learned baseline" + f" with {count} sharp feature{'s' * (count > 1)}" * (count > 0)
