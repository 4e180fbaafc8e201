import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from support import EXP2, PAPER, SIDES

import bayeshawkes as bh
from bayeshawkes.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        captured = capsys.readouterr()
        return json.loads(captured.out) if "--json" in arguments else captured.err if status == 1 else captured.out

    return run


@pytest.fixture
def trades(run, tmp_path):
    run("simulate", "--seed", 1, "--out", tmp_path / "trades.csv")
    return tmp_path / "trades.csv"


def test_simulate_writes_what_fit_reads(run, trades):
    exact = bh.simulate(EXP2, PAPER, 3600, seed=1)
    assert run("simulate", "--seed", 1) == trades.read_text()
    assert run("simulate", "--seed", 1, "--json")["seconds"] == exact.times.tolist()
    assert run("events", trades, "--json")["events"] == len(exact)
    found = run("fit", trades, "--method", "mle", "--kernel", "exp1", "--kernel", "EXP2", "--json")
    expected = bh.fit_mle(bh.Hawkes(EXP2.kernel), bh.Events(exact.times))
    assert found["best"] == "exp2"
    assert found["models"]["exp2"]["aic"] == pytest.approx(expected.aic, abs=1e-3)
    np.testing.assert_allclose(found["models"]["exp2"]["params"]["tau"], expected.params["tau"], rtol=1e-4)


@pytest.mark.parametrize("suffix", [".gz", ".BZ2", ".xz"])
def test_simulate_compresses_as_the_name_says(run, trades, suffix):
    run("simulate", "--seed", 1, "--out", f"{trades}{suffix}")
    np.testing.assert_array_equal(bh.read_events(f"{trades}{suffix}").times, bh.read_events(trades).times)


def test_a_negative_seed_is_refused_by_name(run, capsys):
    with pytest.raises(SystemExit):
        run("simulate", "--seed", -1)
    assert "--seed: a seed must be 0 or more" in capsys.readouterr().err


def test_simulate_keeps_the_names_of_types_as_text(run):
    params = json.dumps({"mu": [0.1, 0.1], "branching": [[[0.1], [0.1]], [[0.1], [0.1]]], "tau": [1.0]})
    text = run("simulate", "--kernel", "exp1", "--types", 'a,"b"', "=1+1", "--params", params, "--seed", 1)
    assert {row["type"] for row in csv.DictReader(text.splitlines())} == {'a,"b"', "'=1+1"}


def test_the_demo_says_it_is_simulated_and_finds_the_truth(run):
    text = run("demo", "--kernel", "exp1,exp2")
    for words in ("SIMULATED", "Kolmogorov-Smirnov", "excess dispersion", "Ljung-Box", "elpd_loo", "exp2 is best"):
        assert words in text


def test_real_tied_trades_end_to_end(run, shared_data, tmp_path):
    path = shared_data / "records/mtgox_2013-04-20.csv"
    models = run(
        "fit", path, "--kernel", "exp1", "--kernel", "exp2", "--baseline", "span", "--out", tmp_path, "--json"
    )["models"]
    assert models["exp2"]["elpd_loo"] > models["exp1"]["elpd_loo"]
    assert [models[name]["positions_sampled"] for name in ("exp1", "exp2")] == [False, True]
    assert models["exp2"]["summary"]["tau[0]"]["note"].startswith("clock-limited")
    assert "piecewise-linear" in models["exp2"]["model"]
    assert bh.load(tmp_path / "exp2.nc").params["n"] == models["exp2"]["params"]["n"]


def test_chains_that_fail_give_their_own_exit_status(run, trades):
    assert "NOT CONVERGED" in run("fit", trades, "--kernel", "exp2", "--draws", 20, "--retries", 0, status=3)


def test_fixing_applies_to_the_kernels_that_have_the_parameter(run, trades):
    models = run("fit", trades, "--method", "mle", "--kernel", "exp1,pl15", "--fix", "epsilon=0", "--json")["models"]
    assert models["pl15"]["params"]["epsilon"] == 0
    assert models["pl15"]["parameters"] == models["exp1"]["parameters"] == 5


def test_drift_is_not_read_as_self_excitation(run, tmp_path):
    run("simulate", "--kernel", "driven", "--tau0", 1, "--sigma", 0.03, "--seed", 1, "--out", tmp_path / "drift.csv")
    found = run("fit", tmp_path / "drift.csv", "--method", "mle", "--forecast", "1min", "--out", tmp_path, "--json")
    assert found["best"] == "driven"
    assert found["answer"]["lower"] < 0.03
    assert found["alternatives"]["constant baseline"]["n"] > 0.7
    assert found["forecast"]["count"]["median"] > 10
    assert "--forecast 1min" in (tmp_path / "report.html").read_text()
    assert run("simulate", "--fit", tmp_path / "driven.nc", "--json")["kernel"] == "driven"


