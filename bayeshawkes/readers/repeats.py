"""Trades that are listed more than once, as where pages of a download overlap."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import Cells, as_text, by_value, converted, numbers, sample
from .columns import Columns
from .labels import symbol_key
from .log import ReadingLog
from .trade_table import TradeTable

type Hashes = NDArray[np.uint64]

_NO_ID = r"(?i)|-1?|nan|null|none|n/?a|\d(\.\d+)?e\+\d+"
"""The last is an id that a spreadsheet has rounded."""
_MIX = np.uint64(0x9E3779B97F4A7C15)


def keys_of(table: pa.Table, columns: Columns, has_sizes: bool, decimal: str | None) -> pa.Table | None:
    """The cells that must agree for two rows to be one trade, beyond what a `TradeTable` holds."""
    if columns.trade_id is None:
        return None
    names = {"id": columns.trade_id, "price": columns.price, "size": None if has_sizes else columns.amount}
    keys = {key: table[name] for key, name in names.items() if name}
    keys |= {f"symbol {i}": table[name] for i, name in enumerate(columns.symbols) if name in table.column_names}
    if keys["id"].type != pa.string() or sample(keys["id"]) != keys["id"][:300].to_pylist():
        keys["id"] = keys["id"] if pa.types.is_integer(keys["id"].type) else as_text(keys["id"])
    return pa.table(keys, metadata={"decimal": decimal or ".", "sure": "yes" * columns.sure_of_id})


def drop_repeats(tables: list[TradeTable], log: ReadingLog) -> list[TradeTable]:
    """Each trade once, from the table that starts first. The tables come back without their keys."""
    keyed = sorted((table for table in tables if table.keys is not None), key=lambda table: table.stamps.min())
    if keyed and (repeats := _find_repeats(keyed)) is not None and repeats.any():
        log.dropped["that repeat a trade, with the same id, stamp, price and size"] += int(repeats.sum())
        each = np.split(repeats, np.cumsum([len(table) for table in keyed]))
        left = [table[~repeated] for table, repeated in zip(keyed, each, strict=False) if not repeated.all()]
        tables = [table for table in tables if table.keys is None] + left
    return [replace(table, keys=None) for table in tables]


def has_repeats(table: TradeTable) -> bool:
    return table.keys is not None and (repeats := _find_repeats([table])) is not None and bool(repeats.any())


def _find_repeats(tables: list[TradeTable]) -> NDArray[np.bool_] | None:
    """Which rows of all the tables repeat an earlier one. Hashes clear most, and the rest are compared in full."""
    keys = [table.keys for table in tables if table.keys is not None]
    ids = [table["id"] for table in keys]
    if not all(pa.types.is_integer(cells.type) for cells in ids):
        ids = [cells.cast(pa.string()) for cells in ids]
    hashes = np.concatenate([_hashes(cells) for cells in ids])
    hashes *= _MIX
    hashes += np.concatenate([table.stamps for table in tables]).view(np.uint64)
    ordered = np.sort(hashes)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return None
    suspect = pd.Series(hashes).isin(shared).to_numpy()
    each = np.split(suspect, np.cumsum([len(table) for table in tables]))
    frame = pd.concat([_in_full(table[rows]) for table, rows in zip(tables, each, strict=False) if rows.any()])
    frame.index = np.flatnonzero(suspect)
    frame = frame[~frame["id"].str.fullmatch(_NO_ID)]
    if (zero := frame["id"] == "0").any() and zero.sum() < sum(pc.sum(pc.equal(as_text(c), "0")).as_py() for c in ids):
        frame = frame[~zero]  # On different trades, 0 stands for no id.
    key = [name for name in frame if name != "side"]
    repeats = np.zeros(len(hashes), bool)
    repeats[frame.index[frame.duplicated(key)]] = True
    if not all(table.schema.metadata[b"sure"] for table in keys):
        # A column that is only called "id" may number orders or instruments, and then different trades share one.
        every = pd.concat([_identities(table) for table in tables])
        if np.count_nonzero(~every.duplicated()) < 0.99 * np.count_nonzero(~repeats):
            return None
    if "side" in frame:
        _forget_sides(tables, frame.index[frame.groupby(key, dropna=False)["side"].transform("nunique") > 1])
    return repeats


def _forget_sides(tables: list[TradeTable], rows: pd.Index) -> None:
    """A trade that is listed once for its buyer and once for its seller does not say who took."""
    for table in tables:
        if table.sides is not None:
            table.sides[rows[(rows >= 0) & (rows < len(table))]] = 0
        rows = rows - len(table)


def _identities(table: TradeTable) -> pd.DataFrame:
    """Each row's id and instrument, since each instrument may number its own trades."""
    assert table.keys is not None
    found = pd.DataFrame({"id": as_text(table.keys["id"]).to_pandas()})
    found["group"] = table.groups
    for name in table.keys.column_names:
        if name.startswith("symbol"):
            found[name] = by_value(table.keys[name], lambda values: map(symbol_key, values), object)
    return found


def _in_full(table: TradeTable) -> pd.DataFrame:
    keys = table.keys
    assert keys is not None
    found = {"stamp": table.stamps, "size": table.sizes, "side": table.sides}
    decimal = keys.schema.metadata[b"decimal"].decode()
    found |= {name: numbers(keys[name], decimal)[0] for name in ("price", "size") if name in keys.column_names}
    return _identities(table).assign(**{name: values for name, values in found.items() if values is not None})


def _hashes(cells: Cells) -> Hashes:
    """Whole numbers as they are; of text, a mix of its first and last eight bytes."""
    if pa.types.is_integer(cells.type):
        return converted(cells, lambda chunk: chunk.fill_null(0).to_numpy(), np.uint64)

    def ends(chunk: pa.Array) -> Hashes:
        padded = pc.ascii_lpad(chunk.fill_null(""), 8).cast(pa.binary())
        first, last = (pc.binary_slice(padded, *cut).cast(pa.binary(8)).view(pa.uint64()) for cut in ((0, 8), (-8,)))
        mixed = first.to_numpy() * _MIX
        return (mixed ^ (mixed >> np.uint64(32))) + last.to_numpy()

    return converted(cells, ends, np.uint64)
