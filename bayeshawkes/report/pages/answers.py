"""The opening of a report on fits: five questions, answered in plain words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...analysis.answer import Answer, answer
from ...analysis.comparison import ranked
from ...analysis.findings import answer_sentences, failed_tests, findings
from ...analysis.sloppiness import group_timescales, sloppiness
from ...analysis.validation import hawkes_process_of
from ...events.cleaning import plural
from ...events.layout import listing
from ...inference.results import Fit, Posterior, Sampled, interval
from ...model.hawkes.process import HawkesProcess
from ...model.parameters import rows
from ...model.scales import CLOCK_TICKS
from ..plots.canvas import PROB
from ..rounding import duration, with_bounds, with_error
from ..text import verdict

type Results = Mapping[str, Fit | Sampled]
"""By name, best first."""

QUESTIONS = (
    "How much is self-excited?",
    "Which timescales are resolved?",
    "Which model wins?",
    "Does it pass the tests?",
    "Did sampling converge?",
)
# A timescale counts as resolved if its 90% interval spans less than this factor.
RESOLVED_FACTOR, MOST_LISTED = 10, 6
CLOCK_LIMITED = "too near the clock's tick"
# The short answer carries a doubt if more than this much of n acts beyond the window.
DOUBTFUL = 0.05
AIC_TIE, AIC_DECISIVE = 2, 10
MISFITS = {
    "Kolmogorov-Smirnov": "the gaps between events do not have the distribution that it predicts",
    "excess dispersion": "the gaps vary more, or less, than it predicts",
    "Ljung-Box": "it leaves some clustering unexplained",
}


def self_exciting(results: Results) -> dict[str, Fit | Sampled]:
    return {name: result for name, result in results.items() if result.process.kernel}


def bounds(summary: pd.DataFrame, row: str) -> tuple[float, float, float]:
    return tuple(summary.loc[row, [summary.columns[0], "lower", "upper"]])


def unconverged(results: Results) -> list[str]:
    """A sentence for each run of the sampler that failed its checks."""
    runs = [(name, run) for name, x in results.items() if isinstance(x, Sampled) for run in (x, x.spread) if run]
    return [f"{name}: {warning}" for name, run in runs for warning in run.warnings]


def _findings(result: Fit | Sampled) -> list[str]:
    """Without the warnings, which the page gives above."""
    return [sentence for sentence in findings(result) if sentence not in getattr(result, "warnings", ())]


def _triggered(result: Fit | Sampled, found: Answer) -> tuple[float, float, float]:
    """The share of the events that are triggered, with its interval. Without types that is `n`."""
    if not (process := hawkes_process_of(result, "A share")).type_names:
        return found.n, found.lower, found.upper
    lower, median, upper = interval(
        result.draws()["excitation"].sum(-1) @ process.types.counts / len(result.events), PROB
    ).values()
    return float(median), float(lower), float(upper)


def _share(results: Results) -> list[str]:
    if (found := answer(results)) is None:
        return ["None, by assumption.", *_findings(next(iter(results.values())))]
    summary = (result := results[found.model[0]]).summary()
    value, lower, upper = _triggered(result, found)
    share, low, high = (f"{x:.{int(upper - lower < 0.02 and upper > lower)}%}" for x in (value, lower, upper))
    lead = f"About {share} of the events are triggered by earlier events"
    if value >= 1:
        lead = f"Nearly all of it: each event triggers {with_bounds(value, lower, upper)} more, which cannot last"
    elif upper > lower:
        lead += f" (90% interval {low} to {high})" if upper < 1 else f" (90% interval from {low} to all of them)"
    extrapolated = bounds(summary, "n")[0] - (within := bounds(summary, "n_window")[0])
    doubt = " That is doubtful: it counts excitation too slow for this record to show." * bool(extrapolated > DOUBTFUL)
    names = found.model[:1] if result.process.type_names else found.model
    lines = [f"{lead}, according to {', '.join(names)}.{doubt}", *answer_sentences(found, results)]
    meaning = "One event triggers n more on average."
    if result.process.type_names:
        meaning = "With types, n is not that share: it is the ratio of each generation of events to the one before."
    lines.append(f"{meaning} At n = 1 or above, a burst need never die out.")
    elsewhere = sloppiness(result).sentences if isinstance(result, Posterior) else ()
    own = [x for x in _findings(result) if x not in (*elsewhere, *lines) and not x.startswith("The branching ratio n")]
    lines += [f"By {found.model[0]} alone: {' '.join(own)}"] * bool(own)
    if isinstance(result, Fit) and extrapolated > 0.01:
        lines.append(f"Only {within:.2f} of n acts within the window; the rest is extrapolated.")
    return lines


def _distinct(post: Posterior, process: HawkesProcess, count: int) -> pd.DataFrame:
    """A summary of the distinct timescales, over the draws that show `count` of them."""
    mass, centre, real = group_timescales(*process.average_terms(post.draws()), len(post.events), post.events.duration)
    real &= (real.sum(1) == count)[:, None]
    draws = {"branching": mass[real].reshape(-1, count), "tau": centre[real].reshape(-1, count)}
    named, notes = rows(draws, draw_axes=1), process.notes(draws)
    table = pd.DataFrame(interval(np.transpose(list(named.values())), PROB), list(named))
    return table[["median", "lower", "upper"]].assign(note=[notes.get(row, "") for row in named])


def _timescale(summary: pd.DataFrame, row: str, tick: float) -> tuple[bool, str]:
    """Whether it is resolved, and its description."""
    (value, lower, upper), doubt = bounds(summary, row), summary.loc[row, "note"]
    text = duration(value, lower, upper)
    if paired := "," in row:
        text, doubt = f"{text} for {doubt}", CLOCK_LIMITED * bool(value <= CLOCK_TICKS * tick)
    if (weight := row.replace("tau", "branching")) in summary.index:
        amount = with_bounds(*bounds(summary, weight)) if bounds(summary, weight)[0] > 1e-6 else "nothing"
        text += f" adds {amount} to {'its branching ratio' if paired else 'n'}"
        text += " and to what falls in dead time" * ("n_dead" in summary.index)
        doubt = doubt or ("" if summary.loc[weight, "lower"] > 0 else "it may add nothing")
    doubt = doubt or ("" if upper < RESOLVED_FACTOR * lower else f"not known within a factor of {RESOLVED_FACTOR}")
    return (
        not doubt,
        f"{text}. Not resolved: {doubt.replace('clock-limited', CLOCK_LIMITED).removeprefix('no interval: ')}."
        if doubt
        else f"{text}.",
    )


def _timescales_of(name: str, result: Fit | Sampled) -> list[str]:
    if not isinstance(result, Fit | Posterior):
        return [f"{name} is your own model, which sets its timescales: see its kernel and its parameters."]
    summary, lines, counted = result.summary(), [], []
    parts = result.process.kernel.parts
    if len(parts) == 1 and parts[0].kernel.built_in and "epsilon" in summary.index:
        start = duration(*bounds(summary, "tau0")) + (f", {x}," if (x := summary.loc["tau0", "note"]) else "")
        lines += [
            f"{name} has a power law, which spreads the excitation over many timescales and singles out none.",
            f"It starts at {start} and falls with the exponent 1 + {with_bounds(*bounds(summary, 'epsilon'))}.",
        ]
    elif parts:
        kernels, each = (
            " plus ".join(part.kernel.words for part in parts),
            " for each pair of types" * ("tau0" not in summary.index and "tau0" in result.params),
        )
        lines.append(f"{name} has {kernels}{each}, which singles out no timescale: see its parameters.")
    if isinstance(result, Posterior) and len((found := sloppiness(result)).timescales):
        counted, count = [found.sentences[len(result.warnings)]], int(found.timescales.idxmax())
        if not count:
            return [f"None: no timescale of {name} carries real weight.", *counted]
        # A spare term trades places with the real ones, so no term's own interval would describe a timescale.
        if count < len(found.timescales) - 1:
            summary = _distinct(result, hawkes_process_of(result, "A timescale"), count)
    kept = summary.index[summary.index.str.startswith("tau[") & ~summary["note"].str.endswith(": left out")]
    if terms := {row: _timescale(summary, row, result.events.resolution) for row in kept}:
        resolved = [duration(bounds(summary, row)[0]) for row, (good, _) in terms.items() if good]
        listed = f": {listing(resolved, MOST_LISTED)}" if resolved else ""
        lines.append(f"{name} has {plural(len(terms), 'timescale')}, and resolves {len(resolved) or 'none'}{listed}.")
        lines += [text for _, text in terms.values()] if len(terms) <= MOST_LISTED else []
    return lines + counted


def _timescales(results: Results) -> list[str]:
    """Those of the best self-exciting model; after a power law, also those of the best sum of exponentials."""
    if not (hawkes := self_exciting(results)):
        return ["None: the driven model has no kernel, and its rate drifts on all timescales."]
    sums = [name for name, result in hawkes.items() if not result.process.kernel.parts]
    names = dict.fromkeys([next(iter(hawkes)), *sums[:1]])
    lines = [line for name in names for line in _timescales_of(name, hawkes[name])]
    return [f"None, if {next(iter(results))} is right: it has no kernel."] * (next(iter(results)) not in hawkes) + lines


def _margin(table: pd.DataFrame, rival: str, by_loo: bool) -> str:
    if by_loo and not np.isnan(gap := table.loc[rival, "d_loo"]):
        strength = "a clear lead" if gap > 2 * (error := table.loc[rival, "dse_loo"]) else "too close to call"
        return f"It leads {rival} by {with_error(gap, error)} in LOO, a score of prediction: {strength}."
    if np.isnan(gap := table.loc[rival, "d_aic"]):
        return f"It and {rival} share no score, so they cannot be ranked: sample both to compare them by LOO."
    strength = "decisive" if gap > AIC_DECISIVE else "some evidence" if gap > AIC_TIE else "too close to call"
    leader = "It" if (name := table["aic"].idxmin()) == table.index[0] else name
    return f"{leader} leads {rival} by {gap:,.{int(gap < 100)}f} in AIC, a score of fit less complexity: {strength}."


def _margins(results: Results, comparison: pd.DataFrame) -> list[str]:
    """The lead over the next model, and over the best one that explains the clustering the other way."""
    (table, criterion), hawkes, (best, *others) = ranked(comparison), self_exciting(results), results
    opposed = [name for name in others if (name in hawkes) != (best in hawkes)]
    return [_margin(table, rival, criterion == "LOO") for rival in dict.fromkeys(others[:1] + opposed[:1])]


def _tested(lines: list[str], tests: pd.DataFrame) -> list[str]:
    if not (failed := failed_tests(tests)):
        return ["Yes.", *lines]
    meaning = "; ".join(MISFITS[test] for test in failed)
    return [
        "No.",
        lines[0],
        f"That is: {meaning}. Its intervals assume that it is right, so they may be too narrow.",
        *lines[1:],
    ]


def _converged(results: Results) -> list[str]:
    sampled = {name: result for name, result in results.items() if isinstance(result, Sampled)}
    if not sampled:
        return ["Nothing was sampled.", "These are point estimates, with intervals from the likelihood."]
    if failed := unconverged(results):
        return ["No.", *failed, "Do not rely on those models' numbers; sample again with more draws."]
    name, first = next(iter(sampled.items()))
    points = [name for name in results if name not in sampled]
    lead = "Yes." if len(sampled) == 1 else "Yes, for every sampled model."
    return [lead, f"{name}: {first.convergence}.", *([f"Not sampled: {', '.join(points)}."] if points else [])]


def answers(results: Results, comparison: pd.DataFrame, tests: pd.DataFrame) -> dict[str, list[str]]:
    """`tests` are those of the best result."""
    lines = verdict(comparison, next(iter(results.values())), tests)
    winner = (
        [lines.pop(0), *_margins(results, comparison)]
        if len(results) > 1
        else [f"Only {next(iter(results))} was fitted."]
    )
    found = _share(results), _timescales(results), winner, _tested(lines, tests), _converged(results)
    return dict(zip(QUESTIONS, found, strict=True))
