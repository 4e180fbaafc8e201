"""What a study fits, as plain data that goes to the workers and into the folder."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any

import numpy as np

from ..events import Events
from ..inference.convergence import Budget
from ..model.baselines import CONSTANT_UP_TO, DAILY_FROM, Baseline, ConstantBaseline, PiecewiseLinearBaseline
from ..model.days import DAY
from ..model.model import Model
from ..model.names import models_named
from .windows import Windows

# A window is a stub if its open time is under this share of a typical one's. The half hour after a 09:30 open is not.
STUB_SHARE = 0.4
METHODS = ("mle", "nuts", "both")
POWER_LAWS = ("hbb15", "pl15", "hbb30", "pl30", "plx15")
HOURLY = ("exp1", "exp2", "exp3", *POWER_LAWS)
DAILY = ("exp1", "exp2", "exp3", "exp4", *POWER_LAWS, "hbb15+constant", "pl15+constant")
TWO_DAY = ("exp2", "exp3", "exp4", *POWER_LAWS)


def paper_design(length: float) -> tuple[tuple[str, ...], Baseline]:
    """The kernels and the baseline of the paper's study whose windows are nearest to this many seconds."""
    if length < DAY:
        return HOURLY, ConstantBaseline() if length <= CONSTANT_UP_TO else PiecewiseLinearBaseline.paper()
    return DAILY if length <= DAILY_FROM else TWO_DAY, PiecewiseLinearBaseline.paper()


def choose_models(
    kernels: str | Iterable[str] | Mapping[str, Model] | None,
    baseline: Baseline | str | None,
    length: float,
    events: Events | None = None,
) -> Mapping[str, Model]:
    if isinstance(kernels, Mapping):
        if baseline is not None:
            raise ValueError("Models bring their own baselines, so give either models or a baseline.")
        if not kernels or not all(isinstance(k, str) and hasattr(v, "describe") for k, v in kernels.items()):
            raise TypeError("kernels must be names, or a dict of models by name.")
        if len({bool(model.spec.types) for model in kernels.values()}) > 1:
            raise ValueError("A model with types also scores each event's type, so all must have types, or none.")
        return kernels
    names, paper = paper_design(length)
    if isinstance(baseline, str) and baseline != "paper":
        raise ValueError(f"baseline must be a baseline such as ConstantBaseline(), or 'paper', not {baseline!r}.")
    return models_named(
        names if kernels is None else kernels, paper if isinstance(baseline, str) else baseline, events=events
    )


@dataclass(frozen=True)
class Plan:
    """Everything but the events that the results depend on."""

    windows: Windows
    models: dict[str, dict[str, Any]]
    method: str
    budget: Budget
    positions: bool
    lags: int
    seed: int
    stub_share: float = STUB_SHARE

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}.")
        if self.positions and self.method == "mle":
            raise ValueError("Positions are sampled by NUTS, so they need the method nuts or both.")
        for name, least in {"lags": 1, "seed": 0}.items():
            if not (isinstance(value := getattr(self, name), int | np.integer) and value >= least):
                raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")

    def describe(self) -> dict[str, Any]:
        """As it comes back from JSON."""
        plain = asdict(self)
        plain.update(plain.pop("windows"), **{k: v for k, v in plain.pop("budget").items() if k != "cores"})
        return json.loads(json.dumps(plain, default=lambda number: number.item()))


def fingerprint(events: Events) -> str:
    """A hash of all that a fit can see of these events."""
    arrays, about = events.to_plain()
    digest = sha256(json.dumps({k: v for k, v in about.items() if k != "cleaning" and v}, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()
