"""Only `backend/` touches what a library may change in any release, and those libraries are held to one version."""

import ast
import re
import tomllib
from graphlib import TopologicalSorter

import pytest
from packaging.requirements import Requirement

from bayeshawkes.backend.jit import PACKAGE

PRIVATE = re.compile(
    r"\b(llvmlite|numba\.(core|np|cpython|misc|_)|pytensor\.link|nutpie\.(compile_pymc\b|_)|intrinsic\b)"
    r"|\b(jit_fn|_nrt|no_cpython_wrapper|no_cfunc_wrapper|return_raw_trace|get_arrow_trace|pythonapi)\b"
)


def names_in(source):
    """Imports, attributes, keywords and strings of one word, as dotted names."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            case ast.Attribute():
                yield ast.unparse(node)
            case ast.keyword(arg=str(name)) | ast.Constant(value=str(name)) if name.isidentifier():
                yield name


@pytest.mark.parametrize(
    "source", ["from numba import core", "import llvmlite.ir", "f.vm.jit_fn", "njit(_nrt=False)", "{'_nrt': False}"]
)
def test_a_private_part_is_noticed(source):
    assert any(map(PRIVATE.search, names_in(source)))


def test_only_the_backend_touches_private_parts():
    files = [file for file in PACKAGE.rglob("*.py") if any(map(PRIVATE.search, names_in(file.read_text("utf-8"))))]
    assert {file.parent for file in files} == {PACKAGE / "backend"}, files


def test_the_backend_has_no_import_circle():
    files = (PACKAGE / "backend").glob("*.py")
    imports = {file.stem: re.findall(r"from \.(\w+) import", file.read_text("utf-8")) for file in files}
    TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("name", ["llvmlite", "numba", "nutpie", "pytensor"])
def test_each_of_those_libraries_is_held_to_one_minor_version(name):
    listed = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    (specifier,) = (x.specifier for x in map(Requirement, listed) if x.name == name)
    bounds = {x.operator: [int(part) for part in x.version.split(".")] for x in specifier}
    assert bounds["<"] == [bounds[">="][0], bounds[">="][1] + 1]
