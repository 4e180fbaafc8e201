"""What the name of a column says about it, and the column that a name means."""

import re

from ..events.layout import listing, option
from .options import Column

_UNIT_WORDS = {
    "ms": "ms|msecs?|millis?|millisec(ond)?s?",
    "us": "us|usecs?|micros?|microsec(ond)?s?",
    "ns": "ns|nsecs?|nanos?|nanosec(ond)?s?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes",
    "h": "hours",
    "d": "days",
}
_TIME = (
    r"t|ts|mts|dt|tm|.*(time|stamp|date|zeit)s?|(time|date).*"
    r"|epoch|unix|created|executed|utc|datum|fecha|hora|heure"
)
_GAPS = (
    r"(.* )?(dur|durations?|gaps?|intervals?|iat|iet|wait|waiting|(time ?)?(deltas?|diffs?|difference)"
    r"|inter ?(arrival|event|trade)\w*|since (last|prev\w*)|between)( .*)?"
)


def words(name: str) -> list[str]:
    """A column's name as lower-case words: 'tradeTime (UTC)' is trade, time, utc."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def squashed(name: str) -> str:
    """A name as lower-case letters and digits. A bilingual one such as 'size/Menge' answers to its first part."""
    return re.sub(r"[\W_]", "", name.split("/")[0].lower())


def has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def unit_in(name: str) -> str | None:
    return next((unit for unit, names in _UNIT_WORDS.items() if has_word(name, names)), None)


def names_time(name: str) -> bool:
    return has_word(name, _TIME) or unit_in(name) is not None


def names_gaps(name: str) -> bool:
    return bool(re.fullmatch(_GAPS, " ".join(words(name))))


def first_named(patterns: str, names: list[str]) -> str:
    """The column that the earliest of the patterns, parted by |, names exactly or when squashed; or ''."""
    for pattern in filter(None, patterns.split("|")):
        if pattern in names:
            return pattern
        if len(pattern) > 1 and (found := [name for name in names if re.fullmatch(pattern, squashed(name))]):
            return found[0]
    return ""


def lookup(column: Column, names: list[str], what: str) -> str:
    """The column that the user means: by its name, in any letter case, or by its position from 1."""
    wanted = str(column).strip()
    for form in (str.strip, str.lower, squashed):
        found = [name for name in names if form(name) == form(wanted)]
        if len(found) == 1:
            return found[0]
    if wanted.isdigit() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"{option(what)} names no column: {column!r} is not one of {listing(names, 20)}")
