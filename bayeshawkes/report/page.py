"""The parts of a report, as plain data for its template."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from .export import cell_text
from .plots.canvas import NothingToPlot

SIZE, DPI, MOST_ROWS = (5.2, 3.4), 160, 60
STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bayeshawkes",
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: str
    """In base 64."""


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]


@dataclass(frozen=True)
class Section:
    """Whichever of these it has, in this order. A picture is None where there was nothing to draw."""

    title: str
    text: Sequence[str] = ()
    pictures: Sequence[Picture | None] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Page:
    title: str
    subject: str
    answers: dict[str, list[str]]
    """Sentences, by the question that they answer. The first of each is its short answer."""
    sections: list[Section]
    alerts: list[str] = field(default_factory=list)
    glossary: dict[str, str] = field(default_factory=dict)
    """What each model's name stands for."""
    facts: dict[str, str] = field(default_factory=dict)
    """The seeds and settings that reproduce the results."""
    versions: dict[str, str] | None = None
    """Of the libraries that made the results, where those were recorded."""
    leading: int = 1
    """So many sections come before any forecasts."""


def picture(title: str, caption: str, plot: Callable[..., object], source: object, **options: Any) -> Picture | None:
    """A plot as SVG, whatever the user's matplotlib settings. Its text is left to the browser's fonts."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, drawn = Figure(SIZE, DPI, layout="constrained"), io.BytesIO()
        try:
            plot(source, figure.subplots(), **options)
        except NothingToPlot:
            return None
        # savefig would draw it twice.
        FigureCanvasSVG(figure).print_svg(drawn, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # The indentation is a fifth of the file.
    svg = b"\n".join(line.strip() for line in drawn.getvalue().splitlines())
    return Picture(title, caption, base64.b64encode(svg).decode())


def table(title: str, caption: str, cells: pd.DataFrame, words: Iterable[str] = ()) -> Table:
    """`cells` and their index. The columns named in `words` hold text; empty ones are left out."""
    if len(cells) > MOST_ROWS:
        caption = f"{caption} These are the first {MOST_ROWS} of {len(cells):,} rows.".lstrip()
    cells = cells.head(MOST_ROWS).astype(object).map(cell_text)
    cells = cells.loc[:, (cells != "").any()]
    names = [str(name or "") for name in cells.index.names]
    rows = [list(map(cell_text, row)) for row in cells.reset_index(allow_duplicates=True).itertuples(index=False)]
    numeric = [False] * len(names) + [name not in words for name in cells]
    return Table(title, caption, [*names, *map(str, cells)], rows, numeric)


def formatted(values: pd.Series, form: str) -> pd.Series:
    return values.astype(object).map(lambda value: "" if pd.isna(value) else format(value, form))


def p_value(value: float) -> str:
    return "" if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"
