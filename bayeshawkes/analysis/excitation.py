"""Who excites whom, in a model with types, and whether the cross terms are zero."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from ..arrays import Floats, trailing
from ..inference.optimize import fit_mle
from ..inference.results import Fit, Sampled
from ..model.hawkes.process import HawkesProcess
from ..model.parameters import rows
from ..model.process import Process
from .entries import entries_sentence, entries_text, kept_entries
from .residuals import DRAWS, LAGS, LEVEL, residual_tests
from .validation import multivariate_process_of


@dataclass(frozen=True, eq=False, repr=False)
class Excitation:
    """`matrix.loc[source, target]` is the mean number of the target's events that one of the source's triggers."""

    matrix: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    radius: Floats
    """Draws of the matrix's spectral radius, which is `n`; one value for a point estimate."""
    cross_test: pd.Series | None
    """Against the model with no cross terms: the gains in `loglik` and `aic`, and a `p_value`."""
    sentences: tuple[str, ...]
    entries: pd.DataFrame | None = None
    """Of a sparse fit, in place of `cross_test`: each entry that was kept, its `p_value`, and if it is `certain`."""

    def __repr__(self) -> str:
        if self.entries is not None:
            return "\n".join([entries_text(self.entries), *self.sentences])
        cells = self.matrix.map("{:.3f}".format)
        bounds = " (" + self.lower.map("{:.3f}".format) + " to " + self.upper.map("{:.3f}".format) + ")"
        return "\n".join([(cells + bounds.where(self.lower.notna(), "")).to_string(), *self.sentences])


def labelled(process: Process, entries: ArrayLike) -> pd.DataFrame:
    names = list(process.type_names)
    return pd.DataFrame(
        np.reshape(entries, (len(names), -1)), pd.Index(names, name="source"), pd.Index(names, name="target")
    )


def _cross_test(result: Fit | Sampled, process: HawkesProcess) -> tuple[pd.Series, str]:
    fixed, weights = dict(process.spec.fixed), {"excitation", *process.kernel.weights}
    for name in weights & set(fixed):  # Those of the cross terms no longer hold.
        value = np.array(fixed[name], float)
        fixed[name] = np.where(trailing(np.eye(len(value), dtype=bool), value.ndim - 2), value, np.nan)
    apart = fit_mle(process.model.changed(cross=False, fixed=fixed), result.events)
    if isinstance(result, Fit) and result.method == "map":
        result = fit_mle(process.model, result.events)
    gain, extra = max(result.loglik - apart.loglik, 0.0), result.n_parameters - apart.n_parameters
    # The weights cannot be negative, so a chi-square with all their degrees of freedom errs towards zero.
    test = pd.Series(
        {"loglik": gain, "parameters": extra, "aic": apart.aic - result.aic, "p_value": chdtrc(extra, 2 * gain)}
    )
    verdict = "The cross terms are not all zero" if test["p_value"] < LEVEL else "The cross terms may all be zero"
    p = "p < 1e-10" if test["p_value"] < 1e-10 else f"p = {test['p_value']:.2g}"
    return test, f"{verdict}: their {extra} parameters raise the log-likelihood by {gain:.1f} ({p})."


def excitation(result: Fit | Sampled, prob: float = 0.9) -> Excitation:
    """The branching matrix with its intervals, and a test that fits the model again without its cross terms."""
    process, summary = multivariate_process_of(result, "The branching matrix"), result.summary(prob)
    cells = summary.reindex(list(rows({"excitation": process.types.absent}))).fillna({summary.columns[0]: 0.0})
    matrix, lower, upper = (labelled(process, cells[x].to_numpy()) for x in (summary.columns[0], "lower", "upper"))
    test, sentences, entries = None, [], kept_entries(result, prob)
    crossing = process.types.source != process.types.target
    if not np.isnan(result.aic) and np.any(process.free_totals() & crossing & (process.data.get("held", -1) < 0)):
        test, verdict = (
            _cross_test(result, process) if entries is None else (None, entries_sentence(entries, crossing.sum()))
        )
        triggered = matrix.to_numpy() * process.types.counts[:, None]
        share = 1 - np.trace(triggered) / max(triggered.sum(), 1e-300)
        sentences = [verdict, f"Of the triggered events, {share:.0%} were triggered by another type."]
        sentences = sentences if triggered.any() else [verdict]
    warnings = result.warnings if isinstance(result, Sampled) else []
    return Excitation(matrix, lower, upper, result.draws()["n"], test, (*warnings, *sentences), entries)


def type_tests(result: Fit | Sampled, *, lags: int = LAGS, draws: int = DRAWS) -> pd.DataFrame:
    """`residual_tests` for each type that has two events or more."""
    process = multivariate_process_of(result, "A test by type")
    names = [name for name, count in zip(process.type_names, process.types.counts, strict=True) if count > 1]
    tests = {name: residual_tests(result, lags=lags, draws=draws, of_type=name) for name in names}
    return pd.concat(tests, names=["type"])
