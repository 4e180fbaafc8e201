"""The package's layers, read from its source. Imports inside functions, and those for type checkers, count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import bayeshawkes

PACKAGE = Path(bayeshawkes.__file__).parent
LAYERS = "events readers backend recursion model inference analysis studies report workflow cli".split()  # noqa: SIM905
TREES = {
    file.relative_to(PACKAGE).with_suffix("").parts: ast.parse(file.read_text("utf-8"))
    for file in PACKAGE.rglob("*.py")
    if file.name != "__main__.py"
}


def rank(parts):
    """The modules at the top of the package are below every layer."""
    return LAYERS.index(parts[0]) if parts[0] in LAYERS else -1


def imports(own):
    for node in ast.walk(TREES[own]):
        if isinstance(node, ast.ImportFrom) and node.level:
            place = (*own[: -node.level], *filter(None, (node.module or "").split(".")))
            for alias in node.names:
                yield next(x for x in (place, (*place, alias.name), (*place, "__init__")) if x in TREES)


def test_imports_run_one_way_down_the_layers():
    found = [(own, other) for own in TREES for other in imports(own)]
    assert len(found) > 500
    assert [(own, other) for own, other in found if rank(other) > rank(own)] == []


def test_there_are_no_import_circles():
    assert len(list(TopologicalSorter({own: set(imports(own)) for own in TREES}).static_order())) == len(TREES)


def test_only_the_model_layer_asks_for_the_class_of_a_model():
    inside = [node for own, tree in TREES.items() if own[0] == "model" for node in ast.walk(tree)]
    classes = {node.name for node in inside if isinstance(node, ast.ClassDef)}
    assert {"Hawkes", "HawkesProcess", "PowerLaw", "LearnedBaseline"} <= classes
    asked = [
        (own, ast.unparse(node))
        for own, tree in TREES.items()
        for node in ast.walk(tree)
        if own[0] != "model" and isinstance(node, ast.Call | ast.Compare)
        if ast.unparse(node).startswith(("isinstance(", "issubclass(", "type("))
        if classes & {getattr(x, "id", getattr(x, "attr", None)) for x in ast.walk(node)}
    ]
    assert asked == []
