"""Trades that are listed more than once, as where pages of a download overlap."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .account import Account
from .cells import Cells, as_text, by_value, converted, numbers, sample, text_bytes
from .columns import Columns
from .groups import group_numbers
from .part import Part
from .symbols import symbol_key

type Hashes = NDArray[np.uint64]

_NO_ID = r"(?i)|-1?|nan|null|none|n/?a|\d(\.\d+)?e\+\d+"
"""The last is an id that a spreadsheet has rounded."""
_MIX = np.uint64(0x9E3779B97F4A7C15)


def keys_of(table: pa.Table, columns: Columns, has_sizes: bool, decimal: str | None) -> pa.Table | None:
    """The cells that must agree for two rows to be one trade, beyond what a `Part` holds."""
    if columns.trade_id is None:
        return None
    names = {"id": columns.trade_id, "price": columns.price, "size": None if has_sizes else columns.amount}
    keys = {key: table[name] for key, name in names.items() if name}
    keys |= {f"symbol {i}": table[name] for i, name in enumerate(columns.symbols) if name in table.column_names}
    if keys["id"].type != pa.string() or sample(keys["id"]) != keys["id"][:300].to_pylist():
        keys["id"] = keys["id"] if pa.types.is_integer(keys["id"].type) else as_text(keys["id"])
    return pa.table(keys, metadata={"decimal": decimal or ".", "sure": "yes" * columns.sure_of_id})


def drop_repeats(parts: list[Part], account: Account) -> list[Part]:
    """Each trade once, from the table that starts first. The parts come back without their keys."""
    keyed = sorted((part for part in parts if part.keys is not None), key=lambda part: part.trades.stamps.min())
    if keyed and (repeats := _find_repeats(keyed)) is not None and repeats.any():
        account.dropped["that repeat a trade, with the same id, stamp, price and size"] += int(repeats.sum())
        each = np.split(repeats, np.cumsum([len(part.trades) for part in keyed]))
        left = [part[~repeated] for part, repeated in zip(keyed, each, strict=False) if not repeated.all()]
        parts = [part for part in parts if part.keys is None] + left
    return [replace(part, keys=None) for part in parts]


def has_repeats(part: Part) -> bool:
    return part.keys is not None and (repeats := _find_repeats([part])) is not None and bool(repeats.any())


def _find_repeats(parts: list[Part]) -> NDArray[np.bool_] | None:
    """Which of all the parts' rows repeat an earlier one. Hashes clear most rows, and the rest are compared in full."""
    tables = [part.keys for part in parts if part.keys is not None]
    ids = [table["id"] for table in tables]
    if not all(pa.types.is_integer(cells.type) for cells in ids):
        ids = [cells.cast(pa.string()) for cells in ids]
    hashes = np.concatenate([_hashes(cells) for cells in ids])
    hashes *= _MIX
    hashes += np.concatenate([part.trades.stamps for part in parts]).view(np.uint64)
    ordered = np.sort(hashes)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return None
    suspect = pd.Series(hashes).isin(shared).to_numpy()
    each = np.split(suspect, np.cumsum([len(part.trades) for part in parts]))
    frame = pd.concat([_in_full(part[rows]) for part, rows in zip(parts, each, strict=False) if rows.any()])
    frame.index = np.flatnonzero(suspect)
    frame = frame[~frame["id"].str.fullmatch(_NO_ID)]
    if (zero := frame["id"] == "0").any() and zero.sum() < sum(pc.sum(pc.equal(as_text(c), "0")).as_py() for c in ids):
        frame = frame[~zero]  # On different trades, 0 stands for no id.
    key = [name for name in frame if name != "side"]
    repeats = np.zeros(len(hashes), bool)
    repeats[frame.index[frame.duplicated(key)]] = True
    if not all(table.schema.metadata[b"sure"] for table in tables):
        # A column that is only called "id" may number orders or instruments, and then different trades share one.
        every = pd.concat([_identities(part) for part in parts])
        if np.count_nonzero(~every.duplicated()) < 0.99 * np.count_nonzero(~repeats):
            return None
    if "side" in frame:
        _forget_sides(parts, frame.index[frame.groupby(key, dropna=False)["side"].transform("nunique") > 1])
    return repeats


def _forget_sides(parts: list[Part], rows: pd.Index) -> None:
    """A trade that is listed once for its buyer and once for its seller does not say who took."""
    for part in parts:
        if part.trades.sides is not None:
            part.trades.sides[rows[(rows >= 0) & (rows < len(part.trades))]] = 0
        rows = rows - len(part.trades)


def _identities(part: Part) -> pd.DataFrame:
    """Each row's id and instrument, since each instrument may number its own trades."""
    assert part.keys is not None
    found = pd.DataFrame({"id": as_text(part.keys["id"]).to_pandas()})
    found["group"] = group_numbers(part.trades.types, part.instruments)
    for name in part.keys.column_names:
        if name.startswith("symbol"):
            found[name] = by_value(part.keys[name], lambda values: map(symbol_key, values), object)
    return found


def _in_full(part: Part) -> pd.DataFrame:
    keys, trades = part.keys, part.trades
    assert keys is not None
    found = {"stamp": trades.stamps, "size": trades.sizes, "side": trades.sides}
    decimal = keys.schema.metadata[b"decimal"].decode()
    found |= {name: numbers(keys[name], decimal)[0] for name in ("price", "size") if name in keys.column_names}
    return _identities(part).assign(**{name: values for name, values in found.items() if values is not None})


def _hashes(cells: Cells) -> Hashes:
    """Whole numbers as they are; of text, a mix of its first and last eight bytes."""
    if pa.types.is_integer(cells.type):
        return converted(cells, lambda chunk: chunk.fill_null(0).to_numpy(), np.uint64)

    def ends(chunk: pa.Array) -> Hashes:
        if not len(chunk):
            return np.empty(0, np.uint64)
        data, edges = text_bytes(chunk)
        padded = np.r_[np.zeros(8, np.uint8), data[edges[0] : edges[-1]]]
        eights = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
        starts, stops = edges[:-1] - edges[0], edges[1:] - edges[0]
        spare = (8 * np.maximum(0, 8 - (stops - starts))).astype(np.uint64)
        mixed = (eights[np.minimum(starts + 8, stops)] >> spare) * _MIX
        return (mixed ^ (mixed >> np.uint64(32))) + (eights[stops] >> spare)

    return converted(cells, ends, np.uint64)
