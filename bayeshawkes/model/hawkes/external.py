"""The arguments of `hawkes_loglik` as components, so that draws of a user's PyMC model are those of a process."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Floats
from ...events import Events
from ...recursion.intervals import cut_intervals
from ..baselines import Baseline, ConstantBaseline, Layout
from ..jumps import Jump
from ..kernels import Kernel
from ..outcomes import Path
from ..parameters import Named, Parameter, Values
from ..scales import measure_scales
from .model import Hawkes
from .simulation import Simulator


@dataclass(frozen=True)
class GivenTerms(Kernel):
    """Any number of exponentials, in any order, whose weights may be negative."""

    exponentials: int = 1
    parametric, name, words = (), "pymc", "a sum of exponentials"


@dataclass(frozen=True)
class GivenKnots(Baseline):
    """Linear between any number of knots."""

    knots: tuple[float, ...]

    def layout(self, events: Events) -> Layout:
        return Layout(cut_intervals(events.segments, np.array(self.knots)), max(len(self.knots), 1), 1)


class GivenJumps(Jump):
    """The parameter `jumps` has one row, or one for each term, over the history and the events."""

    def __init__(self, events: Events, shape: tuple[int, int], typed: bool) -> None:
        if shape[1] != len(events.history) + len(events):
            raise ValueError("This model's jumps are known only for the events that it was fitted to.")
        self.events, self.typed, self.by_part, self.data = events, typed, shape[0] > 1, {}
        self.parameters = [Parameter("jumps", shape, 0)]

    def of(self, values: Named, data: Named, xp: Any) -> Any:
        return np.ascontiguousarray(values["jumps"])

    def pool(self, values: Values, types: int, rng: np.random.Generator) -> tuple[Any, Floats, Floats]:
        """A simulated event takes the jump of any event of its type, as with marks."""
        if self.by_part:
            raise ValueError("Jumps by term are known only at the observed events, so no others can be simulated.")
        kinds = self.events.types if self.typed and self.events.types is not None else np.zeros(len(self.events), int)
        each = [values["jumps"][0, len(self.events.history) :][kinds == kind] for kind in range(types)]
        each = [x if len(x) else np.ones(1) for x in each]
        return None, np.concatenate(each), np.cumsum([0.0, *map(len, each)])


@dataclass(frozen=True, kw_only=True)
class ExternalHawkes(Hawkes):
    """It is evaluated and simulated, and never fitted. `jumps` is the shape of that parameter, if there is one."""

    jumps: Any = None
    words = "a self-exciting model that you wrote in PyMC"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["jumps"] = self.jumps and tuple(self.jumps)

    def __str__(self) -> str:
        return "Your own PyMC model"

    def _resolved(self, events: Events) -> dict[str, Any]:
        """Its knots put no cap on its timescales."""
        return {"scales": measure_scales(events, ConstantBaseline().layout(events))}

    def jumps_on(self, events: Events, times: Floats) -> list[Jump]:
        return [GivenJumps(events, self.jumps, bool(self.types))] if self.jumps else []

    def simulate(self, params: Named, like: Events, rng: np.random.Generator, most: int) -> Path:
        return Simulator(process := self.bind(like), process.own(params), rng).whole(most)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"jumps": self.jumps}
