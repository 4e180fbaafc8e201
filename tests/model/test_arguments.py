import numpy as np
import pandas as pd
import pytest
from support import EXP2, PAPER, hawkes

import bayeshawkes as bh
from bayeshawkes.model.lengths import seconds_in

EVENTS = bh.Events(np.arange(1.0, 100), 0, 100, sizes=np.arange(1.0, 100))
KNOTS = bh.PiecewiseLinearBaseline([0, 100])


@pytest.mark.parametrize("minute", [np.timedelta64(1, "m"), np.timedelta64(60 * 10**9, "ns"), pd.Timedelta("1min"), 60])
def test_a_length_keeps_its_unit(minute):
    assert seconds_in(minute, "horizon") == 60


@pytest.mark.parametrize(
    ("fixed", "agreeing", "contradicting"),
    [
        ({"mu": [0.01, 0.2]}, {"mu": [0.01, 0.2]}, {"mu": [0.2, 0.01]}),
        ({"mu": [None, 0.2]}, {"mu": 0.2}, {"mu": [0.2, 0.01]}),
        ({"branching": [0.4, 0.4]}, {"branching": [0.4, 0.4]}, {"branching": [0.4, 0.1]}),
        ({"tau": [None, 1e-9]}, {"tau": [1e-9, 1]}, {"tau": [2e-9, 1]}),
        ({"size_exponent": 0.5}, {"size_exponent": 0.5}, {"size_exponent": 0.1}),
    ],
)
def test_parameters_must_agree_with_each_fixed_value(fixed, agreeing, contradicting):
    marks = "size_exponent" in fixed
    model, free = hawkes("exp2", KNOTS, fixed=fixed, marks=marks), hawkes("exp2", KNOTS, marks=marks)
    assert bh.loglik(model, EVENTS, PAPER | agreeing) == bh.loglik(free, EVENTS, PAPER | agreeing)
    with pytest.raises(ValueError, match="The model fixes"):
        bh.loglik(model, EVENTS, PAPER | contradicting)


def test_pooled_windows_have_levels_and_no_mu_of_their_own():
    with pytest.raises(ValueError, match="no parameter 'window_mu'"):
        bh.loglik(bh.Pooled(EXP2, [50]), EVENTS, PAPER | {"window_mu": [0.1, 0.2]})


@pytest.mark.parametrize("most", [np.inf, -1, np.nan])
def test_max_events_is_a_count(most):
    with pytest.raises(ValueError, match="max_events must be a count"):
        bh.simulate(EXP2, PAPER, 10, max_events=most)


def test_calls_in_a_loop_follow_the_model_and_the_events():
    pairs = [
        (hawkes("exp2", baseline), events)
        for baseline in (None, KNOTS, bh.PiecewiseLinearBaseline(spacing=np.array(100.0)))
        for events in (EVENTS, EVENTS.window(0, 60))
    ]
    for model, events in pairs * 2:
        params = PAPER | {"mu": [0.1, 0.3] if model.baseline else 0.1}
        process = model.bind(events)
        assert bh.loglik(model, events, params) == process.loglik(process.values(params))
