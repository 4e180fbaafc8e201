"""The sections that any report can have: the cleaning, forecasts and backtests."""

from collections.abc import Mapping

import pandas as pd

from ...analysis.backtest import Backtest
from ...analysis.forecast import Forecast
from ...events import Events
from ..page import Section, formatted, picture, table
from ..plots.events import plot_cleaning
from ..plots.forecasts import plot_backtest, plot_forecast
from ..rounding import rounded, significant, with_error

CLEANING = "How the data was cleaned"
MOST_DRAWN, MOST_TOLD = 4, 30


def cleaning_text(accounts: Mapping[str, object]) -> list[str]:
    """A paragraph for each record's `Cleaning`, or its text."""
    lines = [
        f"{name}: " * (len(accounts) > 1) + str(account or "The times were given as exact, and taken as they are.")
        for name, account in list(accounts.items())[:MOST_TOLD]
    ]
    return lines + [f"{len(accounts) - MOST_TOLD:,} more records are not listed."] * (len(accounts) > MOST_TOLD)


def cleaning_section(records: Mapping[str, Events]) -> Section:
    caption = "Stamps can only differ by whole ticks. Cleaning gives each event its own time within its tick."
    pictures = [
        picture("Gaps before and after" + f": {name}" * (len(records) > 1), caption, plot_cleaning, events)
        for name, events in list(records.items())[:MOST_DRAWN]
        if events.resolution
    ]
    return Section(CLEANING, cleaning_text({name: events.cleaning for name, events in records.items()}), pictures)


def forecast_section(forecast: Forecast) -> Section:
    summary, lines = forecast.summary(), repr(forecast).splitlines()
    texts = [rounded(*row) for row in summary[["median", "lower", "upper"]].to_numpy()]
    cells = pd.DataFrame([(x, low and f"{low} to {high}") for x, low, high in texts], summary.index)
    pictures = [
        picture("Events to come", "Counted from the end of the data.", plot_forecast, forecast),
        picture(
            "The intensity to come", "The rate on each simulated path.", plot_forecast, forecast, quantity="intensity"
        ),
    ]
    shown = table(
        "The forecast", "Intensities are in events per s.", cells.set_axis(["median", "80% interval"], axis=1)
    )
    return Section(
        "Forecast",
        [f"{lines[0]}. The model is {forecast.result.model.name}.", *lines[-1:] * bool(forecast.exploded.any())],
        pictures,
        [shown],
    )


def backtest_section(backtest: Backtest) -> Section:
    scores = backtest.scores
    cells = pd.DataFrame({"CRPS": scores["crps"].map(significant), "mean error": scores["error"].map(significant)})
    cells["coverage"], cells["warning"] = formatted(scores["coverage"], ".0%"), scores.get("warning", "")
    cells["skill"] = list(map(with_error, scores["skill"], scores["skill_se"]))
    caption = (
        "CRPS and the error are in events, and lower is better. Coverage is the share of counts inside the intervals. "
        "Skill is the share of a Poisson forecast's CRPS that is saved."
    )
    drawn = picture("Past forecasts", "Each knew only the events before it.", plot_backtest, backtest)
    return Section("Backtest", [f"{repr(backtest).splitlines()[0]}."], [drawn], [table("Scores", caption, cells)])
