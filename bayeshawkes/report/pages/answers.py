"""The opening of a report on fits: five questions, answered in plain words."""

import re
from collections.abc import Mapping

import pandas as pd

from ...analysis.comparison import ranked
from ...analysis.findings import failed_tests, findings
from ...analysis.sloppiness import sloppiness
from ...inference.results import Fit, Posterior
from ...processes.hawkes_process import HawkesProcess
from ...processes.typed_process import TypedProcess
from ..rounding import rounded, to_error, with_bounds, with_error
from ..text import verdict

type Results = Mapping[str, Fit | Posterior]
"""By name, best first."""

SHARE, TIMESCALES, WINNER, TESTED, CONVERGED = QUESTIONS = (
    "How much is self-excited?",
    "Which timescales are resolved?",
    "Which model wins?",
    "Does it pass the tests?",
    "Did sampling converge?",
)
# A timescale counts as resolved if its 90% interval spans less than this factor.
RESOLVED_FACTOR, MOST_LISTED = 10, 6
AIC_TIE, AIC_DECISIVE = 2, 10
MISFITS = {
    "Kolmogorov-Smirnov": "the gaps between events do not have the distribution that it predicts",
    "excess dispersion": "the gaps vary more, or less, than it predicts",
    "Ljung-Box": "it leaves some clustering unexplained",
}


def self_exciting(results: Results) -> dict[str, Fit | Posterior]:
    return {name: result for name, result in results.items() if isinstance(result.process, HawkesProcess)}


def has_sloppiness(result: Fit | Posterior) -> bool:
    process = result.process
    return (
        isinstance(result, Posterior) and isinstance(process, HawkesProcess) and not isinstance(process, TypedProcess)
    )


def bounds(summary: pd.DataFrame, row: str) -> tuple[float, float, float]:
    return tuple(summary.loc[row, [summary.columns[0], "lower", "upper"]])


def unconverged(results: Results) -> list[str]:
    """A sentence for each run of the sampler that failed its checks."""
    runs = [(name, run) for name, x in results.items() if isinstance(x, Posterior) for run in (x, x.spread) if run]
    return [f"{name}: {warning}" for name, run in runs for warning in run.warnings]


def _share(results: Results) -> list[str]:
    best, hawkes = next(iter(results)), self_exciting(results)
    if not hawkes:
        return ["None, by assumption.", *findings(results[best])]
    name, result = next(iter(hawkes.items()))
    n, lower, upper = bounds(result.summary(), "n")
    share, low, high = rounded(100 * n, 100 * lower, 100 * upper)
    lead = f"About {share}% of the events are triggered by earlier events"
    if n >= 1:
        lead = f"Nearly all of it: each event triggers {with_bounds(n, lower, upper)} more, which cannot last"
    elif low:
        lead += f" (90% interval {low}% to {high}%)" if upper < 1 else f" (90% interval from {low}% to all of them)"
    lines = [f"{lead}, according to {name}."]
    if name != best:
        lines[0] = f"Perhaps none: the best model, {best}, explains the clustering by a hidden rate that drifts."
        lines.append(f"{lead}, according to {name}, the best of the self-exciting models.")
    lines.append("The branching ratio n is the mean number of events that one event triggers; at 1 they never die out.")
    elsewhere = sloppiness(result).sentences if isinstance(result, Posterior) and has_sloppiness(result) else ()
    return lines + [sentence for sentence in findings(result) if sentence not in elsewhere]


def _timescale(summary: pd.DataFrame, row: str) -> tuple[bool, str]:
    """Whether it is resolved, and its description."""
    (value, lower, upper), note = bounds(summary, row), summary.loc[row, "note"]
    text = with_bounds(value, lower, upper, "s") + (f" for {note}" if "->" in note else "")
    if (weight := row.replace("tau", "branching")) in summary.index:
        text += f" carries a branching ratio of {with_bounds(*bounds(summary, weight))}"
    doubt = "" if "->" in note else note
    doubt = doubt or ("" if upper < RESOLVED_FACTOR * lower else f"not known within a factor of {RESOLVED_FACTOR}")
    return not doubt, text + (f", and is not resolved ({doubt})" if doubt else "")


