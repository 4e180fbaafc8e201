"""Whether draws can be trusted. nutpie itself gives no warning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from ..arrays import Floats

MOST_R_HAT = 1.01
LEAST_ESS = 400
MOST_DIVERGENT = 0.002


@dataclass(frozen=True)
class Budget:
    """How much sampling may be spent on passing the checks."""

    draws: int = 1000
    chains: int = 4
    retries: int = 4
    cores: int | None = None

    def __post_init__(self) -> None:
        for name, least in {"draws": 10, "chains": 1, "retries": 0, "cores": 1}.items():
            value = getattr(self, name)
            if (value is not None or name != "cores") and not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")


@dataclass(frozen=True)
class Convergence:
    """Rank-normalised split R-hat, bulk ESS and tail ESS for each parameter that varies, and the divergent draws."""

    r_hat: dict[str, float]
    ess: dict[str, float]
    divergences: int
    draws: int
    runs: int = 1
    ess_tail: dict[str, float] = field(default_factory=dict)
    """Of the 5% and 95% quantiles, whichever is less. Posteriors saved in formats 1 and 2 have none."""
    reached_max_treedepth: int = 0
    """The draws whose trajectory was cut short. That costs efficiency, and biases nothing."""

    @property
    def _sizes(self) -> dict[str, dict[str, float]]:
        return {kind: ess for kind, ess in {"bulk": self.ess, "tail": self.ess_tail}.items() if ess}

    @property
    def problems(self) -> list[str]:
        if not self.r_hat:
            return ["the chains did not move"]
        worst = max(self.r_hat, key=self.r_hat.__getitem__)
        checks = {f"R-hat of {worst} is {self.r_hat[worst]:.3f}, above {MOST_R_HAT}": self.r_hat[worst] > MOST_R_HAT}
        for kind, ess in self._sizes.items():
            least = min(ess, key=ess.__getitem__)
            checks[f"{kind} ESS of {least} is {ess[least]:.0f}, below {LEAST_ESS}"] = ess[least] < LEAST_ESS
        checks[f"{self.divergences} draws diverged"] = self.divergences > MOST_DIVERGENT * self.draws
        return [problem for problem, found in checks.items() if found]

    @property
    def passed(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        if not self.passed:
            return f"NOT CONVERGED in {self.draws:,} draws: {', '.join(self.problems)}"
        sizes = ", ".join(f"{kind} ESS at least {min(ess.values()):.0f}" for kind, ess in self._sizes.items())
        return (
            f"{self.draws:,} draws converged: R-hat at most {max(self.r_hat.values()):.3f}, "
            f"{sizes}, {self.divergences} divergent"
        )


def diagnose(named: Mapping[str, Floats], diverging: Floats, runs: int = 1, cut_short: int = 0) -> Convergence:
    """Check draws of shape (chains, draws)."""
    from arviz_stats.base import array_stats

    # A fixed parameter may wobble by rounding.
    varying = {name: x for name, x in named.items() if not np.ptp(x) <= 1e-12 * np.abs(x).max()}
    # ArviZ needs two chains, so a single one is compared with itself, half against half.
    apart = {name: x if len(x) > 1 else x[0, x.size % 2 :].reshape(2, -1) for name, x in varying.items()}
    r_hat = {name: float(np.nan_to_num(array_stats.rhat(x), nan=np.inf)) for name, x in apart.items()}
    bulk, tail = (
        {name: float(np.nan_to_num(array_stats.ess(x, **options))) for name, x in varying.items()}
        for options in ({}, {"method": "tail", "prob": (0.05, 0.95)})
    )
    return Convergence(r_hat, bulk, int(diverging.sum()), diverging.size, runs, tail, cut_short)
