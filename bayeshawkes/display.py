"""What a notebook shows for events, models and results."""

from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd


def card(heading: str, *parts: str | pd.DataFrame | Mapping[str, object]) -> str:
    """HTML of a heading, then paragraphs, tables, and lists of names with values. All text stays text."""
    shown = [f"<p><b>{escape(heading)}</b></p>"]
    for part in parts:
        if isinstance(part, str):
            shown.append(f"<p>{escape(part)}</p>")
        elif isinstance(part, pd.DataFrame):
            shown.append(part.to_html(float_format=_number, na_rep="", border=0, max_rows=60))
        else:
            cell = '<td style="text-align: left">'
            rows: Iterable[str] = (f"<tr><th>{escape(k)}</th>{cell}{escape(str(x))}</td></tr>" for k, x in part.items())
            shown.append(f"<table>{''.join(rows)}</table>")
    # These classes keep MathJax from reading a dollar sign as the start of a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(shown)}</div>'


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
