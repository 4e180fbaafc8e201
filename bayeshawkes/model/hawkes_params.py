"""Between a Hawkes model's parameters as users give them, its own values, and the recursion's inputs.

Users see `n`, the whole branching ratio. The model's own values hold the power law's part, `n_power`, in its
place, so that each weight is free of the others.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Floats
from .baselines import Layout, node_rates
from .dead_time import whole
from .kernels import Kernel
from .parameters import Values

# `n` is redundant beside `branching`. It may be as far off as printed values are, but no further.
ROUNDING = 0.01
EXTREME = 1e50
LIMITS = dict.fromkeys(("tau", "tau0"), (1 / EXTREME, EXTREME)) | dict.fromkeys(("n", "branching"), (0.0, 1e9))


def names_of(kernel: Kernel) -> list[str]:
    exponentials = ["branching", "tau"] if kernel.exponentials else []
    return ["mu", "level", "n", *exponentials, *(["epsilon", "tau0"] if kernel.power_law else [])]


def _checked(kernel: Kernel, name: str, given: Any, gaps: bool) -> Floats:
    """One parameter as an array; with `gaps`, None becomes NaN."""
    if name not in names_of(kernel):
        raise ValueError(f"{kernel.name} has no parameter {name!r}: it has {', '.join(names_of(kernel))}.")
    try:
        value = np.array(given, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or a list of numbers, not {given!r}.") from None
    size = kernel.exponentials if name in ("branching", "tau") else len(value) if name in ("mu", "level") else 1
    if value.shape != (size,):
        raise ValueError(f"{name} must have {size} value{'s' * (size > 1)} for {kernel.name}, not {given!r}.")
    known = value[~np.isnan(value)] if gaps else value
    if not np.all(np.isfinite(known) & (known > 0 if name.startswith("tau") else known >= 0)):
        raise ValueError(
            f"{name} must be finite and {'positive' if name.startswith('tau') else 'not negative'}, not {given!r}."
        )
    least, most = LIMITS.get(name, (0, EXTREME))
    if np.any(known < least) or np.any(known > most):
        raise ValueError(f"{name} is too extreme to compute with: it must lie between {least:g} and {most:g}.")
    return value.reshape(()) if name in ("n", "epsilon", "tau0") else value


def check_fixed(kernel: Kernel, fixed: Mapping[str, Any]) -> dict[str, Any]:
    """The fixed values as numbers and tuples, with None for a free entry."""
    values = {name: _checked(kernel, name, given, gaps=True) for name, given in fixed.items()}
    values = {name: value for name, value in values.items() if not np.isnan(value).all()}
    if "n" in values and "branching" in values:
        rest = values["n"] - np.nansum(values["branching"])
        if rest < -1e-9 or (rest > 1e-9 and not (kernel.power_law or np.isnan(values["branching"]).any())):
            raise ValueError("The fixed n does not agree with the fixed branching.")
    return {
        name: tuple(None if np.isnan(x) else x for x in value.tolist()) if value.ndim else float(value)
        for name, value in values.items()
    }


def _agrees(name: str, value: Floats, held: Any) -> bool:
    """Terms may come in any order, as they are reported by timescale. Knots and levels keep their places."""
    held = np.array(held, dtype=float)
    if name not in ("branching", "tau"):
        fits = value.size == 1 or held.size in (1, value.size)
        return fits and bool(np.all(np.isclose(value, held, atol=0 if name == "tau0" else 1e-8) | np.isnan(held)))
    differs = ~(np.isclose(value[:, None], held, atol=0 if name == "tau" else 1e-8) | np.isnan(held))
    return not differs[linear_sum_assignment(differs)].any()


def read_params(kernel: Kernel, layout: Layout, fixed: Mapping[str, Any], params: Mapping[str, Any]) -> Values:
    """Check one set of the user's parameters. Fixed ones may be left out."""
    given = {"level": 1.0} | {k: v for k, v in fixed.items() if None not in np.atleast_1d(v)} | whole(params)
    values = {name: _checked(kernel, name, value, gaps=False) for name, value in given.items()}
    for name, held in fixed.items():
        if name in values and not _agrees(name, values[name], held):
            raise ValueError(f"The model fixes {name} at {held}, but the parameters give {given[name]}.")
    if kernel.power_law is None and kernel.exponentials == 1 and "n" in values:
        values.setdefault("branching", values["n"].reshape(1))
    if kernel.power_law is None and "branching" in values:
        values.setdefault("n", np.asarray(values["branching"].sum()))
    if missing := [name for name in names_of(kernel) if name not in values and (name != "n" or kernel.power_law)]:
        raise ValueError(f"{kernel.name} needs a value for {' and '.join(missing)}.")
    exponentials = np.sum(values.get("branching", 0))
    if "n" in fixed and not kernel.power_law and not np.isclose(exponentials, fixed["n"]):
        raise ValueError(f"The model fixes n at {fixed['n']}, but branching sums to {exponentials:g}.")
    if values["n"] < exponentials - ROUNDING or (values["n"] > exponentials + ROUNDING and not kernel.power_law):
        raise ValueError(
            f"n is the whole branching ratio, but it is {values['n']:g} and branching sums to {exponentials:g}."
        )
    values |= {name: layout.per_node(name, values[name]) for name in ("mu", "level")}
    if layout.levels == 1:
        values["mu"] = values["mu"] * values.pop("level")
    return own_values(kernel, values)


def own_values(kernel: Kernel, params: Mapping[str, Any]) -> Values:
    """The model's own values, from parameters that are known to be right. Leading axes count draws."""
    values = {name: np.asarray(value, dtype=float) for name, value in whole(params).items()}
    n = values.pop("n")
    if values["mu"].ndim == n.ndim:
        values["mu"] = values["mu"][..., None]
    if kernel.power_law:
        values["n_power"] = np.maximum(n - values["branching"].sum(-1), 0) if kernel.exponentials else n
    return values


def sorted_terms(kernel: Kernel, values: Mapping[str, Any], xp: Any = np) -> dict[str, Any]:
    """These values with the free exponentials, and their seasons, in order of their timescales."""
    values = dict(values)
    if kernel.exponentials:
        order = xp.argsort(values["tau"], axis=-1)
        values |= {name: xp.take_along_axis(values[name], order, axis=-1) for name in ("branching", "tau")}
        if "season" in values:
            order = xp.concatenate([0 * order[..., :1], order + 1], -1) if kernel.power_law else order
            values["season"] = xp.take_along_axis(values["season"], order[..., None], axis=-2)
    return values


def public_params(kernel: Kernel, knots: int, values: Mapping[str, Any], xp: Any = np) -> dict[str, Any]:
    """The inverse of `own_values`."""
    params = sorted_terms(kernel, values, xp) | {"mu": values["mu"] if knots > 1 else values["mu"][..., 0]}
    params["n"] = values.get("n_power", 0) + (values["branching"].sum(-1) if kernel.exponentials else 0)
    return {name: params[name] for name in (*names_of(kernel), "size_exponent", "season") if name in params}


def recursion_inputs(
    kernel: Kernel, values: Mapping[str, Any], constants: Mapping[str, Any], xp: Any = np
) -> tuple[Any, Any, Any]:
    """(rates, branching, tau), on the last axis. `xp` is numpy or `pytensor.tensor`."""
    return node_rates(values["mu"], values.get("level"), xp), *kernel.terms(values, constants, xp)
