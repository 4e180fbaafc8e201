"""A process's log-likelihood and log-posterior as compiled graphs."""

import inspect
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ..arrays import Floats
from ..backend.graphs import Density, Graph
from ..backend.jit import PACKAGE, source_digest
from ..model.protocol import Process

if TYPE_CHECKING:
    import pymc as pm


@cache
def _code_version(kind: type) -> str:
    digest = source_digest(PACKAGE / "model", Path(inspect.getfile(kind)), Path(__file__))
    return f"{digest} {version('pytensor')} {version('pymc')}"


def _structure(process: Process) -> str:
    return f"{process.structure} {_code_version(type(process))}"


def _pymc_graph(model: "pm.Model") -> Graph:
    loglik = model.replace_rvs_by_values([model["loglik"]])[0]
    data = {variable.name: variable for variable in model.data_vars}
    exposed = loglik.owner.inputs[getattr(loglik.owner.op, "exposed", slice(0))]
    return Graph(model.logp(), model.value_vars, data, exposed)


def likelihood_density(process: Process) -> Density:
    """The log-likelihood, in the process's own values; with a learned baseline, the marginal one."""

    def build() -> Graph:
        import pytensor.tensor as pt

        values = {name: pt.tensor(name, shape=(None,) * len(shape)) for name, shape in process.space.shapes.items()}
        data = {name: pt.tensor(name, shape=(None,) * value.ndim) for name, value in process.graph_data.items()}
        return Graph(process.marginal_graph(values, data), list(values.values()), data)

    return Density(f"likelihood {_structure(process)}", process.space.shapes, process.graph_data, build)


def posterior_density(process: Process, extras: int = 0, **changes: Floats) -> Density:
    """The log-posterior of the process's PyMC model, in its sampling coordinates, with `changes` to its data.

    The extras are the inputs that the likelihood's Op exposes.
    """
    coordinates = process.coordinates
    return Density(
        f"posterior {_structure(process)} {coordinates.structure}",
        coordinates.shapes,
        process.graph_data | coordinates.data | changes,
        lambda: _pymc_graph(coordinates.to_pymc(process.graph_data, process.loglik_graph, lambda *_: {})),
        extras,
    )
