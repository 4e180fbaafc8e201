"""The paper's tables and profiles, from rows of `fits.parquet`."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..analysis.residuals import LEVEL
from ..analysis.sloppiness import group_timescales
from ..arrays import Floats
from ..inference.heterogeneity import between_sd

P_VALUES = {"p_ks": "pKS", "p_ed": "pED", "p_lb": "pLB"}
WINDOW = ["instrument", "window_start"]
_ROW = ["record", "kernel"]
SUFFIXES = ("_se", "_lower", "_median", "_upper")
BOOKKEEPING = (
    "hour",
    "duration",
    "parameters",
    "loglik",
    "aic",
    "elpd_loo",
    "se_loo",
    "high_k",
    "r_hat",
    "ess_bulk",
    "ess_tail",
)
RESIDUAL_EDGES = np.concatenate([np.geomspace(1e-4, 0.1, 16)[:-1], np.arange(1, 50) / 10, 5 * 1.05 ** np.arange(48)])
"""A row counts its residuals below, between and above these, so that those of many windows can be merged."""


def with_estimate(fits: pd.DataFrame, estimate: str) -> pd.DataFrame:
    """These rows, with the chosen estimate under each plain name, and `passed` for the three tests."""
    fits = fits.reindex(columns=list(dict.fromkeys([*fits, *P_VALUES])))
    if estimate == "mle":
        passed = (fits[list(P_VALUES)] >= LEVEL).all(axis=1).astype(float).where(fits["error"].isna())
        return fits.assign(passed=passed)
    medians = {name.removesuffix("_median"): fits[name] for name in fits if name.endswith("_median")}
    if "knot_seconds" in fits and "n_upper" in fits:
        medians["n_se"] = (fits["n_upper"] - fits["n_lower"]) / (2 * ndtri(0.95))
    return fits.assign(**medians, passed=fits.get("passing_draws", np.nan))


def stubs(fits: pd.DataFrame) -> pd.Series:
    """Which rows are of windows with little open time, which stay out of the means."""
    return fits["stub"].eq(True) if "stub" in fits else pd.Series(False, fits.index)


def variation(fits: pd.DataFrame) -> pd.DataFrame:
    """For each kernel, the mean of n, and its standard deviation between the windows beyond the noise of their fits."""
    found = {}
    for kernel, rows in fits.dropna(subset="n").groupby("kernel", sort=False):
        errors = rows["n_se"]
        if "knot_seconds" in rows and "n_upper" in rows:  # Along the ridge, an interval reaches much further one way.
            reach = (rows["n_upper"] - rows["n"]).where(rows["n"] < rows["n"].median(), rows["n"] - rows["n_lower"])
            errors = np.fmax(errors, reach / ndtri(0.95))
        sd, lower, upper = between_sd(rows["n"].to_numpy(), errors.to_numpy(float) ** 2)
        found[kernel] = {"windows": len(rows), "n": rows["n"].mean(), "n_se": _mean_error(rows), "between_sd": sd}
        found[kernel] |= {"between_sd_lower": lower, "between_sd_upper": upper}
    return pd.DataFrame.from_dict(found, orient="index").rename_axis("kernel")


def _mean_error(rows: pd.DataFrame) -> float:
    """Of the mean of n: from the windows' scatter, or from their own errors if that is more."""
    errors = rows["n_se"][np.isfinite(rows["n_se"])]
    return float(np.fmax(rows["n"].sem(), np.sqrt((errors**2).mean() / len(rows))))


def _estimates(fits: pd.DataFrame) -> list[str]:
    numbers = fits.select_dtypes("number").dropna(axis=1, how="all")
    skipped = (*BOOKKEEPING, "passing_draws", "window_start", "window_end")
    return [name for name in numbers if name not in skipped and not name.endswith(SUFFIXES)]


