"""States from columns, and types from several."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayeshawkes.cli import main
from bayeshawkes.events.ties import with_other_ties
from bayeshawkes.readers import read_events, read_instruments

NAN = np.nan
MIXED = """time,symbol,type,spread,phase
0.5,AAA,QUOTE,1,open
0.7,BBB,QUOTE,9,halt
1.5,AAA,TRADE,,open
2.5,AAA,QUOTE,2,
2.5,AAA,QUOTE,3,Late
2.5,AAA,TRADE,,late
3.1,BBB,TRADE,,halt
3.5,AAA,TRADE,,late
3.6,BBB,TRADE,,halt
"""


def seen(events, name):
    return events.states[name].at(events.times)


@pytest.mark.parametrize("order", ["sorted", "reversed", "shuffled"])
@pytest.mark.parametrize("ties", ["merge", "spread"])
@pytest.mark.parametrize(("step", "tick"), [(10**9, None), (10**6, None), (1, None), (10**6, 10**8)])
def test_no_event_sees_a_value_of_its_own_stamp(read, order, ties, step, tick):
    rng = np.random.default_rng(1)
    stamps = np.cumsum(rng.choice([0, 0, 1, 3, 170, *[10**10] * (step == 1)], 2000)) * step
    stamps = {"sorted": stamps, "reversed": stamps[::-1], "shuffled": rng.permutation(stamps)}[order]
    rows = pd.DataFrame({"time": 1_700_000_000 * 10**9 + stamps, "row": np.arange(len(stamps))})
    events = read(rows, state="row", ties=ties, resolution=tick and tick / 1e9, max_gap=np.inf)
    ticks = stamps // (tick or step)
    last = rows.assign(tick=ticks).sort_values("time", kind="stable").groupby("tick")["row"].last()
    expected = last.shift().loc[last.index if ties == "merge" else np.sort(ticks)]
    assert_array_equal(seen(events, "row"), expected)
    if step > 1:
        other = with_other_ties(events)
        expected = last.shift().loc[last.index if ties == "spread" else np.sort(ticks)]
        assert_array_equal(seen(other, "row"), expected)


def test_nothing_leaks_where_neighbouring_ticks_share_a_float(read):
    stamps = np.cumsum(np.random.default_rng(1).choice([0, 0, 1, 3, 10**14], 2000))
    number = np.unique(stamps, return_inverse=True)[1]
    rows = pd.DataFrame({"time": 1_700_000_000 * 10**9 + stamps, "stamp_number": number})
    events = read(rows, time="time", state="stamp_number", ties="spread", max_gap=np.inf)
    assert not (seen(events, "stamp_number") >= number).any()


def test_quotes_set_the_state_and_other_instruments_do_not(read, tmp_path):
    events = read(MIXED, state=["spread", "PHASE"], where="symbol=AAA")
    assert_array_equal(seen(events, "spread"), [1, 1, 3])
    assert events.states["phase"].labels == ("Late", "open")
    assert_array_equal(seen(events, "phase"), [1, 1, 0])
    assert_array_equal(events.times, read(MIXED, where="symbol=AAA").times)
    each = read_instruments(tmp_path / "trades.csv", state="spread")
    assert {name: seen(x, "spread").tolist() for name, x in each.items()} == {"AAA": [1, 1, 3], "BBB": [9, 9]}


def test_another_instruments_quotes_are_not_pooled_unasked(read):
    with pytest.raises(ValueError, match="2 instruments"):
        read(MIXED.replace("BBB,TRADE", "BBB,QUOTE"), state="spread")


def test_filtered_rows_set_the_state(read):
    text = "time,venue,x\n1.5,1,5\n2.5,2,6\n3.5,1,7\n4.5,1,8\n"
    assert_array_equal(seen(read(text, state="x", where="venue=1"), "x"), [NAN, 6, 7])
    assert_array_equal(seen(read(text, state="x", start=3), "x"), [6, 7])


def test_the_state_follows_the_stamps_zone_and_files(read, tmp_path):
    (tmp_path / "a_2024-03-04.csv").write_text("time,x\n10:00:00.5,1\n10:00:01.5,2\n")
    (tmp_path / "a_2024-03-05.csv").write_text('time;x\n10:00:00.5;"3,5"\n10:00:01.5;4\n')
    assert_array_equal(seen(read_events(tmp_path, state="x", tz="Asia/Tokyo"), "x"), [NAN, 1, 2, 3.5])


def test_a_frames_categories_and_flags_are_labels():
    frame = pd.DataFrame({"time": [1.5, 2.5, 3.5], "flag": [True, False, True], "code": ["HIGH", "LOW", "LOW"]})
    frame["bin"], frame["level"] = pd.cut([20, 1, 5], [0, 2, 10, 30]), pd.Categorical([1, 2, 1], [2, 1])
    events = read_events(frame, state=["flag", "code", "bin", "level"])
    assert [state.labels for state in events.states.values()] == [
        ("False", "True"),
        ("HIGH", "LOW"),
        ("(0, 2]", "(2, 10]", "(10, 30]"),
        ("2", "1"),
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "", "NA", "2"], r"state x has 2 gaps \(line 3: '', line 4: 'NA'\)"),
        (["a", "NaN", "b"], r"1 gap \(line 3"),
        (["", ""], "no value in any row"),
        (["1.5", "oops"], "numbers, and also 'oops'"),
        ([f"a{i}" for i in range(201)], "more than 200 labels"),
    ],
)
def test_bad_states(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read("time,x\n" + "".join(f"{i}.5,{cell}\n" for i, cell in enumerate(cells)), state="x")


def test_gaps_can_be_bridged(read):
    assert_array_equal(seen(read("time,x\n1.5,1\n2.5,\n3.5,2\n", state="x", skip_bad=True), "x"), [NAN, 1, 1])


def test_types_of_several_columns(read):
    text = "time,action,side,level\n1.5,add,S,1\n2.5,Cancel,B,2\n3.5,add,B,1\n4.5,cancel,B,2\n"
    events = read(text, by=["action", "side"])
    assert (events.type_names, events.types.tolist()) == (("add buy", "add sell", "Cancel buy"), [1, 2, 0, 2])
    assert read(text, by=["level", "action", "file"]).type_names == ("level=1 add trades", "level=2 Cancel trades")
    with pytest.raises(ValueError, match="gives 132 types"):
        read("time,a,b\n" + "".join(f"{i}.5,{i % 11},{i % 12}\n" for i in range(132)), by=["a", "b"])


@pytest.mark.parametrize("states", [["--state", "spread,phase"], ["--state", "spread", "--state", "phase"]])
def test_command_line(tmp_path, capsys, states):
    (tmp_path / "a.csv").write_text(MIXED)
    assert main(["events", str(tmp_path / "a.csv"), "--where", "symbol=AAA", "--by", "symbol,phase", *states]) == 0
    assert "types from symbol+phase, states spread and phase" in capsys.readouterr().out
