"""What every Op here shares: one numba function runs it in every backend."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented, grad_undefined
from pytensor.graph import Apply, Op
from pytensor.tensor.exceptions import ShapeError

from ...backend.no_jax import refuse_jax
from ...backend.ops import on_tensors, run_in_numba


@refuse_jax
@run_in_numba
class NumbaOp(Op):
    """An Op on float64 arrays. Its `loop` takes them contiguous, and takes and gives scalars as floats."""

    __props__ = ()
    loop: ClassVar[Any]
    input_ndims: ClassVar[tuple[int, ...]]
    output_ndims: ClassVar[tuple[int, ...]]
    shaped_like: ClassVar[Sequence[int]] = ()
    """For each output but the scalars, the input whose shape it has; if there is one for each."""
    differentiable: ClassVar[int] = 0
    """So many of the first outputs have `derivatives`."""
    exposed: ClassVar[slice] = slice(0)
    """The inputs whose values a compiled posterior hands back."""

    def function(self) -> Callable:
        """A function that numba can compile, from the inputs to the outputs."""
        return on_tensors(type(self).loop, self.input_ndims, self.output_ndims)

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        """A cost's derivatives in the inputs, by their places, from those in the differentiable outputs."""
        return {}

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

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        if not self.shaped_like:
            raise ShapeError(f"{self} must run for its shapes to be known.")
        places = iter(self.shaped_like)
        return [shapes[next(places)] if ndim else () for ndim in self.output_ndims]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        connected = [not isinstance(x.type, DisconnectedType) for x in cotangents]
        if any(connected[self.differentiable :]):
            return [grad_not_implemented(self, i, x, "no second derivatives") for i, x in enumerate(inputs)]
        given = [cotangents[i] if connected[i] else outputs[i].zeros_like() for i in range(self.differentiable)]
        known = self.derivatives(inputs, outputs, *given)
        return [known[i] if i in known else grad_undefined(self, i, x) for i, x in enumerate(inputs)]


class LoglikOp(NumbaOp):
    """Its first output is a log-likelihood, and the others are its gradients in the inputs `shaped_like`."""

    differentiable = 1

    def derivatives(self, inputs: Any, outputs: Any, *cotangents: Any) -> dict[int, Any]:
        return {i: cotangents[0] * gradient for i, gradient in zip(self.shaped_like, outputs[1:], strict=True)}
