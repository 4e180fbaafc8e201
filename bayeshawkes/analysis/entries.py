"""The entries that a sparse fit kept, and which of them are certain."""

import numpy as np
import pandas as pd

from ..inference.results import Fit, Sampled
from ..inference.sparse import FALSE_CHANCE, FALSE_SHARE, is_certain

MOST_SHOWN = 20


def kept_entries(result: Fit | Sampled, prob: float = 0.9) -> pd.DataFrame | None:
    """By (source, target): those between types, strongest first, and then the diagonal. None unless it is sparse."""
    if not isinstance(result, Fit) or result.p_values is None:
        return None
    process, (source, target) = result.process.sparse, np.nonzero(result.params["excitation"])
    table = result.summary(prob).loc[[f"excitation[{i},{j}]" for i, j in zip(source, target, strict=True)]]
    table = table.drop(columns="note").assign(p_value=result.p_values[source, target])
    table["certain"] = is_certain(process, result.p_values[source, target])
    names = np.array(process.type_names)
    table.index = pd.MultiIndex.from_arrays([names[source], names[target]], names=["source", "target"])
    return table.iloc[np.lexsort([-table["estimate"], source == target])]


def between_types(entries: pd.DataFrame) -> pd.DataFrame:
    return entries[entries.index.get_level_values("source") != entries.index.get_level_values("target")]


def entries_sentence(entries: pd.DataFrame, possible: int) -> str:
    """`possible` counts the entries between types that the model could have had."""
    if (cross := between_types(entries)).empty:
        return f"None of the {possible:,} entries between types can be told from zero."
    return (
        f"Of the {possible:,} entries between types, the fit keeps {len(cross):,}, of which up to {FALSE_SHARE:.0%} "
        f"may be false. It is certain of {cross['certain'].sum():,}: the chance that any of those is false is at most "
        f"{FALSE_CHANCE:.0%}."
    )


def entries_text(entries: pd.DataFrame) -> str:
    """The first of them."""
    if entries.empty:
        return "Every entry is zero."
    shown = entries.head(MOST_SHOWN).to_string(
        float_format="{:.3f}".format, formatters={"p_value": "{:.1g}".format}, sparsify=False, na_rep=""
    )
    return shown + f"\nThese are the first {MOST_SHOWN} of {len(entries):,} entries." * (len(entries) > MOST_SHOWN)
