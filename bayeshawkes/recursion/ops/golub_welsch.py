"""The eigenvalues of Jacobi matrices, which are the coordinates of the timescales."""

from collections.abc import Callable
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply

from .. import golub_welsch
from .base import NumbaOp, connected


class JacobiAtoms(NumbaOp):
    """(diagonal, offdiagonal) of tridiagonal matrices, a row each -> eigenvalues, their shares, eigenvectors."""

    input_ndims, output_ndims = (2, 2), (2, 2, 3)

    def function(self) -> Callable:
        solve = golub_welsch.atoms

        def jacobi_atoms(diagonal: Any, offdiagonal: Any) -> tuple:
            return solve(diagonal, offdiagonal)

        return jacobi_atoms

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], shapes[0], (*shapes[0], shapes[0][1])]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        if connected(cotangents[2]):
            return [grad_not_implemented(self, i, x, "eigenvectors") for i, x in enumerate(inputs)]
        by_atoms = [x if connected(x) else pt.zeros_like(outputs[0]) for x in cotangents[:2]]
        return JacobiAtomsPullback()(outputs[0], outputs[2], *by_atoms)


class JacobiAtomsPullback(NumbaOp):
    input_ndims, output_ndims = (2, 3, 2, 2), (2, 2)

    def function(self) -> Callable:
        pull = golub_welsch.atoms_pullback

        def jacobi_atoms_pullback(values: Any, vectors: Any, by_value: Any, by_share: Any) -> tuple:
            return pull(values, vectors, by_value, by_share)

        return jacobi_atoms_pullback

    def infer_shape(self, node: Apply, shapes: Any) -> list:
        return [shapes[0], (shapes[0][0], shapes[0][1] - 1)]
