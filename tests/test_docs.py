"""The manual's Python runs, page by page, and its commands parse."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import BY_SIDE, SIDES

import bayeshawkes as bh
from bayeshawkes.cli import _parser

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, kind):
    return re.findall(rf"```(?:{kind})\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.fixture
def trades(tmp_path, monkeypatch):
    """Two simulated hours in trades.csv, in the folder that the code runs in."""
    events, rng = bh.simulate(BY_SIDE, SIDES, 7190, seed=1), np.random.default_rng(1)
    columns = {
        "time": pd.Timestamp("2024-03-05 10:00") + pd.to_timedelta(events.times.round(6), unit="s"),
        "symbol": "IBM",
        "side": np.array(events.type_names)[events.types],
        "size": rng.geometric(0.01, len(events)),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "trades.csv", index=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_runs(page, trades, request):
    if page == "reading.md":
        shared = request.getfixturevalue("shared_data")
        Path("ibm").symlink_to(shared / "records/ibm-2013-10")
        for name in re.findall(r'"(\S+\.csv\.gz)"', "".join(blocks(page, "python"))):
            Path(name).symlink_to(next(shared.glob(f"*/{name}")))
    scope = {"bh": bh}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), scope)
    plt.close("all")
    results = [value for value in scope.values() if isinstance(value, bh.Events | bh.Fit | bh.Posterior)]
    assert results
    assert all(getattr(result, "converged", True) for result in results)


def test_the_commands_parse():
    text = "".join(block for page in PAGES for block in blocks(page, "console|sh")).replace("\\\n", "")
    commands = re.findall(r"^(?:\$ |uv run )?bayeshawkes (.*)", text, re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        assert callable(_parser().parse_args(shlex.split(command, comments=True)).run)


def test_every_public_name_is_in_the_manual():
    assert [name for name in bh.__all__ if not re.search(rf"\b{name}\b", PAGES["api.md"] + PAGES["reports.md"])] == []
