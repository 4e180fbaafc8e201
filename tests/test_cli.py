import json
import subprocess
import sys

import numpy as np
import pytest
from support import EXP2, PAPER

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
    expected = bh.fit_mle(EXP2, bh.Events(exact.times))
    assert found["best"] == "exp2"
    assert found["models"]["exp2"]["aic"] == pytest.approx(expected.aic, abs=1e-3)
    np.testing.assert_allclose(found["models"]["exp2"]["params"]["tau"], expected.params["tau"], rtol=1e-4)


def test_the_demo_says_it_is_simulated_and_finds_the_truth(run):
    text = run("demo", "--kernel", "exp1,exp2")
    for words in ("SIMULATED", "Kolmogorov-Smirnov", "excess dispersion", "Ljung-Box", "elpd_loo", "exp2 is best"):
        assert words in text


def test_real_tied_trades_end_to_end(run, shared_data, tmp_path):
    path = shared_data / "records/mtgox_2013-04-20.csv"
    models = run("fit", path, "--kernel", "exp1", "--kernel", "exp2", "--out", tmp_path, "--json")["models"]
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
    assert models["pl15"]["parameters"] == models["exp1"]["parameters"] == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "missing.csv"], "missing.csv"),
        (["fit", "{}", "--kernel", "exp9"], "from 1 to 5"),
        (["fit", "{}", "--fix", "beta=1"], "beta"),
        (["fit", "{}", "--draws", "0"], "draws"),
        (["fit", "{}", "--out", "{}"], "trades.csv"),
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
