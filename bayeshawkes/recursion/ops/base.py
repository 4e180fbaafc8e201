"""What every Op here shares: one numba function runs it in every backend."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented, grad_undefined
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.tensor import TensorVariable

from ...backend.jit import source_digest


class NumbaOp(Op):
    """An Op on float64 arrays, run by the same numba function in every backend."""

    __props__ = ()
    input_ndims: ClassVar[tuple[int, ...]]
    output_ndims: ClassVar[tuple[int, ...]]
    exposed: ClassVar[slice] = slice(0)
    """The inputs whose values a compiled posterior hands back."""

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
    return numba_njit(op.function()), int(source_digest(inspect.getfile(type(op))), 16)


def refuse_second_derivatives(op: Op, inputs: Any) -> list:
    return [grad_not_implemented(op, i, x, "no second derivatives") for i, x in enumerate(inputs)]


def connected(cotangent: TensorVariable) -> bool:
    return not isinstance(cotangent.type, DisconnectedType)


class LoglikOp(NumbaOp):
    """An Op whose first output is a log-likelihood, and whose others are its gradients in the inputs `varied`."""

    varied: ClassVar[Sequence[int]]

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [(), *(shapes[i] for i in self.varied)]

    def gradients(self, inputs: Any, outputs: Any) -> dict[int, Any]:
        return dict(zip(self.varied, outputs[1:], strict=True))

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        if any(map(connected, cotangents[1:])):
            return refuse_second_derivatives(self, inputs)
        known = {i: cotangents[0] * gradient for i, gradient in self.gradients(inputs, outputs).items()}
        return [known[i] if i in known else grad_undefined(self, i, x) for i, x in enumerate(inputs)]
