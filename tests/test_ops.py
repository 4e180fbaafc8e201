import subprocess
import sys
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key
from support import EXP2, PAPER, Oracle, differences

import bayeshawkes as bh
from bayeshawkes.backend import jit
from bayeshawkes.model.hawkes import process
from bayeshawkes.recursion import likelihood
from bayeshawkes.recursion.ops.golub_welsch import JacobiAtoms
from bayeshawkes.recursion.ops.hawkes import HawkesLoglik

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
def test_jacobi_atoms_and_their_gradient(size):
    x, rng = pt.vector(), np.random.default_rng(size)
    values, shares, _ = (y[0] for y in JacobiAtoms()(x[None, :size], x[None, size:]))
    cost = (pt.sin(values) * shares).sum() + values @ rng.normal(size=size)
    function = pytensor.function([x], [cost, pt.grad(cost, x), shares @ values**2], mode=PYTHON)
    point = rng.normal(size=2 * size - 1)
    np.testing.assert_allclose(function(point)[1], differences(lambda at: function(at)[0], point), atol=1e-8)
    # The measure's second moment is the first entry of the matrix squared.
    assert function(point)[2] == pytest.approx(point[0] ** 2 + (point[size] ** 2 if size > 1 else 0))


def test_an_edit_changes_the_cache_key_of_all_that_imports_it(monkeypatch):
    def keys():
        jit.source_digest.cache_clear()
        ops = [numba_funcify_and_cache_key(op)[1] for op in (HawkesLoglik(), JacobiAtoms())]
        return np.array([jit.source_digest(likelihood.__file__), jit.source_digest(process.__file__), *ops])

    before, read = keys(), Path.read_bytes
    assert before[0] in likelihood._usable.py_func.__qualname__
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path.name == "blocks.py"))
        assert (keys() != before).tolist() == [True, True, True, False]
    assert (keys() == before).all()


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


def test_closures_compiled_by_two_processes_never_share_a_symbol():
    script = (
        "import bayeshawkes.recursion.jit, numba\n"
        "f = numba.njit('int64()')(lambda: 1)\n"
        "print(f.overloads[()].fndesc.mangled_name)"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (run.communicate()[0] for run in runs)
    assert first.startswith(b"_ZN")
    assert first != second
