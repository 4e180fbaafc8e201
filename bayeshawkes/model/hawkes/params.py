"""Between a Hawkes model's own values and its parameters as users see them. This is the one place that converts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...arrays import Floats
from ..factors.product import N_BY
from ..learned.walk import SIZES, without_sizes
from ..parameters import Named, Params, Values, reported
from .dead_time import DEAD, FACTORED, whole
from .hierarchical import SPREAD, WINDOW, moments, spread_name
from .layout import HawkesLayout
from .multivariate import RATES

# `n` is redundant beside `branching`. It may be as far off as printed values are, but no further.
ROUNDING = 0.01
CONSISTENT_ROUNDS = 4
FREE = "branching", "tau"
WALKS = "common", "between types"


def _in_order(values: Named, names: Sequence[str], order: Any, xp: Any) -> dict[str, Any]:
    """`order` lacks any axes of a value that come just before its last."""
    each = {name: order[(..., *[None] * (values[name].ndim - order.ndim), slice(None))] for name in names}
    return {**values, **{name: xp.take_along_axis(values[name], x, axis=-1) for name, x in each.items()}}


def _windows_of(params: Named) -> dict[str, Any]:
    return {name.removeprefix(WINDOW): value for name, value in params.items() if name.startswith(WINDOW)}


class HawkesParams(HawkesLayout):
    def ordered(self, values: Named, xp: Any = np, by: Named | None = None) -> dict[str, Any]:
        """With free exponentials in order of their timescales, or of those of `by`, unless each has its jumps."""
        if any(jump.by_part for jump in self.jumps) or not self.kernel.exponentials:
            return dict(values)
        return _in_order(values, FREE, xp.argsort((by or values)["tau"], axis=-1), xp)

    def _with_seasons_ordered(self, values: Named, xp: Any) -> dict[str, Any]:
        """A season belongs to the same term of every pair and window, so all take the order of the mean timescales."""
        copies = len(self.types.lead("tau")) + bool(self.windows)
        order = xp.argsort(xp.log(values["tau"]).sum(tuple(range(-1 - copies, -1))), axis=-1)
        names = [kind + name for kind in ("", "centre_", "spread_") for name in FREE if kind + name in values]
        parts = [0 * order[..., :1] + i for i in range(len(self.kernel.parts))]
        rows = xp.concatenate([*parts, order + len(parts)], -1)[..., None]
        return _in_order(values, names, order, xp) | {"season": xp.take_along_axis(values["season"], rows, axis=-2)}

    def _kernel_params(self, values: Named, data: Named, xp: Any, met: Any, by_window: bool = False) -> dict[str, Any]:
        """`met` is as that method gives it, if there are factors."""
        types, totals, parts = self.types, self.kernel.total(values), {}
        if self.dead or self.factors:
            branching, tau = self.kernel_terms(values, data, xp)
        if self.dead:
            lost = branching * self.dead_shares(tau, data, xp, by_window)
            branching, totals = branching - lost, totals - lost.sum(-1)
            parts[types.total + DEAD] = types.public(types.total, lost.sum(-1))
        if self.factors:
            acting = xp.maximum((branching * (self.by_window(met, xp) if by_window else met)).sum(-1), 0)
            parts[types.total + FACTORED], totals, first = types.public(types.total, acting[0] - totals), acting[0], 1
            for name, (members, _) in () if by_window else self.factors.groups.items():
                parts[name] = xp.moveaxis(types.radius(acting[first : first + len(members)], xp), 0, -1)
                first += len(members)
        params = {"n": types.radius(totals, xp), types.total: types.public(types.total, totals)}
        return params | {name: types.public(name, values[name]) for name in self.kernel.shown} | parts

    def _hierarchy(self, values: Named, data: Named, xp: Any, met: Any) -> dict[str, Any]:
        assert self.windows is not None
        windows = self._kernel_params(values, data, xp, met, by_window=True)
        centre, spread = self.windows.population(values, self.types)
        centre, spread = self.ordered(self.holding(centre, data, xp), xp), self.ordered(spread, xp, by=centre)
        if f"centre_{self.kernel.weights[0]}" in values and not self.type_names:
            sd = xp.sqrt(self.kernel.total({x: (centre[x] * spread[x]) ** 2 for x in self.kernel.weights}))
        else:
            sd = moments(windows["n"], self.windows.sizes + 1e-9, -1)[1]
        params = self._kernel_params(centre, data, xp, met) | {"n" + SPREAD: sd * self.has_free_n if self.held else sd}
        params |= {spread_name(name): self.types.public(name, value) for name, value in spread.items()}
        return params | {WINDOW + name: value for name, value in windows.items()}

    def public(self, values: Named, data: Named | None, xp: Any) -> dict[str, Any]:
        values, given, data = self.lay(values, data, xp)[0], data, data or self.dead_data
        for jump in self.jumps:
            values |= jump.public(values, data)
        seasonal = self.seasons and self.kernel.exponentials
        values = self._with_seasons_ordered(values, xp) if seasonal else self.ordered(values, xp)
        params = {"mu": values["mu"] if self.layout.knots > 1 else values["mu"][..., 0]}
        params |= {
            name: values[name] for name in ("level", *(p.name for p in self.baseline.parameters)) if name in values
        }
        met = self.met(values, given, xp) if self.factors else None
        params |= (self._hierarchy if self.windows else self._kernel_params)(values, data, xp, met)
        params |= {p.name: values[p.name] for jump in self.jumps for p in jump.reported}
        params |= {table.name: table.public(values) for table in self.tables}
        return params | (self.latent.reported(values) if self.latent else {})

    def report(self, values: Values) -> Params:
        params = self.public(values, None, np)
        exact = set() if self.dead or self.factors else {f"{self.held}", f"{WINDOW}{self.held}"}
        for name in exact & set(params):  # Not to rounding.
            held = np.array(self.spec.fixed[self.held], float)
            params[name] = np.where(np.isnan(held), params[name], held)
        return reported(params)

    def kernel_values(self, params: Named) -> Values:
        """The own values of the kernel; in a hierarchical model, of the population's."""
        params, implied = whole(params), self.kernel.implied
        values = {name: self.types.own(name, np.asarray(params[name], dtype=float)) for name in self.kernel.shown}
        if implied:
            total = self.types.own(self.types.total, np.asarray(params[self.types.total], dtype=float))
            values[implied] = np.maximum(total - self.kernel.total(values), 0)
        return values

    def own(self, params: Named) -> Values:
        others = {*self.declared, *SIZES} - {"n", "excitation", *self.kernel.parameters}
        values = {name: np.asarray(params[name], dtype=float) for name in others if name in params}
        if self.layout.knots == 1 and "mu" in values:
            values["mu"] = values["mu"][..., None]
        for table in self.tables:
            values |= table.own(values[table.name])
        if not self.windows:
            return values | self.kernel_values(params)
        for name, centre in self.kernel_values(params).items():
            values[f"centre_{name}"] = centre
            values[f"spread_{name}"] = self.types.own(name, np.asarray(params[spread_name(name)]))
        return values | self.kernel_values(_windows_of(params))

    def _agrees(self, name: str, value: Floats) -> bool:
        """Free terms may come in any order, as they are reported by timescale."""
        held, slack = self.fixed[name], 0 if self.declared[name].timescale else 1e-8
        if name not in FREE or not self.kernel.exponentials:
            return bool(np.all(np.isclose(value, held, atol=slack) | np.isnan(held)))
        differs = ~(np.isclose(value[..., None], held[..., None, :], atol=slack) | np.isnan(held)[..., None, :])
        return not any(x[linear_sum_assignment(x)].any() for x in differs.reshape(-1, *differs.shape[-2:]))

    def _read(self, params: Named) -> Values:
        """Check the parameters of one window."""
        kernel, types, total = self.kernel, self.types, self.types.total
        if unknown := [name for name in params if name not in self.declared]:
            raise ValueError(f"{self.spec.name} has no parameter {unknown[0]!r}: it has {', '.join(self.declared)}.")
        values = {"level": self.own_shape("level", np.ones(()))}
        values |= {name: held for name, held in self.fixed.items() if not np.isnan(held).any()}
        values |= {name: self.own_shape(name, self.declared[name].checked(value)) for name, value in params.items()}
        if total in values and len(kernel.labels) == 1 and not kernel.implied:
            values.setdefault("branching", values[total][..., None])
        needed = set(self.declared) - {"n", "excitation"} | ({total} if kernel.implied else set())
        if missing := [name for name in self.declared if name in needed - set(values)]:
            raise ValueError(f"{self.spec.name} needs a value for {' and '.join(missing)}.")
        known = kernel.total(values)
        rest = values.get(total, known) - known if total in params or kernel.implied else 0 * known
        if np.any(rest < -ROUNDING) or (np.any(rest > ROUNDING) and not kernel.implied):
            both = f"it is {np.round(values[total], 6)} and branching sums to {np.round(known, 6)}"
            raise ValueError(f"{total} is the whole branching ratio, but {both}.")
        values |= {kernel.implied: np.maximum(rest, 0)} if kernel.implied else {}
        sums = {total: kernel.total(values)} | ({"n": types.radius(kernel.total(values))} if "n" in self.fixed else {})
        for name in self.fixed:
            if not self._agrees(name, value := (values | sums)[name]):
                given = params.get(name, np.round(value, 6))
                raise ValueError(f"The model fixes {name} at {self.spec.fixed[name]}, but the parameters give {given}.")
        if self.layout.levels == 1:
            values["mu"] = values["mu"] * values.pop("level")
        if self.seasons:  # The weights take over each season's mean.
            if not (means := values["season"] @ self.data["season_weights"]).all():
                raise ValueError("season must not be zero all day.")
            values |= {name: values[name] * mean for name, mean in kernel.by_label(means).items()}
        for table in self.tables:
            values |= table.own(values[table.name])
        return {name: value for name, value in values.items() if name not in ("n", "excitation")}

    def values(self, params: Named) -> Values:
        """A window takes the population's value of whatever has none under `window_...`."""
        params = {name: x for name, x in whole(without_sizes(params)).items() if not name.startswith(N_BY)}
        if not self.windows:
            return self._read(params)
        given, spreads = _windows_of(params), {"n" + SPREAD, *map(spread_name, self.kernel.parameters)}
        if unknown := set(given) - {"n", self.types.total, *self.kernel.shown}:
            raise ValueError(f"{self.model.name} has no parameter {WINDOW + unknown.pop()!r}.")
        if wrong := [name for name, value in given.items() if np.shape(value)[:1] != (self.windows.count,)]:
            raise ValueError(f"{WINDOW}{wrong[0]} needs a value for each of the {self.windows.count} windows.")
        follows = {self.types.total} if set(given) & set(self.kernel.weights) and not self.kernel.implied else set()
        common = {x: params[x] for x in params if not x.startswith(WINDOW) and x not in spreads | follows}
        each = [self._read(common | {name: x[w] for name, x in given.items()}) for w in range(self.windows.count)]
        return each[0] | {name: np.stack([one[name] for one in each]) for name in self.kernel.parameters}

    def drawn(self, params: Named, rng: np.random.Generator) -> Values:
        """`values`, with windows drawn from the population if there are none."""
        values = self.values(params)
        if not self.windows or _windows_of(params):
            return values
        if "n" + SPREAD in params and not set(map(spread_name, self.kernel.weights)) & set(params):
            raise ValueError("n_spread follows from branching_spread and power_spread, so give those.")
        for name, p in self.kernel.parameters.items():
            spread = self.loosely(name, params.get(spread_name(name), 0.0)) * np.isnan(self.fixed.get(name, np.nan))
            values[name] = p.moved(values[name], spread * rng.normal(size=values[name].shape))
        return self.holding(values, self.data, np)

    def consistent(self, params: Params) -> Params:
        """Without types, the weights are scaled to add up to `n`."""
        if self.type_names:
            return super().consistent(params)
        # The dead and the factored parts follow from the kernel, and the kernel from n and those parts.
        found = self._adding_up(whole(params))
        for _ in range(CONSISTENT_ROUNDS if (self.dead or self.factors) and found["n"] > 0 else 0):
            found = self._adding_up(whole(params) | {"n": whole(found)["n"] * params["n"] / found["n"]})
        return found

    def _adding_up(self, params: Params) -> Params:
        weights = {name: np.asarray(params[name]) for name in self.kernel.weights if name in params}
        if self.kernel.total(weights) > params["n"] or not self.kernel.implied:
            free = {name: x * ~np.isin(x, self.fixed.get(name, [])) for name, x in weights.items()}
            change = (params["n"] - self.kernel.total(weights)) / max(self.kernel.total(free), 1e-300)
            params = params | {name: x + change * free[name] for name, x in weights.items()}
        return super().consistent(params)

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        axes = {}
        for name, p in (self.declared | self.kernel.parameters).items():
            lead = ("type",) if name in RATES else ("source", "target")
            own = p.axes or tuple(f"{name}_{i}" for i in range(len(p.shape)))
            axes[name] = axes[spread_name(name)] = lead * bool(self.types.lead(name)) + own
            axes[name + DEAD] = axes[name + FACTORED] = axes[name]
        axes |= {name: (f"{name}_group",) for name in (self.factors.groups if self.factors else ())}
        return axes | {WINDOW + name: ("window", *x) for name, x in axes.items()} | dict.fromkeys(SIZES, ("walk",))

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        labels: dict[str, Any] = {"window": self.windows.labels} if self.windows else {}
        labels |= {"part": self.kernel.labels, "hour": self.seasons.hours.tolist()} if self.seasons else {}
        labels |= {axis.name: list(axis.labels) for table in self.tables for axis in table.axes}
        labels |= {f"{name}_group": list(x[1]) for name, x in (self.factors.groups if self.factors else {}).items()}
        return labels | dict.fromkeys(("type", "source", "target"), self.type_names) | {"walk": WALKS}
