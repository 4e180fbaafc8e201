"""Models by name, and from the plain data that describes them."""

from collections.abc import Mapping
from typing import Any

from .hawkes import Hawkes
from .protocol import Model

PROCESSES = {"Hawkes": Hawkes}


def model_from(description: Mapping[str, Any]) -> Model:
    """The inverse of `Model.describe`."""
    return PROCESSES[description["process"]].from_description(description)
