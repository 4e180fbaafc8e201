"""The `fit` and `demo` commands."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayeshawkes as bh

from ..progress import progress_bar
from .models import NOT_CONVERGED, add_model_options, chosen_models
from .output import emit
from .reading import describe, read
from .simulate import PAPER

if TYPE_CHECKING:
    from ..events import Events

KERNELS = ("exp1", "exp2", "exp3", "pl15")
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
    add("--out", type=Path, metavar="DIR", help="save each fit there, as KERNEL.nc")
    add_model_options(parser, ", ".join(KERNELS), "auto")


def _run(args: argparse.Namespace, events: "Events", about: dict[str, Any], heading: str) -> int:
    from ..inference.positions import needs_positions
    from ..report.text import comparison_text, result_data, result_text

    models = chosen_models(args, events.end - events.start, KERNELS)
    if args.lags < 1 or args.seed < 0:
        raise ValueError("--lags must be at least 1, and --seed at least 0.")
    if args.positions == "yes" and not (args.method == "nuts" and events.resolution):
        raise ValueError("--positions yes needs --method nuts, and stamps from a clock with ticks.")
    if args.out is not None:
        args.out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=args.out).close()  # An unwritable folder fails before the work, not after.
    if not args.json:
        print(heading, flush=True)

    results: dict[str, Any] = {}

    def keep(name: str, result: Any) -> None:
        results[name] = result
        if args.out is not None:
            bh.save(result, args.out / f"{name}.nc")

    budget = {"draws": args.draws, "retries": args.retries}
    for number, (name, model) in enumerate(models.items(), start=1):
        with progress_bar(f"{name} ({number} of {len(models)}; a first run also compiles)", args.quiet) as progress:
            if args.method == "mle":
                keep(name, bh.fit_mle(model, events))
            else:
                options = budget | {"chains": args.chains, "seed": args.seed}
                keep(name, bh.sample(model, events, positions=False, progress=progress, **options))
    with progress_bar("comparing", args.quiet):
        table = bh.compare(results)
    best = table.index[0]
    if args.method == "nuts" and (
        args.positions == "yes" or (args.positions == "auto" and needs_positions(results[best]))
    ):
        with progress_bar(f"{best}, with positions in the ticks", args.quiet) as progress:
            keep(best, bh.sample_positions(results[best], progress=progress, **budget))
        table.loc[best, "converged"] &= results[best].converged

    with progress_bar("testing", args.quiet):
        tests = {name: bh.residual_tests(result, lags=args.lags) for name, result in results.items()}
    data = {name: result_data(result, tests[name]) | table.to_dict("index")[name] for name, result in results.items()}
    sections = [result_text(result, tests[name], args.lags) for name, result in results.items()]
    emit(
        args,
        about | {"method": args.method, "best": best, "models": data},
        "\n" + "\n\n".join([*sections, comparison_text(table, results[best], tests[best])]),
    )
    if failed := [name for name in results if not table.get("converged", {}).get(name, True)]:
        print(f"bayeshawkes: the sampling of {', '.join(failed)} did not converge", file=sys.stderr)
        return NOT_CONVERGED
    return 0


def fit(args: argparse.Namespace) -> int:
    events = read(args)
    return _run(args, events, {"data": describe(events)}, str(events.cleaning))


def demo(args: argparse.Namespace) -> int:
    events = bh.simulate(bh.Hawkes(bh.ExponentialSum(2)), PAPER, DEMO_SECONDS, seed=args.seed)
    heading = (
        f"SIMULATED trades: {len(events):,} in two hours, from two exponentials with the paper's parameters,\n"
        f"mu = {PAPER['mu']} per s, branching = {PAPER['branching']} (n = {sum(PAPER['branching']):g}), "
        f"tau = {PAPER['tau']} s."
    )
    return _run(args, events, {"simulated": True, "truth": PAPER, "data": describe(events)}, heading)
