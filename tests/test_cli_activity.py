import json

import numpy as np
import pandas as pd
import pytest

import bayeshawkes as bh
from bayeshawkes.analysis.activity.result import UNITS, activity
from bayeshawkes.cli import main
from bayeshawkes.model.driven.paths import driven_path


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main(["activity", *map(str, arguments)]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / "=1+1.csv", tmp_path / "007.csv"]
    for seed, (path, duration) in enumerate(zip(paths, (4e5, 3600), strict=True)):
        times = driven_path({"tau0": 20 - 18 * seed}, duration, seed=seed).events.times
        pd.DataFrame({"seconds": np.floor(times)}).to_csv(path, index=False)
    return paths


def test_one_stock(run, files):
    found, expected = run(files[0], "--window", 300, "--json"), activity(bh.read_events(files[0]), window=300)
    for name in ("tau0", "beta1", "beta2", "tail_exponent"):
        assert (found[name], found["errors"][name]) == expected.estimates[name][:2]
    short = run(files[1], "--json")
    assert set(UNITS) <= set(short)
    assert short["beta2"] is None
    assert short["notes"]["beta2"] in run(files[1])


def test_several_files_are_table_1(run, files, tmp_path):
    found = run(*files, "--json", "--out", tmp_path / "out")
    assert found["average"]["tau0"] == pytest.approx(np.mean([stock["tau0"] for stock in found["stocks"].values()]))
    for name in ("activity", "gaps", "counts", "spectrum"):
        table = pd.read_csv(tmp_path / "out" / f"{name}.csv", dtype={"stock": str})
        assert set(table["stock"]) - {"Average"} == {"'=1+1", "007"}
    assert "007, beta2: the record is too short" in run(*files)


def test_pooled_files_are_one_stock(run, files):
    assert run(*files, "--pool", "--json")["data"]["rows"] == sum(len(pd.read_csv(file)) for file in files)