def test_sides_from_simulation_to_the_branching_matrix(run, tmp_path):
    path, params = tmp_path / "sides.csv", json.dumps(SIDES | {"size_exponent": 0.5})
    run("simulate", "--kernel", "exp2+marks", "--types", "buy", "sell", "--params", params, "--seed", 1, "--out", path)
    options = ["--by", "side", "--kernel", "exp2,exp2+marks", "--method", "mle"]
    found = run("fit", path, *options, "--backtest", 30, "--attribution", "--out", tmp_path, "--json")
    model = found["models"][found["best"]]
    assert found["best"] == "exp2+marks"
    assert model["excitation"]["buy"]["sell"] == model["params"]["excitation"][0][1] == pytest.approx(0.19, abs=0.15)
    assert set(model["type_tests"]) == {"buy", "sell"}
    assert found["backtest"]["model"]["skill"] > 0
    assert len((tmp_path / "attribution.csv").read_text().splitlines()) == found["data"]["events"] + 1
    assert "cross terms" in run("fit", path, *options)


def test_pooled_and_plain_kernels_meet_on_one_baseline(run, tmp_path):
    run("simulate", "--mu", 0.02, 0.02, 0.2, 0.2, "--duration", 7000, "--seed", 1, "--out", tmp_path / "t.csv")
    options = [
        "--kernel",
        "exp2,exp2+pooled",
        "--pool-by",
        "30min",
        "--baseline",
        "constant",
        "--method",
        "mle",
        "--json",
    ]
    assert all("each of 4 windows" in x["model"] for x in run("fit", tmp_path / "t.csv", *options)["models"].values())


def test_a_power_laws_tau0_is_not_the_driven_models(run, trades):
    models = run("fit", trades, "--method", "mle", "--kernel", "pl15,driven", "--fix", "tau0=0.1", "--json")["models"]
    assert [models[name]["params"]["tau0"] == 0.1 for name in ("pl15", "driven")] == [True, False]


def test_files_pooled_as_instruments(run, tmp_path):
    for name, slow in {"calm": 0.1, "wild": 0.5}.items():
        run("simulate", "--mu", 0.2, "--branching", 0.37, slow, "--seed", 1, "--out", tmp_path / f"{name}.csv")
    found = run("fit", *sorted(tmp_path.iterdir()), "--instrument", "file", "--method", "mle", "--json")
    windows = found["models"]["exp2+pooled"]["windows"]
    assert found["best"] == "exp2+pooled"
    assert [row["n"] for row in windows.values()] == pytest.approx([0.47, 0.87], abs=0.12)


@pytest.mark.parametrize(
    "command", [["demo", "--kernel", "exp1"], ["activity", "{}"], ["study", "{}", "--kernel", "exp1"]]
)
def test_out_gets_a_report(run, trades, tmp_path, command):
    run(*(part.format(trades) for part in command), "--out", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert f"bayeshawkes {command[0]}" in page
    assert ("SIMULATED" in page) == (command[0] == "demo")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "missing.csv"], "missing.csv"),
        (["fit", "{}", "--kernel", "exp11"], "from 1 to 10"),
        (["fit", "{}", "--fix", "beta=1"], "beta"),
        (["fit", "{}", "--draws", "0"], "draws"),
        (["fit", "{}", "--out", "{}"], "trades.csv: it is a file"),
        (["study", "{}", "--window", "1h", "--out", "{}"], "need a folder"),
        (["simulate", "--fit", "{}", "--duration", "100"], "its own hours"),
        (["simulate", "--fit", "{}", "--tau", "5"], "its own hours"),
        (["simulate", "--out", "{}.zip"], "no .zip files"),
        (["fit", "{}", "--kernel", "exp2+magic"], "Unknown extra"),
        (["fit", "{}", "--kernel", "exp2+marks"], "sizes"),
        (["fit", "{}", "--forecast", "soon"], "--forecast must be"),
        (["study", "{}", "--window", "two-day", "--out", "{}.d"], "no date"),
        (["simulate", "--tau", "-1", "2"], "tau must be"),
        (["simulate", "--kernel", "exp3"], "needs a value for branching and tau"),
    ],
)
def test_bad_input_gets_one_line(run, trades, arguments, cause):
    message = run(*(argument.format(trades) for argument in arguments), status=1)
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.parametrize("arguments", [["--help"], ["events", "{}"]])
def test_light_commands_load_no_heavy_library(trades, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bayeshawkes", *(x.format(trades) for x in arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"pymc", "pytensor", "numba", "arviz", "nutpie"}
