"""What `analyze` returns."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..analysis.answer import Answer, answer
from ..analysis.findings import answer_sentences
from ..analysis.residuals import residual_tests
from ..display import card
from ..events import Events
from ..files import make_folder, replacing
from ..inference import storage
from ..inference.results import Fit, Posterior
from ..report.html import write_report
from ..report.sources import ANALYSIS, ANALYSIS_FORMAT, table_as_plain
from ..report.text import ALTERNATIVES, answer_text, comparison_text, verdict


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Several models of one record, and the one answer that they give."""

    results: Mapping[str, Fit | Posterior]
    """By name, in the order in which they were fitted."""
    comparison: pd.DataFrame
    """The table of `compare`, best first."""
    alternatives: pd.DataFrame | None
    """`n` by maximum likelihood, under each other choice that one could defend."""
    lags: int

    @cached_property
    def answer(self) -> Answer | None:
        """None only if no Hawkes model was asked for."""
        return answer(self.results)

    @property
    def best(self) -> str:
        return str(self.comparison.index[0])

    @property
    def events(self) -> Events:
        return self.results[self.best].events

    @property
    def features(self) -> pd.DataFrame:
        """The sharp features of the baseline, as in `Fit.features`."""
        return self.results[self.answer.model[0] if self.answer else self.best].features

    @cached_property
    def tests(self) -> dict[str, pd.DataFrame]:
        return {name: residual_tests(result, lags=self.lags) for name, result in self.results.items()}

    @property
    def unconverged(self) -> list[str]:
        runs = {name: (result, getattr(result, "spread", None) or result) for name, result in self.results.items()}
        return [name for name, each in runs.items() if not all(run.converged for run in each)]

    @property
    def converged(self) -> bool:
        return not self.unconverged

    def __repr__(self) -> str:
        comparison = comparison_text(self.comparison, self.results[self.best], self.tests[self.best])
        return "\n\n".join([*answer_text(self.answer, self.results, self.alternatives), comparison])

    def _repr_html_(self) -> str:
        parts: list[str | pd.DataFrame] = []
        if self.answer:
            parts += [*answer_sentences(self.answer, self.results), self.answer.table]
        if self.alternatives is not None:
            parts += [ALTERNATIVES, self.alternatives]
        parts += [*verdict(self.comparison, self.results[self.best], self.tests[self.best]), self.comparison]
        return card(str(parts[0]), *parts[1:])

    def save_tables(self, folder: Path) -> None:
        about = {"format": ANALYSIS_FORMAT, "results": list(self.results), "lags": self.lags}
        tables = {name: table_as_plain(getattr(self, name)) for name in ("comparison", "alternatives")}
        with replacing(folder / ANALYSIS) as draft:
            draft.write_text(json.dumps(about | tables, indent=1))

    def save(self, folder: str | os.PathLike) -> None:
        """Write each result as `NAME.nc`, and the tables as `analysis.json`. `load` opens the folder."""
        make_folder(folder := Path(folder).expanduser())
        for name, result in self.results.items():
            storage.save(result, folder / f"{name}.nc")
        self.save_tables(folder)

    def report(self, path: str | os.PathLike, **options: object) -> None:
        """`write_report`, with its options."""
        write_report(self, path, **options)  # type: ignore[arg-type]
