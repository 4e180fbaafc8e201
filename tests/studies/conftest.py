import pytest

from examples.paper_study import simulate_quarter


@pytest.fixture(scope="session")
def days():
    """Monday to Wednesday."""
    return simulate_quarter(days=3)
