"""The sweep over positions against exact averages, by importance sampling with the likelihood itself."""

import numpy as np
import pytest

from bayeshawkes.recursion.dead_time import NO_DEAD
from bayeshawkes.recursion.intervals import END, OPENS, cut_intervals
from bayeshawkes.recursion.positions import Intensity, move_events
from bayeshawkes.recursion.windows import windows_gradient

CUT = [-0.45, 0.6, 0.6], [0.2, 0.4, 0.8]


@pytest.mark.parametrize(
    ("branching", "tau", "cut_by", "seasons"),
    [
        ([[0.6, 0.3]], [[0.3, 2.0]], [-1, -1], False),
        ([CUT[0]], [CUT[1]], [0, 0, 0], False),
        ([[0.2, *CUT[0]]], [[0.15, *CUT[1]]], [-1, 1, 1, 1], False),
        ([[0.6, 0.3]], [[0.3, 2.0]], [-1, -1], True),
        ([[0.6, 0.3], [2.5, 0.1]], [[0.3, 2.0], [0.6, 0.1]], [-1, -1], True),
        ([CUT[0], np.multiply(CUT[0], 3)], [CUT[1]] * 2, [0, 0, 0], False),
    ],
    ids=["exponentials", "cutoff", "both", "seasons", "windows", "windows with a cutoff"],
)
def test_positions_follow_the_likelihood(branching, tau, cut_by, seasons):
    rng, history = np.random.default_rng(0), [-0.3]
    starts = np.array([0.0, 1, 1, 1, 2, 2, 5, 6, 6])
    intervals = cut_intervals(np.array([[0.0, 3.0], [5.0, 7.0]]), np.array([0.0, 1.5, 2.0, 7.0]))
    spans = np.array([[0, 10, 0, 4]] if len(tau) == 1 else [[0, 5, 0, 2], [0, 10, 2, 4]])
    intervals[spans[:, 2], OPENS] = 1
    kernel = np.array([0.1, 0.9, 0.8, 0.2]), np.array(branching), np.array(tau)
    jumps = 1 + 0.9 * np.cos(np.outer([1, 2], [-1, *starts])) if seasons else np.empty((0, 0))
    parts = np.arange(len(cut_by)) * seasons
    marking = jumps, np.empty(0), np.column_stack([0.0 * parts, parts])
    model = Intensity(intervals, spans, *kernel, jumps, parts, np.array(cut_by))

    def features(times):
        return np.column_stack([times - starts, np.diff(times) ** 2])

    uniform = np.sort(starts + rng.random((60_000, len(starts))))
    whole = np.column_stack([np.tile(history, (len(uniform), 1)), uniform])
    weights = np.exp([windows_gradient(x, intervals, *kernel, *marking, *NO_DEAD, 1.0 * spans)[0] for x in whole])
    expected = np.average(features(uniform), axis=0, weights=weights)

    times, ticks = np.append(history, uniform[0]), np.vstack([[0, 0], starts[:, None] + [0, 1]])
    rows, chain = np.append(-1, np.searchsorted(intervals[:, END], uniform[0])), []
    for _ in range(40_000):
        move_events(rng, times, ticks, rows, model)
        chain.append(times[1:].copy())
    assert times[0] == history[0]
    assert np.all(np.diff(chain) > 0)
    assert np.abs(expected - features(uniform).mean(0))[: len(starts)].max() > 0.05
    np.testing.assert_allclose(features(np.array(chain)).mean(0), expected, rtol=0.02, atol=0.008)
