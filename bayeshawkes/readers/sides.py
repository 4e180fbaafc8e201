"""The ways in which exports say who started a trade."""

import re

from .cells import normal
from .headings import words

SIDE_WORDS = {
    **dict.fromkeys(("buy", "b", "bid", "buyer", "bought", "buys", "买", "买盘", "买入"), 1),
    **dict.fromkeys(("sell", "s", "ask", "a", "offer", "seller", "sold", "sells", "卖", "卖盘", "卖出"), -1),
}
_UNKNOWN = ("", "n", "none", "unknown", "nan", "null", "na", "n/a", "-", "no aggressor", "no_aggressor", "中性盘")
_SIGNS = {"1": 1, "-1": -1, "0": 0}
_FLAGS = {"true": 1, "t": 1, "yes": 1, "1": 1, "false": -1, "f": -1, "no": -1, "0": -1}


def side_codes(values: list[str], column: str, buy: str | float | None) -> list[int] | None:
    """+1, -1 or 0 for each of a column's different values, or None if they do not say which is which.

    The side is the taker's. Given `buy`, that value is a buy and the one other value is a sell.
    """
    keys, name = [normal(value) for value in values], words(column)
    known = set(keys).difference(_UNKNOWN)
    if buy is not None:
        others = known - {normal(buy)} - ({"0"} if normal(buy) in ("1", "-1") and known >= {"1", "-1"} else set())
        codes = {normal(buy): 1} | dict.fromkeys(others, -1) if len(others) <= 1 else {}
        return [codes.get(key, 0) for key in keys] if codes else None
    maker = -1 if re.search("maker|passive|resting", "".join(name)) or column == "m" else 1
    flag = column == "m" or any("buy" in word for word in name)
    if flag and known <= _FLAGS.keys():
        codes = _FLAGS
    elif known <= SIDE_WORDS.keys():
        codes = SIDE_WORDS
    elif known <= _SIGNS.keys() and "-1" in known and "tick" not in name:
        codes = _SIGNS
    else:
        return None
    return [maker * codes.get(key, 0) for key in keys]


def only_sides(values: set[str]) -> bool:
    """Whether these values are buy and sell codes beyond doubt, whatever their column is called."""
    known = {normal(value) for value in values}.difference(_UNKNOWN)
    if known <= SIDE_WORDS.keys() and "a" not in known:  # A and B are as often labels.
        return len({SIDE_WORDS[key] for key in known}) == 2 or bool(known & {"buy", "sell"})
    return known == {"1", "-1"}
