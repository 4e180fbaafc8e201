"""The report on the gaps, counts and spectra of one or more records."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...analysis.activity.result import AVERAGE, UNITS, Activity, activity_table
from ...events import Events
from ...events.cleaning import plural, spell_seconds
from ..page import Page, Section, formatted, picture, table
from ..plots.activity import plot_counts, plot_gaps, plot_spectrum
from ..rounding import with_error
from .extras import cleaning_section

MOST_DRAWN = 6
STATISTICS = {
    "tau0": ("How long are the gaps?", "Their timescale tau0", "Gaps much longer than this are rare."),
    "beta1": (
        "Is there memory over seconds to minutes?",
        "The spectrum's slope beta1",
        "Independent events would give 0; the larger it is, the more the activity clusters.",
    ),
    "beta2": (
        "Is there memory over hours to days?",
        "The spectrum's slope beta2",
        "A slope near 1 means that busy and quiet spells come in all lengths.",
    ),
    "crossover": ("Where do the two slopes meet?", "The crossover", "Slower changes than this follow beta2."),
    "tail_exponent": (
        "How extreme are the busiest spells?",
        "The tail exponent of the counts",
        "The lower it is, the more often a window holds many times the usual count.",
    ),
}


def _answer(name: str, stocks: Mapping[str, Activity], average: pd.Series) -> list[str]:
    _, label, meaning = STATISTICS[name]
    estimates = [stock.estimates[name] for stock in stocks.values()]
    notes = list(dict.fromkeys(estimate.note for estimate in estimates if estimate.note))[:3]
    if not (count := sum(not np.isnan(estimate.value) for estimate in estimates)):
        return ["The data cannot tell.", f"{label} is not estimated: {'; '.join(notes)}."]
    value = f"{with_error(average[name], average[f'{name}_error'])} {UNITS[name]}".rstrip()
    if name.startswith("beta"):
        label = ("Yes. " if average[name] > 2 * average[f"{name}_error"] else "Not clearly. ") + label
    if len(stocks) > 1:
        return [f"{label} is {value}, on average over {plural(count, 'record')}.", meaning]
    return [f"{label} is {value}.", meaning, *(f"Note: {note}." for note in notes)]


def _curves(name: str, stock: Activity) -> Section:
    pictures = [
        picture("Gaps", "How often each length of gap occurs.", plot_gaps, stock),
        picture("Counts", "How often a window holds each number of events.", plot_counts, stock),
        picture("Spectrum", "How much the activity varies, from slow changes to fast ones.", plot_spectrum, stock),
    ]
    return Section(f"Against the driven Poisson model{': ' * bool(name)}{name}", stock.notes, pictures)


def activity_page(stocks: Mapping[str, Activity], records: Mapping[str, Events]) -> Page:
    """An `Activity` keeps no events, so the cleaning is told only of `records`."""
    found = activity_table(stocks)
    cells = pd.DataFrame({"events": formatted(found["events"], ",.0f")}).rename_axis("record")
    for name, unit in UNITS.items():
        cells[f"{name} ({unit})" if unit else name] = list(map(with_error, found[name], found[f"{name}_error"]))
    alone = cells.iloc[0].rename_axis("statistic").to_frame("value")
    tables = [table("Estimates", "With standard errors.", cells if len(stocks) > 1 else alone)]
    notes = {(key, name): x.note for key, stock in stocks.items() for name, x in stock.estimates.items() if x.note}
    if notes and len(stocks) > 1:
        tables.append(
            table("Notes", "", pd.Series(notes).rename_axis(["record", "statistic"]).to_frame("note"), ["note"])
        )
    text = [
        "In the driven Poisson model, events do not trigger each other: they follow a hidden rate that drifts. Its "
        "curves below are not fitted. By default they have the published parameters, scaled to the record's mean rate.",
        *[f"The first {MOST_DRAWN} records are drawn."] * (len(stocks) > MOST_DRAWN),
    ]
    sections = [
        Section("The statistics", text, tables=tables),
        *(_curves(name, stock) for name, stock in list(stocks.items())[:MOST_DRAWN]),
        *([cleaning_section(records)] if records else []),
    ]
    events, seconds = sum(x.events for x in stocks.values()), sum(x.duration for x in stocks.values())
    subject = f"{plural(events, 'event')} in {spell_seconds(seconds)} of open time"
    subject += f", from {len(stocks):,} records." if len(stocks) > 1 else "."
    answers = {STATISTICS[name][0]: _answer(name, stocks, found.loc[AVERAGE]) for name in UNITS}
    settings = dict.fromkeys(", ".join(f"{k} = {v}" for k, v in x.settings.items()) for x in stocks.values())
    return Page("Trading activity", subject, answers, sections, facts={"Settings and seed": "; ".join(settings)})
