"""How numba names, links and caches our functions; and that it treats everyone else's as before."""

import subprocess
import sys
from pathlib import Path

import numba
import pytest
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

from bayeshawkes.backend import jit
from bayeshawkes.inference import graphs, warp_u
from bayeshawkes.recursion import likelihood
from bayeshawkes.recursion.ops.hawkes import HawkesLoglik

SNAPSHOT = """
import sys, numba, numpy as np
from collections.abc import Iterator
numba.njit(lambda x: np.sqrt(x).sum())(np.ones(1))
modules = [module for name, module in sys.modules.items() if name.split(".")[0] in ("numba", "llvmlite")]
owners = modules + [x for module in modules for x in vars(module).values() if isinstance(x, type)]

def snapshot():
    found = {(owner, name): x for owner in owners for name, x in vars(owner).items()}
    kept = {key: x for key, x in found.items() if callable(x) or isinstance(x, Iterator | property | classmethod)}
    return kept | {name: repr(x) for name, x in vars(numba.config).items() if name.isupper()}

before = snapshot()
import bayeshawkes as bh
model = bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline())
events = bh.simulate(model, {"mu": 1, "branching": [0.3, 0.3], "tau": [0.1, 5]}, 200, seed=1)
%s
after = snapshot()
print([key for key in before | after if before.get(key) != after.get(key)])
"""

CLOSURES = """
import numba
from bayeshawkes.backend.jit import jit

def closure(value):
    @numba.njit
    def count(x):  # Recursive, so that LLVM cannot inline it away.
        return value if x < 2 else count(x - 1) + count(x - 2)
    return count

ONE, TWO = closure(1), closure(2)

@jit
def one(x): return ONE(x)

@jit
def two(x): return TWO(x)

@jit
def both(x): return one(x), two(x)
"""


def printed(script, folder=None):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_using_the_package_leaves_numba_as_it_was():
    assert printed(SNAPSHOT % "bh.residuals(model, events, {'mu': 1, 'branching': [0.3, 0.3], 'tau': [1, 5]})") == "[]"


def test_sampling_leaves_numba_as_pytensor_left_it():
    script = "import pytensor.link.numba.dispatch" + SNAPSHOT % "bh.sample(model, events, draws=10, retries=0)"
    assert printed(script) == "[]"


def test_closures_cached_by_two_processes_are_never_mixed_up(tmp_path):
    (tmp_path / "closures.py").write_text(CLOSURES)
    found = [
        printed(f"import closures; print(closures.{name}(10))", tmp_path) for name in ("one", "two", "both", "both")
    ]
    assert found == ["89", "178", "(89, 178)", "(89, 178)"]


def test_only_our_functions_and_pytensors_get_random_symbols():
    """Users' PyMC models are compiled by PyTensor, so its own random ids must outlast a compilation of ours."""
    script = (
        "import numba; from bayeshawkes.backend.jit import compiling\n"
        "def show(): print(numba.njit('int64()')(lambda: 1).overloads[()].fndesc.uid > 2**64)\n"
        "with compiling(): show()\n"
        "show()\n"
        "with compiling(), compiling(): import bayeshawkes.backend.ops\n"
        "show()"
    )
    assert printed(script).split() == ["True", "False", "True"]


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def bayeshawkes_callee(x):
    """Recursive, so that LLVM cannot inline it away."""
    return x if x < 2 else bayeshawkes_callee(x - 1) + bayeshawkes_callee(x - 2)


def test_only_our_functions_call_private_copies_of_their_callees(monkeypatch):
    def caller(x):
        return bayeshawkes_callee(x)

    def note(library):
        linkages.extend(x.linkage for x in library._final_module.functions if "bayeshawkes_callee" in x.name)
        finalize(library)

    bayeshawkes_callee.compile((numba.int64,))
    linkages, finalize = [], JITCodeLibrary._finalize_specific
    monkeypatch.setattr(JITCodeLibrary, "_finalize_specific", note)
    with jit.compiling():
        assert numba.njit(caller)(10) == 55
    assert numba.njit(caller)(10) == 55
    assert linkages == [Linkage.internal, Linkage.linkonce_odr]


@pytest.mark.parametrize(
    ("edited", "changed"),
    [
        ("backend/simd.py", "loop op sampler graph"),
        ("recursion/blocks.py", "loop op sampler graph"),
        ("model/parameters.py", "graph"),
        ("inference/graphs.py", "sampler graph"),
        ("inference/warp_u.py", "sampler"),
        ("report/text.py", ""),
    ],
)
def test_an_edit_changes_the_cache_key_of_all_that_may_call_it(monkeypatch, edited, changed):
    def keys():
        jit.source_digest.cache_clear()
        graphs._code_version.cache_clear()
        return {
            "loop": jit.source_digest(jit.PACKAGE / "recursion"),
            "op": numba_funcify_and_cache_key(HawkesLoglik())[1],
            "sampler": jit.source_digest(jit.PACKAGE / "inference"),
            "graph": graphs._code_version(HawkesLoglik),
        }

    before, read = keys(), Path.read_bytes
    assert before["loop"] in likelihood.usable.py_func.__qualname__
    assert before["sampler"] in warp_u.warped_density.py_func.__qualname__
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path == jit.PACKAGE / edited))
        after = keys()
    assert keys() == before
    assert [name for name in before if before[name] != after[name]] == changed.split()
