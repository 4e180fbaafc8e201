"""What the plots draw, read back from their axes."""

import io
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from support import EXP2, PAPER

import bayeshawkes as bh

PLOTS = [name for name in dir(bh) if name.startswith("plot_")]


@pytest.fixture
def ax():
    return Figure().subplots()


def curve(ax, label):
    """The x and y of the line, or of the points with error bars, whose label starts so."""
    (found,) = [x for x, name in zip(*ax.get_legend_handles_labels(), strict=True) if name.startswith(label)]
    line = found.lines[0] if hasattr(found, "lines") else found
    return line.get_xydata().T


def band_at(collection, x):
    corners = collection.get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], x, rtol=1e-9, atol=0), 1]
    return heights.min(), heights.max()


@pytest.mark.parametrize("name", PLOTS)
def test_the_wrong_kind_of_result_is_named_before_a_figure_opens(name):
    before = pyplot.get_fignums()
    with pytest.raises(TypeError, match="needs"):
        getattr(bh, name)([1.0, 2.0])
    assert pyplot.get_fignums() == before


def test_plots_refuse_models_that_lack_what_they_show(posterior, driven, hourly, ax):
    for plot, source, words in [
        (bh.plot_timescales, posterior.mle, "a posterior"),
        (bh.plot_branching, posterior.mle, "posterior"),
        (bh.plot_kernel, driven, "Hawkes"),
        (bh.plot_hidden_rate, posterior, "DrivenPoisson"),
        (bh.plot_excitation, posterior, "types"),
        (bh.plot_seasonal, posterior, "seasonal"),
    ]:
        with pytest.raises(TypeError, match=words):
            plot(source, ax)
    with pytest.raises(ValueError, match="no knots"):
        bh.plot_knots(hourly, ax)
    with pytest.raises(ValueError, match=r"no 'epsilon': it has .*tau"):
        bh.plot_series(hourly, ax, quantity="epsilon")


def test_a_plot_makes_its_own_axes_and_leaves_the_style_alone(posterior):
    pyplot.close(pyplot.figure())
    before = dict(mpl.rcParams)
    ax = bh.plot_kernel(posterior)
    pyplot.close(ax.figure)
    assert ax.get_xlabel().endswith("(s)")
    assert dict(mpl.rcParams) == before


def test_cleaning_counts_merged_fills_as_ties_and_skips_closures(ax):
    cleaning = bh.read_events(np.arange(6.0)).cleaning
    times, segments = [0.2, 0.7, 1.5, 4.5, 100.5, 101.25], [[0, 5], [100, 102]]
    events = bh.Events(times, segments=segments, resolution=1, cleaning=replace(cleaning, events=6, merged=4))
    x, y = curve(bh.plot_cleaning(events, ax), "as read")
    assert (x[1:].tolist(), y.tolist()) == ([1, 2, 3], [5 / 8, 7 / 8, 7 / 8, 1])
    x, y = curve(ax, "after")
    assert np.interp([0.4, 0.6, 1, 3], x, y).tolist() == [0, 0.25, 0.75, 1]


def test_a_million_events_make_a_small_figure():
    events = bh.simulate(EXP2, PAPER, 4.2e6, seed=1)
    process = replace(EXP2, baseline=bh.ConstantBaseline()).bind(events)
    fit = bh.Fit(EXP2, process, "mle", process.report(process.values(PAPER)), {}, pd.DataFrame(), 0.0)
    assert len(events) > 950_000
    for plot in (bh.plot_cleaning, bh.plot_baseline, bh.plot_intensity, bh.plot_qq, bh.plot_autocorrelation):
        plot(fit, Figure().subplots()).figure.savefig(drawn := io.BytesIO(), format="svg")
        assert len(drawn.getvalue()) < 150_000


def test_the_kernel_follows_its_formula(posterior, ax):
    fit = posterior.mle
    lags, heights = curve(bh.plot_kernel(fit, ax), "point estimate")
    branching, tau = fit.params["branching"], fit.params["tau"]
    expected = np.exp(-lags[:, None] / tau) @ (branching / tau)
    shown = expected > ax.get_ylim()[0]
    assert heights[shown] == pytest.approx(expected[shown])
    assert not ax.collections


def test_the_cumulative_kernel_ends_in_the_interval_of_n(posterior, ax):
    lags, _ = curve(bh.plot_kernel(posterior, ax, cumulative=True), "median")
    ends = posterior.summary().loc["n", ["lower", "upper"]].tolist()
    assert band_at(ax.collections[0], lags[-1]) == pytest.approx(ends, abs=0.015)


