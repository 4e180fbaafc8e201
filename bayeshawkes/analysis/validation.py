"""The kinds of result that an analysis may need, each with an error that names the `purpose`."""

from typing import Any

from ..inference.results import Posterior
from ..model.hawkes.process import HawkesProcess


def posterior_of(result: object, purpose: str) -> Posterior:
    if not isinstance(result, Posterior):
        raise TypeError(f"{purpose} needs posterior draws from sample, not a {type(result).__name__}.")
    return result


def hawkes_process_of(result: object, purpose: str) -> HawkesProcess:
    process: Any = getattr(result, "process", None)
    if not getattr(process, "kernel", None):
        raise TypeError(f"{purpose} needs a result of a Hawkes model.")
    return process


def multivariate_process_of(result: object, purpose: str) -> HawkesProcess:
    if not (process := hawkes_process_of(result, purpose)).type_names:
        raise TypeError(f"{purpose} needs a model with types, such as Hawkes(kernel, types=True).")
    return process
