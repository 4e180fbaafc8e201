"""The sweep over positions against exact averages, by importance sampling with the likelihood itself."""

import numpy as np
import pytest

from bayeshawkes.recursion.intervals import END, cut_intervals
from bayeshawkes.recursion.likelihood import loglik_gradient
from bayeshawkes.recursion.positions import move_events


@pytest.mark.parametrize(
    ("branching", "tau", "cut"),
    [
        ([0.6, 0.3], [0.3, 2.0], 0),
        ([-0.45, 0.6, 0.6], [0.2, 0.4, 0.8], 3),
        ([-0.45, 0.6, 0.6, 0.2], [0.2, 0.4, 0.8, 0.15], 3),
    ],
    ids=["exponentials", "cutoff", "both"],
)
def test_positions_follow_the_likelihood(branching, tau, cut):
    rng, history = np.random.default_rng(0), [-0.3]
    starts = np.array([0.0, 1, 1, 1, 2, 2, 5, 6, 6])
    intervals = cut_intervals(np.array([[0.0, 3.0], [5.0, 7.0]]), np.array([0.0, 1.5, 7.0]))
    model = intervals, np.array([0.1, 0.9, 0.2]), np.array(branching), np.array(tau)

    def features(times):
        return np.column_stack([times - starts, np.diff(times) ** 2])

    uniform = np.sort(starts + rng.random((60_000, len(starts))))
    weights = np.exp([loglik_gradient(np.append(history, times), *model)[0] for times in uniform])
    expected = np.average(features(uniform), axis=0, weights=weights)

    times, ticks = np.append(history, uniform[0]), np.vstack([[0, 0], starts[:, None] + [0, 1]])
    rows, chain = np.append(-1, np.searchsorted(intervals[:, END], uniform[0])), []
    for _ in range(40_000):
        move_events(rng, times, ticks, rows, *model, cut)
        chain.append(times[1:].copy())
    assert times[0] == history[0]
    assert np.all(np.diff(chain) > 0)
    assert np.abs(expected - features(uniform).mean(0))[: len(starts)].max() > 0.05
    np.testing.assert_allclose(features(np.array(chain)).mean(0), expected, rtol=0.02, atol=0.008)
