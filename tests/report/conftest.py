from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import EXP2, PAPER, hawkes

import bayeshawkes as bh
from examples.paper_study import simulate_quarter


@pytest.fixture(scope="session")
def labels():
    """Names that HTML or matplotlib would take for markup."""
    return "<script>", r"_$\alpha^$"


@pytest.fixture(scope="session")
def days():
    return simulate_quarter(days=3)


@pytest.fixture(scope="session")
def study(days):
    """Runs a study in this process, which has the likelihoods loaded."""
    with ThreadPoolExecutor(1) as executor:
        yield partial(bh.study, days, executor=executor, progress=False)


@pytest.fixture(scope="session")
def hourly(study):
    return study("1h", kernels=["exp1", "exp2"], baseline="paper")


@pytest.fixture(scope="session")
def daily(study):
    return study("day", kernels=["exp2"], baseline="paper")


@pytest.fixture(scope="session")
def activity(days):
    return bh.activity(days)


@pytest.fixture(scope="session")
def unconverged(posterior):
    return replace(posterior, convergence=replace(posterior.convergence, divergences=500))


@pytest.fixture(scope="session")
def driven(posterior):
    return bh.fit_mle(bh.DrivenPoisson(), posterior.events)


@pytest.fixture(scope="session")
def typed(labels):
    """Read from a table whose column of times is named like a tag. The first type excites the second."""
    model = hawkes("exp2", types=labels)
    branching = np.multiply.outer([[0.3, 0.4], [0.05, 0.3]], [0.5, 0.5])
    events = bh.simulate(model, {"mu": [0.1, 0.05], "branching": branching, "tau": [0.15, 21]}, 5000, seed=1)
    rows = pd.DataFrame({"<script>": events.times.round(3), "kind": np.array(labels)[events.types]})
    return bh.fit_mle(hawkes("exp2", types=True), bh.read_events(rows, time="<script>", by="kind"))


@pytest.fixture(scope="session")
def seasonal(days):
    return bh.fit_mle(hawkes("exp2", seasonal=[0, 8, 16, 24]), days)


@pytest.fixture(scope="session")
def pooled():
    return bh.fit_mle(bh.Pooled(EXP2, "30min"), bh.simulate(EXP2, PAPER, 7200, seed=1))
