"""PyTensor Ops on the numba loops, for the built-in models and for your own PyMC models."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.gradient import DisconnectedType, grad_not_implemented, grad_undefined
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.tensor import TensorLike, TensorVariable

from .events import Events
from .recursion import atoms, likelihood, moves
from .recursion.jit import VERSION, source_digest
from .recursion.pieces import cut_pieces


class NumbaOp(Op):
    """An Op on float64 arrays, run by the same numba function in every backend."""

    __props__ = ()
    input_ndims: ClassVar[tuple[int, ...]]
    output_ndims: ClassVar[tuple[int, ...]]

    def function(self) -> Callable:
        """A function that numba can compile, from the inputs to the outputs."""
        raise NotImplementedError

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        return super().__call__(*inputs, **kwargs)

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value).astype("float64") for value in inputs]
        if (ndims := tuple(tensor.ndim for tensor in tensors)) != self.input_ndims:
            raise TypeError(f"{self} takes inputs with {self.input_ndims} dimensions, not {ndims}.")
        return Apply(self, tensors, [pt.tensor(dtype="float64", shape=(None,) * n) for n in self.output_ndims])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        results = self.function()(*inputs)
        for storage, result in zip(output_storage, results if len(node.outputs) > 1 else [results], strict=True):
            storage[0] = result


@register_funcify_default_op_cache_key(NumbaOp)
def _funcify(op: NumbaOp, node: Apply | None = None, **kwargs: Any) -> tuple[Callable, int]:
    # PyTensor's cache key ignores the code behind an Op, so the version is a hash of that code.
    return numba_njit(op.function()), int(VERSION + source_digest(Path(__file__)), 16)


def _connected(cotangent: TensorVariable) -> bool:
    return not isinstance(cotangent.type, DisconnectedType)


class HawkesLoglik(NumbaOp):
    """(times, pieces, rates, branching, tau) -> the log-likelihood and its gradients in the last three.

    `recursion/pieces.py` describes `pieces` and `rates`. Most models want `hawkes_loglik`, which builds them.
    """

    input_ndims, output_ndims = (1, 2, 1, 1, 1), (0, 1, 1, 1)

    def function(self) -> Callable:
        loglik_gradient, dense = likelihood.loglik_gradient, np.ascontiguousarray

        def hawkes_loglik(times: Any, pieces: Any, rates: Any, branching: Any, tau: Any) -> tuple:
            value, gradient = loglik_gradient(dense(times), dense(pieces), dense(rates), dense(branching), dense(tau))
            first, second = len(rates), len(rates) + len(branching)
            return np.asarray(value), gradient[:first], gradient[first:second], gradient[second:]

        return hawkes_loglik

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [(), *shapes[2:]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        if any(map(_connected, cotangents[1:])):
            return [grad_not_implemented(self, i, x, "no second derivatives") for i, x in enumerate(inputs)]
        by_times, *by_parameters = (cotangents[0] * x for x in [HawkesTimeGradient()(*inputs), *outputs[1:]])
        return [by_times, grad_undefined(self, 1, inputs[1]), *by_parameters]


class HawkesTimeGradient(NumbaOp):
    """The gradient of `HawkesLoglik` in its times. It runs only in models whose times are unknown."""

    input_ndims, output_ndims = HawkesLoglik.input_ndims, (1,)

    def function(self) -> Callable:
        time_gradient, dense = moves.time_gradient, np.ascontiguousarray

        def hawkes_time_gradient(times: Any, pieces: Any, rates: Any, branching: Any, tau: Any) -> Any:
            return time_gradient(dense(times), dense(pieces), dense(rates), dense(branching), dense(tau))

        return hawkes_time_gradient

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0]]


class JacobiAtoms(NumbaOp):
    """(diagonal, offdiagonal) of a tridiagonal matrix -> its eigenvalues, their shares, its eigenvectors."""

    input_ndims, output_ndims = (1, 1), (1, 1, 2)

    def function(self) -> Callable:
        solve = atoms.atoms

        def jacobi_atoms(diagonal: Any, offdiagonal: Any) -> tuple:
            return solve(diagonal, offdiagonal)

        return jacobi_atoms

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], shapes[0], (*shapes[0], *shapes[0])]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        if _connected(cotangents[2]):
            return [grad_not_implemented(self, i, x, "eigenvectors") for i, x in enumerate(inputs)]
        by_atoms = [x if _connected(x) else pt.zeros_like(outputs[0]) for x in cotangents[:2]]
        return JacobiAtomsPullback()(outputs[0], outputs[2], *by_atoms)


class JacobiAtomsPullback(NumbaOp):
    input_ndims, output_ndims = (1, 2, 1, 1), (1, 1)

    def function(self) -> Callable:
        pull = atoms.atoms_pullback

        def jacobi_atoms_pullback(values: Any, vectors: Any, by_value: Any, by_share: Any) -> tuple:
            return pull(values, vectors, by_value, by_share)

        return jacobi_atoms_pullback

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], (shapes[0][0] - 1,)]


def hawkes_loglik(
    events: Events,
    mu: TensorLike,
    branching: TensorLike,
    tau: TensorLike,
    *,
    knots: ArrayLike = (),
    times: TensorLike | None = None,
) -> TensorVariable:
    """The log-likelihood of `events`, as a scalar for `pm.Potential`. It is minus infinity for impossible values.

    The kernel is `sum_k branching[k] / tau[k] * exp(-t / tau[k])`, with `tau` in seconds. `mu` is in events
    per second: one value, or one for each of the increasing `knots` (seconds), between which it is linear.
    `times`, increasing, stand in for `events.times` where the model treats them as unknown.
    """
    knots = np.asarray(knots, dtype=float)
    if knots.ndim != 1 or not np.all(np.isfinite(knots)) or np.any(np.diff(knots) <= 0):
        raise ValueError("knots must be a list of finite, increasing seconds.")
    rates, branching, tau = (pt.atleast_1d(pt.as_tensor(x)) for x in (mu, branching, tau))
    if rates.type.shape[0] not in (None, max(len(knots), 1)):
        raise ValueError(f"mu has {rates.type.shape[0]} values for {len(knots)} knots.")
    if len({branching.type.shape[0], tau.type.shape[0]} - {None}) > 1:
        raise ValueError("branching and tau must have the same length.")
    # Constants would enter the key of the compiled code, so that each new record would compile anew.
    if times is None:
        times = pytensor.shared(np.concatenate([events.history, events.times]), name="event_times")
    elif len(events.history):
        times = pt.concatenate([events.history, times])
    pieces = pytensor.shared(cut_pieces(events.segments, knots), name="event_pieces")
    return HawkesLoglik()(times, pieces, pt.specify_shape(rates, max(len(knots), 1)), branching, tau)[0]
