"""Reading and cleaning a large file of trades, against `pandas.read_csv` and `to_datetime` alone.

    python benchmarks/reading.py [--rows 10000000] [--stamps iso epoch float] [--columns timestamp price]

Each reader runs in a fresh process, timed after its imports. Peak memory is that whole process's.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayeshawkes.readers import read_events

COLUMNS = ["timestamp", "side", "price", "size"]
TO_DATETIME: dict[str, dict[str, Any]] = {"iso": {"format": "ISO8601"}, "epoch": {"unit": "ms"}, "float": {"unit": "s"}}


def write_trades(path: Path, rows: int, stamps: str, columns: list[str]) -> None:
    """Simulated trades on a millisecond clock, of which about 40% repeat the stamp before."""
    rng = np.random.default_rng(0)
    gaps = rng.geometric(0.02, rows) * (rng.random(rows) < 0.6)
    times = pa.array(1_700_000_000_000 + np.cumsum(gaps))
    if stamps == "iso":
        times = pc.replace_substring(times.cast(pa.timestamp("ms")).cast(pa.string()), " ", "T")
    elif stamps == "float":
        times = pa.array(times.to_numpy() / 1000)
    table = pa.table(
        {
            "timestamp": times,
            "side": pa.array(["buy", "sell"]).take(np.cumsum(rng.random(rows) < 0.2) % 2),
            "price": np.round(30_000 + np.cumsum(rng.normal(0, 0.1, rows)), 2),
            "size": np.round(rng.lognormal(-3, 1, rows), 5),
        }
    )
    pyarrow.csv.write_csv(table.select(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def with_pandas(path: Path, stamps: str) -> None:
    column = pd.read_csv(path)["timestamp"]
    pd.to_datetime(column, **TO_DATETIME[stamps])


def with_bayeshawkes(path: Path, stamps: str) -> None:
    read_events(path)


def measure(reader: Callable[[Path, str], None], path: Path, stamps: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak gigabytes."""
    wall, cpu = time.perf_counter(), time.process_time()
    reader(path, stamps)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--stamps", nargs="+", choices=list(TO_DATETIME), default=["iso", "float", "epoch"])
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=COLUMNS)
    args = parser.parse_args()
    print(f"{args.rows:,} rows\n\n| Stamps | Reader | Wall (s) | CPU (s) | Peak (GB) |\n|---|---|---|---|---|")
    for stamps in args.stamps:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "trades.csv"
            in_fresh_process(write_trades, path, args.rows, stamps, args.columns)
            theirs, ours = (in_fresh_process(measure, r, path, stamps) for r in (with_pandas, with_bayeshawkes))
        for name, figures in (("pandas", theirs), ("read_events", ours), ("ratio", np.divide(ours, theirs))):
            print(f"| {stamps} | {name} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |")


if __name__ == "__main__":
    main()
