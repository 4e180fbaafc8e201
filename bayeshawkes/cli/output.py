"""What commands print: text or one JSON object on standard output, and progress on standard error."""

import argparse
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def _plain(value: Any) -> Any:
    """Arrays as lists and tables as one object per row. JSON has no NaN or infinity, so those become null."""
    if hasattr(value, "columns"):
        value = value.to_dict(orient="index")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def emit(args: argparse.Namespace, data: Mapping[str, Any], text: str) -> None:
    print(json.dumps(_plain(data), indent=2) if args.json else text, flush=True)


@contextmanager
def progress_bar(label: str, quiet: bool) -> Iterator[Callable[[float], None]]:
    """A bar that shows in a terminal, and pulses until it is first told the finished share."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=quiet or not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda share: bar.update(task, total=1.001, completed=share)
