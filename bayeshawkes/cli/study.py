"""The `study` command."""

import argparse
from pathlib import Path

import bayeshawkes as bh

from .models import NOT_CONVERGED, add_model_options, chosen_baseline, has_types
from .output import emit, remark, warnings_as_remarks
from .reading import add_instrument_option, add_type_option, read_each


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the study's folder; the same command resumes it")
    add("--window", default="1h", help="a length such as 30min, 1h (default) or day; or two-day, the paper's pairs")
    add("--step", metavar="LENGTH", help="from one window's start to the next, for rolling windows")
    add("--min-events", type=int, default=200, metavar="N", help="skip windows with fewer (default 200)")
    add_instrument_option(parser)
    add_type_option(parser)
    add("--method", choices=("mle", "nuts", "both"), default="mle", help="default mle")
    add("--positions", action="store_true", help="also sample places in the ticks, where the clock biases a fit")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, metavar="N", help="local processes (default: one per core)")
    where("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add_model_options(parser, "the paper's for the window's length")


def study(args: argparse.Namespace) -> int:
    from ..model.names import models_named
    from ..report.export import export_tables
    from ..studies.plan import paper_design
    from ..studies.tables import as_text
    from ..studies.windows import Windows

    length = Windows.named(args.window, args.step, args.min_events).length
    kernels, paper = paper_design(length)
    baseline = paper if args.baseline == "paper" else chosen_baseline(args, length)
    shared = ("out", "step", "min_events", "method", "positions", "draws", "chains", "retries", "lags", "seed")
    options = {name: getattr(args, name) for name in (*shared, "workers", "scheduler")}
    records, names = read_each(args), args.kernel or kernels
    models = models_named(names, baseline, dict(args.fix), has_types(args), args.pool_by, next(iter(records.values())))
    with warnings_as_remarks():
        result = bh.study(records, args.window, kernels=models, progress=not args.quiet, **options)
    tables = result.tables()
    export_tables(tables, result.folder / "tables")
    bh.write_report(result, result.folder / "report.html", command=args.command, extras=[records])
    table, lines = tables["kernels"], [repr(result)]
    if "kernels-posterior" in tables:
        lines += ["", "With posterior medians:", as_text(tables["kernels-posterior"])]
    counts = {key: sum(x[key] for x in result.about["instruments"].values()) for key in ("windows", "skipped")}
    data = counts | {"failed": len(result.failures), "best": result.best, "kernels": table, "out": str(args.out)}
    emit(args, data, "\n".join([*lines, "", f"The fits, the tables and report.html are in {args.out}."]))
    if not table["windows"].any():
        raise ValueError(f"Every fit failed. Most often: {result.failures['error'].mode()[0]}")
    if "not_converged" in table and (unconverged := table["not_converged"].sum()):
        remark(f"{unconverged} of the posteriors did not converge")
        return NOT_CONVERGED
    return 0