def _ranking(fits: pd.DataFrame, index: pd.MultiIndex) -> pd.DataFrame:
    """Scores over the windows in which every kernel that ever succeeded on the record has a fit."""
    good = fits[fits["error"].isna()]
    good = good[
        good.groupby(WINDOW)["kernel"].transform("size") == good.groupby("record")["kernel"].transform("nunique")
    ]
    rows, size = [good[name] for name in _ROW], good.groupby("record")["events"].mean()
    table = pd.DataFrame({"compared": good.groupby(_ROW).size().reindex(index, fill_value=0)})
    for column, name in {"loglik": "logL_p", "aic": "AIC_p", "elpd_loo": "elpd_p"}.items():
        if column in good:
            table[name] = (good[column] / good["events"]).groupby(rows).mean().mul(size, level="record")
    windows = good.groupby(WINDOW).ngroup()
    for tail, score in {"": -good["aic"] / 2, "_loo": good.get("elpd_loo")}.items():
        if score is not None:
            odds = np.exp(score - score.groupby(windows).transform("max"))
            table[f"w{tail}"] = (odds / odds.groupby(windows).transform("sum")).groupby(rows).mean()
            winners = good.loc[score.groupby(windows).idxmax(), _ROW]
            table[f"N_max{tail}"] = winners.groupby(_ROW).size().reindex(index, fill_value=0)
    return table


def _kernels_by_record(fits: pd.DataFrame, records: Sequence[str], kernels: list[str]) -> pd.DataFrame:
    """The windows that share a `record` are averaged and ranked together."""
    groups, rows = fits.groupby(_ROW), [fits[name] for name in _ROW]
    table = pd.DataFrame(index=pd.MultiIndex.from_product([records, kernels], names=_ROW))
    failed = fits["error"].notna().groupby(rows).sum()
    table["windows"], table["failed"] = groups.size() - failed, failed
    for name in ("mu", "n", "epsilon"):
        if name in fits and fits[name].notna().any():
            table[name], table[f"{name}_median"] = groups[name].mean(), groups[name].median()
            if name == "n":
                table["n_sd"] = groups[name].std()
                if "n_window" in fits:
                    table["n_window"] = groups["n_window"].mean()
    for name in [name for name in ("size_exponent", "n_spread", "volatility") if name in fits]:
        table[name] = groups[name].mean()
    if {"epsilon", "tau[0]"} <= set(fits) and (mixed := fits["tau[0]"].where(fits["epsilon"].notna())).notna().any():
        table["tau_free"] = mixed.groupby(rows).median()
    for column, name in (P_VALUES | {"passed": "passed"}).items():
        table[name] = groups[column].mean()
    table = table.join(_ranking(fits, table.index))
    if "converged" in fits:
        table["not_converged"] = fits["converged"].eq(False).groupby(rows).sum()
    return table


def kernel_table(fits: pd.DataFrame, kernels: list[str]) -> pd.DataFrame:
    return _kernels_by_record(fits.assign(record=""), [""], kernels).droplevel("record")


def instrument_table(fits: pd.DataFrame, kernels: list[str]) -> pd.DataFrame:
    """Each instrument's `kernel_table`, one under another."""
    table = _kernels_by_record(fits.assign(record=fits["instrument"]), fits["instrument"].unique(), kernels)
    return table.rename_axis(["instrument", "kernel"])


def as_text(table: pd.DataFrame) -> str:
    """A kernel table the way round that the paper has it."""

    def cell(name: str, value: float) -> str:
        form = ",.0f" if table[name].dtype.kind == "i" else ".1f" if name.endswith("_p") else ".3g"
        return "" if pd.isna(value) else format(value, form)

    cells = pd.DataFrame({name: [cell(name, value) for value in table[name]] for name in table}, table.index)
    return cells.rename_axis(None).T.to_string()


def shows_timescales(fits: pd.DataFrame) -> bool:
    return "timescales" in fits and bool(fits["timescales"].notna().any())


