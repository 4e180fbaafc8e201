"""The report on one or more fits of the same events."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ...analysis.answer import FIRM_WIDTH, answer
from ...analysis.comparison import compare, ranked
from ...analysis.entries import kept_entries
from ...analysis.excitation import type_tests
from ...analysis.findings import failed_tests
from ...analysis.priors import priors
from ...analysis.residuals import DRAWS, FIRST_LAG, LEVEL, TESTS, residual_tests
from ...analysis.sloppiness import sloppiness
from ...events import Events
from ...events.cleaning import plural, spell_seconds
from ...inference.results import LONG, Fit, Posterior, Sampled
from ..page import Page, Picture, Section, Table, formatted, p_value, picture, table
from ..plots.canvas import affordable
from ..plots.comparison import plot_comparison
from ..plots.events import plot_baseline, plot_hidden_rate, plot_intensity
from ..plots.factors import plot_factor
from ..plots.kernels import plot_branching, plot_kernel, plot_sloppiness, plot_timescales
from ..plots.matrix import plot_excitation
from ..plots.residuals import plot_autocorrelation, plot_pvalues, plot_qq
from ..plots.variation import plot_pooled, plot_seasonal
from ..rounding import duration, rounded, significant, with_error
from .answers import Results, answers, self_exciting, unconverged
from .extras import cleaning_section

MOST_CURVES, MOST_RUN = 4, 6
MEANINGS = {
    "mu": "baseline, events per s",
    "mean_mu": "mean baseline, events per s",
    "mean_branching": "a term's mean weight",
    "n": "branching ratio",
    "branching": "a term's weight",
    "tau": "timescale, s",
    "tau0": "timescale, s",
    "epsilon": "exponent, less 1",
    "excitation": "events triggered",
    "level": "a day's factor",
    "drift": "baseline's drift",
    "shape_size": "baseline's shape",
    "level_step": "baseline's step",
    "factor": "time-of-day factor",
    "season": "hourly factor",
    "size_exponent": "power of a trade's size",
    "sigma": "noise of the hidden gap",
    "gamma": "drift of the hidden gap",
    "eps": "floor on the gap, s",
}


def _estimates(summary: pd.DataFrame, value: str, text: str) -> pd.DataFrame:
    """Values with their intervals and a column of text, where a long run of knots or windows is one row."""
    families, found = summary.index.str.extract(LONG)[0].to_numpy(), {}
    runs = {
        family: (f"{family} ({run.size} values)", f"{significant(run.min(), 2)} to {significant(run.max(), 2)}")
        for family, run in summary[value].groupby(families)
        if run.size > MOST_RUN
    }
    for family, (row, entry) in zip(families, summary.iterrows(), strict=True):
        if family in runs:
            label, span = runs[family]
            found[label] = span, "", entry[text] if text == "prior" else ""
        else:
            middle, low, high = rounded(entry[value], entry["lower"], entry["upper"])
            found[str(row)] = middle, low and f"{low} to {high}", entry[text]
    return pd.DataFrame.from_dict(found, orient="index", columns=[value, "90% interval", text]).rename_axis("parameter")


def _parameters(name: str, result: Fit | Sampled) -> Table:
    summary = result.overview() if isinstance(result, Fit) else result.summary()
    cells = _estimates(summary, summary.columns[0], "note")
    cells.insert(0, "meaning", cells.index.str.extract(r"(\w+)")[0].map(MEANINGS).fillna("").to_numpy())
    how = f"Fitted by {result.method.upper()}" if isinstance(result, Fit) else str(result.convergence)
    if isinstance(result, Sampled):
        cells.insert(3, "ESS", formatted(summary["ess_bulk"].round(-1), ",.0f"))
        cells.insert(4, "R\N{NON-BREAKING HYPHEN}hat", formatted(summary["r_hat"], ".3f"))
    return table(name, f"{result.resolved}. {how}.", cells, ["meaning", "note"])


def _comparison(scores: pd.DataFrame) -> Section:
    cells = pd.DataFrame({"parameters": scores["parameters"], "log-likelihood": formatted(scores["loglik"], ",.1f")})
    cells["AIC behind"], cells["AIC weight"] = formatted(scores["d_aic"], ",.1f"), formatted(scores["w_aic"], ".2f")
    caption = "Best first. The weights share 1 between the models."
    for rule in ("loo", "lfo"):
        if f"d_{rule}" in scores:
            cells[f"{rule.upper()} behind"] = list(map(with_error, scores[f"d_{rule}"], scores[f"dse_{rule}"]))
    if "d_loo" in scores:
        cells["stacking weight"], cells["unreliable terms"] = formatted(scores["w_loo"], ".2f"), scores["high_k"]
        cells["converged"] = scores["converged"].astype(object).map({True: "yes", False: "NO"})
        caption += " LOO leaves out one event's term at a time, while that event stays in later events' history."
        caption += " It favours a learned baseline, which has seen those events, so AIC ranks." * ("learned" in scores)
    drawn = picture("Distance from the best model", "Zero is the best by each score.", plot_comparison, scores)
    return Section("Comparison of the models", pictures=[drawn], tables=[table("Scores", caption, cells)])


def _answer_tables(results: Results, others: pd.DataFrame | None) -> Iterator[Table]:
    if (found := answer(results)) is None:
        return
    caption = f"With 90% intervals. A part is firm if its interval is at most {FIRM_WIDTH:g} wide."
    yield table("The branching ratio by lag", caption, found.table, ["firm"])
    if others is not None:
        cells = others.assign(**{name: formatted(others[name], ".2f") for name in ("n", "lower", "upper")})
        yield table("Under other choices", "By maximum likelihood, with 90% intervals.", cells, ["kernel"])
    if (kept := kept_entries(results[found.model[0]])) is not None:
        cells = kept[["estimate", "lower", "upper"]].apply(formatted, form=".3f")
        cells["certain"] = kept["certain"].map({True: "yes", False: "no"})
        yield table("Who excites whom", "With 90% intervals; the strongest between types first.", cells, ["certain"])
    if len(features := results[found.model[0]].features):
        times = (
            features.pop("timestamp").map("{:%Y-%m-%d %H:%M:%S}".format)
            if "timestamp" in features
            else formatted(features["time"], ",.0f") + " s"
        )
        cells = pd.DataFrame(
            {"kind": features["kind"], "duration": features["duration"].map(lambda x: duration(x) if x else "")}
        )
        cells["factor"] = features["size"].map(significant, digits=2)
        yield table(
            "Sharp features of the baseline",
            "They do not count as excitation.",
            cells.set_axis(times.rename("time")),
            ["kind"],
        )


def _kernel_pictures(hawkes: Results) -> Iterator[Picture | None]:
    name, best = next(iter(hawkes.items()))
    typed = best.process.type_names
    shown = {name: best} if typed else dict(list(hawkes.items())[:MOST_CURVES])
    sampled = {key: x for key, x in list(hawkes.items())[:MOST_CURVES] if isinstance(x, Sampled)}
    bands = " Bands hold 90% of the posterior." * bool(sampled)
    if sampled:
        caption = "The narrower the peak, the surer the estimate."
        yield picture("The branching ratio", caption, plot_branching, sampled)
    yield picture(f"Rate and baseline: {name}", "What lies above the baseline is self-excited.", plot_baseline, best)
    yield picture("The kernel", f"How much one event raises the rate, as time passes.{bands}", plot_kernel, shown)
    caption = f"The kernel added up: it rises at each timescale.{bands}"
    caption += " It includes what falls in dead time, which n leaves out." * bool(best.events.merging)
    yield picture("Events triggered so far", caption, plot_kernel, shown, cumulative=True)
    if isinstance(best, Posterior):
        if len((found := sloppiness(best)).timescales):
            yield picture(f"Timescales: {name}", "A narrow peak is a well-determined timescale.", plot_timescales, best)
        caption = " ".join(found.sentences[len(best.warnings) + bool(len(found.timescales)) :])
        yield picture(f"Stiff and sloppy directions: {name}", caption, plot_sloppiness, best)
    if typed:
        caption = "White is zero." if best.process.sparse else "With 90% intervals, for up to four types."
        yield picture(f"Who excites whom: {name}", caption, plot_excitation, best)
    for factor in (each.factor for each in best.process.tables):
        caption = "Above 1 it raises the rate, and below 1 it lowers it. With 90% intervals."
        yield picture(f"The factor by {factor.words}: {name}", caption, plot_factor, best, name=factor.name)
    for key, result in hawkes.items():
        if result.process.windows:
            yield picture(f"Window by window: {key}", "Each window has its own kernel.", plot_pooled, result)
        if result.process.seasons:
            yield picture(f"Over the day: {key}", "By the hour of the triggering event.", plot_seasonal, result)


def _model_pictures(results: Results) -> Iterator[Picture | None]:
    if hawkes := self_exciting(results):
        yield from _kernel_pictures(hawkes)
    name, best = next(iter(results.items()))
    yield picture(f"A close-up: {name}", "The rate that the model expects, given the past.", plot_intensity, best)
    for name, result in results.items():
        if not result.process.kernel:
            caption = "The drifting rate that would explain the events in place of excitation."
            yield picture(f"The hidden rate: {name}", caption, plot_hidden_rate, result)


def _test_table(title: str, tests: Mapping[str, pd.DataFrame], caption: str) -> Table:
    def cell(row: pd.Series) -> str:
        return p_value(row.get("p_value", row.get("p_median"))) + (
            f" ({row['rejected']:.0%})" if "rejected" in row else ""
        )

    found = {
        name: {TESTS[str(test)]: cell(row) for test, row in one.iterrows()}
        | {"verdict": "FAILS" if failed_tests(one) else "passes"}
        for name, one in tests.items()
    }
    return table(title, caption, pd.DataFrame.from_dict(found, orient="index"), ["verdict"])


def _tests(results: Results, tests: Mapping[str, pd.DataFrame], lags: int) -> Section:
    name, best = next(iter(results.items()))
    caption = f"p-values at the point estimate; below {LEVEL:g} rejects the model."
    if any(isinstance(result, Sampled) for result in results.values()):
        draws = affordable(best.events, DRAWS)
        caption += f" In brackets, the share of up to {draws} posterior draws that reject, which decides the verdict."
    tables = [_test_table("The three tests", tests, f"{caption} Ljung-Box takes lags {FIRST_LAG} to {lags + 1}.")]
    if best.process.type_names:
        each = type_tests(best, lags=lags, draws=affordable(best.events, DRAWS))
        tables.append(_test_table(f"Each type alone: {name}", {x: each.loc[x] for x in each.index.unique(0)}, ""))
    shown = dict(list(results.items())[:MOST_CURVES])
    pictures = [
        picture("Quantiles of the residuals", "A good model follows the diagonal.", plot_qq, shown),
        picture(f"Memory in the residuals: {name}", "A good model leaves none.", plot_autocorrelation, best),
    ]
    if isinstance(best, Sampled):
        caption = "A curve that rises within the grey strip is a test that fails."
        pictures.append(picture(f"p-values over the draws: {name}", caption, plot_pvalues, best, lags=lags))
    text = (
        "A residual is the number of events that a model expected in the gap before an event. If the model is right, "
        "the residuals are independent and exponential with mean 1."
    )
    return Section("Goodness of fit", [text], pictures, tables)


def _priors(results: Results) -> Section:
    used = {name: x for name, x in results.items() if isinstance(x, Posterior) or getattr(x, "method", "") == "map"}
    tables = [
        table(name, "", _estimates(priors(x.resolved, x.events), "median", "prior"), ["prior"])
        for name, x in used.items()
    ]
    text = (
        "What each model assumed. The defaults take their scale from the events."
        if used
        else "Those of your own model."
        if any(isinstance(x, Sampled) for x in results.values())
        else "None: these fits maximise the likelihood."
    )
    return Section("Priors", [text], tables=tables)


def _subject(events: Events) -> str:
    start = "" if events.origin is None else f", from {events.timestamp(events.start):%Y-%m-%d %H:%M %Z}".rstrip()
    return f"{plural(len(events), 'event')} in {spell_seconds(events.duration)} of open time{start}."


def fits_page(
    results: Results,
    comparison: pd.DataFrame | None,
    lags: int,
    records: Mapping[str, Events],
    others: pd.DataFrame | None,
) -> Page:
    """`records` stand in for the results' own events in the account of the cleaning. `others` are `alternatives`."""
    if comparison is None:
        # One model needs no LOO to come first.
        comparison = compare({k: getattr(x, "mle", x) for k, x in results.items()} if len(results) == 1 else results)
    if not isinstance(comparison, pd.DataFrame) or "aic" not in comparison or set(comparison.index) != set(results):
        raise ValueError("comparison must be the table that compare makes of these same results.")
    scores = ranked(comparison)[0]
    results = {name: results[name] for name in scores.index}
    first, events = scores.index[0], results[scores.index[0]].events
    tests = {name: residual_tests(x, lags=lags, draws=affordable(events, DRAWS)) for name, x in results.items()}
    sections = [
        Section("The answer", tables=list(_answer_tables(results, others))),
        Section("What the models see", pictures=list(_model_pictures(results))),
        *([_comparison(scores)] if len(results) > 1 else []),
        _tests(results, tests, lags),
        Section("Parameters", tables=[_parameters(name, result) for name, result in results.items()]),
        cleaning_section(records or {"": events}),
        _priors(results),
    ]
    facts = {f"Seed of {name}": str(x.seed) for name, x in results.items() if isinstance(x, Posterior)}
    if len(set(facts.values())) == 1:
        facts = {"Seed of the sampler": next(iter(facts.values()))}
    if events.cleaning:
        facts["Seed of the cleaning"] = str(events.cleaning.seed)
    found = answers(results, scores, tests[first])
    glossary = {name: result.model.words for name, result in results.items()}
    return Page("Self-excitation", _subject(events), found, sections, unconverged(results), glossary, facts, leading=2)
