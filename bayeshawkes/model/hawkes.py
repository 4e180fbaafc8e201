"""The Hawkes model: a kernel, a baseline, and any priors and fixed values of the user's."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import FrozenDict
from ..events import Events
from ..events.ties import one_per_tick
from .baselines import Baseline, DailyBaseline
from .description import Described, checked_events
from .distributions import Prior
from .hawkes_jumps import season_hours
from .hawkes_params import check_fixed, names_of
from .kernels import Kernel, PowerLaw, combine
from .outcomes import Path
from .scales import Scales, timescale_bounds

if TYPE_CHECKING:
    from .hawkes_process import HawkesProcess

EXTRAS = {"marks": False, "seasonal": False, "types": False, "timescales": "shared", "cross": True}
MOST_TYPES = 10


@dataclass(frozen=True)
class Hawkes(Described):
    """intensity(t) = baseline(t) + sum over earlier events of kernel(t - t_j).

    The baseline is learned from the events unless it is given. `priors` replaces defaults by name, and
    `fixed` holds parameters at known values; in a list, `None` leaves an entry free. `scales` freezes the
    numbers that the priors and bounds otherwise take from the events.

    With `marks`, a trade's size scales what it excites. With `seasonal`, each term's branching ratio follows the
    time of day, between half-hourly knots or these hours. With `types`, each type of event (or each side, where the
    events have no types) has its own intensity, and excites itself and, if `cross`, the others; `timescales`
    are "shared", or fitted for each "pair" of source and target. Names in place of True label a simulation.
    """

    kernel: Kernel
    baseline: Baseline | None = None
    _: KW_ONLY
    priors: Mapping[str, Prior] = field(default_factory=dict, hash=False)
    fixed: Mapping[str, Any] = field(default_factory=dict, hash=False)
    scales: Scales | None = None
    marks: bool = False
    seasonal: Any = False
    types: Any = False
    timescales: str = "shared"
    cross: bool = True
    rates = "mu", "level"

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"kernel must be a kernel such as ExponentialSum(2), not {self.kernel!r}.")
        self._check_extras()
        allowed = [name for name in self.parameter_names if name != "branching" and (name != "tau" or not self.types)]
        self._check_shared(self.name, allowed)
        fixed = check_fixed(
            self.kernel, {k: v for k, v in self.fixed.items() if k != "size_exponent" or not self.marks}
        )
        if "size_exponent" in self.fixed:
            fixed["size_exponent"] = np.asarray_chkfinite(self.fixed["size_exponent"], dtype=float).item()
        if extra := set(fixed) - set(self.parameter_names):
            raise ValueError(f"With types, {', '.join(extra)} cannot be fixed: only timescales and exponents can.")
        vars(self).update(priors=FrozenDict(self.priors), fixed=FrozenDict(fixed))

    def _check_extras(self) -> None:
        if not isinstance(self.seasonal, bool):
            vars(self)["seasonal"] = DailyBaseline(self.seasonal).hours or False
        if not isinstance(self.types, bool):
            vars(self)["types"] = names = () if isinstance(self.types, str) else tuple(map(str, self.types))
            if not 1 <= len(set(names)) == len(names) <= MOST_TYPES:
                raise ValueError(f"types must be True, or the distinct names of 1 to {MOST_TYPES} types.")
        if self.timescales not in ("shared", "pair"):
            raise ValueError(f"timescales must be 'shared' or 'pair', not {self.timescales!r}.")
        if not self.types and (self.timescales == "pair" or not self.cross):
            raise ValueError("Timescales per pair, and leaving out cross terms, need types (--by).")
        if self.seasonal and self.timescales == "pair":
            raise ValueError("A season belongs to a timescale, so seasonal weights need shared timescales.")

    @property
    def name(self) -> str:
        extras = {
            "marks": self.marks,
            "seasonal": self.seasonal,
            "pairs": self.timescales == "pair",
            "nocross": not self.cross,
        }
        return "+".join([self.kernel.name, *(name for name, on in extras.items() if on)])

    @property
    def parameter_names(self) -> list[str]:
        """Those that can be fixed."""
        names = [name for name in names_of(self.kernel) if not self.types or name in ("tau", "tau0", "epsilon")]
        return names + ["size_exponent"] * self.marks

    @property
    def plain(self) -> "Hawkes":
        """This model for one stream of equal events."""
        kept: dict[str, Any] = {
            name: {k: v for k, v in getattr(self, name).items() if k != "size_exponent"} for name in ("priors", "fixed")
        }
        return Hawkes(self.kernel, self.baseline, scales=self.scales, **kept)

    def __str__(self) -> str:
        types = "" if not self.types else " by type" if self.types is True else f" for {', '.join(self.types)}"
        return f"Hawkes {self.name}{types}" + (f", {self.baseline}" if self.baseline else "")

    def _typed(self, events: Events) -> Events:
        """The events, with the types that this model needs."""
        if not self.types or events.type_names:
            return events
        if events.sides is None:
            raise ValueError(
                "This model needs types, and the events have neither types nor sides: read them with by= (--by)."
            )
        return events.by_side()

    def resolve(self, events: Events) -> "Hawkes":
        """This model with the baseline and the scales that it takes from these events frozen."""
        names = self.types and self._typed(events).type_names
        if isinstance(self.types, tuple) and self.types != names:
            raise ValueError(f"The model's types are {', '.join(self.types)}, and the events' are {', '.join(names)}.")
        if len(names or ()) > MOST_TYPES:
            raise ValueError(f"A model takes at most {MOST_TYPES} types, and the events have {len(names)}.")
        hours = season_hours(events) if self.seasonal is True else self.seasonal
        resolved = self._resolved(events)
        if self.types and events.merging and self.scales is None:  # Gaps within a tick say nothing of timescales.
            scales = resolved["scales"]
            shortest, fast = timescale_bounds(one_per_tick(events), scales.longest)
            resolved["scales"] = replace(scales, shortest=shortest, fast=min(fast, max(scales.slow / 100, shortest)))
        return replace(self, **resolved, types=names, seasonal=hours)

    def _is_one_rate(self, value: Any) -> bool:
        return np.ndim(value) < 2 if self.types else np.size(value) == 1

    def bind(self, events: Events) -> "HawkesProcess":
        from .hawkes_process import HawkesProcess
        from .typed_process import TypedProcess

        events = self._typed(checked_events(events))
        return (TypedProcess if self.types else HawkesProcess)(self.resolve(events), events)

    def simulate(self, params: Mapping[str, Any], like: Events, rng: np.random.Generator, most: int) -> Path:
        model = self.for_params(params)
        untyped = self.types and not like.type_names and like.sides is None
        if untyped or (self.marks and like.sizes is None):
            # These events give the baseline its knots, but have no types or sizes to give.
            model = replace(model, baseline=model.chosen_baseline().resolve(like))
            names = self._typed(like).type_names if not untyped else self.types
            if names is True:
                names = tuple(map(str, range(len(np.atleast_1d(params.get("mu", 0))))))
            frame: dict[str, Any] = {"segments": like.segments, "history": like.history, "origin": like.origin}
            frame |= {"resolution": like.resolution, "merging": like.merging} if like.merging else {}
            like = Events([], **frame, type_names=names, history_types=like.history_types)
        process = model.bind(like)
        return process.simulate(process.values(params), rng, most)

    def describe(self) -> dict[str, Any]:
        law = self.kernel.power_law
        return {
            "process": "Hawkes",
            "exponentials": int(self.kernel.exponentials),
            "power_law": law and {"M": int(law.M), "m": float(law.m), "cutoff": bool(law.cutoff)},
            **self._described(),
        } | {name: getattr(self, name) for name, default in EXTRAS.items() if getattr(self, name) != default}

    @classmethod
    def from_description(cls, plain: Mapping[str, Any]) -> "Hawkes":
        kernel = combine(plain["power_law"] and PowerLaw(**plain["power_law"]), plain["exponentials"])
        return cls(kernel, **cls._fields_from(plain), **{name: plain[name] for name in EXTRAS if name in plain})
