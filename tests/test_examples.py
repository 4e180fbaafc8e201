from pathlib import Path

import pytest

from examples import appendix_a, volume_correction

ROOT = Path(__file__).parents[1]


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
