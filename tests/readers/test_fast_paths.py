"""The shortcuts for large, clean files give what the general way gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.events import clock
from bayeshawkes.readers import read_events, sources
from bayeshawkes.readers.options import Options
from bayeshawkes.readers.stamps import read_stamps

RNG = np.random.default_rng(0)
TRADES = pd.DataFrame(
    {
        "time": 1_700_000_000_000 + np.cumsum(RNG.choice([0, 0, 0, 7, 900], 400)),
        "side": RNG.choice(["buy", "sell"], 400),
        "size": RNG.lognormal(size=400).round(5),
    }
)


def outcome(source, **options):
    try:
        events = read_events(source, **options)
    except ValueError as error:
        return str(error)
    return [None if a is None else a.tobytes() for a in (events.times, events.sides, events.sizes)], events.cleaning


@pytest.mark.parametrize(
    "line",
    [
        "1700000050000,,1",
        "01700000050000,buy,1",
        "1700000050000.5,buy,1",
        "1700000050000x,buy,1",
        '1700000050000,"buy",1',
        "1700000050000,kört,1",
        "1700000050000,buy,1,2\n1700000050000,buy",
        "1700000050000,buy\n1700000050000,buy,1,2",
        "\n# note,,",
        pytest.param("\n".join(f"1700000050000,{i},1" for i in range(300)), id="many sides"),
    ],
)
def test_an_odd_line_in_a_late_block(line, tmp_path, monkeypatch):
    lines = TRADES.to_csv(index=False).splitlines()
    path = tmp_path / "trades.csv"
    path.write_text("\n".join([*lines[:350], line, *lines[350:]]), encoding="utf-8")
    whole = outcome(path)
    monkeypatch.setattr(sources, "_BLOCK", 8000)
    assert outcome(path) == whole


@pytest.mark.parametrize("decimals", range(4, 10))
@pytest.mark.parametrize("first", [7, 999_999_900, 1_700_000_000, 4_100_000_000])
def test_decimal_stamps_are_exact_at_any_length(first, decimals):
    ticks = first * 10**decimals + np.arange(300) * (10**decimals - 1234)
    cells = pa.chunked_array([[f"{tick // 10**decimals}.{tick % 10**decimals:0{decimals}d}" for tick in ticks]])
    assert_array_equal(read_stamps([cells], ["time"], Options(unit="s")).values, ticks * 10 ** (9 - decimals))


@pytest.mark.parametrize("ties", ["merge", "spread"])
def test_the_length_of_the_pieces_does_not_matter(ties, monkeypatch):
    whole = outcome(TRADES, ties=ties)
    monkeypatch.setattr(clock, "_CHUNK", 3)
    assert outcome(TRADES, ties=ties) == whole


@pytest.mark.parametrize("ties", ["merge", "spread"])
def test_the_table_given_is_neither_changed_nor_shared(ties):
    given = TRADES.copy()
    events = read_events(given, ties=ties)
    for name in TRADES:
        assert_array_equal(given[name], TRADES[name])
    assert not np.shares_memory(events.sizes, given["size"].to_numpy())
