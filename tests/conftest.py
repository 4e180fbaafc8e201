import os
from pathlib import Path

import pytest
from support import EXP2, PAPER, sliced

import bayeshawkes as bh


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of real records, which lies beside the repository and is no part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        if os.environ.get("CI", "").lower() == "true":
            pytest.fail("../shared/data is missing")
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session")
def posterior():
    return bh.sample(EXP2, bh.simulate(EXP2, PAPER, 5000, seed=7), seed=1)


@pytest.fixture(scope="session")
def coarse_posterior():
    """A timescale of half a tick, so that the positions in the ticks are sampled by default."""
    return bh.sample(EXP2, sliced(bh.simulate(EXP2, PAPER | {"tau": [0.05, 21]}, 5000, seed=3), 0.1), seed=1)
