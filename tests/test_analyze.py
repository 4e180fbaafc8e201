import json

import numpy as np
import pandas as pd
import pytest
from markets import MARKETS
from scipy.integrate import quad

import bayeshawkes as bh
from bayeshawkes.cli import main
from bayeshawkes.events.ties import with_other_ties


@pytest.fixture(scope="module")
def analysis():
    return bh.analyze(MARKETS["drifting hour"].events(60))


def test_the_default_answer_holds_the_truth_and_says_what_is_firm(analysis):
    answer = analysis.answer
    assert answer.lower - 0.03 < 0.4 < answer.upper < 0.85
    assert analysis.converged
    assert list(analysis.results)[:5] == ["exp1", "exp2", "exp3", "pl15", "driven"]
    assert analysis.comparison["elpd_loo"].drop("driven").notna().all()
    assert answer.by_lag["n"].sum() == pytest.approx(answer.n)
    assert answer.by_lag.loc["under 1 s", "firm"]
    weights = np.exp(-analysis.comparison.loc[list(answer.model), "d_aic"] / 4)
    for end, share in ((answer.lower, 0.05), (answer.n, 0.5), (answer.upper, 0.95)):
        below = [np.mean(analysis.results[name].draws()["n"] <= end) for name in answer.model]
        assert np.average(below, weights=weights) == pytest.approx(share, abs=0.002)
    assert list(analysis.alternatives.index) == ["as fitted", "constant baseline", "the paper's knots", "a power law"]
    assert analysis.alternatives.loc["constant baseline", "lower"] > 0.4 + 0.1
    assert f"{answer.n:.2f} (90% interval {answer.lower:.2f} to {answer.upper:.2f})" in repr(analysis).splitlines()[0]
    assert "constant baseline" in analysis._repr_html_()


def test_it_saves_and_reports(analysis, tmp_path):
    bh.save(analysis, tmp_path / "saved")
    loaded = bh.load(tmp_path / "saved")
    assert repr(loaded) == repr(analysis)
    pd.testing.assert_frame_equal(loaded.comparison, analysis.comparison)
    loaded.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in (analysis.answer.sentences[0], "ratio by lag", "Under other choices"))
    (tmp_path / "saved/analysis.json").write_text("{")
    with pytest.raises(ValueError, match="damaged"):
        bh.load(tmp_path / "saved")


def test_the_split_by_lag_is_the_kernels_integral():
    events = bh.simulate(
        bh.Hawkes(bh.ExponentialSum(2)), {"mu": 0.2, "branching": [0.3, 0.4], "tau": [0.3, 30]}, 7200, seed=1
    )
    found = bh.analyze(events, "exp2", method="mle")
    params = found.results["exp2"].params
    for _, row in found.answer.by_lag.iterrows():
        part = quad(lambda t: params["branching"] / params["tau"] @ np.exp(-t / params["tau"]), row["from"], row["to"])[
            0
        ]
        assert row["lower"] <= row["n"] == pytest.approx(part, abs=1e-6)
        assert row["n"] <= row["upper"]
    assert found.alternatives is None


def test_exponentials_are_added_until_one_gains_nothing():
    truth = {"mu": 0.15, "branching": [0.2] * 4, "tau": [0.001, 0.03, 1, 30]}
    found = bh.analyze(bh.simulate(bh.Hawkes(bh.ExponentialSum(4)), truth, 10_000, seed=1), method="mle")
    assert list(found.results)[5:] == ["exp4", "exp5"]
    assert found.answer.model[:2] == ("exp4", "exp5")
    assert found.answer.lower < 0.8 < found.answer.upper


def test_there_is_an_answer_when_the_driven_model_wins():
    params = {"tau0": 2.0, "sigma": 0.3, "gamma": 0.64, "eps": 0.1}
    found = bh.analyze(bh.simulate(bh.DrivenPoisson(), params, 7200, seed=2), "exp1,exp2,driven", method="mle")
    assert found.best == "driven"
    assert found.answer.upper > 0.05
    assert "driven fits better" in repr(found)
    assert "no self-excitation" not in repr(found)
    assert bh.analyze(found.events, "driven", method="mle").answer is None


def test_no_self_excitation_is_said_only_if_the_interval_does():
    events = bh.Events(np.sort(np.random.default_rng(1).uniform(0, 3600, 20_000)), 0, 3600)
    found = bh.analyze(events, "exp1", baseline=bh.LearnedBaseline(longest=0.2), method="mle")
    assert found.answer.upper < 0.05
    assert "no self-excitation" in repr(found)


def test_an_n_on_its_bound_has_no_interval_and_a_lag_beyond_the_cap_is_not_firm():
    events = bh.Events(np.arange(1.0, 100), 0, 100)
    bound = bh.analyze(events, "exp1", baseline=bh.ConstantBaseline(), method="mle")
    assert np.isnan(bound.answer.upper)
    assert "no self-excitation" not in repr(bound)
    assert not bh.analyze(events, "exp1", method="mle").answer.by_lag.loc["slower", "firm"]


def test_the_other_treatment_of_ties_has_the_ticks_of_reading_that_way():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"time": np.sort(rng.integers(0, 3000, 2000)) / 1000, "side": rng.choice(["buy", "sell"], 2000)}
    )
    merged, apart = (bh.read_events(rows, ties=ties, resolution=0.001) for ties in ("merge", "spread"))
    for given, other in ((merged, apart), (apart, merged)):
        ticks = [sorted(zip(x.times // 0.001, x.sides, strict=True)) for x in (with_other_ties(given), other)]
        assert ticks[0] == ticks[1]


def test_the_command_gives_the_same_answer(analysis, tmp_path, capsys):
    pd.DataFrame({"seconds": analysis.events.times}).to_csv(file := tmp_path / "trades.csv", index=False)
    assert main(["fit", str(file), "--method", "mle", "--json"]) == 0
    printed, expected = json.loads(capsys.readouterr().out), bh.analyze(bh.read_events(file), method="mle").answer
    assert [printed["answer"][key] for key in ("n", "lower", "upper")] == [expected.n, expected.lower, expected.upper]
    assert printed["answer"]["model"] == list(expected.model)
    assert list(printed["answer"]["by_lag"]) == ["clock", "under 1 s", "under 1 min", "slower"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "map"}, "method must be"),
        ({"kernels": {"../up": bh.DrivenPoisson()}}, "name is also that of its file"),
        ({"kernels": {"a": bh.DrivenPoisson()}, "baseline": bh.ConstantBaseline()}, "bring their own"),
        ({"positions": True}, "clock with ticks"),
    ],
)
def test_bad_options_are_refused_before_the_work(options, message):
    with pytest.raises(ValueError, match=message):
        bh.analyze(bh.Events(np.arange(9.0)), **options)
