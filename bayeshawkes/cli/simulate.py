"""The `simulate` command."""

import argparse
import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayeshawkes as bh

from ..files import CODECS, replacing
from .output import emit
from .reading import seed

if TYPE_CHECKING:
    from ..events import Events

PAPER: dict[str, Any] = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
"""Lallouache and Challet's hourly fit to EUR/USD trades."""
POWER_LAW = {"mu": 0.07, "n": 0.67, "epsilon": 0.38, "tau0": 0.1}
DURATION = 3600.0
DRIVEN_TAU0 = 5.0
"""Gontis, Kaulakys and Ruseckas's value for IBM."""


def _object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError(f"""{text!r} is not a JSON object like {{"size_exponent": 0.5}}""") from None


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernel", help="exp1 to exp10, pl15, driven, exp2+marks, ... (default: as many as --tau, or exp2)")
    add("--types", nargs="+", metavar="NAME", help="of the events; --params then gives mu by type, and the matrices")
    add("--pool-by", default="day", metavar="WINDOW", help="the windows of +pooled: day (default), or a length")
    add("--fit", metavar="FILE", help="in place of all those, a saved fit: simulate it over its own hours")
    add("--duration", type=float, metavar="SECONDS", help=f"default {DURATION:.0f}")
    add("--seed", type=seed, help="default: different each time")
    add("--out", metavar="FILE", help="compressed if it ends in .gz, .bz2 or .xz (default: standard output)")
    add = parser.add_argument_group(
        "parameters (by default near the papers', for exp2, power laws and driven)"
    ).add_argument
    add("--mu", type=float, nargs="+", help="events per second; several are evenly spaced knots")
    add("--branching", type=float, nargs="+", help="one per exponential")
    add("--tau", type=float, nargs="+", help="seconds, one per exponential")
    add("--n", type=float, help="the whole branching ratio")
    add("--epsilon", type=float, help="a power law's tail exponent")
    add("--tau0", type=float, help="in seconds: a power law's shortest timescale, or the driven model's scale of gaps")
    for name in ("sigma", "gamma", "eps"):
        add(f"--{name}", type=float, help="of the driven model")
    add("--params", type=_object, default={}, metavar="JSON", help="any parameters, by their names in Python")


def _given(args: argparse.Namespace) -> dict[str, Any]:
    from ..model.driven.law import PAPER as DRIVEN

    given = {name: getattr(args, name) for name in (*PAPER, *POWER_LAW, *DRIVEN) if getattr(args, name) is not None}
    return given | args.params


def _from_options(args: argparse.Namespace, duration: float) -> tuple[Any, dict[str, Any]]:
    import numpy as np

    from ..model.driven.law import PAPER as DRIVEN
    from ..model.names import models_named

    given = _given(args)
    name = args.kernel or f"exp{np.atleast_1d(given.get('tau') or given.get('branching') or PAPER['tau']).shape[-1]}"
    mu = np.shape(given.get("mu", ()))[bool(args.types) :]
    knots = np.linspace(0, duration, mu[0] if mu else 1)
    baseline = bh.PiecewiseLinearBaseline(knots.tolist()) if len(knots) > 1 else bh.ConstantBaseline()
    model: Any = next(iter(models_named(name, baseline, types=bool(args.types), pool_by=args.pool_by).values()))
    if (kernel := model.spec.kernel) is None:
        tau0 = given.get("tau0", DRIVEN_TAU0)
        return model, {"tau0": tau0} | DRIVEN | {name: DRIVEN[name] * tau0 for name in ("sigma", "eps")} | given
    if args.types:
        return model.changed(types=args.types), given
    usual = POWER_LAW if kernel.parametric else PAPER if kernel.exponentials == 2 else {"mu": PAPER["mu"]}
    return model, usual | given


def _columns(events: "Events", spell: Callable[[str], str] = str) -> dict[str, Any]:
    import numpy as np

    columns: dict[str, Any] = {"seconds": events.times}
    if events.types is not None:
        heading = "side" if set(events.type_names) == {"buy", "sell"} else "type"
        columns[heading] = np.array(list(map(spell, events.type_names)), object)[events.types]
    return columns | ({} if events.sizes is None else {"size": events.sizes})


def _csv(events: "Events") -> bytes:
    """Arrow writes numbers ten times as fast as pandas. It quotes all text or none."""
    import pyarrow as pa
    from pyarrow import csv

    from ..report.export import inert

    table, plain = pa.table(_columns(events, inert)), set("".join(events.type_names)).isdisjoint(',"\r\n')
    file = io.BytesIO()
    file.write(f"{','.join(table.column_names)}\n".encode())
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none" if plain else "needed"))
    return file.getvalue()


def simulate(args: argparse.Namespace) -> int:
    if (suffix := Path(args.out or "").suffix.lower()) in (".zip", ".zst"):
        raise ValueError(f"--out writes no {suffix} files. To compress the file, end its name in {', '.join(CODECS)}.")
    if args.fit is None:
        duration = DURATION if args.duration is None else args.duration
        model, params = _from_options(args, duration)
        events = bh.simulate(model, params, duration, seed=args.seed)
    elif args.duration is not None or _given(args):
        raise ValueError("A saved --fit brings its own hours and parameters, so give no --duration or parameter.")
    else:
        from ..inference.storage import load

        result = load(args.fit)
        model, params = result.resolved, result.params
        events = bh.simulate(model, params, like=result.events, seed=args.seed)
    about = {"kernel": model.name, "params": params, "duration": events.duration, "events": len(events)}
    if args.out is not None:
        with replacing(args.out) as draft:
            draft.write_bytes(CODECS[suffix].compress(_csv(events)) if suffix in CODECS else _csv(events))
        emit(args, about | {"out": args.out}, f"Wrote {len(events):,} simulated events to {args.out}.")
    elif args.json:
        emit(args, about | _columns(events), "")
    else:
        sys.stdout.write(_csv(events).decode())
        sys.stdout.flush()
    return 0
