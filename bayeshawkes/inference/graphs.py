"""A process's log-likelihood and log-posterior as compiled graphs."""

import inspect
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from ..backend.graphs import Density, Graph
from ..backend.jit import PACKAGE, source_digest
from ..model.process import Process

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


def flat_density(process: Process) -> Density:
    """The log-posterior of a PyMC model with flat priors on the process's own values."""
    shapes = process.space.shapes
    data = process.graph_data | {f"{name}_size": np.asarray(shape, float) for name, shape in shapes.items()}

    def build() -> Graph:
        import pymc as pm

        with pm.Model() as model:
            shared = {name: pm.Data(name, value) for name, value in data.items()}
            sizes = {x: [shared[f"{x}_size"][i].astype("int64") for i in range(len(shapes[x]))] for x in shapes}
            values = {name: pm.Flat(name, shape=tuple(size)) for name, size in sizes.items()}
            pm.Potential("loglik", process.marginal_graph(values, shared))
        return _pymc_graph(model)._replace(extras=())

    return Density(f"flat {_structure(process)}", shapes, data, build)


def posterior_density(process: Process, extras: int = 0, **changes: Floats) -> Density:
    """The log-posterior of the process's PyMC model, in its sampling coordinates, with `changes` to its data.

    The extras are the inputs that the likelihood's Op exposes.
    """
    coordinates = process.coordinates
    return Density(
        f"posterior {_structure(process)} {coordinates.structure}",
        coordinates.shapes,
        process.graph_data | coordinates.data | changes,
        lambda: _pymc_graph(coordinates.to_pymc(process.loglik_graph)),
        extras,
    )
