"""The entries that a sparse fit kept, and which of them are certain."""

import numpy as np
import pandas as pd

from ..inference.results import Fit, Sampled
from ..inference.sparse import FALSE_CHANCE, FALSE_SHARE

MOST_SHOWN = 20


def kept_entries(result: Fit | Sampled, prob: float = 0.9) -> pd.DataFrame | None:
    """By (source, target): those between types, strongest first, and then the diagonal. None unless it is sparse.

    An entry is `certain` if its p-value passes Bonferroni's bound, over all that the model could have had.
    """
    if not isinstance(result, Fit) or result.p_values is None:
        return None
    process, (source, target) = result.process.sparse, np.nonzero(result.params["excitation"])
    table = result.summary(prob).loc[[f"excitation[{i},{j}]" for i, j in zip(source, target, strict=True)]]
    table = table.drop(columns="note").assign(p_value=result.p_values[source, target])
    table["certain"] = table["p_value"] <= FALSE_CHANCE / len(process.types.source)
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
        f"Of the {possible:,} entries between types, the fit keeps {len(cross):,}, of which about {FALSE_SHARE:.0%} "
        f"may be false. Certain: {cross['certain'].sum():,}, with a chance of at most {FALSE_CHANCE:.0%} that any is."
    )


def entries_text(entries: pd.DataFrame) -> str:
    """The first of them."""
    shown = entries.head(MOST_SHOWN).to_string(
        float_format="{:.3f}".format, formatters={"p_value": "{:.1g}".format}, sparsify=False, na_rep=""
    )
    return shown + f"\nThese are the first {MOST_SHOWN} of {len(entries):,} entries." * (len(entries) > MOST_SHOWN)
