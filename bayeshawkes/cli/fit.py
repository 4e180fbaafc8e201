"""The `fit` and `demo` commands."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayeshawkes as bh

from ..progress import progress_bar
from .models import NOT_CONVERGED, add_model_options, chosen_baseline, has_types
from .output import emit, remark
from .reading import describe, read, read_each
from .simulate import PAPER

if TYPE_CHECKING:
    from ..events import Events
    from ..workflow.result import Analysis

DEMO_SECONDS = 7200.0
POSITIONS = {"auto": None, "yes": True, "no": False}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", choices=("mle", "nuts"), default="nuts", help="mle alone, or nuts as well (default)")
    add(
        "--positions",
        choices=POSITIONS,
        default="auto",
        help="sample the best model again with each event's place in its tick; auto does where the clock biases it",
    )
    add("--out", type=Path, metavar="DIR", help="save each fit there as KERNEL.nc, and report.html")
    add = parser.add_argument_group("with the best model").add_argument
    add("--forecast", metavar="LENGTH", help="forecast this far past the end, such as 60s")
    add("--backtest", metavar="LENGTH", help="score its forecasts over this horizon against a Poisson process")
    add("--attribution", action="store_true", help="write each event's probable cause to DIR/attribution.csv")
    add_model_options(parser, "exp1, exp2, exp3 and more while they gain; pl15; and driven by MLE")


def _check(args: argparse.Namespace) -> None:
    """Fail before the work, not after."""
    from ..model.lengths import seconds_in

    for name in ("forecast", "backtest"):
        if getattr(args, name) is not None:
            seconds_in(getattr(args, name), f"--{name}")
            if getattr(args, "instrument", None) is not None:
                raise ValueError(f"--{name} takes one instrument: choose it with --where.")
    names = ",".join(args.kernel or ["exp1"]).lower().replace(" ", "").split(",")
    if args.attribution and (args.out is None or all(name.startswith("driven") for name in names)):
        raise ValueError("--attribution needs --out, and a Hawkes model.")


def _further(args: argparse.Namespace, analysis: "Analysis") -> dict[str, Any]:
    """What the options ask of the best model."""
    import pandas as pd

    best, found = analysis.results[analysis.best], dict[str, Any]()
    if args.forecast is not None:
        found["forecast"] = bh.forecast(best, args.forecast, seed=args.seed)
    if args.backtest is not None:
        try:
            found["backtest"] = bh.backtest(best.model, best.events, args.backtest, seed=args.seed)
        except ValueError as error:  # The fits are done, and are still worth their report.
            remark(f"no backtest. {error}")
    if args.attribution and analysis.answer:
        hawkes = analysis.results[analysis.answer.model[0]]
        causes, events = bh.attribution(hawkes), hawkes.events
        if events.types is not None:
            causes.insert(0, "type", pd.Categorical.from_codes(events.types, events.type_names))
        if events.origin is not None:
            causes.insert(0, "timestamp", events.origin + pd.to_timedelta(events.times, unit="s"))
        bh.export_table(causes, args.out / "attribution.csv")
    return found


def _run(
    args: argparse.Namespace, events: "Events", about: dict[str, Any], heading: str, records: "dict[str, Events]"
) -> int:
    from ..report.text import analysis_data, result_text

    _check(args)
    if not args.json:
        print(heading, flush=True)
    analysis = bh.analyze(
        events,
        args.kernel,
        baseline=chosen_baseline(args, events.end - events.start),
        fixed=dict(args.fix),
        types=has_types(args),
        pool_by="instrument" if records else args.pool_by,
        positions=POSITIONS[args.positions],
        progress=not args.quiet,
        **{name: getattr(args, name) for name in ("method", "draws", "chains", "retries", "lags", "seed", "out")},
    )
    with progress_bar("testing", args.quiet):
        data, further = analysis_data(analysis), _further(args, analysis)
    if args.out is not None:
        with progress_bar("writing the report", args.quiet):
            title = "SIMULATED trades, from two exponentials with the paper's parameters" if "truth" in about else None
            extras = [*further.values(), records]
            analysis.report(args.out / "report.html", title=title, command=args.command, extras=extras)
    sections = []
    if not args.json:
        sections = [result_text(x, data["models"][name], args.lags) for name, x in analysis.results.items()]
        sections += map(repr, [analysis, *further.values()])
        sections += [f"The fits and report.html are in {args.out}."] * (args.out is not None)
    summaries = {name: x.summary() if name == "forecast" else x.scores for name, x in further.items()}
    method = "mle" if all(x.process.sparse for x in analysis.results.values()) else args.method
    emit(args, about | {"method": method} | data | summaries, "\n" + "\n\n".join(sections))
    if analysis.unconverged:
        remark(f"the sampling of {', '.join(analysis.unconverged)} did not converge")
        return NOT_CONVERGED
    return int(args.backtest is not None and "backtest" not in further)


def fit(args: argparse.Namespace) -> int:
    if args.instrument is None:
        events = read(args)
        return _run(args, events, {"data": describe(events)}, str(events.cleaning), {})
    if has_types(args):
        raise ValueError("--instrument pools the instruments and --by lets them excite each other, so give only one.")
    records = read_each(args)
    events, heading = bh.chain_events(records), "\n".join(f"{name}: {x.cleaning}" for name, x in records.items())
    return _run(
        args,
        events,
        {"data": describe(events), "instruments": {k: describe(x) for k, x in records.items()}},
        heading,
        records,
    )


def demo(args: argparse.Namespace) -> int:
    events = bh.simulate(bh.Hawkes(bh.ExponentialSum(2)), PAPER, DEMO_SECONDS, seed=args.seed)
    heading = (
        f"SIMULATED trades: {len(events):,} in two hours, from two exponentials with the paper's parameters,\n"
        f"mu = {PAPER['mu']} per s, branching = {PAPER['branching']} (n = {sum(PAPER['branching']):g}), "
        f"tau = {PAPER['tau']} s."
    )
    return _run(args, events, {"simulated": True, "truth": PAPER, "data": describe(events)}, heading, {})
