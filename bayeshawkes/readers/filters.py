"""Row filters. What the user types is only ever compared with cells, never evaluated."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..events.layout import option
from .cells import NUMBER, by_value, numbers
from .headings import lookup
from .options import Where
from .sides import normal
from .symbols import symbol_key

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    column: str
    relation: str
    values: list[str]
    symbols: bool = False
    """Whether the column holds instruments, for which letter case can matter."""

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{','.join(self.values)}"

    def holds(self, table: pa.Table, decimal: str | None) -> NDArray[np.bool_]:
        cells = table[self.column]
        if self.relation in _ORDERS:
            return _ORDERS[self.relation](numbers(cells, decimal)[0], float(self.values[0]))
        key = symbol_key if self.symbols else normal
        wanted = {key(value) for value in [*self.values, ",".join(self.values)]}
        equal = by_value(cells, lambda values: [key(value) in wanted for value in values], bool)
        return ~equal if self.relation == "!=" else equal


def conditions(where: Where | None, names: list[str]) -> list[Condition]:
    """From {column: value or values}, or from texts such as 'type=4,5', 'venue!=D' and 'size>=100'."""
    if isinstance(where, Mapping):
        return [
            Condition(lookup(column, names, "where"), "=", [str(v) for v in _several(values)])
            for column, values in where.items()
        ]
    found = []
    for text in _several(where or []):
        match = re.fullmatch(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", text)
        if not match or (match[2] in _ORDERS and not re.match(NUMBER, match[3].strip())):
            raise ValueError(f"{option('where')} takes COLUMN=A,B or COLUMN!=A or COLUMN>NUMBER, not {text!r}")
        found.append(Condition(lookup(match[1], names, "where"), match[2], match[3].split(",")))
    return found


def _several(values: object) -> list:
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]