def test_the_density_of_n_has_the_posteriors_mean(posterior, ax):
    density, edges, _ = bh.plot_branching(posterior, ax).patches[0].get_data()
    assert density @ np.diff(edges**2) / 2 == pytest.approx(posterior.draws()["n"].mean(), abs=0.005)


def test_the_timescales_peak_at_the_true_ones(posterior, ax):
    mass, edges, _ = bh.plot_timescales(posterior, ax).patches[0].get_data()
    near = [mass[(edges[1:] > tau / 1.6) & (edges[:-1] < tau * 1.6)].sum() for tau in PAPER["tau"]]
    assert near == pytest.approx(PAPER["branching"], abs=0.1)


def test_the_sloppy_directions_are_orthonormal_and_stiffest_first(posterior, ax):
    loads = np.asarray(bh.plot_sloppiness(posterior, ax).collections[0].get_array())
    assert loads @ loads.T == pytest.approx(np.eye(5), abs=1e-9)
    deviations = [float(label.get_text().split()[-1]) for label in ax.get_yticklabels()]
    assert deviations == sorted(deviations)


def test_the_intensity_jumps_at_each_marked_event(posterior, ax):
    fit = posterior.mle
    times, rates = curve(bh.plot_intensity(fit, ax, start=1000, end=1300), "point estimate")
    marked = curve(ax, "events")[0]
    assert marked.tolist() == fit.events.window(1000, 1300).times.tolist()
    assert rates == pytest.approx(bh.intensity(EXP2, fit.events, fit.params, times))
    jump = np.sum(fit.params["branching"] / fit.params["tau"])
    assert np.diff(rates)[np.searchsorted(times, marked)] == pytest.approx(jump)


def test_the_baseline_breaks_at_a_closure(ax):
    events = bh.simulate(EXP2, PAPER, like=bh.Events([], segments=[[0, 2000], [4000, 6000]]), seed=1)
    fit = bh.fit_mle(EXP2, events)
    times, rates = curve(bh.plot_baseline(fit, ax), "baseline")
    assert times.tolist() == [0, 2000, 4000, 4000, 6000]
    assert rates == pytest.approx(fit.params["mu"] * np.array([1, 1, np.nan, 1, 1]), nan_ok=True)
    times, rates = curve(ax, "observed")
    assert np.isnan(rates[(times > 2300) & (times < 3700)]).all()
    assert np.nanmean(rates) == pytest.approx(len(events) / 4000, rel=0.1)


def test_the_hidden_rate_is_the_smoothed_one(driven, ax):
    times, rates = curve(bh.plot_hidden_rate(driven, ax), "hidden rate")
    assert rates == pytest.approx(bh.hidden_rate(driven, times)["smoothed_median"].to_numpy())


def test_qq_tells_a_wrong_model_from_the_right_one(hourly, ax):
    bh.plot_qq(hourly, ax)
    assert np.interp(6, *curve(ax, "exp2")) == pytest.approx(6, abs=0.4)
    assert np.interp(6, *curve(ax, "exp1")) > 7.5


def test_qq_ends_at_the_largest_residual(posterior, ax):
    residuals = bh.residuals(EXP2, posterior.events, posterior.mle.params)
    x, y = curve(bh.plot_qq({"mle": posterior.mle, "nuts": posterior}, ax), "mle")
    assert (x[-1], y[-1]) == pytest.approx((np.log(len(residuals) + 1), residuals.max()))


def test_the_autocorrelation_is_the_residuals(posterior, ax):
    residuals = pd.Series(bh.residuals(EXP2, posterior.events, posterior.mle.params))
    lags, values = curve(bh.plot_autocorrelation(posterior.mle, ax, lags=5), "residuals")
    assert values == pytest.approx([residuals.autocorr(int(lag)) for lag in lags], abs=0.003)


def test_p_values_cross_the_level_at_the_share_that_reject(hourly, ax):
    rejected = (hourly.series("exp1")["p_ks"] < 0.05).mean()
    assert rejected > 0.2
    assert np.interp(0.05, *curve(bh.plot_pvalues(hourly, ax, kernel="exp1"), "Kolmogorov")) == pytest.approx(rejected)


