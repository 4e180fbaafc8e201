import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from support import EXP2, PAPER, Oracle, differences

import bayeshawkes as bh
from bayeshawkes.recursion.ops.golub_welsch import GolubWelsch
from bayeshawkes.recursion.ops.marked import SizeJumps

EVENTS = bh.simulate(EXP2, PAPER, 400, seed=1).window(100, 400, history=True)
PYTHON = pytensor.compile.mode.Mode(linker="py", optimizer=None)


@pytest.mark.filterwarnings("error")  # PyTensor warns when it falls back to object mode.
@pytest.mark.parametrize("mode", ["NUMBA", PYTHON], ids=["numba", "python"])
def test_value_and_gradient_in_a_users_graph(mode):
    x, knots = pt.vector(shape=(6,)), [100.0, 400.0]
    loglik = bh.hawkes_loglik(EVENTS, x[:2], x[2:4], x[:3:-1], knots=knots)
    function = pytensor.function([x], [loglik, pt.grad(loglik, x)], mode=mode)
    point = np.array([0.05, 0.08, 0.37, 0.42, 21.0, 0.15])
    assert function(point)[0] == pytest.approx(Oracle(EXP2.kernel, EVENTS, PAPER | {"mu": point[:2]}, knots).loglik())
    np.testing.assert_allclose(function(point)[1], differences(lambda at: function(at)[0], point), rtol=1e-5, atol=1e-6)


def test_gradient_in_the_times():
    times = pt.vector()
    loglik = bh.hawkes_loglik(EVENTS, **PAPER, times=times)
    function = pytensor.function([times], [loglik, pt.grad(loglik, times)], mode=PYTHON)
    expected = differences(lambda at: function(at)[0], EVENTS.times)
    np.testing.assert_allclose(function(EVENTS.times.copy())[1], expected, atol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_golub_welsch_and_its_gradient(size):
    x, rng = pt.vector(), np.random.default_rng(size)
    values, shares, _ = (y[0] for y in GolubWelsch()(x[None, :size], x[None, size:]))
    cost = (pt.sin(values) * shares).sum() + values @ rng.normal(size=size)
    function = pytensor.function([x], [cost, pt.grad(cost, x), shares @ values**2], mode=PYTHON)
    point = rng.normal(size=2 * size - 1)
    np.testing.assert_allclose(function(point)[1], differences(lambda at: function(at)[0], point), atol=1e-8)
    # The measure's second moment is the first entry of the matrix squared.
    assert function(point)[2] == pytest.approx(point[0] ** 2 + (point[size] ** 2 if size > 1 else 0))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_raises_nothing_and_spoils_no_other(bad):
    diagonal, offdiagonal = np.array([[bad, 1, 2], [0, 1, 2], [0, 1, 2]]), np.array([[1, 1], [1, bad], [1, 1]])
    values, shares, _ = GolubWelsch.loop(diagonal, offdiagonal)
    assert np.isfinite(values + shares).all(1).tolist() == [False, False, True]
    expected, vectors = np.linalg.eigh([[0, 1, 0], [1, 1, 1], [0, 1, 2]])
    np.testing.assert_allclose([values[2], shares[2]], [expected, vectors[0] ** 2])


def test_derivatives_that_an_op_lacks_are_refused():
    logs, exponent = pt.vector(), pt.scalar()
    jumps, slopes = SizeJumps()(logs, logs.zeros_like(), exponent)
    for cost, variable in ((jumps, logs), (slopes, exponent)):
        with pytest.raises(pytensor.gradient.NullTypeGradError):
            pt.grad(cost.sum(), variable)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"mu": [1, 2]}, "mu has 2 values"), ({"tau": [1]}, "same length"), ({"knots": [2, 1]}, "increasing")],
)
def test_mismatched_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        bh.hawkes_loglik(EVENTS, **PAPER | arguments)


def test_jumps_of_your_own_have_the_right_value_and_gradient():
    logs = np.random.default_rng(1).normal(size=len(EVENTS))
    exponent = pt.dscalar()
    powers = pt.exp(exponent * logs)
    cost = bh.hawkes_loglik(EVENTS, **PAPER, jumps=powers / powers.mean())
    function = pytensor.function([exponent], [cost, pt.grad(cost, exponent)], mode=PYTHON)
    marked = bh.Hawkes(EXP2.kernel, marks=True), EVENTS._replace(sizes=np.exp(logs))
    assert function(0.6)[0] == pytest.approx(bh.loglik(*marked, PAPER | {"size_exponent": 0.6}))
    assert function(0.6)[1] == pytest.approx(differences(lambda x: function(x[0])[0], np.array([0.6]))[0])
