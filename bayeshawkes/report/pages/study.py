"""The report on a study of many windows."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from ...analysis.residuals import LEVEL
from ...events import Events
from ...events.cleaning import plural
from ...model.names import model_from
from ...studies.results import Study
from ...studies.tables import stubs
from ..page import Page, Picture, Section, Table, formatted, picture, table
from ..plots.comparison import plot_comparison
from ..plots.residuals import plot_pvalues, plot_qq
from ..plots.studies import plot_knots, plot_profile, plot_series
from ..rounding import duration, rounded, significant, to_error, with_error
from .answers import QUESTIONS
from .extras import CLEANING, cleaning_section, cleaning_text

# A true model passes three independent tests at 5% in 86% of the windows.
MOSTLY, OFTEN = 0.75, 0.4
MANY_WINDOWS = 20
QUANTITIES = {"n": "Branching ratio", "tau": "Timescales", "mu": "Baseline", "events": "Events"}


def _share(study: Study, kernels: pd.DataFrame, weight: str) -> list[str]:
    if "n" not in kernels or kernels["n"].isna().all():
        return ["None, by assumption: no self-exciting model has a fit."]
    name = kernels.dropna(subset="n")[weight].fillna(0).idxmax()
    n = (series := study.series(name)).loc[~stubs(series).to_numpy(), "n"].dropna()
    many = len(n) >= MANY_WINDOWS
    spread = n.quantile([0.5, 0.05, 0.95] if many else [0.5, 0, 1])
    lead = f"{n.median():.0%} of the events are triggered by earlier events"
    lines = [
        f"In a typical window, {lead if n.median() < 1 else 'nearly all events are triggered'}, according to {name}."
    ]
    median, low, high = rounded(*spread)
    if low:
        lines += [
            f"One event triggers n more on average. The median n is {median}, and {'nine in ten' if many else 'all'} "
            f"of the windows lie between {low} and {high}, which includes the noise of each fit.",
            study.varies or f"The mean n is {with_error(n.mean(), n.sem())}, if the windows are independent.",
            f"At n = 1 or above, a burst need never die out: {(n >= 1).sum() or 'none'} of the {len(n):,} windows.",
        ]
    if "knot_seconds" not in study.fits:
        lines.append("Any change of the rate within a window that the baseline cannot follow also counts as triggered.")
    if name != study.best:
        lines.append(f"{study.best} fits better, with a hidden rate that drifts in place of excitation.")
    return lines


def _timescales(best: str, found: pd.DataFrame | None, kernels: pd.DataFrame, weight: str) -> list[str]:
    if found is None:
        return ["None is singled out: the study has no plain sum of exponentials."]
    name = kernels.loc[found.index.unique("kernel"), weight].fillna(0).idxmax()
    counts, lines = found.loc[name].sort_values("windows", ascending=False), []
    if name != best:
        lines.append(f"The best model, {best}, does not count them; the best that does is {name}.")
    for count, row in counts.iterrows():
        medians = ", ".join(map(duration, row.filter(like="_median").dropna()))
        lines.append(
            f"{name} finds {plural(count, 'distinct timescale')} in {int(row['windows']):,} of "
            f"{plural(counts['windows'].sum(), 'window')}" + (f", typically {medians}." if medians else ".")
        )
    return lines


def _answers(study: Study, tables: Mapping[str, pd.DataFrame]) -> dict[str, list[str]]:
    kernels = tables["kernels"]
    if (verdict := study.verdict) is None:
        return {QUESTIONS[2]: ["None: no window has a fit of every kernel."]}
    weight, passed = study.weight, kernels.loc[study.best, "passed"]
    winner, others = [verdict], kernels[weight].drop(study.best).dropna()
    if len(others):
        winner.append(f"Next is {others.idxmax()}, with {others.max():.2f}; in each window the weights add up to 1.")
    else:
        winner = [f"Only {study.best} has fits."]
    tested = [
        "Yes, in most windows." if passed >= MOSTLY else "In some windows." if passed >= OFTEN else "Mostly not.",
        f"{study.best} has a pass rate of {passed:.0%} on all three tests together, at the {LEVEL:.0%} level. "
        f"A true model would have about {(1 - LEVEL) ** 3:.0%}, or more at its own best fit.",
    ]
    converged = ["Nothing was sampled.", "These are maximum-likelihood estimates."]
    if "not_converged" in kernels:
        failed, total = int(kernels["not_converged"].sum()), int(kernels["windows"].sum())
        converged = [f"Not for {failed:,} of the {total:,} posteriors." if failed else f"Yes, in all {total:,} fits."]
    found = _share(study, kernels, weight), _timescales(study.best, tables.get("timescales"), kernels, weight)
    return dict(zip(QUESTIONS, (*found, winner, tested, converged), strict=True))


def _kernels(title: str, kernels: pd.DataFrame) -> Table:
    cells = pd.DataFrame({"fits": formatted(kernels["windows"], ",.0f")})
    cells["FAILED"] = formatted(kernels["failed"].where(kernels["failed"] > 0), ",.0f")
    if "n" in kernels:
        errors = kernels["n_sd"] / kernels["windows"] ** 0.5
        cells["mean n"] = list(map(with_error, kernels["n"], errors))
        cells["median n"] = list(map(to_error, kernels["n_median"], errors.clip(upper=0.1)))
    columns = {
        "mu": ("mean mu", ".2g"),
        "epsilon": ("mean epsilon", ".2f"),
        **{name: (name, ".2f") for name in ("pKS", "pED", "pLB")},
        "passed": ("pass", ".0%"),
        "w": ("AIC weight", ".2f"),
        "N_max": ("AIC wins", ",.0f"),
        "w_loo": ("LOO weight", ".2f"),
        "N_max_loo": ("LOO wins", ",.0f"),
        "not_converged": ("not converged", ",.0f"),
    }
    cells = cells.assign(**{label: formatted(kernels[x], form) for x, (label, form) in columns.items() if x in kernels})
    caption = (
        "Means over the windows. n is the branching ratio, with its standard error, and mu the baseline in events per "
        "s. pKS, pED and pLB are the p-values of the Kolmogorov-Smirnov, excess-dispersion and Ljung-Box tests."
    )
    return table(title, caption, cells)


def _tables(study: Study, tables: Mapping[str, pd.DataFrame]) -> Iterator[Table]:
    yield _kernels("The kernels", tables["kernels"])
    if "kernels-posterior" in tables:
        yield _kernels("The kernels, with posterior medians", tables["kernels-posterior"])
    if "instruments" in tables:
        yield _kernels(f"Each instrument: {study.best}", tables["instruments"].xs(study.best, level="kernel"))
    if (found := tables.get("timescales")) is not None:
        medians = found.filter(like="_median").rename(columns=lambda name: name.replace("_median", " (s)"))
        cells = pd.concat([formatted(found["windows"], ",.0f"), medians.map(significant, digits=2)], axis=1)
        yield table("Timescales", "Medians, by how many distinct timescales a window shows.", cells)
    if len(study.failures):
        counts = study.failures.groupby(["kernel", "error"]).size().sort_values(ascending=False)
        yield table("FAILED fits", "The means leave them out.", counts.to_frame("windows"))


def _fit_pictures(study: Study) -> Iterator[Picture | None]:
    best = study.best
    if len(study.kernels) > 1:
        yield picture("Weights of the kernels", "In each window the weights add up to 1.", plot_comparison, study)
    yield picture("Residuals of all windows", "A good model follows the diagonal.", plot_qq, study)
    caption = "A curve that rises within the grey strip is a test that often fails."
    yield picture(f"p-values over the windows: {best}", caption, plot_pvalues, study)
    caption = "Below the line, the test rejects the model."
    yield picture(f"The Kolmogorov-Smirnov test: {best}", caption, plot_series, study, quantity="p_ks")


def _priors(study: Study) -> Section:
    settings = study.about["settings"]
    if settings["method"] == "mle":
        return Section("Priors", ["None: these fits maximise the likelihood."])
    own = {name: model.get("model", model).get("priors") for name, model in settings["models"].items()}
    text = "The default priors, scaled to each window's events. bh.priors(model, window) lists them for one window."
    return Section("Priors", [text, *(f"{name} replaces these: {given}" for name, given in own.items() if given)])


def study_page(study: Study, records: Mapping[str, Events]) -> Page:
    """`records`, if any, add figures to the study's own account of the cleaning."""
    tables, alerts, settings = study.tables(), study.warnings, study.about["settings"]
    subject = " ".join(line for line in study.sentences if line not in (*alerts, study.verdict, study.varies))

    def per_quantity(plot: Callable, caption: str) -> list:
        return [
            picture(title + f": {study.best}" * (name != "events"), caption, plot, study, quantity=name)
            for name, title in QUANTITIES.items()
        ]

    series = per_quantity(plot_series, "One point for each window.")
    # With one window to an hour, the profile would repeat the series.
    repeated = "profile" in tables and tables["profile"]["windows"].max() > 1
    daily = per_quantity(plot_profile, "Means, with two standard errors.") if repeated else []
    daily.append(picture(f"Baseline at the knots: {study.best}", "Boxes hold half of the windows.", plot_knots, study))
    accounts = {name: about["cleaning"] for name, about in study.about["instruments"].items()}
    sections = [
        Section("Comparison and tests", pictures=list(_fit_pictures(study)), tables=list(_tables(study, tables))),
        Section("Window by window", pictures=series),
        Section("Over the day", pictures=daily),
        cleaning_section(records) if records else Section(CLEANING, cleaning_text(accounts)),
        _priors(study),
    ]
    shown = ", ".join(f"{name} = {value}" for name, value in settings.items() if name not in ("models", "seed"))
    facts = {"Seed": str(settings["seed"]), "Settings": shown}
    glossary = {name: model_from(model).words for name, model in settings["models"].items()}
    title, versions = "Self-excitation over many windows", study.about.get("versions")
    return Page(title, subject, _answers(study, tables), sections, alerts, glossary, facts, versions)
