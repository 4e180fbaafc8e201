"""A Hawkes model's components laid over its events, and the parameters that they declare there."""

from dataclasses import replace
from functools import cached_property, reduce
from operator import mul
from typing import Any

import numpy as np

from ...arrays import Floats, frozen, trailing
from ...events import Events
from ...recursion.dead_loglik import DeadTime
from ...recursion.holes import Holes, merger_of
from ...recursion.intervals import stretches_of
from ..baselines import ConstantBaseline, joined, node_rates
from ..distributions import LEVEL
from ..factors.product import Product
from ..factors.table import Table, table_of
from ..factors.weights import StateJumps
from ..jumps import Jump, Marks, Seasons
from ..learned.baseline import LearnedBaseline
from ..parameters import Named, Parameter, Space, Values
from ..process import Process
from .dead_time import lost
from .given import Given
from .hierarchical import Windows
from .learned import HawkesLatent
from .multivariate import RATES, Multivariate, Univariate
from .terms import Terms

TINY = 1e-100


class HawkesLayout(Process):
    kernel: Terms
    latent: HawkesLatent | None
    marks: Marks | None
    seasons: Seasons | None
    windows: Windows | None
    factors: Product | None

    def __init__(self, model: Any, events: Events, stop: float = np.inf) -> None:
        super().__init__(model, events, stop)
        spec, scored = self.spec, events.times[: np.searchsorted(events.times, stop, "right")]
        self.times = frozen(np.concatenate([events.history, scored])) if len(events.history) else scored
        self.kernel, self.segments = spec.terms, stretches_of(self.layout.intervals)
        """The segments are the events', less any halts of a learned baseline."""
        self.jumps: list[Jump] = spec.jumps_on(events, self.times)
        self.tables = [table_of(factor, spec.types or ()) for factor in spec.factors]
        self.jumps += [StateJumps(x, events, self.times, spec.types or ()) for x in self.tables if x.factor.on_jumps]
        if on_intensity := [table for table in self.tables if not table.factor.on_jumps]:
            self.factors = Product(self, on_intensity)
        self.marks = next((jump for jump in self.jumps if isinstance(jump, Marks)), None)
        self.seasons = next((jump for jump in self.jumps if isinstance(jump, Seasons)), None)
        given = self.kernel, self.kernel.rows * any(jump.by_part for jump in self.jumps)
        self.types: Any = Multivariate(*given, spec, events, len(self.times)) if spec.types else Univariate(*given)
        self.type_names, self.marked = self.types.names, bool(self.jumps or spec.types)
        """Without `marked`, all events are alike."""
        if model is not spec:
            self.windows = Windows(model.by, events, self.layout.intervals, stop, self.times)
            self.intervals = self.windows.intervals
        self.data = {"times": self.times, "intervals": self.intervals} | self.kernel.data
        self.data |= {} if self.layout.grid is None else {"grid": self.layout.grid}
        self.given = Given(events, self.intervals, self.layout.nodes, bool(spec.types)) if len(events.given) else None
        labelled = self.marked or self.windows or self.factors
        for part in filter(None, [*self.jumps, labelled and self.types, self.windows, self.given]):
            self.data |= part.data
        if isinstance(self.baseline, LearnedBaseline):
            self.latent = HawkesLatent(self.baseline, events, stop, bool(spec.types), self.mean_terms)
            self.data["longest"] = np.asarray(self.scales.longest)
        self.declared = spec.declared | {p.name: p for jump in self.jumps for p in jump.reported}
        self.declared |= {table.name: table.parameter for table in self.tables}
        self.fixed = {name: self.own_shape(name, np.array(value, float)) for name, value in spec.fixed.items()}
        """In the shapes of its own values, with NaN where free."""
        self.held = next((x for x in ("n", "excitation") if np.any(self.fixed.get(x, -1) >= (x != "n") * TINY)), None)
        """The sum of weights that is fixed, if any."""
        if "excitation" in self.fixed:
            self.types.silent = self.fixed["excitation"] == 0
        if self.held:
            self.data |= self.loose | {"held": np.nan_to_num(self.fixed[self.held], nan=-1)}

    def own_shape(self, name: str, value: Floats, weights: bool = True) -> Floats:
        """A value of the user's for one window. Only `weights` must be given for each pair, and be 0 for no pair."""
        p, lead = self.declared[name], self.types.lead(name)
        weights &= name in (self.types.total, *self.kernel.weights)
        wanted = (
            lead if name in RATES and value.ndim else lead and (self.types.count,) * 2 * (weights or value.ndim > 1)
        )
        if value.shape[: len(wanted)] != wanted or (name in RATES and value.ndim > len(lead) + 1):
            axes = "type" if name in RATES else "source and target"
            raise ValueError(f"{name} must begin with axes of {wanted}, by {axes}, not have shape {value.shape}.")
        if name in RATES:
            return self.layout.per_node(
                name, np.full((*lead, 1), value) if not value.ndim else value.reshape(*lead, -1)
            )
        value = p.shaped(value, len(wanted))
        if lead and weights and np.any(value[self.types.absent] > 0):
            raise ValueError("This model has no cross terms, so the weights between different types must be zero.")
        return self.types.own(name, value) if wanted else np.broadcast_to(value, lead + p.shape)

    def loosely(self, name: str, value: Any) -> Floats:
        """`own_shape` for what may also be one number for all, or one for each term."""
        typed = self.types.lead(name) and np.ndim(value) > (name not in RATES)
        return self.own_shape(name, np.array(value, float), weights=False) if typed else np.array(value, float)

    def _rates(self) -> list[Parameter]:
        layout = ConstantBaseline().layout(self.events) if self.latent else self.layout  # Its own mu is one level.
        counts, seconds = layout.tally(self.events)
        mu = self.fixed.get("mu", np.nan) + np.zeros(layout.knots)
        if np.any(np.isnan(mu) & (seconds.sum(0) == 0)):
            raise ValueError(
                f"{np.sum(seconds.sum(0) == 0)} of the baseline's knots have no open time next to them: "
                f"the events run from {self.events.start:g} to {self.events.end:g} s."
            )
        found = [Parameter("mu", (layout.knots,), 0, np.inf, "root", 2 * np.sqrt(seconds.sum(0)), mu)]
        if layout.levels == 1:
            if "level" in self.fixed:
                raise ValueError("level is fixed, but this baseline has no levels on these events.")
            return found
        level = self.fixed.get("level", np.nan) + np.zeros(layout.levels)
        # Only products count, so where nothing is fixed, the busiest level is.
        unfixed = np.isnan(level).all(-1, keepdims=True) & np.isnan(mu).all(-1, keepdims=True)
        level = np.where(unfixed & (np.arange(layout.levels) == counts.sum(1).argmax()), 1.0, level)
        scale = 2 * np.sqrt(seconds.sum(1) * self.scales.rate / 2)
        return [*found, Parameter("level", (layout.levels,), 0, np.inf, "root", scale, level, prior=LEVEL)]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those of one window."""
        if self.marks and "size_exponent" not in self.fixed and len(self.events) > 1 and not np.ptp(self.marks.logs):
            raise ValueError("All the trades have the same size, so marks have nothing to fit.")
        found = [*map(self.sized, [*self.kernel.parameters.values(), *self.baseline.declared])]
        found += [p for jump in self.jumps for p in jump.parameters]
        found = self._rates() + [replace(p, fixed=self.fixed.get(p.name, p.fixed)) for p in found]
        found += self.factors.parameters if self.factors else []
        return {p.name: self.types.widened(p) for p in found}

    @property
    def measured_tables(self) -> list[Table]:
        """The `tables`, with all that they take from the events."""
        return [table for table in self.tables if table.free in self.parameters]

    def free_totals(self) -> np.ndarray:
        """Which of one window's kernels have a free weight."""
        free = {x: np.isnan(np.full(self.parameters[x].shape, self.parameters[x].fixed)) for x in self.kernel.weights}
        return self.kernel.total(free) > 0

    def own_space(self) -> Space:
        windows, held = self.windows, self.free_totals() & (self.data.get("held", -1) >= 0)
        found = [
            windows.widened(p) if windows and x in self.kernel.parameters else p for x, p in self.parameters.items()
        ]
        sums = int(held.any() if self.held == "n" else held.sum()) * (windows.count if windows else 1)
        sums += sum(table.uncounted for table in self.tables if not table.factor.on_jumps)
        return Space(found, sums + sum(jump.uncounted for jump in self.jumps))

    @property
    def has_free_n(self) -> bool:  # type: ignore[override]
        return bool(np.any(self.free_totals() & (self.data.get("held", -1) < 0)))

    @property
    def structure(self) -> str:
        jumps, shapes = [type(x).__name__ for x in self.jumps], [(x, len(y)) for x, y in self.space.shapes.items()]
        # Where a sum is held, the graph lays out the matrix of pairs.
        types = self.types.shared, self.held and self.type_names and self.types.absent.tolist()
        baseline = self.layout.grid is not None and self.baseline.key
        factors = (
            [(x.name, bool(x.lead), x.factor.on_jumps) for x in self.tables],
            self.factors and self.factors.is_tabulated,
        )
        return f"Hawkes {self.kernel.key} {baseline} {jumps} {shapes} {types} {self.held} {factors} {bool(self.given)}"

    def dead_time(self, times: Floats, types: Floats, real: np.ndarray | None = None) -> DeadTime | None:
        if (merger := merger_of(self.events, typed := bool(self.type_names))) is None:
            return None
        holes = Holes(merger, times, self.data["intervals"], types if typed else None, self.types.count, real)
        return DeadTime(self.events, holes, self.layout.nodes, self.windows and self.windows.spans(times))

    @cached_property
    def dead(self) -> DeadTime | None:
        """The dead time of merged events."""
        return self.dead_time(self.times, self.types.data["types"])

    @cached_property
    def dead_data(self) -> Values:
        """`data`, with that of the dead time."""
        return self.data | (self.dead.data | self.dead.tables if self.dead else {})

    @cached_property
    def graph_data(self) -> Values:
        return self.dead_data | (self.latent.data if self.latent else {}) | (self.factors.data if self.factors else {})

    def dead_shares(self, tau: Any, data: Named, xp: Any, by_window: bool = False) -> Any:
        """The share of each term's excitation that falls in dead time: in all windows together, or in each.

        A window that has not begun takes that of the last that has.
        """
        begun = len(self.data["spans"]) if self.windows else 1
        windows = np.arange(self.windows.count if self.windows and by_window else begun).clip(max=begun - 1)
        rows = trailing(windows, self.types.dead_rows.ndim) * self.types.count**2 + self.types.dead_rows
        if by_window:
            return lost(data, rows, tau, xp) / data["dead_sources"][rows]
        together = lost(data, rows, xp.expand_dims(tau, -rows.ndim), xp).sum(-rows.ndim)
        return together / data["dead_sources"][rows].sum(0)

    @property
    def loose(self) -> Values:
        """What `rescaled` reads: which entries of each weight are free."""
        shapes = {name: self.types.lead(name) + self.kernel.parameters[name].shape for name in self.kernel.weights}
        return {f"{x}_loose": np.full(shape, np.isnan(self.fixed.get(x, np.nan)), float) for x, shape in shapes.items()}

    def rescaled(self, values: Named, name: str, target: Any, data: Named, xp: Any) -> dict[str, Any]:
        """The weights, with the free ones scaled so that `n` or `excitation` is `target`, unless that is negative."""
        free = {weight: values[weight] * data[f"{weight}_loose"] for weight in self.kernel.weights}
        total, loose = self.kernel.total(values), self.kernel.total(free)
        if name == self.types.total:
            factor = xp.where(target < 0, 1, xp.maximum(target - (total - loose), 0) / (loose + TINY))
        else:  # Any fixed weights are zero.
            factor = (target / (self.types.radius(total, xp) + TINY))[..., None]
        return {x: values[x] - free[x] + scaled for x, scaled in self.kernel.scaled(free, factor).items()}

    def holding(self, values: Named, data: Named, xp: Any) -> dict[str, Any]:
        return {**values, **(self.rescaled(values, self.held, data["held"], data, xp) if self.held else {})}

    def lay(self, values: Named, data: Named | None = None, xp: Any = np) -> tuple[dict[str, Any], Any]:
        """A fixed sum is also made to hold. So the likelihood does not change with the size of its terms."""
        laid = self.holding(values, data or self.data, xp)
        for table in (table for table in self.tables if table.name not in values):
            laid[table.name] = table.lay(values, data or self.data | (self.factors.shares if self.factors else {}), xp)
        return super().lay(laid, data, xp)

    def _inputs(self, values: Named, data: Named, xp: Any) -> tuple[Any, Any, Any]:
        rates = self.rates(values, data.get("grid"), xp)
        return self.types.flattened(rates, *self.kernel_terms(values, data, xp), data, xp)

    def marking(self, values: Named, data: Named | None = None, xp: Any = np) -> Any:
        """The recursion's `Marking`, for one set of values; or None if all events are alike."""
        data = data or self.data
        jumps = [jump.of(values, data, xp) for jump in self.jumps]
        return (reduce(mul, jumps or [np.empty((0, 0))]), data["types"], data["rows"]) if self.marked else None

    def scalings(self, values: Named, draw: Any) -> Values:
        """One draw's values of the jumps and the factors."""
        names = [*(p.name for jump in self.jumps for p in jump.reported), *(table.name for table in self.tables)]
        return {name: values[name][draw] for name in names}

    def met(self, values: Named, data: Named | None = None, xp: Any = np) -> Any:
        """`Product.met` in the shape of `kernel_terms` for one window, after an axis for the groups."""
        assert self.factors is not None
        branching, tau = self.kernel_terms(values, data, xp)
        tau = self.types.flattened(branching, branching, tau, data or self.data, xp)[2]
        if xp is not np:
            return self.types.unflattened(self.factors.met(values, tau, self.marking(values, data, xp), data, xp))
        draws = tau.shape[: -1 - bool(self.windows)]
        each = ((self.scalings(values, i), np.array(tau[i], order="C")) for i in np.ndindex(draws))
        found = np.stack([self.factors.met(x, own, self.marking(x), None, np) for x, own in each], 1)
        return self.types.unflattened(found.reshape(len(found), *draws, *found.shape[2:]))

    def kernel_terms(self, values: Named, data: Named | None = None, xp: Any = np) -> tuple[Any, Any]:
        """(branching, tau) of every exponential, on the last axis; by window and by pair, where the values are."""
        return self.kernel(values, data or self.data, xp, self.types.shared)

    def by_window(self, terms: Any, xp: Any = np) -> Any:
        """A value for each term of one window, in a shape to broadcast with those of all."""
        return xp.expand_dims(terms, -2 - bool(self.type_names)) if self.windows else terms

    def mean_terms(self, values: Named, data: Named, xp: Any, met: Any = None) -> tuple[Any, Any]:
        """(branching, tau) of all that an average event excites, on the last axis; with each term times `met`."""
        branching, tau = self.kernel_terms(values, data, xp)
        branching, tau = self.types.mean(branching if met is None else branching * self.by_window(met), tau, data, xp)
        if self.windows:
            return joined(branching * data["window_shares"][:, None], xp), joined(tau, xp)
        return branching, tau

    def rates(self, values: Named, grid: Any, xp: Any = np) -> Any:
        """The baseline at each node; by type, if there are any. `grid` is a layout's."""
        if grid is None:
            return node_rates(values["mu"], values.get("level"), xp)
        shape = self.baseline.on_grid(values, grid, xp)
        return values["mu"].sum(-1, keepdims=True) * (shape[..., None, :] if self.type_names else shape)
