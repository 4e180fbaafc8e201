"""A process as a `pm.Model` that PyMC can also sample forwards, and score event by event.

The free variables are the sampler's coordinates, whose own priors are right only with a correction that forward
sampling would ignore. So each reported parameter is a variable with no freedom: in a log-density it is a function of
the coordinates, and drawn forwards it is its part of a draw from the true prior.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.tensor.math import Sum
from pytensor.tensor.rewriting.basic import register_canonicalize

from ..arrays import Floats, Ints
from .days import open_seconds
from .parameters import Params, each_draw, split
from .process import Process

BINS, EXPLOSIVE = 100, 20


class Determined(Transform):
    """Leaves a sampler nothing to move: the variable equals its first argument."""

    name = "determined"

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros(0, value.dtype)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return inputs[2]  # After the generator and the size.

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return value.sum()  # Zero, but samplers want every variable in the graph.


class EventTerms(Op):
    """(log-likelihood, parameters) -> each event's term. Only their sum has a gradient, and that never runs this."""

    itypes, otypes = [pt.dscalar, pt.dvector], [pt.dvector]

    def __init__(self, terms: Callable[[Floats], Floats]) -> None:
        self.terms = terms

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        output_storage[0][0] = self.terms(inputs[1])

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list:
        least, most = cotangents[0].min(), cotangents[0].max()
        return [pt.switch(pt.eq(least, most), most, np.nan), disconnected_type()]


@register_canonicalize("fast_compile")
@node_rewriter([Sum])
def _sum_of_terms(fgraph: Any, node: Apply) -> list | None:
    terms = node.inputs[0].owner
    return [terms.inputs[0]] if terms and isinstance(terms.op, EventTerms) else None


def _add_parameters(process: Process, reported: Params, seed: Any, correction: Any) -> dict[str, tuple[int, ...]]:
    """Add a variable for each of the `reported` expressions to the open model, and give their shapes."""

    @lru_cache(maxsize=1)
    def draw(seed: float) -> Params:
        rng = np.random.default_rng(np.array(seed).view(np.uint64).item())
        return each_draw(process.report(process.coordinates.draw(rng, 1)))[0]

    shapes = {name: np.shape(draw(0.0)[name]) for name in reported}
    for i, (name, shape) in enumerate(shapes.items()):
        dims = process.axes.get(name, ())[: len(shape)]
        for dim, size in zip(dims, shape, strict=True):
            pm.modelcontext(None).add_coord(dim, process.labels.get(dim, range(size)))
        pm.CustomDist(
            name,
            pt.specify_shape(pt.as_tensor(reported[name]), shape).astype(pytensor.config.floatX),
            seed,
            0.0 if i or correction is None else correction,
            signature="({0}),(),()->({0})".format(",".join(dims)),
            logp=lambda _value, _reported, _seed, density: density,
            random=lambda _reported, seed, _density, rng, size, name=name: np.array(draw(float(seed))[name]),
            support_point=lambda _variable, _size, value, *_: value,
            default_transform=Determined(),
            class_name="Determined",
            dims=dims,
        )
    return shapes


def _add_counts(process: Process, loglik: Any, shapes: dict[str, tuple[int, ...]]) -> None:
    """Add the one observed variable. It is drawn as counts in bins, but its log-density is that of the events."""
    events, model = process.events, pm.modelcontext(None)
    most, edges = EXPLOSIVE * max(len(events), BINS), np.linspace(0, events.duration, BINS + 1)[1:-1]

    def binned(times: Floats) -> Ints:
        counts = np.bincount(np.searchsorted(edges, open_seconds(events, times)), minlength=BINS)
        if len(times) <= most:
            return counts
        counts[np.flatnonzero(counts)[-1] :] = most  # It exploded, and was stopped in that bin.
        return np.minimum(counts, most // BINS)

    def simulate(_loglik: Any, vector: Floats, _bins: Any, rng: np.random.Generator, size: Any) -> Ints:
        return binned(process.model.simulate(split(vector, shapes), events, rng, most).times)

    terms = EventTerms(lambda vector: next(process.traces(split(vector[None], shapes))).terms)
    pm.CustomDist(
        "counts",
        loglik,
        pt.concatenate([model[name].ravel() for name in shapes]).astype("float64"),
        np.zeros(BINS),  # Only to give the draws their shape.
        signature="(),(p),(b)->(b)",
        logp=lambda _counts, loglik, vector, _bins: terms(loglik, vector),
        random=simulate,
        dtype="int64",
        class_name="EventCounts",
        observed=binned(events.times),
    )


def to_pymc(process: Process) -> pm.Model:
    """The process's priors and likelihood. Samplers need variables in `floatX`; all that follows them is float64."""
    # These call back into Python by design, and never while sampling.
    warnings.filterwarnings("ignore", "Numba will use object mode to run (Determined|EventCounts|EventTerms)")
    coordinates, dtype = process.coordinates, pytensor.config.floatX
    with pm.Model(check_bounds=False) as model:
        with pytensor.config.change_flags(floatX="float64"):
            data = {name: pm.Data(name, value) for name, value in (process.graph_data | coordinates.data).items()}
        with pm.Model("coordinates"):
            arguments = {name: data[name].astype(dtype) for name in coordinates.data}
            variables = {block.name: block.variable(arguments).astype("float64") for block in coordinates.blocks}
        with pytensor.config.change_flags(floatX="float64"):
            values, correction = coordinates.natural(variables, data, pt), coordinates.correction(variables, data)
            reported, loglik = process.public(values, data, pt), process.loglik_graph(values, data)
        # Drawn forwards, the coordinates serve only as the seed that the parameters share.
        seed = sum(variable.sum() for variable in variables.values())
        _add_counts(process, loglik, _add_parameters(process, reported, seed, correction))
    return model
