"""The Hawkes model: a kernel, a baseline, and any priors and fixed values of the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from ...arrays import Floats, FrozenDict, nested
from ...events import Events
from ...events.ties import one_per_tick
from ..baselines import Baseline, DailyBaseline
from ..component import component_from
from ..distributions import Prior
from ..factors.factor import Factor, as_word
from ..jumps import Jump, Marks, Seasons, season_hours
from ..kernels import Kernel, parts_of
from ..model import Spec, checked_events
from ..outcomes import Path
from ..parameters import Named, Parameter
from ..scales import Scales, timescale_bounds
from .multivariate import RATES
from .process import HawkesProcess
from .sparse import DENSE_TYPES, MOST_TYPES, SPARSE, SparseProcess, check_sparse
from .terms import WEIGHT, Terms
from .thinning import simulator

EXTRAS = {"marks": False, "seasonal": False, "types": False, "timescales": "shared", "cross": True, "sparse": False}
BASELINE = Parameter("mu", lower=0, axes=("knot",)), Parameter("level", lower=0, axes=("day",))


@dataclass(frozen=True)
class Hawkes(Spec):
    """intensity(t) = baseline(t) + sum over earlier events of kernel(t - t_j).

    The baseline is learned from the events unless it is given. `priors` replaces defaults by name, and
    `fixed` holds parameters at known values; in a list, `None` leaves an entry free. `scales` freezes the
    numbers that the priors and bounds otherwise take from the events.

    With `marks`, a trade's size scales what it excites. With `seasonal`, each term's branching ratio follows the
    time of day, between half-hourly knots or these hours. With `types`, each type of event (or each side, where the
    events have no types) has its own intensity, and excites itself and, if `cross`, the others; `timescales`
    are "shared", or fitted for each "pair" of source and target. Names in place of True label a simulation.
    A `sparse` fit sets the entries that it cannot tell from zero to zero. Beyond 10 types, every model is sparse.

    `factors`, such as `StateFactor("spread")` and `GapFactor()`, multiply the intensity.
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
    sparse: bool = False
    factors: Sequence[Factor] = ()
    terms: Terms = field(init=False, repr=False, compare=False)
    declared: dict[str, Parameter] = field(init=False, repr=False, compare=False)
    """The parameters that take a prior or a fixed value."""
    rates = RATES

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"kernel must be a kernel such as ExponentialSum(2), not {self.kernel!r}.")
        self._check_extras()
        terms, sums = Terms(self.kernel), [WEIGHT, replace(WEIGHT, name="excitation")] if self.types else [WEIGHT]
        declared = self._declare(*BASELINE, *sums, *terms.shown.values(), *[Marks.EXPONENT] * self.marks)
        vars(self).update(terms=terms, declared=declared)
        self._check_priors(declared)
        fixed = {name: self._checked_fixed(name, given) for name, given in self.fixed.items()}
        self._check_sums(fixed := {name: value for name, value in fixed.items() if not np.isnan(value).all()})
        vars(self)["fixed"] = FrozenDict({name: nested(value) for name, value in fixed.items()})

    def _check_extras(self) -> None:
        if not isinstance(self.seasonal, bool):
            vars(self)["seasonal"] = DailyBaseline(self.seasonal).hours or False
        if not isinstance(self.types, bool):
            vars(self)["types"] = names = () if isinstance(self.types, str) else tuple(map(str, self.types))
            if not 1 <= len(set(names)) == len(names) <= MOST_TYPES:
                raise ValueError(f"types must be True, or the distinct names of 1 to {MOST_TYPES} types.")
        vars(self)["factors"] = factors = (self.factors,) if isinstance(self.factors, Factor) else tuple(self.factors)
        if not all(isinstance(factor, Factor) for factor in factors):
            raise TypeError(f"factors must be a list such as [StateFactor('spread'), GapFactor()], not {factors!r}.")
        words = [as_word(factor.name) for factor in factors]
        if clash := [x for x in words if words.count(x) > 1 or f"{x}_".startswith(("window_", "n_by_"))]:
            raise ValueError(f"Each factor needs a name of its own, other than window, and one is called {clash[0]}.")
        if self.timescales not in ("shared", "pair"):
            raise ValueError(f"timescales must be 'shared' or 'pair', not {self.timescales!r}.")
        if not self.types and (self.timescales == "pair" or not self.cross or self.sparse):
            raise ValueError("Timescales per pair, a sparse matrix, and leaving out cross terms, need types (--by).")

    def sparse_on(self, events: Events) -> bool:
        return self.sparse or bool(self.types and len(events.type_names) > DENSE_TYPES)

    def _checked_fixed(self, name: str, given: Any) -> np.ndarray:
        """The sizes of the axes by type and by knot wait for the events."""
        if name not in self.declared:
            raise ValueError(f"{self.name} has no parameter {name!r}: it has {', '.join(self.declared)}.")
        value = self.declared[name].checked(given, gaps=True)
        if name in RATES:
            return value if self.types else np.atleast_1d(value)
        paired = name in ("excitation", *(self.terms.parameters if self.timescales == "pair" else self.terms.weights))
        return self.declared[name].shaped(value, 2 * bool(self.types and paired and value.ndim > 1))

    def _check_sums(self, fixed: Named) -> None:
        """`n` is a function of the weights, so what is said of the one must leave room for the others."""
        terms, total = self.terms, "excitation" if self.types else "n"
        levels = [{"n"}, {"excitation"}, set(terms.weights)]
        priors, held = (
            [min(x) for x in (level & set(given) for level in levels) if x] for given in (self.priors, fixed)
        )
        if len(priors) > 1:
            raise ValueError(f"{priors[0]} is a function of {priors[1]}, so a prior on one sets that of the other.")
        if (
            self.types
            and "n" in {*priors, *held}
            and (others := [x for x in held if x != "n" and np.any(fixed[x] > 0)])
        ):
            raise ValueError(
                f"The spectral radius n is set by scaling the whole matrix, which a fixed {others[0]} other than 0 "
                "forbids: give excitation a prior or a value instead."
            )
        if set(priors) & set(terms.weights) and (
            sums := [x for x in held[:2] if x in ("n", "excitation") and np.any(fixed[x] > 0)]
        ):
            raise ValueError(f"A fixed {sums[0]} ties the weights together, so they cannot have independent priors.")
        if total in fixed and len(held) > 1 and np.shape(known := terms.total(fixed)) == fixed[total].shape:
            rest = fixed[total] - terms.total({name: np.nan_to_num(value) for name, value in fixed.items()})
            if np.any(rest < -1e-9) or np.any((rest > 1e-9) & ~np.isnan(known) & (set(terms.weights) <= set(fixed))):
                raise ValueError(f"The fixed {total} does not agree with the fixed {held[-1]}.")

    @property
    def name(self) -> str:
        pairs, nocross = self.timescales == "pair", not self.cross
        extras = {"marks": self.marks, "seasonal": self.seasonal, "pairs": pairs, "nocross": nocross}
        extras |= {"sparse": self.sparse} | {factor.extra: True for factor in self.factors if factor.extra}
        return "+".join([self.kernel.name, *(name for name, on in extras.items() if on)])

    @property
    def words(self) -> str:
        extras = {"event types": self.types, "trade sizes": self.marks, "time of day": self.seasonal}
        extras |= {factor.words: True for factor in self.factors}
        used = " and ".join(name for name, present in extras.items() if present)
        return f"excitation that fades as {self.kernel.words}" + f", by {used}" * bool(used)

    @property
    def plain(self) -> "Hawkes":
        """This model for one stream of equal events, with those fixed values that such a model has too."""
        own = {*RATES, "n", "excitation", *self.terms.weights} if self.types else set()
        kept = {k: v for k, v in self.fixed.items() if k not in {*own, "size_exponent"} and np.ndim(v) < 2}
        return Hawkes(self.kernel, self.baseline, scales=self.scales, fixed=kept)

    def __str__(self) -> str:
        types = "" if not self.types else " by type" if self.types is True else f" for {', '.join(self.types)}"
        types = f" for {len(self.types)} types" if np.size(self.types) > DENSE_TYPES else types
        named = ", ".join(factor.name for factor in self.factors if not factor.extra)
        return (
            f"Hawkes {self.name}{types}"
            + f", with factors by {named}" * bool(named)
            + (f", {self.baseline}" if self.baseline else "")
        )

    def typed(self, events: Events) -> Events:
        """The events, with the types that this model needs."""
        if not self.types or checked_events(events).type_names:
            return checked_events(events)
        if events.sides is None:
            raise ValueError(
                "This model needs types, and the events have neither types nor sides: read them with by= (--by)."
            )
        return events.by_side()

    def resolve(self, events: Events) -> Self:
        names = self.types and self.typed(events).type_names
        if isinstance(self.types, tuple) and self.types != names:
            raise ValueError(f"The model's types are {', '.join(self.types)}, and the events' are {', '.join(names)}.")
        if len(names or ()) > MOST_TYPES:
            raise ValueError(f"A model takes at most {MOST_TYPES} types, and the events have {len(names)}.")
        if self.sparse_on(events):
            check_sparse(self)
            if events.conditioned:
                raise ValueError(f"{SPARSE} scores every event: read the sequences with given_first=False.")
        fields = self._resolved(events)
        fields["factors"] = [factor.resolve(events) for factor in self.factors]
        if self.types and events.merging and self.scales is None:  # Gaps within a tick say nothing of timescales.
            scales = fields["scales"]
            shortest, fast = timescale_bounds(one_per_tick(events), scales.longest)
            fields["scales"] = replace(scales, shortest=shortest, fast=min(fast, max(scales.slow / 100, shortest)))
        return replace(
            self, **fields, types=names, seasonal=season_hours(events) if self.seasonal is True else self.seasonal
        )

    def jumps_on(self, events: Events, times: Floats) -> list[Jump]:
        """`times` are those that the likelihood sees, history first."""
        scored = len(times) - len(events.history)
        marks = [Marks(events, scored, events.types if self.types else np.zeros(len(events)))] if self.marks else []
        return [*marks, *([Seasons(events, times, self.seasonal, len(self.terms.labels))] if self.seasonal else [])]

    def bind(self, events: Events) -> HawkesProcess:
        events = self.typed(events)
        return (SparseProcess if self.sparse_on(events) else HawkesProcess)(self.resolve(events), events)

    def framed(self, params: Named, like: Events) -> tuple[Self, Events]:
        """The model and the events to simulate on. Those that lack its types or sizes give only a frame and knots."""
        model, untyped = self.for_params(params), self.types and not like.type_names and like.sides is None
        if not (untyped or (self.marks and like.sizes is None)):
            return model, like
        names = self.types if untyped else self.types and self.typed(like).type_names
        names = (
            tuple(map(str, range(len(np.atleast_1d(params.get("mu", self.fixed.get("mu")))))))
            if names is True
            else names
        )
        frame = Path(np.empty(0), {"types": np.empty(0, int), "type_names": names} if names else {}).on(like)
        factors = [factor.resolve(like) for factor in model.factors]
        return replace(model, baseline=model.chosen_baseline().resolve(like), factors=factors), frame

    def simulate(self, params: Named, like: Events, rng: np.random.Generator, most: int) -> Path:
        model, like = self.framed(params, like)
        return simulator(process := model.bind(like), process.values(params), rng).whole(most)

    def describe(self) -> dict[str, Any]:
        extras = {name: getattr(self, name) for name, default in EXTRAS.items() if getattr(self, name) != default}
        extras |= {"factors": [factor.describe() for factor in self.factors]} if self.factors else {}
        return super().describe() | {"kernel": [part.describe() for part in parts_of(self.kernel)]} | extras

    @classmethod
    def from_description(cls, plain: Named) -> Self:
        kernel, factors = (list(map(component_from, plain.get(name, ()))) for name in ("kernel", "factors"))
        return super().from_description({**plain, "kernel": reduce(Kernel.__add__, kernel), "factors": factors})
