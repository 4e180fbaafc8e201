"""Forecasts as fans, and past forecasts against what then happened."""

import numpy as np
from matplotlib.axes import Axes

from ...analysis.backtest import Backtest
from ...analysis.forecast import Forecast
from ...events.cleaning import spell_seconds
from .canvas import BLACK, BLUE, MOST_VECTOR_POINTS, RED, axes, expect, finish

FAN = {0.95: "#D9EAF3", 0.8: "#A6CEE4", 0.5: "#66AAD1"}
"""The probability in each band, and its tint of blue."""


def plot_forecast(forecast: Forecast, ax: Axes | None = None, *, quantity: str = "count") -> Axes:
    """The median and the 50%, 80% and 95% bands of the "count" so far, or of the "intensity".

    A band ends where exploded paths make it infinite.
    """
    expect(forecast, Forecast, "plot_forecast", "the result of forecast")
    labels = {"count": "further events", "intensity": "intensity (events per s)"}
    if quantity not in labels:
        raise ValueError(f"quantity must be 'count' or 'intensity', not {quantity!r}.")
    ax = axes(ax, "time after the end of the data (s)", labels[quantity], log="y" * (quantity == "intensity"))
    for prob, tint in FAN.items():
        bands = forecast.bands(prob).replace(np.inf, np.nan)
        ends = bands[f"{quantity}_lower"], bands[f"{quantity}_upper"]
        ax.fill_between(forecast.lags, *ends, color=tint, linewidth=0, label=f"{prob:.0%} band")
    ax.plot(forecast.lags, bands[f"{quantity}_median"], color=BLACK, label="median")
    ax.set(xlim=(0, forecast.horizon), ylim=(0 if quantity == "count" else None, None))
    return finish(ax, forecast.result)


def plot_backtest(backtest: Backtest, ax: Axes | None = None) -> Axes:
    """Each past forecast's interval, and the count that followed."""
    expect(backtest, Backtest, "plot_backtest", "the result of backtest")
    table, places = backtest.forecasts, np.arange(1, len(backtest.forecasts) + 1)
    ax = axes(ax, "forecast, in order of time", f"events in the next {spell_seconds(backtest.horizon)}")
    label = f"{backtest.prob:.0%} interval"
    ax.fill_between(places, table["lower"], table["upper"], step="mid", color=BLUE, alpha=0.3, lw=0, label=label)
    inside, many = table["observed"].between(table["lower"], table["upper"]), len(table) > MOST_VECTOR_POINTS
    for chosen, marker, colour, label in ((inside, ".", BLACK, "observed inside"), (~inside, "x", RED, "outside")):
        ax.plot(places[chosen], table["observed"][chosen], marker, color=colour, ms=4, label=label, rasterized=many)
    ax.set_ylim(bottom=0)
    return finish(ax)
