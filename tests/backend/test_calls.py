"""Each way in which compiled code is entered: by address, as a graph, from nutpie, and in SIMD vectors."""

import numba
import numpy as np
import pytensor.tensor as pt
import pytest

from bayeshawkes.backend import nutpie_run, simd
from bayeshawkes.backend.external_calls import NEW_VECTOR, VECTOR, external
from bayeshawkes.backend.graphs import Density, Graph
from bayeshawkes.backend.ops import on_tensors


@external(NEW_VECTOR, VECTOR, numba.float64)
def scaled(values, factor):
    if factor < 0:
        raise ValueError("negative")
    return values * factor


def test_an_external_call_loads_its_function_and_passes_on_its_errors():
    caller = numba.njit(lambda values, factor: scaled(values, factor))
    assert caller(np.arange(3.0), 2).tolist() == scaled(np.arange(3.0), 2.0).tolist() == [0, 2, 4]
    with pytest.raises(ValueError, match="negative"):
        caller(np.arange(3.0), -1)


@pytest.mark.parametrize("compile_", [numba.njit, lambda function: function], ids=["numba", "python"])
def test_a_loop_takes_strided_arrays_and_arrays_for_scalars(compile_):
    assert compile_(on_tensors(scaled, (1, 0), (1,)))(np.arange(6.0)[::2], np.array(2.0)).tolist() == [0, 4, 8]


def test_one_compiled_graph_serves_any_sizes_and_data(tmp_path):
    def build():
        built.append(True)
        x, scale, table = pt.vector(), pt.scalar(), pt.matrix()
        return Graph(scale * ((table @ x) ** 2).sum(), [x, scale], {"table": table}, [table @ x])

    built, rng = [], np.random.default_rng(1)
    for rows, size in ((2, 3), (5, 1)):
        table, x = rng.normal(size=(rows, size)), rng.normal(size=size)
        density = Density(f"test {tmp_path}", {"x": (size,), "scale": ()}, {"table": table}, build, extras=2)
        value, gradient = density(np.append(x, 3))
        square = np.square(table @ x).sum()
        np.testing.assert_allclose([value, *gradient], [3 * square, *(6 * table.T @ table @ x), square])
        np.testing.assert_allclose(density.extras, (table @ x)[:2])
    assert len(built) == 1


def normal(size, point, gradient, value, context):
    value[0] = 0.0
    for i in range(size):
        gradient[i] = context[i] - point[i]
        value[0] -= gradient[i] ** 2 / 2
    return 0


def test_nutpie_samples_a_function_of_ours():
    options = {"chains": 2, "tune": 200, "draws": 2000, "seed": 1}
    draws, stats = nutpie_run.sample(normal, np.array([3, -5]), None, 2, lambda _: np.ones(2), ["diverging"], **options)
    assert (draws.shape, stats["diverging"].shape) == ((2, 2200, 2), (2, 2200))
    np.testing.assert_allclose([draws[:, 200:].mean((0, 1)), draws[:, 200:].std((0, 1))], [[3, -5], [1, 1]], atol=0.1)


def test_simd_vectors_do_what_numpy_does():
    load, filled = simd.of_width(4)

    @numba.njit
    def run(values, found):
        first, second = load(values, 0), load(values, 1)
        simd.store(found, 0, first * second - 1.0 + filled(0.5))
        simd.store(found, 1, simd.shifted(first, 1))
        simd.store(found, 2, simd.at_least(first, 0.0))
        simd.store(found, 3, simd.raised(first, simd.packed((1.0, 2.0, -1.0, 0.0)) + 1.5 * 2.0**52))
        return simd.total(first), simd.from_bits(simd.to_bits(values[0]))

    (first, second), found = (values := np.array([[1.0, -2, 3, 4], [5, 6, 7, 8]])), np.empty((4, 4))
    assert run(values.ravel(), found) == (6, 1)
    assert found.tolist() == [list(first * second - 0.5), [0, 1, -2, 3], [1, 0, 3, 4], [2, -8, 1.5, 4]]
