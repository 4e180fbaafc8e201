"""Going on with a study of format 1 as it began: on its own baselines, and without dead time."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from ..events import Events
from ..model.baselines import PAPER_HOURS
from .folder import ABOUT, innermost, read_about
from .plan import Plan


def records_as_begun(records: Mapping[str, Events], folder: Path) -> dict[str, Events]:
    """The records, without their dead time if the study in this folder has none."""
    held = read_about(folder)["instruments"] if (folder / ABOUT).is_file() else {}
    older = {name for name, about in held.items() if "dead_time" not in about}
    return {name: events._replace(merging=None) if name in older else events for name, events in records.items()}


def plan_as_begun(plan: Plan, folder: Path) -> Plan:
    """The same call goes on with a study of format 1, although it would now choose other baselines."""
    if not (folder / ABOUT).is_file() or (about := read_about(folder))["format"] > 1:
        return plan
    models, begun = deepcopy(plan.models), about["settings"]["models"]
    for name in set(models) & set(begun):
        asked, held = innermost(models[name]), innermost(begun[name])["baseline"]
        # --baseline paper gave short windows the paper's knots.
        if asked["baseline"] is None or (
            asked["baseline"]["kind"] == "ConstantBaseline" and held.get("hours") == [*PAPER_HOURS]
        ):
            asked["baseline"] = held
    return replace(plan, models=models, stub_share=0.0)