def timescale_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Terms that are one timescale are merged, and those with no real weight are left out."""
    fits = fits[fits["error"].isna()]
    count = sum(bool(re.fullmatch(r"tau\[\d+\]", name)) for name in _estimates(fits))
    branching, tau = (fits[[f"{name}[{k}]" for k in range(count)]].to_numpy() for name in ("branching", "tau"))
    _, centres, real = group_timescales(branching, tau, *(fits[[x]].to_numpy() for x in ("events", "duration")))
    kept = pd.DataFrame(np.sort(np.where(real, centres, np.nan)), columns=[f"tau[{k}]" for k in range(count)])
    groups = kept.groupby(pd.Index(real.sum(1), name="timescales"))
    return pd.concat([groups.size().rename("windows"), groups.mean(), groups.median().add_suffix("_median")], axis=1)


def profile(fits: pd.DataFrame) -> pd.DataFrame:
    names, failed = _estimates(fits), fits["error"].notna().groupby(fits["hour"]).sum()
    groups = fits[fits["error"].isna()].groupby("hour")[names]
    table = pd.concat([groups.mean(), groups.sem().add_suffix("_se")], axis=1)
    if "knot_seconds" in fits and "n" in names:  # A few days can agree by chance, far within what their fits can tell.
        table["n_se"] = pd.Series({hour: _mean_error(rows) for hour, rows in fits.dropna(subset="n").groupby("hour")})
    table = table[[name + tail for name in names for tail in ("", "_se")]]
    return pd.concat([groups.size().rename("windows"), failed.rename("failed"), table], axis=1).sort_index()


def series(fits: pd.DataFrame) -> pd.DataFrame:
    names = [name + tail for name in _estimates(fits) for tail in ("", "_se", "_lower", "_upper")]
    kept = [name for name in names if name in fits and fits[name].notna().any()]
    return fits.set_index("window_start")[["instrument", "window_end", *kept, *["stub"] * ("stub" in fits), "error"]]


def knot_values(fits: pd.DataFrame) -> pd.DataFrame:
    """`knot` is "start", "end", or the hours since the window's first midnight."""
    found = []
    for row in fits[fits["knot_hours"].notna()].itertuples() if "knot_hours" in fits else ():
        labels = ["start", *(f"{hour:.4g} h" for hour in row.knot_hours[1:-1]), "end"]
        rates = np.atleast_2d(json.loads(row.params)["mu"]).sum(0)
        found += [(row.instrument, row.window_start, *knot) for knot in zip(labels, row.knot_hours, rates, strict=True)]
    return pd.DataFrame(found, columns=[*WINDOW, "knot", "hour", "mu"])


def knot_table(knots: pd.DataFrame) -> pd.DataFrame:
    groups = knots.groupby("knot")
    table = groups["mu"].describe().rename(columns={"count": "windows"}).astype({"windows": int})
    return table.loc[groups["hour"].median().sort_values().index]


def excitation_table(fits: pd.DataFrame, types: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The mean branching matrices, given each instrument's types."""
    found = {}
    for (instrument, kernel), rows in fits.groupby(["instrument", "kernel"], sort=False):
        for (i, source), (j, target) in product(enumerate(types[instrument]), repeat=2):
            entries = rows.reindex(columns=[f"excitation[{i},{j}]"]).iloc[:, 0]
            found[instrument, kernel, source, target] = entries.agg(["mean", "median", "sem"])
    return pd.DataFrame(found).T.rename_axis(["instrument", "kernel", "source", "target"]).rename(columns={"sem": "se"})


def residual_counts(residuals: Floats) -> list[int]:
    below = np.searchsorted(np.sort(residuals), RESIDUAL_EDGES)
    return np.diff(below, prepend=0, append=len(residuals)).tolist()


def merged_qq(counts: Floats) -> pd.DataFrame:
    """Each edge is an exact quantile of the residuals, at the share of them that lies below it."""
    below, total = np.cumsum(counts)[:-1], counts.sum()
    shown = (counts[:-1] > 0) & (below < total)
    expected = pd.Index(-np.log1p(-below[shown] / total), name="expected")
    return pd.DataFrame({"observed": RESIDUAL_EDGES[shown]}, expected)
