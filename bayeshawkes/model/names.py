"""Models from the short names that commands and studies use."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .baselines import Baseline, ConstantBaseline
from .driven.model import DrivenPoisson
from .hawkes import Hawkes
from .kernels import kernel_named
from .pooled import Pooled
from .protocol import Model

DRIVEN = "driven"
KERNELS, POOLED = ("exp1", "exp2", "exp3", "pl15"), ("exp2", "exp2+pooled")
"""The usual kernels of one record, and of several instruments."""
EXTRAS: dict[str, dict[str, Any]] = {
    "marks": {"marks": True},
    "seasonal": {"seasonal": True},
    "pairs": {"timescales": "pair"},
    "nocross": {"cross": False},
    "pooled": {},
    "constant": {"baseline": ConstantBaseline()},
}


def models_named(
    names: str | Iterable[str],
    baseline: Baseline | None,
    fixed: Mapping[str, Any] | None = None,
    types: bool = False,
    pool_by: str | float = "day",
) -> dict[str, Model]:
    """Models by name: a kernel, then any of the `EXTRAS` after a plus. `fixed` goes to those that have it."""
    models: dict[str, Any] = {}
    fixed = fixed or {}
    for name in ",".join([names] if isinstance(names, str) else names).lower().replace(" ", "").split(","):
        kernel, *extras = name.split("+")
        if unknown := set(extras) - set(EXTRAS):
            raise ValueError(f"Unknown extra {unknown.pop()!r} in {name}: use +{', +'.join(EXTRAS)}.")
        options: dict[str, Any] = {"baseline": baseline} | {
            key: value for extra in extras for key, value in EXTRAS[extra].items()
        }
        if kernel == DRIVEN and (types or set(extras) - {"constant"}):
            raise ValueError("The driven model takes no types, and of the extras only +constant.")
        model: Any = (
            DrivenPoisson(**options) if kernel == DRIVEN else Hawkes(kernel_named(kernel), types=types, **options)
        )
        if kernel != DRIVEN:
            model = replace(model, fixed={key: x for key, x in fixed.items() if key in model.parameter_names})
        model = Pooled(model, pool_by) if "pooled" in extras else model
        models[model.name + "+constant" * ("constant" in extras)] = model
    # A power law's tau0 is not the driven model's, so that one gets only what no other has.
    driven = [name for name, model in models.items() if isinstance(model, DrivenPoisson)]
    rest = set(fixed).difference(*(model.parameter_names for name, model in models.items() if name not in driven))
    if unknown := rest.difference(*(models[name].parameter_names for name in driven)):
        raise ValueError(f"--fix names {', '.join(unknown)}, which none of the kernels has.")
    models |= {name: replace(models[name], fixed={key: fixed[key] for key in sorted(rest)}) for name in driven}
    return models
