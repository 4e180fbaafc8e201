"""A model with each kind of factor, and that factor's value at a time, the slow way."""

import numpy as np

import bayeshawkes as bh

EXP1, EXP2, STEADY = bh.ExponentialSum(1), bh.ExponentialSum(2), bh.ConstantBaseline()
EDGES, NEWS = (0.3, 1.5), np.array([7.0, 31.0, 33.0, 70.0])
ONE = {"mu": 0.6, "branching": np.array([0.3, 0.2]), "tau": np.array([0.4, 3.0])}
TWO = ONE | {"mu": np.array([0.3, 0.4]), "branching": np.array([[[0.3, 0.1], [0.1, 0]], [[0.05, 0.1], [0.2, 0.2]]])}


def frame(end, seed=0, segments=None):
    rng, count = np.random.default_rng(seed), int(end // 3)
    times = np.sort(rng.uniform(1, end, count))
    states = {
        "phase": bh.State(times, rng.integers(0, 3, count), "abc"),
        "tilt": bh.State(times + 0.5, rng.normal(size=count)),
    }
    news = NEWS if end <= 100 else np.sort(rng.uniform(0, end, int(end // 30)))
    return bh.Events([], segments=segments or [[0, end]], states=states, outside={"news": news})


def level(state, t):
    known = state.values[state.times < t]
    return known[-1] if len(known) else None


def by_gap(table, events, t, last, kind):
    return 1 if last is None else table[int(np.sum(np.array(EDGES) < t - events.times[last]))]


def by_news(table, events, t, last, kind):
    return table[int(np.sum(np.array(EDGES) < t - NEWS[t > NEWS].max(initial=-np.inf)))]


def by_label(table, events, t, last, kind):
    return 1 if (code := level(events.states["phase"], t)) is None else table[int(code)]


def by_number(slope, events, t, last, kind):
    return 1 if (value := level(events.states["tilt"], t)) is None else np.exp(slope * (value - 0.2))


def by_last(table, events, t, last, kind):
    return 1 if last is None else table[events.types[last]]


def by_pair(table, events, t, last, kind):
    return 1 if last is None else by_gap(table[events.types[last]], events, t, last, kind)


# Each factor, its parameter, that parameter's shape for one type, and the factor at a time.
FACTORS = {
    "label": (bh.StateFactor("phase"), "phase_factor", (3,), by_label),
    "number": (bh.StateFactor("tilt", centre=0.2, unit=1), "tilt_coefficient", (), by_number),
    "gap": (bh.GapFactor(edges=EDGES), "gap_factor", (3,), by_gap),
    "clock": (bh.ClockFactor(4, 2), "clock_4s_factor", (2,), lambda table, _, t, *__: table[int(t % 4 // 2)]),
    "outside": (bh.OutsideFactor("news", edges=EDGES), "news_factor", (3,), by_news),
    "weights": (bh.StateWeights("phase"), "phase_weights_factor", (3,), None),
    "last": (bh.StateFactor("last_type"), "last_type_factor", (2,), by_last),
    "pair": (bh.GapFactor(edges=EDGES, by_last=True, by_target=True), "gap_factor", (2, 3), by_pair),
}
PLAIN = "label", "number", "gap", "clock", "outside", "weights"
TYPED = "label", "number", "clock", "outside", "weights", "last", "pair"
CASES = [((x,), False) for x in PLAIN] + [((x,), True) for x in TYPED] + [(PLAIN, False), (TYPED, True)]


def case(names, typed, **options):
    rng, params = np.random.default_rng(1), dict(TWO if typed else ONE)
    for factor, name, shape, _ in map(FACTORS.get, names):
        table = rng.uniform(0.4, 1.4, (2,) * (typed and factor.by_target) + shape)
        params[name] = (table - 1) / 2 if name == "tilt_coefficient" else table
    factors = [FACTORS[name][0] for name in names]
    return bh.Hawkes(EXP2, STEADY, types=typed and ("x", "y"), factors=factors, **options), params
