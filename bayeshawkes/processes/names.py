"""Models from the short names that commands and studies use."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .baselines import Baseline, ConstantBaseline
from .hawkes import Hawkes
from .kernels import kernel_named
from .protocol import Model

CONSTANT = "-constant"


def models_named(
    names: str | Iterable[str], baseline: Baseline | None, fixed: Mapping[str, Any] | None = None
) -> dict[str, Model]:
    """Models by name. A name that ends in `-constant` has a constant baseline; `fixed` goes to those that have it."""
    models: dict[str, Any] = {}
    for name in ",".join([names] if isinstance(names, str) else names).lower().replace(" ", "").split(","):
        constant = name.endswith(CONSTANT)
        model = Hawkes(kernel_named(name.removesuffix(CONSTANT)), ConstantBaseline() if constant else baseline)
        held = {key: value for key, value in (fixed or {}).items() if key in model.parameter_names}
        models[model.name + CONSTANT * constant] = replace(model, fixed=held)
    if unknown := set(fixed or ()).difference(*(model.parameter_names for model in models.values())):
        raise ValueError(f"--fix names {', '.join(unknown)}, which none of the kernels has.")
    return models
