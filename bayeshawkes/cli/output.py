"""What commands print: text or one JSON object on standard output, and remarks on standard error."""

import argparse
import json
import math
import sys
import warnings
from collections.abc import Iterator, Mapping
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
    if value is not None and not isinstance(value, str | int | float):
        return None if str(value) == "<NA>" else str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def remark(message: object) -> None:
    print(f"bayeshawkes: {' '.join(str(message).split())}", file=sys.stderr)


@contextmanager
def warnings_as_remarks() -> Iterator[None]:
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: remark(message)
        yield


def emit(args: argparse.Namespace, data: Mapping[str, Any], text: str) -> None:
    print(json.dumps(_plain(data), indent=2) if args.json else text, flush=True)
