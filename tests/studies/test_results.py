import json
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from support import EXP2, hawkes

import bayeshawkes as bh
from bayeshawkes.studies import worker


def run(*arguments, **options):
    with ThreadPoolExecutor(1) as executor:
        return bh.study(*arguments, executor=executor, **options)


@pytest.fixture(scope="module")
def hourly(days):
    return run(days, "1h", kernels="exp1,exp2,exp3,pl15,plx15", baseline="paper", min_events=400)


@pytest.fixture
def morning(days):
    return days.window("2012-01-02 08:00", "2012-01-02 11:00")


def test_a_row_is_the_fit_of_its_window(days, hourly):
    for row in hourly.fits.iloc[[1, 17, 33, -1]].itertuples():
        events = days.window(row.window_start, row.window_end)
        fit = bh.fit_mle(hawkes(row.kernel), events)
        assert (row.events, row.hour) == (len(events), row.window_start.hour)
        expected = [fit.loglik, fit.aic, fit.params["mu"], fit.params["n"], fit.errors["n"]]
        assert [row.loglik, row.aic, row.mu, row.n, row.n_se] == pytest.approx(expected)
        assert [row.p_ks, row.p_ed, row.p_lb] == pytest.approx(bh.residual_tests(fit)["p_value"].tolist())
        assert bh.loglik(hawkes(row.kernel), events, json.loads(row.params)) == pytest.approx(row.loglik)


def test_the_table_follows_the_papers_definitions(hourly):
    table = hourly.table()
    aic, loglik, events = (
        hourly.fits.pivot(index="window_start", columns="kernel", values=name)[hourly.kernels]
        for name in ("aic", "loglik", "events")
    )
    np.testing.assert_allclose(table["w"], softmax(-aic.to_numpy() / 2, axis=1).mean(0))
    np.testing.assert_allclose(table["N_max"], np.bincount(aic.to_numpy().argmin(1), minlength=5))
    np.testing.assert_allclose(table["logL_p"], (loglik / events).mean() * events.mean())
    assert hourly.best == "exp2"
    assert table.loc["exp1", "passed"] < 0.1 < 0.7 < table.loc["exp2", "passed"]
    assert table["tau_free"].dropna().index.tolist() == ["plx15"]
    assert "Skipped" in repr(hourly)


def test_timescales_profiles_and_series(hourly):
    timescales, profile = hourly.timescales(), hourly.profile()
    assert timescales["windows"].idxmax() == 2
    assert timescales.loc[2, ["tau[0]", "tau[1]"]].tolist() == pytest.approx([0.15, 21], rel=0.25)
    assert profile.loc[15, "events"] > 1.5 * profile.loc[6, "events"]
    assert profile.loc[9, "n"] == pytest.approx(hourly.fits.query("kernel == 'exp2' and hour == 9")["n"].mean())
    assert {"mu", "branching[1]", "tau[0]_se", "p_ks"} <= set(profile)
    assert len(hourly.series("plx15")["tau[0]"].dropna()) == hourly.table().loc["plx15", "windows"]


def test_the_merged_quantiles_are_those_of_all_residuals(days, hourly):
    rows = hourly.fits.query("kernel == 'exp1'").itertuples()
    each = [bh.residuals(hawkes("exp1"), days.window(x.window_start, x.window_end), json.loads(x.params)) for x in rows]
    merged, qq = np.concatenate(each), hourly.qq("exp1")
    np.testing.assert_allclose(-np.expm1(-qq.index), [(merged < x).mean() for x in qq["observed"]])


def test_days_and_pairs_get_the_papers_kernels_and_knots(days):
    from bayeshawkes.studies.plan import choose_models

    assert [len(choose_models(None, None, hours * 3600)) for hours in (1, 24, 48)] == [8, 11, 8]
    daily = run(days, "day", kernels=["exp2", "exp2+constant"], baseline="paper")
    assert daily.fits["parameters"].tolist() == [10, 5] * 3
    assert daily.tables()["knots"].index.tolist() == ["start", "5 h", "9 h", "12 h", "16 h", "end"]
    pair = run(days, "two-day", kernels="exp2", baseline="paper")
    assert pair.knots()["hour"].tolist() == [0, 5, 9, 12, 16, 24, 29, 33, 36, 40, 48]


