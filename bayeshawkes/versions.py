"""The versions that saved results and reports record."""

from importlib.metadata import version


def versions() -> dict[str, str]:
    return {name: version(name) for name in ("bayeshawkes", "pymc", "pytensor", "nutpie", "numba", "numpy")}
