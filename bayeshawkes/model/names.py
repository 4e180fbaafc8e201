"""Models from the short names that commands and studies use, and from the plain data that describes them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..events import Events
from .baselines import Baseline, ConstantBaseline
from .driven.model import DrivenPoisson
from .factors.clock import ClockFactor
from .factors.factor import Factor
from .factors.gap import GapFactor
from .factors.outside import OutsideFactor
from .factors.state import StateFactor, StateWeights
from .hawkes.external import ExternalHawkes
from .hawkes.model import Hawkes
from .hawkes.pooled import Pooled
from .kernels import kernel_named
from .model import Model

DRIVEN = "driven"
KERNELS, POOLED = ("exp1", "exp2", "exp3", "pl15"), ("exp2", "exp2+pooled")
"""The usual kernels of one record, and of several instruments."""
SPARSE_KERNELS = KERNELS[:3]
EXTRAS: dict[str, dict[str, Any]] = {
    "marks": {"marks": True},
    "seasonal": {"seasonal": True},
    "pairs": {"timescales": "pair"},
    "nocross": {"cross": False},
    "sparse": {"sparse": True},
    "gap": {},
    "gaps": {},
    "clock": {},
    "weights": {},
    "pooled": {},
    "constant": {"baseline": ConstantBaseline()},
}
FACTORS: dict[str, list[Factor]] = {
    "gap": [GapFactor()],
    "gaps": [GapFactor(by_last=True, by_target=True)],
    "clock": [ClockFactor(1, 20), ClockFactor(60)],
}


def _factors(extras: list[str], events: Events | None) -> list[Factor]:
    states, outside = (events.states, events.outside) if events is not None else ((), ())
    if "weights" in extras and not states:
        raise ValueError("+weights needs a state: read one with state= (--state).")
    found: list[Factor] = [*map(StateFactor, states), *map(OutsideFactor, outside)]
    found += map(StateWeights, states if "weights" in extras else ())
    return found + [factor for extra in dict.fromkeys(extras) for factor in FACTORS.get(extra, ())]


def models_named(
    names: str | Iterable[str],
    baseline: Baseline | None,
    fixed: Mapping[str, Any] | None = None,
    types: bool = False,
    pool_by: str | float = "day",
    events: Events | None = None,
) -> dict[str, Model]:
    """Models by name: a kernel, then any of the `EXTRAS` after a plus. `fixed` goes to those that have it.

    Each Hawkes model gets a factor for each of the states and the outside events of `events`.
    """
    models: dict[str, Any] = {}
    fixed = fixed or {}
    for name in ",".join([names] if isinstance(names, str) else names).lower().replace(" ", "").split(","):
        first, *rest = name.split("+")
        extras = [part for part in rest if not re.search(r"\d", part)]
        if unknown := set(extras) - set(EXTRAS):
            raise ValueError(f"Unknown extra {unknown.pop()!r} in {name}: use +{', +'.join(EXTRAS)}.")
        options: Any = {"baseline": baseline} | {key: value for extra in extras for key, value in EXTRAS[extra].items()}
        if first != DRIVEN:
            model: Any = Hawkes(
                kernel_named("+".join(x for x in (first, *rest) if x not in extras)),
                types=types,
                factors=_factors(extras, events),
                **options,
            )
            model = replace(model, fixed={key: x for key, x in fixed.items() if key in model.parameter_names})
        elif types or set(rest) - {"constant"}:
            raise ValueError(
                "The driven model has one hidden rate and no kernel, which is what types and the extras act on: "
                "it takes only +constant."
            )
        else:
            model = DrivenPoisson(**options)
        model = Pooled(model, pool_by) if "pooled" in extras else model
        models[model.name + "+constant" * ("constant" in extras)] = model
    # A power law's tau0 is not the driven model's, so that one gets only what no other has.
    driven = [name for name, model in models.items() if isinstance(model, DrivenPoisson)]
    left = set(fixed).difference(*(model.parameter_names for name, model in models.items() if name not in driven))
    if unknown := left.difference(*(models[name].parameter_names for name in driven)):
        raise ValueError(f"--fix names {', '.join(unknown)}, which none of the kernels has.")
    return models | {name: replace(models[name], fixed={key: fixed[key] for key in sorted(left)}) for name in driven}


def upgraded(description: Mapping[str, Any]) -> dict[str, Any]:
    """A description that 0.3.0 or an earlier release stored, when a kernel was one power law and some exponentials."""
    plain: dict[str, Any] = dict(description) | (
        {"model": upgraded(description["model"])} if "model" in description else {}
    )
    if "power_law" in plain:
        law, count = plain.pop("power_law"), plain.pop("exponentials")
        plain["kernel"] = [{"kind": "PowerLaw", **law}] if law else []
        plain["kernel"] += [{"kind": "ExponentialSum", "exponentials": count}] * bool(count)
    return plain


def model_from(description: Mapping[str, Any]) -> Model:
    """The inverse of `Model.describe`."""
    kinds: dict[str, Any] = {kind.__name__: kind for kind in (Hawkes, Pooled, DrivenPoisson, ExternalHawkes)}
    return kinds[description["process"]].from_description(upgraded(description))
