"""Going on with a study that began before merged events had a dead time."""

from collections.abc import Mapping
from pathlib import Path

from ..events import Events
from .folder import ABOUT, read_about


def records_as_begun(records: Mapping[str, Events], folder: Path) -> dict[str, Events]:
    """The records, without their dead time if the study in this folder has none."""
    held = read_about(folder)["instruments"] if (folder / ABOUT).is_file() else {}
    older = {name for name, about in held.items() if "dead_time" not in about}
    return {name: events._replace(merging=None) if name in older else events for name, events in records.items()}
