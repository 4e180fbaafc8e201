"""One HTML file that says what a result found. It has no scripts, and needs no network."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..analysis.activity.result import Activity
from ..analysis.backtest import Backtest
from ..analysis.forecast import Forecast
from ..analysis.residuals import LAGS
from ..events import Events
from ..files import replacing
from ..inference.results import Fit, Sampled
from ..studies.results import Study
from ..versions import versions
from .page import Page, Section
from .pages.activity import activity_page
from .pages.extras import backtest_section, forecast_section
from .pages.fits import fits_page
from .pages.study import study_page
from .sources import load_saved, saved_alternatives
from .text import Analysed

type Source = Analysed | Fit | Sampled | Activity | Mapping[str, Fit | Sampled] | Mapping[str, Activity] | Study
type Extra = Forecast | Backtest | Events | Mapping[str, Events]


def _page(
    source: Any, comparison: pd.DataFrame | None, lags: int, records: Mapping[str, Events], others: pd.DataFrame | None
) -> Page:
    if isinstance(source, Study):
        return study_page(source, records)
    if isinstance(source, Fit | Sampled | Activity):
        source = {"" if isinstance(source, Activity) else source.model.name: source}
    named = {str(name): result for name, result in source.items()} if isinstance(source, Mapping) else {}
    if named and all(isinstance(result, Activity) for result in named.values()):
        return activity_page(named, records)
    if named and all(isinstance(result, Fit | Sampled) for result in named.values()):
        return fits_page(named, comparison, lags, records, others)
    raise TypeError(
        "write_report takes a fit, a posterior or an activity, a dict of fits and posteriors or of activities, "
        f"an analysis, a study, or the path of saved results; not this {type(source).__name__}."
    )


def _sorted_extras(extras: Iterable[Extra]) -> tuple[list[Section], dict[str, Events]]:
    sections, records = [], dict[str, Events]()
    for extra in extras:
        if isinstance(extra, Forecast | Backtest):
            sections.append(forecast_section(extra) if isinstance(extra, Forecast) else backtest_section(extra))
        elif isinstance(extra, Events):
            records[""] = extra
        elif isinstance(extra, Mapping) and all(isinstance(events, Events) for events in extra.values()):
            records |= extra
        else:
            raise TypeError(f"extras may hold forecasts, backtests and events, not {type(extra).__name__}.")
    return sections, records


def write_report(
    source: Source | str | os.PathLike,
    path: str | os.PathLike,
    *,
    title: str | None = None,
    command: str | None = None,
    lags: int = LAGS,
    comparison: pd.DataFrame | None = None,
    extras: Iterable[Extra] = (),
) -> None:
    """Write a page that opens with the answer in plain words, and then gives the figures and tables behind it.

    Args:
        source: An analysis; a fit or a posterior, or a dict of them by name; a study; an activity, or a dict of
            them; or the path of a saved fit, of a folder of saved fits, or of a study.
        path: The HTML file. An earlier one is replaced only by a whole one.
        title: The page's heading. Say here if the data is simulated.
        command: What made the results, for the reader to run again.
        lags: Of the Ljung-Box test on fits. An analysis and a study keep their own.
        comparison: The fits' `compare` table, if it is at hand, so that LOO is not run again.
        extras: Forecasts and backtests to show. Also the events, or a dict of them by name, for the account of their
            cleaning: an activity and a study do not keep theirs.
    """
    with replacing(path) as draft:
        loaded: Any = source
        saved_with = others = None
        if isinstance(source, str | os.PathLike):
            loaded, saved_with = load_saved(source)
            others = saved_alternatives(source, list(loaded)) if isinstance(loaded, dict) else None
        elif isinstance(source, Analysed):
            loaded, comparison, lags, others = source.results, source.comparison, source.lags, source.alternatives
        further, records = _sorted_extras(extras)
        page = _page(loaded, comparison, lags, records, others)
        loader = PackageLoader(__package__)
        jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        text = jinja.get_template("report.html").render(
            page=page,
            title=title or page.title,
            sections=[*page.sections[: page.leading], *further, *page.sections[page.leading :]],
            command=command,
            versions=saved_with or page.versions or versions(),
        )
        draft.write_text(text, "utf-8", errors="backslashreplace")
