"""A learned baseline beyond its record: the drift stays where it was, features fade, and the daily shape goes on."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ...events import Events
from ..days import DAY
from .baseline import LearnedBaseline
from .walk import MOST_KNOTS, Shape

SPACING = 900.0


def _coefficients(basis: Floats, logs: Floats, knots: Floats, events: Events) -> Floats:
    """The shape that the days have in common, by a ridge regression in which each has its own level."""
    days = np.unique((knots - events.start + SPACING) // DAY, return_inverse=True)[1]
    means = np.array([np.bincount(days, row) for row in basis]) / np.bincount(days)
    centred = basis - means[:, days]
    return logs @ np.linalg.solve(centred @ centred.T + 0.1 * np.eye(len(basis)), centred).T


def extended(baseline: LearnedBaseline, events: Events, rates: Floats, until: float) -> tuple[LearnedBaseline, Floats]:
    """The baseline that was fitted to `events`, and its `rates` on the last axis, with knots up to `until`."""
    knots, shape = np.array(baseline.knots), Shape.of(events, features := baseline.features or ())
    count = min(int((until - knots[-1]) / SPACING) + 1, MOST_KNOTS) if shape.hours and until > knots[-1] else 0
    later = np.unique(np.concatenate([np.linspace(knots[-1], until, count + 1), *(x.knots for x in features)]))
    whole = np.append(knots, later[later > knots[-1]])
    logs = sum((feature.logs(whole) for feature in features), np.zeros(len(whole)))
    if count:
        basis, fitted = shape.basis(whole), np.log(np.maximum(rates, 1e-300)) - logs[: len(knots)]
        logs = logs + _coefficients(basis[:, : len(knots)], fitted, knots, events) @ basis
    ahead = rates[..., -1:] * np.exp(logs[..., len(knots) :] - logs[..., len(knots) - 1, None])
    return replace(baseline, knots=whole.tolist()), np.concatenate([rates, ahead], -1)
