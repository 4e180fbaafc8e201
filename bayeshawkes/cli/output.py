"""What commands print: text or one JSON object on standard output."""

import argparse
import json
import math
from collections.abc import Mapping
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


def emit(args: argparse.Namespace, data: Mapping[str, Any], text: str) -> None:
    print(json.dumps(_plain(data), indent=2) if args.json else text, flush=True)
