"""What a model's factors were found to be."""

from typing import Any

import numpy as np
import pandas as pd

from ..inference.results import Fit, Sampled
from ..model.factors.product import N_BY
from ..model.parameters import rows
from .criticality import with_interval
from .validation import hawkes_process_of


def _estimates(result: Fit | Sampled, summary: pd.DataFrame, name: str) -> np.ndarray:
    """(middle, lower, upper) of a parameter."""
    value = result.params[name]
    found = summary.reindex(list(rows({name: value})))[[summary.columns[0], "lower", "upper"]].to_numpy(float)
    return np.reshape(
        [np.where(np.isnan(found[:, 0]), np.ravel(value), found[:, 0]), *found.T[1:]], (3, *np.shape(value))
    )


def factor_tables(result: Fit | Sampled, prob: float = 0.9) -> dict[str, pd.DataFrame]:
    """For each factor by name: its `factor` at each level, with a `lower` and an `upper` end.

    The index has the type first, if the factor differs by type. A number is shown at each of its values, or at five
    quantiles if it has many. Steps are labelled by the second at which they begin.
    """
    process, summary, found = hawkes_process_of(result, "A table of factors"), result.summary(prob), {}
    for table in process.measured_tables:
        axes, (middle, *ends) = table.shown(_estimates(result, summary, table.name))
        index = pd.MultiIndex.from_product([list(axis.labels) for axis in axes], names=[axis.name for axis in axes])
        columns = {"factor": middle, "lower": np.maximum(np.minimum(*ends), 0), "upper": np.maximum(*ends)}
        frame = pd.DataFrame(
            {name: x.ravel() for name, x in columns.items()}, index if len(axes) > 1 else index.get_level_values(0)
        )
        found[table.factor.name] = result.flagged(frame)
    return found


def _level(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)


def _levels(key: Any) -> str:
    *types, level = key if isinstance(key, tuple) else [key]
    return (f"{level:.3g}" if isinstance(level, float) else level) + f" for {' after '.join(types)}" * bool(types)


def factor_data(result: Fit | Sampled) -> dict[str, Any]:
    """Plain numbers, by factor and by level; and then, where they differ, by the last type and by the type."""
    found: dict[str, Any] = {}
    for name, frame in factor_tables(result).items():
        for key, value in frame["factor"].items():
            *outer, inner = name, *map(_level, key[::-1] if isinstance(key, tuple) else [key])
            place = found
            for label in outer:
                place = place.setdefault(label, {})
            place[inner] = float(value)
    return found


def factor_sentences(result: Fit | Sampled) -> list[str]:
    """The range of each factor, among the levels where it differs from 1; and `n` by state."""
    process, sentences = hawkes_process_of(result, "A table of factors"), []
    for table, frame in zip(process.tables, factor_tables(result).values(), strict=True):
        # One level in ten would pass at 90% by chance, so these must clear 1 by twice that interval's reach.
        reach = (frame["upper"] - frame["lower"]) / frame["factor"].clip(lower=1e-100)
        clear = frame[np.abs(np.log(frame["factor"].clip(lower=1e-100))) > reach]
        if clear.empty:
            sentences.append(f"There is no clear effect of {table.factor.words}.")
            continue
        ends = dict.fromkeys([clear["factor"].idxmin(), clear["factor"].idxmax()])
        spelled = [f"{with_interval(*clear.loc[x, ['lower', 'factor', 'upper']])} at {_levels(x)}" for x in ends]
        what = "what an event excites" if table.factor.on_jumps else "the intensity"
        sentences.append(
            f"By {table.factor.words}, {what} is multiplied by {'between ' * (len(ends) > 1)}{' and '.join(spelled)}."
        )
    for name, (_, labels) in (process.factors.groups if process.factors else {}).items():
        values = result.params[name]
        low, high = (f"{values[i]:.2f} ({labels[i]})" for i in (int(np.argmin(values)), int(np.argmax(values))))
        sentences.append(f"By {name.removeprefix(N_BY)}, n runs from {low} to {high}.")
    return sentences
