"""The choice of method for the analyses that fit a model many times."""

from collections.abc import Callable

import numpy as np

from ..events import Events
from ..inference.optimize import fit_mle
from ..inference.results import Fit, Posterior
from ..inference.sampling import sample
from ..model.model import Model


def fitter(method: str, seed: int | np.random.Generator | None) -> Callable[[Model, Events], Fit | Posterior]:
    if method not in ("mle", "nuts"):
        raise ValueError(f"method must be 'mle' or 'nuts', not {method!r}.")
    return fit_mle if method == "mle" else lambda model, events: sample(model, events, seed=seed, positions=False)
