import numpy as np
import pytest
from scipy import stats
from support import BY_SIDE, EXP2, PAPER, hawkes

import bayeshawkes as bh


def test_statistics_follow_their_definitions():
    x = np.random.default_rng(0).exponential(1.02, 800)
    table, ks = bh.residual_tests(x, lags=5), stats.kstest(x, "expon")
    assert table.loc["ks", "statistic"] == pytest.approx(ks.statistic)
    assert table.loc["ks", "p_value"] == pytest.approx(ks.pvalue, abs=0.005)
    dispersion = np.sqrt(800 / 8) * (x.var(ddof=1) - 1)
    assert table.loc["ed"].tolist() == pytest.approx([dispersion, 2 * stats.norm.sf(abs(dispersion))])
    acf = np.correlate(x - x.mean(), x - x.mean(), "full")[799:] / (800 * x.var())
    box = 800 * 802 * sum(acf[k] ** 2 / (800 - k) for k in range(2, 7))
    assert table.loc["lb"].tolist() == pytest.approx([box, stats.chi2(5).sf(box)])
    np.testing.assert_allclose(bh.residual_autocorrelation(x, lags=6)["median"], acf[1:7])


def test_p_values_are_uniform_on_exponential_series():
    values = bh.residual_pvalues(np.random.default_rng(1).exponential(size=(600, 2000)))
    assert all(stats.kstest(values[test], "uniform").pvalue > 0.01 for test in values)


def test_ljung_box_skips_the_first_lag_unless_asked():
    noise = np.random.default_rng(2).normal(size=3001)
    x = -np.log(stats.norm.cdf((noise[1:] - 0.3 * noise[:-1]) / np.sqrt(1.09)))
    assert bh.residual_tests(x).loc["lb", "p_value"] > 0.05
    assert bh.residual_tests(x, first_lag=1).loc["lb", "p_value"] < 1e-6


def test_the_true_kernel_passes_and_one_exponential_fails(posterior):
    table = bh.residual_tests(posterior)
    assert table["p_value"].tolist() == bh.residual_tests(posterior.mle)["p_value"].tolist()
    assert np.all((table["p_lower"] < table["p_upper"]) & (table["rejected"] < 0.5))
    assert bh.residual_tests(bh.fit_mle(hawkes("exp1"), posterior.events))["p_value"].max() < 0.05


def test_bands(posterior):
    qq, acf = bh.residual_qq(posterior), bh.residual_autocorrelation(posterior)
    assert np.all((qq["lower"] < qq["upper"]) & (qq["null_lower"] < qq.index) & (qq.index < qq["null_upper"]))
    assert qq["median"].between(qq["null_lower"], qq["null_upper"]).mean() > 0.7
    assert (acf[["median", "squares_median"]].abs().max(axis=1) < acf["null"]).mean() > 0.6


def test_predictive_checks_catch_a_missing_timescale():
    events = bh.simulate(EXP2, PAPER, 7000, seed=1)
    right, wrong = (bh.predictive_check(bh.fit_mle(hawkes(name), events)) for name in ("exp2", "exp1"))
    assert right["p"].between(0.02, 0.98).all()
    assert right.loc["count", "observed"] == len(events)
    counts = np.histogram(events.times, np.arange(0, 7001, 100))[0]
    assert wrong.loc["dispersion at 100 s", "observed"] == pytest.approx(counts.var(ddof=1) / counts.mean())
    assert wrong.loc["dispersion at 100 s", "p"] == 0


def test_the_dispersion_counts_only_whole_bins_within_segments():
    segments = [[0, 950], [950, 1500], [2030, 2100], [3000, 4321]]
    events = bh.simulate(EXP2, PAPER, like=bh.Events([], segments=segments), seed=1)
    table = bh.predictive_check(bh.fit_mle(EXP2, events), widths=[0.5, 100], draws=2)
    for width in (0.5, 100):
        edges = [np.arange(start, end + 1e-6, width) for start, end in segments]
        counts = np.concatenate([np.diff(np.searchsorted(events.times, x)) for x in edges])
        assert table.loc[f"dispersion at {width} s", "observed"] == pytest.approx(counts.var(ddof=1) / counts.mean())


def test_prior_simulations_that_would_fill_the_memory_are_refused(posterior):
    with pytest.raises(ValueError, match="fewer draws"):
        bh.prior_predictive(EXP2, posterior.events, draws=10**6)


def test_a_type_with_no_events_is_not_tested():
    times = bh.simulate(EXP2, PAPER, 2000, seed=1).times
    fit = bh.fit_mle(BY_SIDE, bh.Events(times, types=np.zeros(len(times), int), type_names=BY_SIDE.types))
    assert bh.excitation(fit).cross_test is None
    assert bh.type_tests(fit).index.unique("type").tolist() == ["buy"]
    with pytest.raises(ValueError, match="at least 2 events of the type 'sell'"):
        bh.residual_tests(fit, of_type="sell")
