"""The `report` command."""

import argparse
from pathlib import Path

import bayeshawkes as bh

from .output import emit


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("saved", type=Path, metavar="SAVED", help="a saved fit, a folder of saved fits, or a study's folder")
    add("--out", type=Path, required=True, metavar="FILE", help="the HTML file to write")
    add("--title", help="the page's heading")
    add("--lags", type=int, default=10, help="of the Ljung-Box test, from lag 2 (default 10); a study keeps its own")


def report(args: argparse.Namespace) -> int:
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--out must name a file that ends in .html, not {args.out}.")
    bh.write_report(args.saved, args.out, title=args.title, lags=args.lags)
    emit(args, {"out": str(args.out)}, f"The report is in {args.out}.")
    return 0
