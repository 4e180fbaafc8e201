"""Between a driven model's parameters as users give them, and its own values.

The data fixes `volatility = sigma / (eps + g)` far better than either part, where `g` is the mean gap. So the
model's own values hold that in place of `sigma`, unless `sigma` is fixed, and `share = eps / (eps + g)` in place of
`eps`. Its own `factor` and `level` count only up to a scale.
"""

from typing import Any

import numpy as np

from ...arrays import nested
from ...recursion.intervals import exposures
from ..baselines import Baseline, Layout, node_rates
from ..learned.walk import without_sizes
from ..parameters import Named, Values
from .law import Diffusion

SCALARS = ("tau0", "sigma", "gamma", "eps")
VECTORS = "factor", "level"
NAMES = SCALARS + VECTORS


def checked(model: Any, params: Named) -> dict[str, Any]:
    """Some of the parameters, as floats and tuples."""
    values: dict[str, Any] = {}
    for name, given in params.items():
        if name not in model.declared:
            raise ValueError(f"driven has no parameter {name!r}: it has {', '.join(model.declared)}.")
        if name not in NAMES:
            values[name] = nested(model.declared[name].shaped(model.declared[name].checked(given)))
            continue
        wanted = "one number" if name in SCALARS else "a list of finite numbers, none negative and not all 0"
        try:
            value = np.array(given, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            value = np.empty(0)
        listed = value.ndim == 1 and np.all(np.isfinite(value) & (value >= 0)) and value.any()
        if not (value.shape == (1,) if name in SCALARS else listed):
            raise ValueError(f"{name} must be {wanted}, not {given!r}.")
        values[name] = value.item() if name in SCALARS else tuple(value.tolist())
    Diffusion.of({name: value for name, value in values.items() if name in SCALARS}, model.m)
    return values


def sizes_of(layout: Layout) -> dict[str, int]:
    """The vectors that this baseline has."""
    return {name: size for name, size in zip(VECTORS, (layout.knots, layout.levels), strict=True) if size > 1}


def per_node(values: Named, layout: Layout) -> Values:
    """The baseline's vectors, as far as they are given, with one value standing for all."""
    given = {name: layout.per_node(name, values[name]) for name in VECTORS if name in values}
    return {name: value for name, value in given.items() if name in sizes_of(layout)}


def read_params(model: Any, layout: Layout, params: Named) -> Values:
    """Check one set of the user's parameters. Fixed ones may be left out; so may a flat `factor` or `level`."""
    fixed, others = model.fixed, [name for name in model.declared if name not in VECTORS]
    given = dict.fromkeys(VECTORS, (1.0,)) | dict(fixed) | checked(model, without_sizes(params))
    if missing := [name for name in others if name not in given]:
        raise ValueError(f"driven needs a value for {' and '.join(missing)}.")
    values = {name: np.asarray(given[name]) for name in others} | per_node(given, layout)
    for name, held in ({k: x for k, x in fixed.items() if k in others} | per_node(fixed, layout)).items():
        if not np.allclose(values[name] * (np.sum(held) / values[name].sum() if name in VECTORS else 1), held, atol=0):
            raise ValueError(f"The model fixes {name} at {fixed[name]}, but the parameters give {params[name]}.")
    return values


def own_values(params: Named, gap: float, sigma_fixed: bool) -> Values:
    """The model's own values, from parameters that are known to be right. Leading axes count draws."""
    values = {name: np.asarray(value, dtype=float) for name, value in params.items()}
    eps = values.pop("eps")
    if not sigma_fixed:
        values["volatility"] = values.pop("sigma") / (eps + gap)
    return values | {"share": eps / (eps + gap)}


def public_params(values: Named, data: Named) -> dict[str, Any]:
    """The inverse of `own_values`, in numpy or PyTensor."""
    whole = data["gap"] / (1 - values["share"])
    sigma = values["sigma"] if "sigma" in values else values["volatility"] * whole
    params = {"tau0": values["tau0"], "sigma": sigma, "gamma": values["gamma"], "eps": values["share"] * whole}
    return params | normalised(values, data.get("shares"))


def normalised(values: Named, shares: Any) -> dict[str, Any]:
    """`factor`, and `level` times `factor`, with a mean of 1. `shares` of the open time are (levels, knots)."""
    vectors = {}
    if "factor" in values:
        vectors["factor"] = values["factor"] / (values["factor"] * shares.sum(0)).sum(-1, keepdims=True)
    if "level" in values:
        daily = (vectors["factor"][..., None, :] * shares).sum(-1) if vectors else shares.sum(-1)
        vectors["level"] = values["level"] / (values["level"] * daily).sum(-1, keepdims=True)
    return vectors


def baseline_data(layout: Layout) -> Values:
    """Each node's share of the open time, (levels, knots); and the grid of a user's baseline."""
    seconds = exposures(layout.intervals, layout.nodes)
    shares = {"shares": (seconds / seconds.sum()).reshape(layout.levels, -1)} if layout.nodes > 1 else {}
    return shares | ({} if layout.grid is None else {"grid": layout.grid})


def mean_shape(baseline: Baseline, params: Named, data: Named, xp: Any = np) -> Any:
    return (baseline.on_grid(params, data["grid"], xp) * data["shares"][0]).sum(-1)


def node_factors(baseline: Baseline, params: Named, data: Named, xp: Any = np, grid: Any = None) -> Any:
    """The factor at each node, from one set of normalised parameters; a user's baseline takes any other `grid` too."""
    if "grid" not in data:
        return node_rates(params.get("factor", np.ones(1)), params.get("level"), xp)
    return baseline.on_grid(params, data["grid"] if grid is None else grid, xp) / mean_shape(baseline, params, data, xp)
