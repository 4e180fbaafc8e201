import re
from pathlib import Path

import nbclient
import nbformat
import pytest

from examples import appendix_a, volume_correction

ROOT = Path(__file__).parents[1]


def test_the_quick_start_runs_and_finds_two_timescales():
    notebook = nbformat.read(ROOT / "examples/quick_start.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=600).execute()
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output for output in outputs)
    assert "timescales is 2" in outputs[-1]["text/plain"]


def test_the_readmes_python_runs(tmp_path, monkeypatch):
    from bayeshawkes.cli import main

    monkeypatch.chdir(tmp_path)
    main(["simulate", "--seed", "1", "--out", "trades.csv"])
    scope = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)), scope)
    assert scope["post"].converged


def test_appendix_a_at_a_small_size(tmp_path):
    table = appendix_a.run(runs=2, hours=22, short_runs=0)
    ratios = table.groupby(["times", "true"])["ratio"].mean()
    assert ratios["exact"].tolist() == pytest.approx([1] * 5, abs=0.07)
    assert ratios["spread"].tolist() == pytest.approx([1.337, 1.122, 1.062, 1.005, 0.999], abs=0.07)
    appendix_a.plot(table, tmp_path / "figure.png")
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_the_volume_correction_restores_most_of_the_branching_ratio():
    means = volume_correction.run(days=1, hours=6).groupby("scheme").mean()
    errors = (means["branching[0]"] - means.loc["exact times", "branching[0]"]).abs()
    assert errors["one"] < errors["none"] < errors["uncorrected"]
