"""The kinds of result that an analysis may need, each with an error that names the `purpose`."""

from typing import Any

from ..inference.results import Posterior, Sampled
from ..model.hawkes.process import HawkesProcess


def posterior_of(result: object, purpose: str) -> Posterior:
    if isinstance(result, Sampled) and not isinstance(result, Posterior):
        raise TypeError(f"{purpose} needs a model's free parameters and their priors, which its draws do not show.")
    if not isinstance(result, Posterior):
        raise TypeError(f"{purpose} needs posterior draws from sample, not a {type(result).__name__}.")
    return result


def draws_of(result: object, purpose: str) -> Sampled:
    """A posterior, or the draws of a user's own model."""
    return result if isinstance(result, Sampled) else posterior_of(result, purpose)


def hawkes_process_of(result: object, purpose: str) -> HawkesProcess:
    process: Any = getattr(result, "process", None)
    if not getattr(process, "kernel", None):
        raise TypeError(f"{purpose} needs a result of a Hawkes model.")
    return process


def multivariate_process_of(result: object, purpose: str) -> HawkesProcess:
    if not (process := hawkes_process_of(result, purpose)).type_names:
        raise TypeError(f"{purpose} needs a model with types, such as Hawkes(kernel, types=True).")
    return process