def _timescales_of(name: str, result: Fit | Posterior) -> list[str]:
    summary, lines = result.summary(), []
    if "epsilon" in summary.index:
        start = with_bounds(*bounds(summary, "tau0"), "s") + (f", {x}," if (x := summary.loc["tau0", "note"]) else "")
        lines += [
            f"{name} is a power law, which spreads the excitation over many timescales and singles out none.",
            f"It starts at {start} and falls with the exponent 1 + {with_bounds(*bounds(summary, 'epsilon'))}.",
        ]
    if terms := [_timescale(summary, row) for row in summary.index if re.match(r"tau\[", row)]:
        resolved = [
            row for row, (good, _) in zip(summary.filter(regex=r"^tau\[", axis=0).index, terms, strict=True) if good
        ]
        values = ", ".join(f"{rounded(*bounds(summary, row))[0]} s" for row in resolved[:MOST_LISTED])
        lines.append(f"{name} resolves {len(resolved) or 'none'} of its {len(terms)}{': ' * bool(values)}{values}.")
        lines += [f"The timescale of {text}." for _, text in terms] if len(terms) <= MOST_LISTED else []
    if isinstance(result, Posterior) and has_sloppiness(result) and len((found := sloppiness(result)).timescales):
        lines.append(found.sentences[len(result.warnings)])
    return lines or [f"{name} has a power law for each pair of types, which singles out no timescale."]


def _timescales(results: Results) -> list[str]:
    """Those of the best self-exciting model; after a power law, also those of the best sum of exponentials."""
    if not (hawkes := self_exciting(results)):
        return ["None: the driven model has no kernel, and its rate drifts on all timescales."]
    sums = [name for name, result in hawkes.items() if "epsilon" not in result.params]
    names = dict.fromkeys([next(iter(hawkes)), *sums[:1]])
    return [line for name in names for line in _timescales_of(name, hawkes[name])]


def _margins(comparison: pd.DataFrame) -> list[str]:
    table, criterion = ranked(comparison)
    lines, others = [], table.iloc[1:]
    if criterion == "LOO" and len(scored := others.dropna(subset="d_loo")):
        gap, error = scored.iloc[0][["d_loo", "dse_loo"]]
        lines.append(
            f"It leads {scored.index[0]} by {with_error(gap, error)} in LOO, the log score of events left out of the "
            f"fit, which is {'a clear lead' if gap > 2 * error else 'too close to call'}."
        )
        others = others.drop(scored.index)
    if len(others):
        gap = others["aic"].iloc[0] - table["aic"].iloc[0]
        strength = "decisive" if gap > AIC_DECISIVE else "some evidence" if gap > AIC_TIE else "too close to call"
        lines.append(
            f"It leads {others.index[0]} by {to_error(gap, max(1, abs(gap) / 100))} in AIC, a score of fit that "
            f"charges for each parameter, which is {strength}."
        )
    return lines


def _tested(lines: list[str], tests: pd.DataFrame) -> list[str]:
    if not (failed := failed_tests(tests)):
        return ["Yes.", *lines]
    meaning = "; ".join(MISFITS[test] for test in failed)
    return ["No.", lines[0], f"That is: {meaning}. So take its intervals as too narrow.", *lines[1:]]


def _converged(results: Results) -> list[str]:
    sampled = {name: result for name, result in results.items() if isinstance(result, Posterior)}
    if not sampled:
        return ["Nothing was sampled.", "These are point estimates, with intervals from the likelihood's curvature."]
    if failed := unconverged(results):
        return ["No.", *failed, "Do not rely on those models' numbers; sample again with more draws."]
    name, first = next(iter(sampled.items()))
    points = [name for name in results if name not in sampled]
    lead = "Yes." if len(sampled) == 1 else f"Yes, for all {len(sampled)} sampled models."
    return [lead, f"{name}: {first.convergence}.", *([f"Not sampled: {', '.join(points)}."] if points else [])]


def answers(results: Results, comparison: pd.DataFrame, tests: pd.DataFrame) -> dict[str, list[str]]:
    """`tests` are those of the best result."""
    lines = verdict(comparison, next(iter(results.values())), tests)
    winner = [lines.pop(0), *_margins(comparison)] if len(results) > 1 else [f"Only {next(iter(results))} was fitted."]
    found = _share(results), _timescales(results), winner, _tested(lines, tests), _converged(results)
    return dict(zip(QUESTIONS, found, strict=True))
