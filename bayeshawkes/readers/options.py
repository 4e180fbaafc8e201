"""What the user has said about how a table is laid out. Whatever is None is found from the data."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

type Column = str | int
"""A column's name, in any letter case, or its position counted from 1."""
type Where = Mapping[Column, Any] | str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The options of `read_events` that apply to each file on its own."""

    time: Column | Sequence[Column] | None = None
    side: Column | Literal[False] | None = None
    size: Column | Literal[False] | None = None
    buy: str | float | None = None
    trade_id: Column | Literal[False] | None = None
    kind: Column | None = None
    """The column of event types, if they are wanted."""
    instrument: Column | bool = False
    """The column by which the rows are to be split, or True to find it."""
    where: Where | None = None
    pool: bool = False
    gaps: bool | None = None
    unit: str | None = None
    date: str | datetime.date | None = None
    date_of: str | None = None
    dayfirst: bool | None = None
    time_format: str | None = None
    stamp_zone: datetime.tzinfo | None = None
    stamp_zone_given: bool = False
    """Whether the user gave it as the stamps' own. If not, it is the market's."""
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    skip_bad: bool = False