def test_the_comparison_puts_the_best_on_top(unconverged, driven, ax):
    bh.plot_comparison({"driven": driven, "exp2": unconverged}, ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["exp2\nNOT CONVERGED", "driven"]
    assert curve(ax, "AIC")[0] == pytest.approx([0, (driven.aic - unconverged.aic) / 2])
    assert ax.yaxis_inverted()


def test_an_unconverged_posterior_is_named(posterior, unconverged, ax):
    legend = bh.plot_kernel({"good": posterior, "bad": unconverged}, ax).get_legend()
    assert legend.get_title().get_text() == "NOT CONVERGED: bad"


def test_the_matrix_has_sources_in_rows_and_labels_as_typed(typed, labels, ax):
    values = np.asarray(bh.plot_excitation(typed, ax).collections[0].get_array())
    assert values == pytest.approx(typed.params["excitation"])
    assert values[0, 1] > values[1, 0] + 0.2
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(drawn := io.StringIO(), format="svg")
    assert f"{labels[1]}</text>" in drawn.getvalue()


def test_each_pair_of_types_has_its_kernel(typed, ax):
    lines = bh.plot_kernel(typed, ax, cumulative=True).lines
    assert [line.get_ydata()[-1] for line in lines] == pytest.approx(typed.params["excitation"].ravel(), abs=0.01)
    assert len([text for text in ax.get_legend().get_texts() if "→" in text.get_text()]) == 4


def test_the_seasonal_parts_add_up(seasonal, ax):
    hours, total = curve(bh.plot_seasonal(seasonal, ax), "total")
    assert hours.tolist() == [0, 8, 16, 24]
    assert total == pytest.approx(seasonal.params["branching"] @ seasonal.params["season"])


def test_pooled_windows_surround_the_population(pooled, ax):
    assert curve(bh.plot_pooled(pooled, ax), "window")[0] == pytest.approx(pooled.params["window_n"])
    assert curve(ax, "population")[0] == pytest.approx(pooled.params["n"])


def test_the_profile_is_the_mean_by_hour(hourly, ax):
    hours, means = curve(bh.plot_profile(hourly, ax, quantity="mu"), "mean")
    expected = hourly.fits.query("kernel == 'exp2'").groupby("hour")["mu"].mean()
    assert dict(zip(hours, means, strict=True)) == pytest.approx(expected.to_dict())


def test_the_series_has_every_timescale_by_date(daily, ax):
    days, slow = curve(bh.plot_series(daily, ax, quantity="tau"), "tau[1]")
    assert np.diff(days).tolist() == [1, 1]
    assert slow.tolist() == daily.fits["tau[1]"].tolist()


def test_the_series_intervals_stop_at_zero_as_a_summarys_do(daily, ax, monkeypatch):
    vague = daily.series().assign(mu_se=10.0)
    monkeypatch.setattr(daily, "series", lambda *_, **__: vague)
    (bars,) = bh.plot_series(daily, ax, quantity="mu").collections
    assert [bar[0, 1] for bar in bars.get_segments()] == [0, 0, 0]


def test_the_knots_boxes_are_at_their_medians(daily, ax):
    medians = [line.get_ydata()[0] for line in bh.plot_knots(daily, ax).lines if line.get_linewidth() == 2]
    assert medians == pytest.approx(daily.knots().groupby("hour")["mu"].median().tolist())


def test_activity_is_drawn_against_the_model(activity):
    for plot, table, column in [
        (bh.plot_gaps, activity.gaps, "density"),
        (bh.plot_counts, activity.counts, "density"),
        (bh.plot_spectrum, activity.spectrum, "power"),
    ]:
        ax = plot(activity, Figure().subplots())
        for label, name in {"observed": column, "driven model": "model"}.items():
            x, y = curve(ax, label)
            assert np.nan_to_num(y) == pytest.approx(table.loc[x, name].fillna(0).to_numpy())
    x, y = np.log(curve(ax, "beta1"))
    assert np.nanmean(np.diff(y) / np.diff(x)) == pytest.approx(-activity.beta1)


def test_the_fan_holds_its_share_of_the_paths(posterior, ax):
    forecast = bh.forecast(posterior, 600, paths=400)
    for collection, prob in zip(bh.plot_forecast(forecast, ax).collections, (0.95, 0.8, 0.5), strict=True):
        lower, upper = band_at(collection, 600)
        assert np.mean((forecast.counts >= lower) & (forecast.counts <= upper)) == pytest.approx(prob, abs=0.03)


def test_the_backtest_marks_the_misses(posterior, ax):
    backtest = bh.backtest(EXP2, posterior.events, 60, refits=1, paths=50)
    missed = backtest.forecasts.query("observed < lower or observed > upper")
    assert curve(bh.plot_backtest(backtest, ax), "outside")[1].tolist() == missed["observed"].tolist()