def test_sampling_adds_intervals_and_loo_that_depend_on_the_seed_alone(morning):
    options = {"kernels": "exp1,exp2", "baseline": "paper", "method": "both", "draws": 400}
    study = run({"A": morning, "B": morning.window(end="2012-01-02 09:00")}, **options)
    fits = study.fits
    assert fits["converged"].all()
    assert (fits["n_lower"] < fits["n"]).all() & (fits["n"] < fits["n_upper"]).all()
    assert study.table().loc["exp2", "N_max_loo"] == 4
    assert study.table(instrument="B", estimate="posterior").loc["exp2", "n"] == fits["n_median"].iloc[-1]
    alone = [run({"A": morning.window("2012-01-02 10:00")}, **options, seed=seed).fits["n_median"] for seed in (0, 1)]
    assert alone[0].tolist() == fits["n_median"][4:6].tolist() != alone[1].tolist()


def fail_exp2_at(hour, monkeypatch):
    def fragile(model, process, search, maximum=worker.maximum):
        if model.name == "exp2" and process.events.start == hour * 3600:
            raise ValueError("no luck")
        return maximum(model, process, search)

    monkeypatch.setattr(worker, "maximum", fragile)


def test_a_failed_fit_is_a_row_and_is_announced(morning, monkeypatch):
    fail_exp2_at(9, monkeypatch)
    study = run(morning, kernels={"one": hawkes("exp1"), "two": EXP2, "never": hawkes("exp1", fixed={"mu": 0})})
    assert study.failures.query("kernel == 'two'")["error"].tolist() == ["no luck"]
    counts = study.table()[["windows", "failed", "compared", "N_max"]]
    assert counts.to_numpy().tolist() == [[3, 0, 2, 0], [2, 1, 2, 2], [0, 3, 0, 0]]
    assert "4 fits FAILED" in repr(study)
    assert "failures" in study.tables()


