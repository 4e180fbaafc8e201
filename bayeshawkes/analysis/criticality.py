"""How close the process is to critical, and how much that answer owes to the prior and to the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..events import Events
from ..inference.results import Sampled, interval
from ..model.baselines import ConstantBaseline, SpanBaseline
from ..model.model import Model
from .refitting import fitter
from .validation import draws_of, hawkes_process_of

SPACINGS = (14400.0, 7200.0, 3600.0, 1800.0, 900.0, 300.0)


def percent(share: float) -> str:
    """A probability from a few thousand draws, which cannot tell the far tails."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def with_interval(lower: float, value: float, upper: float) -> str:
    return f"{value:.2f}" + ("" if np.isnan(lower) else f" (90% interval {lower:.2f} to {upper:.2f})")


def _spelled(draws: Floats) -> str:
    return with_interval(*map(float, interval(draws, 0.9).values()))


@dataclass(frozen=True, eq=False, repr=False)
class Criticality:
    """Draws of the branching ratio `n` and of its part within the window, and P(n >= 1) after and before the data."""

    n: Floats
    n_window: Floats
    probability: float
    prior_probability: float
    sentences: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def criticality(post: Sampled) -> Criticality:
    """The posterior of the branching ratio, which is the share of the activity that is self-excited."""
    process, draws = hawkes_process_of(draws_of(post, "Criticality"), "Criticality"), post.draws()
    derived = {name: np.asarray(value) for name, value in (draws | process.derived(draws)).items()}
    n, within = derived["n"], derived["n_window"]
    prior = post.prior_n()
    after, before = float(np.mean(n >= 1)), float(np.mean(prior >= 1)) if len(prior) else np.nan
    sentences = [*post.warnings, f"The branching ratio n is {_spelled(n)}."]
    if np.median(n - within) > 0.01:
        sentences.append(f"Only {_spelled(within)} of it acts within the window; the rest is extrapolated.")
    if np.median(derived.get("n_clock", 0)) > 0.005:
        sentences.append(
            f"Of it, {_spelled(derived['n_clock'])} is in terms within five ticks of the clock, where the treatment "
            f"of the stamps shapes the fit; {_spelled(derived['n_resolved'])} lies beyond."
        )
    known = f"; the prior gave it {percent(before)}" * bool(len(prior))
    sentences.append(f"The probability that n is 1 or more is {percent(after)}{known}.")
    return Criticality(n, within, after, before, (*sentences, *process.caveats))


def knot_sensitivity(
    model: Model,
    events: Events,
    spacings: Sequence[float] | None = None,
    *,
    method: str = "mle",
    seed: int | None = None,
) -> pd.DataFrame:
    """`n` and its 90% interval with a constant baseline (spacing `inf`), and with knots at each spacing in seconds.

    A stiff baseline turns slow changes of the rate into self-excitation, and a loose one absorbs real slow
    excitation, so trust `n` as far as it stays level. `method` is "mle" or "nuts".
    """
    fit = fitter(method, seed)
    if spacings is None:
        longest = np.diff(events.segments).max()
        spacings = [s for s in SPACINGS if 20 * events.duration / len(events) <= s <= longest / 2]
    table = {}
    for spacing in (np.inf, *spacings):
        baseline = ConstantBaseline() if spacing == np.inf else SpanBaseline(spacing)
        result = fit(model.changed(baseline=baseline, scales=None), events)
        row = result.summary().loc["n"]
        table[spacing] = {"n": row.iloc[0], "lower": row["lower"], "upper": row["upper"], "aic": result.aic}
        table[spacing] |= {"parameters": result.n_parameters} | (
            {"converged": result.converged} if method == "nuts" else {}
        )
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("spacing")
