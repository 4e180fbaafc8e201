"""What a result says, in sentences, whatever its model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..inference.results import Fit, Posterior, Sampled
from ..model.process import Process
from .answer import Answer
from .criticality import criticality, with_interval
from .excitation import excitation
from .factors import factor_sentences
from .residuals import LEVEL, TESTS
from .sloppiness import sloppiness
from .variation import seasonal_profile


def failed_tests(tests: pd.DataFrame) -> list[str]:
    """The tests that reject at the 5% level: in most draws, or else at the point estimate."""
    failed = tests["rejected"] > 0.5 if "rejected" in tests else tests["p_value"] < LEVEL
    return [TESTS[test] for test in tests.index[failed]]


def _spelled(summary: pd.DataFrame, row: str) -> str:
    return with_interval(*summary.loc[row, ["lower", summary.columns[0], "upper"]])


def _extras(result: Fit | Sampled, process: Process, summary: pd.DataFrame) -> list[str]:
    sentences: list[str] = []
    if process.type_names:
        sentences += excitation(result).sentences
    if process.tables:
        sentences += factor_sentences(result)
    if process.windows:
        sentences.append(f"Between the windows, n has a standard deviation of {_spelled(summary, 'n_spread')}.")
    if process.marks:
        sentences.append(f"A trade excites as its size to the power {_spelled(summary, 'size_exponent')}.")
    if process.seasons:
        total = seasonal_profile(result).loc["total", "median"]
        sentences.append(
            f"Over the day, the branching ratio runs from {total.min():.2f} at hour {total.idxmin() % 24:.3g} "
            f"to {total.max():.2f} at hour {total.idxmax() % 24:.3g}."
        )
    return sentences


def answer_sentences(found: Answer, results: Mapping[str, Fit | Sampled]) -> list[str]:
    """The answer, and what else a reader must know of the fits behind it."""
    best = results[found.model[0]]
    warnings = [f"{name}: {text}" for name in found.model for text in getattr(results[name], "warnings", ())]
    rival = min(results, key=lambda name: np.nan_to_num(results[name].aic, nan=np.inf))
    driven = f"{rival} fits better than these, with a hidden rate that drifts in place of excitation."
    rivals = [driven] * (not results[rival].process.kernel)
    effects = factor_sentences(best) if best.process.tables else []
    return [*found.sentences, *effects, *rivals, *best.process.caveats, *best.feature_sentences, *warnings]


def findings(result: Fit | Sampled) -> list[str]:
    """How much is self-excited, on which timescales, what any extras found, and what the model cannot see."""
    process = result.process
    if not process.kernel:
        drift = "This model explains the clustering by a hidden rate that drifts, in place of excitation."
        return [*(result.warnings if isinstance(result, Posterior) else ()), drift, *process.caveats]
    summary = result.summary()
    if isinstance(result, Fit):
        core = [f"The branching ratio n is {_spelled(summary, 'n')}."]
        if result.profile is None and summary["note"].str.startswith("near its upper bound").any():
            core.append("A timescale is near its upper bound, where a term mimics the baseline, so n may be too high.")
    else:
        core = [
            *criticality(result).sentences,
            *(sloppiness(result).sentences if isinstance(result, Posterior) else ()),
        ]
    return list(dict.fromkeys([*core, *_extras(result, process, summary), *process.caveats]))