def test_a_folder_with_anything_else_is_refused_and_left_as_it_was(morning, tmp_path):
    run(morning, kernels="exp1", out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for events, options, cause in [
        (morning, {"kernels": "exp2"}, r"other settings \(models\)"),
        (morning, {"kernels": "exp1", "seed": 1}, r"other settings \(seed\)"),
        (morning.window(end="2012-01-02 10:59"), {"kernels": "exp1"}, "other data"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run(events, out=tmp_path, **options)
    assert len(run(morning, kernels="exp1", out=tmp_path).fits) == 3
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    (tmp_path / "study.json").write_text(json.dumps(json.loads(before[tmp_path / "study.json"]) | {"format": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        bh.load_study(tmp_path)
    (tmp_path / "study.json").unlink()
    with pytest.raises(ValueError, match="other files"):
        run(morning, kernels="exp1", out=tmp_path)


def test_resuming_under_another_version_is_remarked(morning, tmp_path):
    run(morning, kernels="exp1", out=tmp_path)
    about = json.loads((tmp_path / "study.json").read_text())
    about["versions"]["bayeshawkes"] = "0.0.1"
    (tmp_path / "study.json").write_text(json.dumps(about))
    with warnings.catch_warnings(action="error"):
        finished = run(morning, kernels="exp1", out=tmp_path).fits
    (tmp_path / "fits.parquet").unlink()
    with pytest.warns(UserWarning, match=r"begun with bayeshawkes 0\.0\.1"):
        pd.testing.assert_frame_equal(run(morning, kernels="exp1", out=tmp_path).fits, finished)


def test_each_instrument_is_ranked_on_its_own_windows(morning, monkeypatch):
    fail_exp2_at(10, monkeypatch)
    study = run({"B": morning, "A": morning.window("2012-01-02 10:00")}, kernels="exp2,exp1")
    each = study.tables()["instruments"]
    assert each["compared"].tolist() == [2, 2, 0, 1]
    for name in study.instruments:
        pd.testing.assert_frame_equal(each.loc[name], study.table(instrument=name))


def test_changing_a_table_does_not_change_the_study(hourly):
    for table in (hourly.table(), hourly.tables()["kernels"]):
        table.loc["exp2", "w"] = -1
    assert hourly.table().loc["exp2", "w"] == hourly.tables()["kernels"].loc["exp2", "w"] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_events": 10**6}, "no window"),
        ({"window": "two-day"}, "no Tuesday"),
        ({"method": "map"}, "method"),
        ({"positions": True}, "NUTS"),
        ({"kernels": "exp11"}, "1 to 10"),
        ({"kernels": "exp1,exp1+pooled"}, "2 to 400 windows"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_settings_are_named_before_a_folder_is_made(morning, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        bh.study(morning, out=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_the_default_baseline_is_learned_and_n_has_its_profiles_interval(days):
    study = run(days, "1h", kernels="exp1,exp2", min_events=400)
    row = study.fits.query("kernel == 'exp2'").iloc[7]
    fit = bh.fit_mle(bh.Hawkes(bh.ExponentialSum(2)), days.window(row.window_start, row.window_end))
    expected = [fit.aic, fit.params["drift"], *fit.summary().loc["n", ["estimate", "lower", "upper"]]]
    assert row[["aic", "drift", "n", "n_lower", "n_upper"]].tolist() == pytest.approx(expected)
    assert tuple(row["knot_seconds"]) == fit.resolved.baseline.knots
    variation = study.variation().loc["exp2"]
    assert variation["between_sd"] < 0.05 < study.table().loc["exp2", "n_sd"]
    assert variation["n"] == pytest.approx(0.79, abs=0.05)
    assert "Beyond the noise" in repr(study)


def test_overlapping_windows_do_not_count_twice(morning):
    apart, rolling = (run(morning, "30min", step=step, kernels="exp2", baseline="paper") for step in (None, "5min"))
    assert len(rolling.fits) > 4 * len(apart.fits)
    pd.testing.assert_frame_equal(rolling.variation(), apart.variation())


def test_a_stub_is_marked_and_stays_out_of_the_means(days):
    study = run(days.window("2012-01-02 21:00"), "day", kernels="exp2", baseline="paper")
    assert study.series()["stub"].tolist() == [True, False, False]
    assert study.table().loc["exp2", ["windows", "n"]].tolist() == pytest.approx([2, study.fits["n"][1:].mean()])
    assert "leave out 1 stub" in repr(study)


@pytest.mark.parametrize("begun", [bh.ConstantBaseline(), bh.SpanBaseline()], ids=["the paper's", "none"])
def test_a_study_of_format_1_goes_on_with_the_baseline_that_it_began_with(begun, morning, tmp_path):
    whole = run(morning, "3h", kernels="exp2", baseline=begun, out=tmp_path).fits
    about = json.loads((tmp_path / "study.json").read_text()) | {"format": 1}
    del about["settings"]["stub_share"]
    if begun == bh.SpanBaseline():
        about["settings"]["models"]["exp2"]["baseline"] = None
    (tmp_path / "study.json").write_text(json.dumps(about))
    (tmp_path / "fits.parquet").unlink()
    pd.testing.assert_frame_equal(run(morning, "3h", kernels="exp2", out=tmp_path).fits, whole)
    with pytest.raises(ValueError, match="other settings"):
        run(morning, "3h", kernels="exp2", baseline=bh.LearnedBaseline(), out=tmp_path)


def test_format_1_opens_whole(tmp_path):
    study = bh.load_study(shutil.copytree(Path(__file__).parent / "saved/format1", tmp_path / "study"))
    assert study.instruments == ["A"]
    assert study.fits["window_start"].tolist() == [pd.Timestamp(f"2012-01-0{day}") for day in (2, 2, 3, 3)]
    assert study.best == "exp2"
    assert set(study.tables()) == {"kernels", "kernels-posterior", "timescales", "knots", "series", "qq", "variation"}
    assert np.abs(study.qq().query("observed < 3").eval("observed - expected")).max() < 0.2
