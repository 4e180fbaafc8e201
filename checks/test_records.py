"""Every command that the manual gives for a public record fits it."""

import json
import re
import shlex
import time
from pathlib import Path

import numpy as np
import pytest

from bayeshawkes.cli import main

COMMANDS = re.findall(r"`bayeshawkes (fit records/.*?)`", (Path(__file__).parents[1] / "docs/reading.md").read_text())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_documented_command_fits(size, shared_data, command, monkeypatch, capsys):
    monkeypatch.chdir(shared_data)
    began = time.process_time()
    quick = size([], ["--kernel", "exp1", "--baseline", "constant", "--method", "mle"])
    assert main([*shlex.split(command), *quick, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    best = found["models"][found["best"]]
    with capsys.disabled():
        n = best["params"].get("n", np.nan)  # the driven model has none
        print(f"\n{command}: {best['model']}, n {n:.2f}, {time.process_time() - began:.0f} CPU s")
    assert np.isfinite([model["aic"] for model in found["models"].values()]).all()
