"""The command-line options that say which models to fit, and how hard to sample them."""

import argparse
from typing import TYPE_CHECKING

import bayeshawkes as bh

from .reading import seed

if TYPE_CHECKING:
    from ..model.baselines import Baseline

NOT_CONVERGED = 3


def _fixed(text: str) -> tuple[str, list[float | None]]:
    name, _, values = text.partition("=")
    try:
        return name, [None if value == "free" else float(value) for value in values.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like epsilon=0 or tau=0.15,free") from None


def add_model_options(parser: argparse.ArgumentParser, kernels: str) -> None:
    """`kernels` describes the command's default."""
    from ..inference.convergence import Budget

    group = parser.add_argument_group("models")
    add, choose = group.add_argument, group.add_mutually_exclusive_group().add_argument
    names = "exp1 to exp10, pl15, pl30, hbb15, hbb30, plx15 or driven"
    extras = (
        "with any of +marks, +seasonal, +gap, +clock, +pooled and +constant; with --state, +weights; "
        "and with --by, +pairs, +nocross, +gaps and +sparse"
    )
    add("--kernel", action="append", help=f"{names}, {extras}; repeat for several (default: {kernels})")
    choose(
        "--baseline",
        choices=("learned", "constant", "paper", "span", "auto"),
        help="learned from the events (default, also called auto); paper is Lallouache and Challet's; "
        "span is constant up to two hours and has knots every half hour beyond",
    )
    choose("--knots", type=float, nargs="+", metavar="HOUR", help="knots at these hours of the local day")
    choose("--spacing", type=float, metavar="SECONDS", help="knots this far apart")
    add(
        "--fix",
        type=_fixed,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="hold a parameter, in the kernels that have it: epsilon=0, or tau=0.15,free",
    )
    add(
        "--pool-by",
        default="day",
        metavar="WINDOW",
        help="the windows of +pooled: day (default), or a length such as 1h",
    )
    add = parser.add_argument_group("sampling and testing").add_argument
    for name, purpose in {
        "draws": "per chain, in the first run",
        "chains": "of the sampler",
        "retries": "further, more careful runs if the chains fail their checks",
    }.items():
        add(f"--{name}", type=int, default=getattr(Budget, name), help=f"{purpose} (default %(default)s)")
    add("--lags", type=int, default=10, help="of the Ljung-Box test, from lag 2 (default 10)")
    add("--seed", type=seed, default=0, help="default 0")
    parser.add_argument("--quiet", action="store_true", help="no progress bars")


def has_types(args: argparse.Namespace) -> bool:
    return any(getattr(args, f"read_{name}", None) is not None for name in ("by", "book"))


def chosen_baseline(args: argparse.Namespace, span: float) -> "Baseline | None":
    """The one that the options ask for on records of `span` seconds; None for the default."""
    if args.knots:
        return bh.PiecewiseLinearBaseline(hours=args.knots)
    if args.spacing is not None:
        return bh.SpanBaseline(args.spacing).for_span(span)
    named: dict[str, Baseline] = {"constant": bh.ConstantBaseline(), "span": bh.SpanBaseline()}
    return (named | {"paper": bh.PiecewiseLinearBaseline.paper()}).get(args.baseline)
