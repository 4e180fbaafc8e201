"""Models from the plain data that describes them."""

from collections.abc import Mapping
from typing import Any

from .driven.model import DrivenPoisson
from .hawkes import Hawkes
from .pooled import Pooled
from .protocol import Model

PROCESSES: dict[str, Any] = {"Hawkes": Hawkes, "Pooled": Pooled, "DrivenPoisson": DrivenPoisson}


def model_from(description: Mapping[str, Any]) -> Model:
    """The inverse of `Model.describe`."""
    return PROCESSES[description["process"]].from_description(description)
