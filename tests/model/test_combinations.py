"""Every pair of features makes a model that works, or is refused for a reason. The graphs run uncompiled."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import pytest
from own import Bump, Opening
from pytensor.graph import Constant, graph_inputs

import bayeshawkes as bh
from bayeshawkes.model.hawkes.starts import without_slow_terms
from bayeshawkes.model.names import model_from
from bayeshawkes.model.parameters import each_draw, split

GAMMA, BETA = bh.Prior("Gamma", alpha=4, beta=20), bh.Prior("Beta", alpha=5, beta=5)
FEATURES = {
    "power law": {"kernel": bh.PowerLaw(4)},
    "sum": {"kernel": bh.PowerLaw(3, cutoff=True) + bh.PowerLaw(2) + bh.ExponentialSum(2)},
    "own kernel": {"kernel": Bump() + bh.ExponentialSum(2)},
    "knots": {"baseline": bh.PiecewiseLinearBaseline(spacing=400)},
    "daily": {"baseline": bh.DailyBaseline(hours=[10, 10.3], days_per_level=1)},
    "learned": {"baseline": bh.LearnedBaseline(features=())},
    "own baseline": {"baseline": Opening()},
    "marks": {"marks": True},
    "seasons": {"seasonal": (10, 10.1, 10.3)},
    "types": {"types": True},
    "pairs": {"types": True, "timescales": "pair"},
    "no cross": {"types": True, "cross": False},
    "pooled": {"by": (500.0, 80000.0)},
    "merged": {"ties": "merge"},
    "fixed n": {"fixed": {"n": 0.6}},
    "fixed tau": {"fixed": {"tau": [None, 0.5]}},
    "fixed excitation": {"types": True, "fixed": {"excitation": [[None, 0], [None, 0.3]]}},
    "fixed branching": {"types": True, "fixed": {"branching": [[[0.1, None], [0, 0]], [[None] * 2] * 2]}},
    "fixed mu": {"types": True, "fixed": {"mu": [None, 0.05]}},
    "prior on n": {"priors": {"n": BETA}},
    "prior on tau": {"priors": {"tau": bh.Prior("LogNormal", mu=0, sigma=1)}},
    "prior on branching": {"priors": {"branching": GAMMA}},
    "prior on excitation": {
        "types": True,
        "priors": {"excitation": bh.Prior("Gamma", alpha=[[8, 2], [2, 8]], beta=20)},
    },
    "prior on mu": {"types": True, "priors": {"mu": bh.Prior("Gamma", alpha=[4, 6], beta=50)}},
}
REFUSED = {
    "has no parameter|takes priors for": [
        ("power law", x) for x in ("fixed tau", "fixed branching", "prior on tau", "prior on branching")
    ],
    "learned baseline takes no prior or fixed value for mu": [("learned", "fixed mu"), ("learned", "prior on mu")],
    "is a function of": list(combinations(("prior on n", "prior on branching", "prior on excitation"), 2)),
    "scaling the whole matrix": [
        *(("fixed n", x) for x in ("fixed excitation", "fixed branching")),
        *((x, "prior on n") for x in ("fixed excitation", "fixed branching")),
    ],
    "ties the weights together": [(x, "prior on branching") for x in ("fixed n", "fixed excitation")],
}
REASONS = {pair: reason for reason, pairs in REFUSED.items() for pair in pairs}
PAIRS = [(a, b) for a, b in combinations(FEATURES, 2) if not {"kernel", "baseline"} & {*FEATURES[a]} & {*FEATURES[b]}]


@pytest.fixture(scope="module")
def records():
    """Two short sessions of clustered buys and sells, on a clock of a tenth of a second."""
    rng = np.random.default_rng(0)
    times = np.repeat(rng.uniform(0, 1000, 160) + 86400 * (np.arange(160) % 2), 3) + rng.exponential(1, 480)
    stamps = pd.Timestamp("2024-01-02 10:00") + pd.to_timedelta(np.sort(times).round(1), unit="s").round("ms")
    trades = pd.DataFrame({"time": stamps, "side": rng.choice(["buy", "sell"], 480), "size": rng.integers(1, 99, 480)})
    return {ties: bh.read_events(trades, ties=ties) for ties in ("spread", "merge")}


def model_of(*features):
    options = {"kernel": bh.ExponentialSum(2), "baseline": bh.ConstantBaseline(), "fixed": {}, "priors": {}}
    for feature in features:
        options |= {k: options[k] | v if isinstance(v, dict) else v for k, v in FEATURES[feature].items()}
    by, ties = options.pop("by", None), options.pop("ties", "spread")
    return (bh.Pooled(bh.Hawkes(**options), by) if by else bh.Hawkes(**options)), ties


def likelihood_in_coordinates(process):
    """The graphs of the priors' map and of the likelihood, with their gradient."""
    coordinates = process.coordinates
    variables = {name: pt.tensor(name, shape=(None,) * len(shape)) for name, shape in coordinates.shapes.items()}
    data = {name: pytensor.shared(np.array(x, float)) for name, x in (process.graph_data | coordinates.data).items()}
    value = process.loglik_graph(coordinates.natural(variables, data, pt), data)
    gradients = pt.grad(value, list(variables.values()), disconnected_inputs="ignore")
    uncompiled = pytensor.Mode("py", None)
    return pytensor.function(list(variables.values()), [value, *gradients], uncompiled, on_unused_input="ignore")


