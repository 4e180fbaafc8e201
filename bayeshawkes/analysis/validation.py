"""The kinds of result that an analysis may need, each with an error that names the `purpose`."""

from ..inference.results import Posterior
from ..model.hawkes_process import HawkesProcess
from ..model.typed_process import TypedProcess


def posterior_of(result: object, purpose: str) -> Posterior:
    if not isinstance(result, Posterior):
        raise TypeError(f"{purpose} needs posterior draws from sample, not a {type(result).__name__}.")
    return result


def hawkes_process_of(result: object, purpose: str) -> HawkesProcess:
    if not isinstance(process := getattr(result, "process", None), HawkesProcess):
        raise TypeError(f"{purpose} needs a result of a Hawkes model.")
    return process


def typed_process_of(result: object, purpose: str) -> TypedProcess:
    if not isinstance(process := hawkes_process_of(result, purpose), TypedProcess):
        raise TypeError(f"{purpose} needs a model with types, such as Hawkes(kernel, types=True).")
    return process
