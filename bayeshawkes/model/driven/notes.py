"""Which of a driven model's parameters the events do not determine."""

import numpy as np

from ..parameters import Params
from .likelihood import DrivenLikelihood
from .params import SCALARS

# A parameter is poorly determined if its 90% interval spans more than this factor.
WIDE = 2.0
NORMAL_WIDTH, NUDGE = 3.29, 1e-4


def _widths_at(process: DrivenLikelihood, params: Params) -> dict[str, float]:
    """The widths of the logs' 90% intervals at one point, from the spread of the events' scores."""
    steps, values = process.steps, process.own(params)
    free = [name for name, p in process.space.parameters.items() if not p.shape and np.isnan(p.fixed)]

    def measure(moved: Params) -> tuple[np.ndarray, np.ndarray]:
        at = process.report(values | moved)
        named = at | process.derived(at)
        terms = process.trace(process.run(at, steps), steps).terms
        return terms, np.log(np.maximum([named[name] for name in (*SCALARS, "volatility")], 1e-300))

    terms, logs = measure({})
    # `share` may be 0, so it moves by a part of the way to 1.
    moves = [measure({x: values[x] + NUDGE * (1 - values[x] if x == "share" else values[x])}) for x in free]
    scores = np.nan_to_num(np.reshape([x[0] - terms for x in moves], (len(free), len(terms)))) / NUDGE
    slopes = np.reshape([x[1] - logs for x in moves], (len(free), len(logs))) / NUDGE
    variances = np.sum(slopes * np.linalg.solve(scores @ scores.T + 1e-8 * np.eye(len(free)), slopes), axis=0)
    return dict(zip((*SCALARS, "volatility"), NORMAL_WIDTH * np.sqrt(np.abs(variances)), strict=True))


def describe_spreads(process: DrivenLikelihood, draws: Params) -> dict[str, str]:
    """Notes by row of the summary, on one point estimate or on many draws."""
    if len(draws["tau0"]) == 1:
        widths = _widths_at(process, {name: value[0] for name, value in draws.items()})
    else:
        named = {name: draws[name] for name in SCALARS} | process.derived(draws)
        widths = {name: np.ptp(np.log(np.quantile(x, [0.05, 0.95]) + 1e-300)) for name, x in named.items()}
    poor = [name for name, width in widths.items() if width > np.log(WIDE) and name not in process.model.fixed]
    notes = {name: f"poorly determined: not within a factor of {WIDE:g}" for name in poor}
    meaning = "sigma / (eps + mean gap): the step of the log-rate per event"
    return notes | {"volatility": meaning + "; poorly determined" * ("volatility" in poor)}
