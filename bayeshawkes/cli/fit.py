"""The `fit` and `demo` commands."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayeshawkes as bh

from .output import emit, progress_bar
from .reading import describe, read
from .simulate import PAPER

if TYPE_CHECKING:
    from ..events import Events
    from ..processes.baselines import Baseline

KERNELS = ("exp1", "exp2", "exp3", "pl15")
DEMO_SECONDS = 7200.0
NOT_CONVERGED = 3


def _fixed(text: str) -> tuple[str, list[float | None]]:
    name, _, values = text.partition("=")
    try:
        return name, [None if value == "free" else float(value) for value in values.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like epsilon=0 or tau=0.15,free") from None


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--kernel",
        action="append",
        help=f"exp1 to exp5, pl15, pl30, hbb15, hbb30 or plx15; repeat for several (default: {', '.join(KERNELS)})",
    )
    add("--method", choices=("mle", "nuts"), default="nuts", help="mle alone, or nuts as well (default)")
    baseline = parser.add_mutually_exclusive_group().add_argument
    baseline(
        "--baseline",
        choices=("auto", "constant", "paper"),
        default="auto",
        help="auto is constant up to two hours and piecewise linear beyond; paper has the paper's knots",
    )
    baseline("--knots", type=float, nargs="+", metavar="HOUR", help="knots at these hours of the local day")
    baseline("--spacing", type=float, metavar="SECONDS", help="knots this far apart")
    add(
        "--fix",
        type=_fixed,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="hold a parameter, in the kernels that have it: epsilon=0, or tau=0.15,free",
    )
    add(
        "--positions",
        choices=("auto", "yes", "no"),
        default="auto",
        help="sample the best model again with each event's place in its tick; auto does where the clock biases it",
    )
    add("--draws", type=int, default=1000, help="per chain, in the first run (default 1000)")
    add("--chains", type=int, default=4, help="default 4")
    add("--retries", type=int, default=4, help="further, more careful runs if the chains fail their checks (default 4)")
    add("--lags", type=int, default=10, help="of the Ljung-Box test, from lag 2 (default 10)")
    add("--seed", type=int, default=0, help="default 0")
    add("--out", type=Path, metavar="DIR", help="save each fit there, as KERNEL.nc")
    add("--quiet", action="store_true", help="no progress bars")


def _baseline(args: argparse.Namespace, events: "Events") -> "Baseline | None":
    from ..processes.baselines import default_baseline

    if args.knots:
        return bh.PiecewiseLinearBaseline(hours=args.knots)
    if args.spacing is not None:
        return default_baseline(events, args.spacing)
    return {"auto": None, "constant": bh.ConstantBaseline(), "paper": bh.PiecewiseLinearBaseline.paper()}[args.baseline]


def _models(args: argparse.Namespace, events: "Events") -> dict[str, "bh.Hawkes"]:
    from ..processes.hawkes_params import names_of

    kernels = [bh.kernel_named(name) for names in args.kernel or KERNELS for name in names.split(",")]
    if unknown := set(dict(args.fix)).difference(*map(names_of, kernels)):
        raise ValueError(f"--fix names {', '.join(unknown)}, which none of the kernels has.")
    fixed = {kernel: {name: value for name, value in args.fix if name in names_of(kernel)} for kernel in kernels}
    return {kernel.name: bh.Hawkes(kernel, _baseline(args, events), fixed=fixed[kernel]) for kernel in kernels}


def _run(args: argparse.Namespace, events: "Events", about: dict[str, Any], heading: str) -> int:
    from ..inference.positions import needs_positions
    from ..report.text import comparison_text, result_data, result_text

    models = _models(args, events)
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
