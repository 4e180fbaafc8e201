"""The `fit` and `demo` commands."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayeshawkes as bh

from ..files import make_folder
from ..progress import progress_bar
from .models import NOT_CONVERGED, add_model_options, chosen_models, has_types
from .output import emit, remark
from .reading import describe, read, read_each
from .simulate import PAPER

if TYPE_CHECKING:
    import pandas as pd

    from ..events import Events
    from ..processes.protocol import Model

KERNELS, POOLED = ("exp1", "exp2", "exp3", "pl15"), ("exp2", "exp2+pooled")
DEMO_SECONDS = 7200.0


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", choices=("mle", "nuts"), default="nuts", help="mle alone, or nuts as well (default)")
    add(
        "--positions",
        choices=("auto", "yes", "no"),
        default="auto",
        help="sample the best model again with each event's place in its tick; auto does where the clock biases it",
    )
    add("--out", type=Path, metavar="DIR", help="save each fit there as KERNEL.nc, and report.html")
    add = parser.add_argument_group("with the best model").add_argument
    add("--forecast", metavar="LENGTH", help="forecast this far past the end, such as 60s")
    add("--backtest", metavar="LENGTH", help="score its forecasts over this horizon against a Poisson process")
    add("--attribution", action="store_true", help="write each event's probable cause to DIR/attribution.csv")
    add_model_options(parser, f"{', '.join(KERNELS)}, and driven by MLE", "auto")


def _self_exciting(model: "Model") -> bool:
    return not isinstance(model, bh.DrivenPoisson)


def _best_hawkes(results: dict[str, Any], table: "pd.DataFrame") -> str | None:
    return next((name for name in table.index if _self_exciting(results[name].model)), None)


def _on_one_baseline(models: dict[str, Any], events: "Events") -> "dict[str, Model]":
    """Pooling turns a constant baseline into steps. The other models get those too, or rates would pick the winner."""
    pooled = next((model for model in models.values() if isinstance(model, bh.Pooled)), None)
    if pooled is None or not isinstance(steps := pooled.resolve(events).model.baseline, bh.StepBaseline):
        return models
    kept = {name for name, model in models.items() if isinstance(model, bh.Pooled) or name.endswith("+constant")}
    return {name: model if name in kept else replace(model, baseline=steps) for name, model in models.items()}


def _check(args: argparse.Namespace, events: "Events", models: "dict[str, Model]") -> None:
    """Fail before the work, not after."""
    from ..processes.lengths import seconds_in

    if args.lags < 1 or args.seed < 0:
        raise ValueError("--lags must be at least 1, and --seed at least 0.")
    if args.positions == "yes" and not (args.method == "nuts" and events.resolution):
        raise ValueError("--positions yes needs --method nuts, and stamps from a clock with ticks.")
    for model in models.values():
        process = model.bind(events)
        if args.positions == "yes" and _self_exciting(model):
            from ..inference.positions import check_positions

            check_positions(process)
    for name in ("forecast", "backtest"):
        if getattr(args, name) is not None:
            seconds_in(getattr(args, name), f"--{name}")
            if getattr(args, "instrument", None) is not None:
                raise ValueError(f"--{name} takes one instrument: choose it with --where.")
    if args.attribution and (args.out is None or not any(map(_self_exciting, models.values()))):
        raise ValueError("--attribution needs --out, and a Hawkes model.")
    if args.out is not None:
        make_folder(args.out)
        tempfile.TemporaryFile(dir=args.out).close()


def _wants_positions(args: argparse.Namespace, best: Any) -> bool:
    if args.method != "nuts" or args.positions == "no":
        return False
    from ..inference.positions import needs_positions

    return args.positions == "yes" or needs_positions(best)


def _fit_all(
    args: argparse.Namespace, events: "Events", models: "dict[str, Model]"
) -> tuple[dict[str, Any], "pd.DataFrame"]:
    """The results, each saved as it finishes, and their comparison."""
    from ..analysis.comparison import ranked
    from ..inference.convergence import Budget
    from ..inference.optimize import Search, bind, maximum, one_thread

    results: dict[str, Any] = {}
    budget, search = Budget(args.draws, args.chains, args.retries), Search(cores=None)

    def keep(name: str, result: Any) -> None:
        results[name] = result
        if args.out is not None:
            bh.save(result, args.out / f"{name}.nc")

    for number, (name, model) in enumerate(models.items(), start=1):
        label = f"{name} ({number} of {len(models)}; a first run also compiles)"
        with progress_bar(label, args.quiet) as progress, one_thread():
            # Sampling the driven model takes a hundred times as long, so it is done only on request.
            if args.method == "mle" or not (args.kernel or _self_exciting(model)):
                keep(name, maximum(model, bind(model, events), search))
            else:
                from ..inference.sampling import posterior

                keep(name, posterior(model, bind(model, events), search, budget, args.seed, progress))
    with progress_bar("comparing", args.quiet):
        table = ranked(bh.compare(results))[0]
    if (best := _best_hawkes(results, table)) and _wants_positions(args, results[best]):
        with progress_bar(f"{best}, with positions in the ticks", args.quiet) as progress:
            keep(best, bh.sample_positions(results[best], progress=progress, draws=args.draws, retries=args.retries))
        table.loc[best, "converged"] &= results[best].converged
    return results, table


def _further(args: argparse.Namespace, results: dict[str, Any], table: "pd.DataFrame") -> dict[str, Any]:
    """What the options ask of the best model."""
    import pandas as pd

    best, found = results[table.index[0]], dict[str, Any]()
    if args.forecast is not None:
        found["forecast"] = bh.forecast(best, args.forecast, seed=args.seed)
    if args.backtest is not None:
        try:
            found["backtest"] = bh.backtest(best.model, best.events, args.backtest, seed=args.seed)
        except ValueError as error:  # The fits are done, and are still worth their report.
            remark(f"no backtest. {error}")
    if args.attribution and (hawkes := _best_hawkes(results, table)):
        causes, events = bh.attribution(results[hawkes]), results[hawkes].events
        if events.types is not None:
            causes.insert(0, "type", pd.Categorical.from_codes(events.types, events.type_names))
        if events.origin is not None:
            causes.insert(0, "timestamp", events.origin + pd.to_timedelta(events.times, unit="s"))
        bh.export_table(causes, args.out / "attribution.csv")
    return found


def _run(
    args: argparse.Namespace, events: "Events", about: dict[str, Any], heading: str, records: "dict[str, Events]"
) -> int:
    from ..processes.names import DRIVEN
    from ..report.text import comparison_text, result_data, result_text

    chained = getattr(args, "instrument", None) is not None
    kernels = POOLED if chained else KERNELS if has_types(args) else (*KERNELS, DRIVEN)
    baseline = bh.DailyBaseline(days_per_level=1) if chained else None
    models = chosen_models(args, events.end - events.start, kernels, baseline, "instrument" if chained else None)
    models = _on_one_baseline(models, events)
    _check(args, events, models)
    if not args.json:
        print(heading, flush=True)
    results, table = _fit_all(args, events, models)
    best, scores = table.index[0], table.to_dict("index")
    with progress_bar("testing", args.quiet):
        tests = {name: bh.residual_tests(result, lags=args.lags) for name, result in results.items()}
        data = {name: result_data(result, tests[name], args.lags) | scores[name] for name, result in results.items()}
        further = _further(args, results, table)
    if args.out is not None:
        with progress_bar("writing the report", args.quiet):
            title = "SIMULATED trades, from two exponentials with the paper's parameters" if "truth" in about else None
            page = {"title": title, "command": args.command, "lags": args.lags, "comparison": table}
            bh.write_report(results, args.out / "report.html", extras=[*further.values(), records], **page)
    summaries = {name: x.summary() if name == "forecast" else x.scores for name, x in further.items()}
    sections = (
        []
        if args.json
        else [
            *(result_text(result, data[name], args.lags) for name, result in results.items()),
            comparison_text(table, results[best], tests[best]),
            *map(repr, further.values()),
            *[f"The fits and report.html are in {args.out}."] * (args.out is not None),
        ]
    )
    emit(args, about | {"method": args.method, "best": best, "models": data} | summaries, "\n" + "\n\n".join(sections))
    if failed := [
        name
        for name, result in results.items()
        if not (result.converged and (getattr(result, "spread", None) or result).converged)
    ]:
        remark(f"the sampling of {', '.join(failed)} did not converge")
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
