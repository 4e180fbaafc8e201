"""The `activity` command."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayeshawkes as bh

from ..files import make_folder
from ..progress import progress_bar
from .output import emit
from .reading import add_instrument_option, describe, read_each, seed

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.activity.result import Activity

OPTIONS = ("remove", "window", "tail_share", "high_band", "low_band", "lam", "m", "seed")
CURVES = ("gaps", "counts", "spectrum")


def add_options(parser: argparse.ArgumentParser) -> None:
    add, band = parser.add_argument, dict[str, Any](type=float, nargs=2, metavar=("FROM", "TO"))
    add_instrument_option(parser)
    add("--remove", action="append", choices=("trend", "daily"), help="take it out of the rate first; repeat for both")
    add("--window", type=float, metavar="SECONDS", help="of the counts (default 600)")
    add("--tail-share", type=float, metavar="SHARE", help="of the windows, for the tail exponent (default 0.05)")
    add("--high-band", **band, help="in Hz, for beta1 (default 3e-3 0.1)")
    add("--low-band", **band, help="in Hz, for beta2 (default 1e-5 3e-4)")
    add("--lam", type=float, help="the exponent lambda of the gaps' law (default 2.7)")
    add("--m", type=float, help="the exponent m of the gaps' law and of the model (default 2)")
    add("--seed", type=seed, help="of the model's simulated curves (default 0)")
    add("--out", type=Path, metavar="DIR", help="write report.html there, and the tables as CSV")
    add("--quiet", action="store_true", help="no progress bars")


def _data(result: "Activity") -> dict[str, Any]:
    return {name: estimate.value for name, estimate in result.estimates.items()} | {
        "errors": result.errors,
        "notes": {name: estimate.note for name, estimate in result.estimates.items() if estimate.note},
        "removed": result.notes,
        "model": None if result.model is None else asdict(result.model),
    }


def _table_text(table: "pd.DataFrame", results: dict[str, "Activity"]) -> str:
    """Table 1, and under it each note with the stocks that it applies to."""
    from ..analysis.activity.estimates import Estimate
    from ..analysis.activity.result import UNITS

    shown = table[["events"]].map("{:,}".format).rename_axis(None)
    for name, unit in UNITS.items():
        estimates = map(Estimate, table[name], table[f"{name}_error"])
        shown[f"{name} ({unit})" if unit else name] = [estimate.spelled or "-" for estimate in estimates]
    notes = [
        f"{stock}, {name}: {estimate.note}"
        for stock, result in results.items()
        for name, estimate in result.estimates.items()
        if estimate.note
    ]
    return "\n".join([shown.to_string(), "", *notes]).rstrip()


def _write(folder: Path, table: "pd.DataFrame", results: dict[str, "Activity"], quiet: bool) -> None:
    import pandas as pd

    from ..report.export import export_table

    curves: dict[str, dict[str, pd.DataFrame]] = {curve: {} for curve in CURVES}
    with progress_bar("the model's curves", quiet) as progress:
        for done, (name, result) in enumerate(results.items(), start=1):
            for curve in CURVES:
                curves[curve][name] = getattr(result, curve)
            progress(done / len(results))
    export_table(table, folder / "activity.csv")
    for curve, tables in curves.items():
        export_table(pd.concat(tables, names=["stock"]), folder / f"{curve}.csv")


def activity(args: argparse.Namespace) -> int:
    from ..analysis.activity.result import UNITS, activities, activity_table

    stocks = read_each(args, "file" if len(args.files) > 1 else None)
    if args.out is not None:
        make_folder(args.out)
    with progress_bar("measuring", args.quiet):
        results = activities(stocks, **{name: value for name in OPTIONS if (value := getattr(args, name)) is not None})
    table = activity_table(results)
    if args.out is not None:
        _write(args.out, table, results, args.quiet)
        bh.write_report(results, args.out / "report.html", command=args.command, extras=[stocks])
    each = {name: _data(result) | {"data": describe(stocks[name])} for name, result in results.items()}
    if len(results) == 1:
        (name,) = results
        emit(args, each[name], f"{stocks[name].cleaning}\n\n{results[name]!r}")
    else:
        last = table.iloc[-1]
        average = {name: last[name] for name in UNITS} | {"errors": {name: last[f"{name}_error"] for name in UNITS}}
        emit(args, {"stocks": each, "average": average}, _table_text(table, results))
    return 0
