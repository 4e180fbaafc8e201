"""Fits, tests and comparisons as plain text and as plain data."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from ..analysis.criticality import criticality
from ..analysis.residuals import FIRST_LAG, TESTS
from ..analysis.sloppiness import sloppiness
from ..inference.results import Fit, Posterior

LEVEL = 0.05


def result_data(result: Fit | Posterior, tests: pd.DataFrame) -> dict[str, Any]:
    data = {"model": str(result.resolved), "params": result.params, "summary": result.summary(), "tests": tests}
    if isinstance(result, Fit):
        return data | {"errors": result.errors}
    critical = criticality(result)
    return data | {
        "mle": result.mle.params,
        "errors": result.mle.errors,
        "convergence": asdict(result.convergence),
        "positions_sampled": result.spread is not None,
        "p_critical": critical.probability,
        "prior_p_critical": critical.prior_probability,
    }


def result_text(result: Fit | Posterior, tests: pd.DataFrame, lags: int) -> str:
    """The parameters with intervals, and the three residual tests."""
    names = TESTS | {"lb": f"Ljung-Box, lags {FIRST_LAG}-{FIRST_LAG + lags - 1}"}
    lines = [repr(result)]
    for test, row in tests.iterrows():
        line = f"{names[str(test)]:<21} p = {row['p_value']:<8.2g}"
        if "rejected" in row:
            spread = f"{row['p_lower']:.2g} to {row['p_upper']:.2g}"
            line += f" at the MLE; {spread} over draws, of which {row['rejected']:.0%} reject"
        lines.append(line.rstrip() + (f" ({row['warning']})" if "warning" in row else ""))
    return "\n".join(lines)


def comparison_text(table: pd.DataFrame, best: Fit | Posterior, tests: pd.DataFrame) -> str:
    """The comparison, and what its best model says."""
    weights = dict.fromkeys(("w_aic", "w_loo"), "{:.2f}".format)
    shown = table.rename_axis(None).to_string(float_format="{:.1f}".format, formatters=weights)
    name, criterion = table.index[0], "LOO" if "d_loo" in table else "AIC"
    lines = ["Comparison, best first (d: behind the best; w: Akaike and stacking weights)", shown, ""]
    if len(table) > 1:
        lines.append(f"{name} is best by {criterion}.")
        if criterion == "LOO" and (close := list(table.index[1:][(table["d_loo"] <= 2 * table["dse_loo"]).iloc[1:]])):
            lines[-1] += f" Within two standard errors of it: {', '.join(close)}."
    failed = tests["rejected"] > 0.5 if "rejected" in tests else tests["p_value"] < LEVEL
    verdict = (
        f"fails these tests: {', '.join(TESTS[test] for test in tests.index[failed])}"
        if failed.any()
        else "passes all three tests"
    )
    lines.append(f"At the {LEVEL:.0%} level{', in most draws,' if 'rejected' in tests else ''} {name} {verdict}.")
    if isinstance(best, Posterior):
        if best.spread is not None:
            lines.append(
                f"All models were compared on one spreading of the tied stamps. {name} alone was then sampled "
                "with each event's position in its tick, and its parameters and draws' tests come from that."
            )
        lines += dict.fromkeys([*criticality(best).sentences, *sloppiness(best).sentences])
    else:
        lines += best.process.caveats
    return "\n".join(lines)