@pytest.mark.parametrize("pair", PAIRS, ids=" and ".join)
def test_a_pair_of_features(pair, records):
    if pair in REASONS:
        with pytest.raises(ValueError, match=REASONS[pair]):
            model_of(*pair)
        return
    (model, ties), rng = model_of(*pair), np.random.default_rng(1)
    process = model.bind(events := records[ties])
    model, coordinates = process.model, process.coordinates
    assert model_from(json.loads(json.dumps(model.describe()))) == model

    point = 0.2 * rng.normal(size=sum(np.prod(shape, dtype=int) for shape in coordinates.shapes.values()))
    values = coordinates.values(point)
    params, expected = process.report(values), process.loglik(values)
    assert bh.loglik(model, events, params) == pytest.approx(expected, rel=1e-10)
    assert bh.loglik_terms(model, events, params).sum() == pytest.approx(expected, rel=1e-10)
    assert all(np.ndim(x) <= len(process.axes.get(name, ())) for name, x in params.items())
    assert np.isfinite(coordinates.locate(values)).all()
    assert process.space.size >= process.space.count > 0
    for name, held in model.spec.fixed.items() if ties == "spread" else ():
        known = [x for x in np.ravel(np.array(held, float)) if not np.isnan(x)]
        assert all(np.isclose(params[name], x).any() for x in known)

    def at(point):
        parts = split(point, coordinates.shapes)
        return {block.name: block.constrain(parts[block.name]) for block in coordinates.blocks}

    (value, *gradients), way = likelihood_in_coordinates(process)(**at(point)), 1e-6 * rng.normal(size=len(point))
    change = sum(
        np.sum(x * (at(point + way)[k] - at(point - way)[k])) for k, x in zip(at(point), gradients, strict=True)
    )
    ends = [process.loglik(coordinates.values(point + sign * way)) for sign in (1, -1)]
    assert value == pytest.approx(expected, rel=1e-9)
    assert change == pytest.approx(ends[0] - ends[1], rel=1e-4, abs=1e-9)

    for draw in each_draw(process.report(coordinates.draw(rng, 2))):
        simulated = model.simulate(draw, events, rng, 2000)
        assert np.all(np.diff(simulated.times) > 0)
        assert set(simulated.labels) >= {"types"} if process.type_names else "types" not in simulated.labels
    future = next(process.futures(params, np.array([events.end]), np.array([0.0, 5.0]), 1, rng, 2000))
    if ties == "spread":
        now = bh.intensity(model, events, params, events.end)
        assert future.intensity[0] >= now * (1 - 1e-9)
        assert future.intensity[0] == pytest.approx(now) or events.times[-1] > events.end - 1e-6


def test_pooled_types_give_their_slow_terms_to_a_learned_baseline(records):
    process = model_of("pooled", "types", "learned")[0].bind(records["spread"])
    values = process.coordinates.values(
        np.zeros(sum(np.prod(x, dtype=int) for x in process.coordinates.shapes.values()))
    )
    values["tau"] = np.array([[1e-3, 1e9], [1e9, 1e-3], [1e-3, 1e-3]])
    kept = without_slow_terms(process, values)["branching"] > 0
    assert np.array_equal(kept, np.repeat(values["tau"][:, None] < 1, 4, axis=1))


def keys_and_graphs(process):
    """For the likelihood and the posterior: the key of the compiled code, and the graph as text."""

    def text(*outputs):
        numbers = [np.asarray(x.data).tolist() for x in graph_inputs(outputs) if isinstance(x, Constant)]
        return f"{pytensor.dprint(list(outputs), file='str')} {numbers}"

    def symbols(shapes):
        return {name: pt.tensor(name, shape=(None,) * len(shape)) for name, shape in shapes.items()}

    coordinates, corrections = process.coordinates, []
    data = symbols({name: np.shape(x) for name, x in (process.graph_data | coordinates.data).items()})
    loglik = process.loglik_graph(coordinates.natural(symbols(coordinates.shapes), data, pt, corrections), data)
    yield process.structure, text(process.marginal_graph(symbols(process.space.shapes), data))
    yield process.structure + coordinates.structure, text(loglik, *(term for _, term in corrections))


def test_equal_keys_give_equal_graphs():
    def record(count):
        params = {"mu": [0.08] * count, "branching": np.full((count, count, 1), 0.12), "tau": 1.0}
        model = bh.Hawkes(bh.ExponentialSum(1), bh.ConstantBaseline(), types=tuple("abc"[:count]))
        return bh.simulate(model, params, 7200, seed=1)

    two, three, seen = record(2), record(3), {}
    variants = [{}, {"timescales": "pair"}, {"fixed": {"n": 0.5}}, {"priors": {"n": BETA}}, {"seasonal": (0, 1, 2)}]
    variants += [{"types": False}, {"baseline": bh.LearnedBaseline(features=())}, {"kernel": bh.PowerLaw(4)}]
    for options in variants:
        for events, terms, by, cross in [(two, 2, "1h", True), (three, 2, "1h", True), (two, 3, "30min", False)]:
            given = {"kernel": bh.ExponentialSum(terms), "baseline": bh.ConstantBaseline(), "types": True} | options
            model = bh.Hawkes(**given, cross=cross or not given["types"])
            for each in (model, bh.Pooled(model, by)):
                for key, graph in keys_and_graphs(each.bind(events)):
                    same = seen.setdefault(key, graph) == graph
                    assert same, f"{each} with {len(events.type_names)} types"


def test_the_priors_of_a_matrix_with_a_fixed_entry(records):
    model, events = model_of("fixed excitation")[0], records["spread"]
    words = bh.priors(model.changed(priors={"excitation": GAMMA}), events)["prior"]
    assert list(words.filter(regex=r"^excitation\[")) == [repr(GAMMA), "fixed"] * 2
    assert words["branching[0,0,0]"].startswith("Dirichlet(1/2) shares of a source's mean total")
    with pytest.raises(ValueError, match="2 by 2 matrix"):
        bh.priors(model.changed(priors={"excitation": bh.Prior("Gamma", alpha=[2, 3], beta=10)}), events)
