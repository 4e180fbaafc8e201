import csv

import pandas as pd
import pytest

import bayeshawkes as bh

TABLE = pd.DataFrame(
    {"tau[0]": [-0.123456, float("nan")], "=note": ["a|b <i>", r"\input{x} 5%"]},
    pd.Index(["=1+1", "@A_1"], name="instrument"),
)


def exported(path):
    bh.export_table(TABLE, path)
    return path.read_text().splitlines()


@pytest.mark.parametrize("stamps", [["2024-03-10", None, "2024-03-11"], ["2024-03-10 01:59:59.5", "2024-03-10 03:00"]])
def test_stamps_keep_their_offsets_when_the_clocks_change(stamps, tmp_path):
    table = pd.DataFrame({"at": pd.DatetimeIndex(stamps, tz="America/New_York"), "n": 1})
    bh.export_table(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    assert exported(tmp_path / "t.csv")[:2] == ['"instrument","tau[0]","\'=note"', '"\'=1+1",-0.123456,"a|b <i>"']
    assert exported(tmp_path / "t.md")[1:3] == ["| --- | ---: | --- |", r"| =1+1 | -0.1235 | a\|b \<i\> |"]
    assert r"@A\_1 &  & \textbackslash{}input\{x\} 5\% \\" in exported(tmp_path / "t.tex")
    with pytest.raises(ValueError, match="must end in"):
        exported(tmp_path / "t.xlsx")
