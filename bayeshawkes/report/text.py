"""Fits, tests and comparisons as plain text and as plain data."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from ..analysis.answer import Answer
from ..analysis.comparison import ranked
from ..analysis.criticality import criticality
from ..analysis.entries import entries_text, kept_entries
from ..analysis.excitation import labelled, type_tests
from ..analysis.factors import factor_data
from ..analysis.findings import answer_sentences, failed_tests, findings
from ..analysis.residuals import FIRST_LAG, LEVEL, TESTS
from ..analysis.variation import pooled_windows, seasonal_profile
from ..events.layout import listing
from ..inference.results import Fit, Posterior, Result

ALTERNATIVES = "n under other choices, by maximum likelihood, with 90% intervals"


@runtime_checkable
class Analysed(Protocol):
    """What `analyze` returns."""

    @property
    def results(self) -> Mapping[str, Fit | Posterior]: ...

    @property
    def comparison(self) -> pd.DataFrame: ...

    @property
    def alternatives(self) -> pd.DataFrame | None: ...

    @property
    def answer(self) -> Answer | None: ...

    @property
    def tests(self) -> Mapping[str, pd.DataFrame]: ...

    @property
    def lags(self) -> int: ...


def _by_first_level(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {name: table.loc[name] for name in table.index.unique(0)}


def result_data(result: Fit | Posterior, tests: pd.DataFrame, lags: int) -> dict[str, Any]:
    process = result.process
    data = {"model": str(result.resolved), "params": result.params, "summary": result.summary(), "tests": tests}
    if process.latent:
        data["features"] = result.features.to_dict("records")
    if process.type_names:
        data |= {
            "excitation": labelled(process, result.params["excitation"]),
            "type_tests": _by_first_level(type_tests(result, lags=lags)),
        }
    if (entries := kept_entries(result)) is not None:
        data["entries"] = entries.reset_index().to_dict("records")
    if process.windows:
        data["windows"] = pooled_windows(result)
    if process.tables:
        data["factors"] = factor_data(result)
    if process.seasons:
        data["seasonal_profile"] = _by_first_level(seasonal_profile(result))
    if isinstance(result, Fit):
        return data | {"errors": result.errors}
    if process.kernel:
        critical = criticality(result)
        data |= {"p_critical": critical.probability, "prior_p_critical": critical.prior_probability}
    return data | {
        "mle": result.mle.params,
        "errors": result.mle.errors,
        "convergence": asdict(result.convergence),
        "positions_sampled": result.spread is not None,
    }


def analysis_data(analysis: Analysed) -> dict[str, Any]:
    scores = analysis.comparison.to_dict("index")
    models = {
        name: result_data(x, analysis.tests[name], analysis.lags) | scores[name] for name, x in analysis.results.items()
    }
    found = analysis.answer and vars(analysis.answer)
    return {
        "best": analysis.comparison.index[0],
        "answer": found,
        "alternatives": analysis.alternatives,
        "models": models,
    }


def answer_text(found: Answer | None, results: Mapping[str, Fit | Posterior], others: pd.DataFrame | None) -> list[str]:
    """Paragraphs: the answer with its split by lag, and the table of `alternatives`."""
    lines = [] if found is None else [*answer_sentences(found, results), found.table.rename_axis(None).to_string()]
    table = (
        []
        if others is None
        else [ALTERNATIVES, others.rename_axis(None).to_string(float_format="{:.2f}".format, na_rep="")]
    )
    return ["\n".join(part) for part in (lines, table) if part]


def _test_lines(tests: pd.DataFrame, lags: int) -> list[str]:
    names, lines = TESTS | {"lb": f"Ljung-Box, lags {FIRST_LAG}-{FIRST_LAG + lags - 1}"}, []
    for test, row in tests.iterrows():
        line = f"{names[str(test)]:<21} p = {row['p_value']:<8.2g}"
        if "rejected" in row:
            spread = f"{row['p_lower']:.2g} to {row['p_upper']:.2g}"
            line += f" at the MLE; {spread} over draws, of which {row['rejected']:.0%} reject"
        lines.append(line.rstrip() + (f" ({row['warning']})" if "warning" in row else ""))
    return lines


def result_text(result: Fit | Posterior, data: dict[str, Any], lags: int) -> str:
    """The parameters with intervals, and the three residual tests. `data` is the result's `result_data`."""
    lines = [repr(result), *_test_lines(data["tests"], lags)]
    if (entries := kept_entries(result)) is not None:
        failed = [name for name, tests in data["type_tests"].items() if failed_tests(tests)]
        each = f"{len(failed)} of {len(data['type_tests'])} types alone fail a test at the {LEVEL:.0%} level"
        return "\n".join([*lines, each + f": {listing(failed, 10)}" * bool(failed), entries_text(entries)])
    for name, tests in data.get("type_tests", {}).items():
        lines += [f"Of {name} alone:", *(f"  {line}" for line in _test_lines(tests, lags))]
    tables = [data[name] for name in ("excitation", "windows") if name in data]
    return "\n".join([*lines, *(table.to_string(float_format="{:.3f}".format, max_rows=30) for table in tables)])


def verdict(table: pd.DataFrame, best: Result, tests: pd.DataFrame) -> list[str]:
    """Which model of a comparison is best, and whether it passes its tests."""
    table, criterion = ranked(table)
    name, lines = table.index[0], []
    if len(table) > 1:
        alone = criterion == "AIC" and table["aic"].count() == 1
        lines.append(f"Only {name} has an AIC." if alone else f"{name} is best by {criterion}.")
        if "learned" in table and "d_loo" in table and criterion == "AIC":
            lines[-1] += " LOO does not decide, since a learned baseline has seen each event's future."
        if criterion == "LOO" and (close := list(table.index[1:][(table["d_loo"] <= 2 * table["dse_loo"]).iloc[1:]])):
            lines[-1] += f" Within two standard errors of it: {', '.join(close)}."
    outcome = f"fails these tests: {', '.join(failed)}" if (failed := failed_tests(tests)) else "passes all three tests"
    lines.append(f"At the {LEVEL:.0%} level{', in most draws,' if 'rejected' in tests else ''} {name} {outcome}.")
    if isinstance(best, Posterior) and best.spread is not None:
        lines.append(
            f"All models were compared on one spreading of the tied stamps. {name} alone was then sampled "
            "with each event's position in its tick, and its parameters and draws' tests come from that."
        )
    return lines


def comparison_text(table: pd.DataFrame, best: Fit | Posterior, tests: pd.DataFrame) -> str:
    """The comparison, and what its best model says."""
    weights = dict.fromkeys(("w_aic", "w_loo"), "{:.2f}".format)
    shown = (
        table.drop(columns="learned", errors="ignore")
        .rename_axis(None)
        .to_string(float_format="{:.1f}".format, formatters=weights, na_rep="")
    )
    heading = "Comparison, best first (d: behind the best; w: Akaike and stacking weights)"
    return "\n".join(
        [
            heading,
            shown.replace("<NA>", "    "),
            "",
            *verdict(table, best, tests),
            f"By {ranked(table)[0].index[0]} alone:",
            *(f"  {line}" for line in findings(best)),
        ]
    )
