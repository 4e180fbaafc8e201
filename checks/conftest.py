"""`--tiny` runs every check on few events, seeds and draws, so that CI finds one that no longer runs."""

from dataclasses import dataclass

import numpy as np
import pytest

import bayeshawkes as bh
from tests.conftest import shared_data

__all__ = ["shared_data"]


@dataclass(frozen=True)
class Size:
    """Write a threshold that needs the full size as `assert condition or size.tiny`: the condition then always runs."""

    tiny: bool

    def __call__(self, full, tiny):
        return tiny if self.tiny else full

    @property
    def budget(self):
        """Options for whatever samples. The tiny ones are too few draws to pass the convergence checks."""
        return self({}, {"draws": 100, "chains": 2, "retries": 0})

    def converged(self, post):
        """On the tiny budget, only that the chains moved, roughly agree, and seldom diverged."""
        found = post.convergence
        rough = np.max([*found.r_hat.values()] or np.inf) < 1.5 and found.divergences < 0.1 * found.draws
        return self(post.converged, rough)

    def record(self, path, **options):
        """A real record; at the tiny size, its first 2,000 events."""
        events = bh.read_events(path, **options)
        return events.window(end=events.times[2000]) if self.tiny and len(events) > 2000 else events


def pytest_addoption(parser):
    parser.addoption("--tiny", action="store_true", help="run the checks at a tiny size, as CI does")


@pytest.fixture(scope="session")
def size(pytestconfig):
    return Size(pytestconfig.getoption("tiny"))


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector):
    """Of a check that is marked `tiny`, keep the cases whose ids the mark names. Other checks keep all."""
    cases = yield
    if not (isinstance(cases, list) and cases and (mark := cases[0].get_closest_marker("tiny"))):
        return cases
    kept = [case for case in cases if case.callspec.id in mark.args]
    if not kept or len(kept) != len(mark.args):  # Or a renamed case would leave CI in silence.
        ids = [case.callspec.id for case in cases]
        raise collector.CollectError(f"The `tiny` mark of {cases[0].originalname} must name cases among {ids}.")
    return kept if collector.config.getoption("tiny") else cases
