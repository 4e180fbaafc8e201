import ast
from pathlib import Path

import bayeshawkes

PACKAGE = Path(bayeshawkes.__file__).parent
LAYERS = "events readers backend recursion model inference analysis studies report workflow cli".split()  # noqa: SIM905


def rank(parts):
    """The modules at the top of the package are below every layer."""
    return LAYERS.index(parts[0]) if parts[0] in LAYERS else -1


def imports(file):
    own = file.relative_to(PACKAGE).parts
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            place = [*own[: -node.level], *filter(None, (node.module or "").split("."))]
            yield from ((own, [*place, alias.name]) for alias in node.names)


def test_imports_run_one_way_down_the_layers():
    found = [pair for file in PACKAGE.rglob("*.py") if file.name != "__main__.py" for pair in imports(file)]
    assert len(found) > 500
    assert [(own, other) for own, other in found if rank(other) > rank(own)] == []
