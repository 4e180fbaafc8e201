import numpy as np
import pandas as pd
import pytest
from support import EXP2, PAPER, hawkes, poisson_day

import bayeshawkes as bh

QUIET = {"branching": [0], "tau": [1]}


def sessions(days, count=3000):
    """U-shaped New York sessions, with no excitation."""
    origin = pd.Timestamp(days[0], tz="America/New_York")
    opens = [(pd.Timestamp(f"{day} 09:30", tz=origin.tz) - origin).total_seconds() for day in days]
    parts = [poisson_day(count * (1 + i % 2), i, start) for i, start in enumerate(opens)]
    return bh.Events(np.concatenate([x.times for x in parts]), segments=[x.segments[0] for x in parts], origin=origin)


def test_a_span_baseline_follows_the_span_and_the_number_of_events():
    def chosen(duration, rate):
        return hawkes("exp2").resolve(bh.simulate(EXP2, PAPER | {"mu": rate * 0.21}, duration, seed=1)).baseline

    assert chosen(7200, 1) == bh.ConstantBaseline()
    np.testing.assert_allclose(np.diff(chosen(23400, 1).knots), 1800)
    assert len(chosen(23400, 0.02).knots) < 7
    assert chosen(3 * 86400, 0.2) == bh.DailyBaseline(np.arange(49) / 2, days_per_level=1)
    sparse = chosen(1000 * 86400, 5e-5)
    assert len(sparse.hours) == 7
    assert sparse.days_per_level > 10


@pytest.mark.parametrize("count", [5000, 20_000])
@pytest.mark.parametrize("kernel", ["exp1", "exp2", "pl15"])
def test_a_daily_cycle_is_not_taken_for_excitation(count, kernel):
    days = [poisson_day(count, seed) for seed in (21, 22, 23)]
    assert max(bh.fit_mle(hawkes(kernel), day).params["n"] for day in days) < 0.05
    assert bh.fit_mle(hawkes(kernel, bh.ConstantBaseline()), days[0]).params["n"] > 0.7


def test_several_days_share_a_shape_by_the_local_clock():
    events = sessions(["2024-03-07", "2024-03-08", "2024-03-11", "2024-03-12"])  # The clocks change on the 10th.
    fit = bh.fit_mle(hawkes("exp1"), events)
    np.testing.assert_allclose(fit.resolved.baseline.hours, np.linspace(9.5, 16, 14))
    assert "a level per day" in repr(fit)
    assert fit.params["n"] < 0.05
    assert fit.n_parameters == 14 + 3 + 2
    np.testing.assert_allclose(fit.params["level"], [0.5, 1, 0.5, 1], rtol=0.08)
    assert fit.params["mu"][[0, -1]].mean() / fit.params["mu"][6:8].mean() == pytest.approx(3, rel=0.15)

    params = QUIET | {"mu": np.arange(14.0), "level": [1, 2, 3, 4]}
    eleven = [events.seconds(f"2024-03-{day} 11:15") for day in ("07", "08", "11", "12")]
    np.testing.assert_allclose(bh.intensity(fit.model, events, params, eleven), 3.5 * np.arange(1, 5))


@pytest.mark.parametrize("days", [1, 3])
@pytest.mark.parametrize("kernel", ["exp1", "pl15"])
def test_a_lunch_break_gets_knots_on_both_sides_and_a_stray_trade_gets_none(days, kernel):
    opens = [86400 * day + 3600 * hour for day in range(days) for hour in (9, 12.6)]
    times = np.concatenate([start + poisson_day(5000, i + 1).times * 9000 / 23400 for i, start in enumerate(opens)])
    stray = opens[-1] + 20_000
    segments = [*([start, start + 9000] for start in opens), [stray, stray + 1e-3]]
    fit = bh.fit_mle(hawkes(kernel), bh.Events([*times, stray], segments=segments, origin=pd.Timestamp("2024-01-01")))
    assert len(fit.params["mu"]) == 12
    assert fit.params["mu"].max() < 2
    assert fit.process.scales.longest == pytest.approx(450)
    assert fit.params["n"] < 0.1


def test_a_session_over_midnight_is_one_day():
    starts = 20 * 3600 + 86400 * np.arange(3)
    times = np.concatenate([poisson_day(2000, 0, start).times for start in starts])
    events = bh.Events(times, segments=starts[:, None] + [0, 23400], origin=pd.Timestamp("2024-01-01"))
    process = hawkes("exp2").bind(events)
    assert (process.model.baseline.hours[0], process.model.baseline.hours[-1]) == (20, 26.5)
    assert process.layout.levels == 3


def test_the_papers_knots():
    model = hawkes("exp2", bh.PiecewiseLinearBaseline.paper())
    events = bh.simulate(EXP2, PAPER, 48 * 3600, seed=1, origin=pd.Timestamp("2012-01-03"))
    assert model.resolve(events.window(0, 22 * 3600)).baseline.knots == tuple(np.array([0, 5, 9, 12, 16, 22]) * 3600)
    assert len(model.resolve(events).baseline.knots) == 11


def test_knots_away_from_the_events_are_an_error():
    with pytest.raises(ValueError, match="no open time"):
        bh.fit_mle(hawkes("exp1", bh.PiecewiseLinearBaseline([5000, 6000, 7000])), bh.Events([1, 2, 3]))
