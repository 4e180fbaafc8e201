"""The `simulate` command."""

import argparse
import sys
from typing import Any

from .output import emit

PAPER: dict[str, Any] = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
"""Lallouache and Challet's hourly fit to EUR/USD trades."""
POWER_LAW = {"mu": 0.07, "n": 0.67, "epsilon": 0.38, "tau0": 0.1}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kernel", help="exp1 to exp5, pl15, hbb15, plx15, ... (default: as many as --tau, or exp2)")
    parser.add_argument("--duration", type=float, default=3600.0, metavar="SECONDS", help="default 3600")
    parser.add_argument("--seed", type=int, help="default: different each time")
    parser.add_argument("--out", metavar="FILE", help="default: standard output")
    group = parser.add_argument_group("parameters (by default near the paper's, for exp2 and for power laws)")
    group.add_argument("--mu", type=float, nargs="+", help="events per second; several are evenly spaced knots")
    group.add_argument("--branching", type=float, nargs="+", help="one per exponential")
    group.add_argument("--tau", type=float, nargs="+", help="seconds, one per exponential")
    group.add_argument("--n", type=float, help="the whole branching ratio")
    group.add_argument("--epsilon", type=float, help="a power law's tail exponent")
    group.add_argument("--tau0", type=float, help="a power law's shortest timescale, in seconds")


def simulate(args: argparse.Namespace) -> int:
    import numpy as np

    import bayeshawkes as bh

    from ..files import replacing

    given = {name: getattr(args, name) for name in (*PAPER, *POWER_LAW) if getattr(args, name) is not None}
    kernel = bh.kernel_named(args.kernel or f"exp{len(args.tau or args.branching or PAPER['tau'])}")
    defaults = POWER_LAW if kernel.power_law else PAPER if kernel.exponentials == 2 else {"mu": PAPER["mu"]}
    params = defaults | given
    knots = np.linspace(0, args.duration, np.size(params["mu"]))
    model = bh.Hawkes(kernel, bh.PiecewiseLinearBaseline(knots.tolist()) if len(knots) > 1 else bh.ConstantBaseline())
    events = bh.simulate(model, params, args.duration, seed=args.seed)
    lines = ["seconds\n", *(f"{time!r}\n" for time in events.times.tolist())]
    about = {"kernel": kernel.name, "params": params, "duration": args.duration, "events": len(events)}
    if args.out is not None:
        with replacing(args.out) as draft, draft.open("w") as file:
            file.writelines(lines)
        emit(args, about | {"out": args.out}, f"Wrote {len(events):,} simulated events to {args.out}.")
    elif args.json:
        emit(args, about | {"seconds": events.times}, "")
    else:
        sys.stdout.writelines(lines)
    return 0
