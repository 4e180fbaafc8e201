"""A finished study, read from its folder."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..analysis.criticality import with_interval
from ..display import card
from ..events.cleaning import plural, spell_seconds
from ..model.baselines import PAPER_HOURS
from . import tables
from .folder import TABLE, read_about


class Study:
    """`fits` has a row per window and kernel, and the methods make the paper's tables from it.

    They take `instrument`, to use only that one's windows, and `estimate`: "mle", or "posterior" for medians.
    """

    def __init__(self, folder: Path, scratch: Any = None) -> None:
        self.folder, self.about, self._scratch = folder, read_about(folder), scratch
        self._estimated: dict[str, pd.DataFrame] = {}
        if not (folder / TABLE).is_file():
            raise ValueError(f"The study in {folder} is unfinished. The command or call that began it resumes it.")

    @property
    def kernels(self) -> list[str]:
        return list(self.about["settings"]["models"])

    @property
    def instruments(self) -> list[str]:
        return list(self.about["instruments"])

    @cached_property
    def _file(self) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(pa.py_buffer((self.folder / TABLE).read_bytes()))
        except pa.ArrowException:
            raise ValueError(f"{self.folder / TABLE} is damaged. Remove it, and run the study again.") from None

    @cached_property
    def _scalars(self) -> pd.DataFrame:
        names = [name for name in self._file.schema_arrow.names if name != "residual_counts"]
        return self._file.read(names).to_pandas()

    @property
    def fits(self) -> pd.DataFrame:
        """All of `fits.parquet` but the counts of residuals. A failed fit has its reason in `error`."""
        return self._scalars.copy(deep=False)

    @property
    def failures(self) -> pd.DataFrame:
        return self.fits.loc[self.fits["error"].notna(), ["instrument", "window_start", "kernel", "error"]]

    def _chosen(self, kernel: str | None, instrument: str | None, stubs: bool = False) -> np.ndarray:
        chosen = stubs | ~tables.stubs(self.fits).to_numpy()
        for column, value, known in (("kernel", kernel, self.kernels), ("instrument", instrument, self.instruments)):
            if value is not None and value not in known:
                raise ValueError(f"The study has no {column} {value!r}: it has {', '.join(known[:20])}.")
            chosen &= value is None or (self.fits[column] == value).to_numpy()
        return chosen

    def _rows(
        self, kernel: str | None, instrument: str | None, estimate: str | None, stubs: bool = False
    ) -> pd.DataFrame:
        method, chosen = self.about["settings"]["method"], self._chosen(kernel, instrument, stubs)
        estimate = estimate or ("posterior" if method == "nuts" else "mle")
        if estimate not in (("mle",) if method == "mle" else ("mle", "posterior")):
            raise ValueError(f"estimate must be 'mle', or 'posterior' after sampling, not {estimate!r}.")
        if estimate not in self._estimated:
            self._estimated[estimate] = tables.with_estimate(self.fits, estimate)
        return self._estimated[estimate][chosen]

    @cached_property
    def _overall(self) -> pd.DataFrame:
        return tables.kernel_table(self._rows(None, None, None), self.kernels)

    @cached_property
    def best(self) -> str:
        """The kernel with the highest mean `weight`."""
        return str(self.table()[self.weight].fillna(0).idxmax())

    @property
    def weight(self) -> str:
        """The column that ranks the kernels: LOO's where the study sampled, unless a baseline is learned."""
        return "w_loo" if "w_loo" in self.table() and "knot_seconds" not in self.fits else "w"

    def table(self, *, instrument: str | None = None, estimate: str | None = None) -> pd.DataFrame:
        """The comparison of kernels, as in the paper's Tables 1, 2 and 4."""
        if instrument is None and estimate is None:
            return self._overall.copy(deep=False)
        return tables.kernel_table(self._rows(None, instrument, estimate), self.kernels)

    def timescales(
        self, kernel: str | None = None, *, instrument: str | None = None, estimate: str | None = None
    ) -> pd.DataFrame:
        """The mean timescales of an exponential sum, by how many a window shows, as in Tables 3 and 5."""
        sums = [name for name in self.kernels if tables.shows_timescales(self._rows(name, None, "mle"))]
        if not sums or (kernel is not None and kernel in self.kernels and kernel not in sums):
            raise ValueError(
                f"Only a fitted sum of exponentials has a number of timescales: {', '.join(sums) or 'none here'}."
            )
        return tables.timescale_table(self._rows(kernel or sums[-1], instrument, estimate))

    def profile(
        self, kernel: str | None = None, *, instrument: str | None = None, estimate: str | None = None
    ) -> pd.DataFrame:
        """Means over the days, with their standard errors, by the local hour at which a window starts."""
        return tables.profile(self._rows(kernel or self.best, instrument, estimate))

    def variation(self, *, instrument: str | None = None, estimate: str | None = None) -> pd.DataFrame:
        """By kernel: the mean `n`, and `between_sd`, how much it varies beyond the fits' noise, with a 90% interval.

        Of rolling windows, it takes only ones that do not overlap.
        """
        rows, settings = self._rows(None, instrument, estimate), self.about["settings"]
        rows = rows[
            rows.groupby(["instrument", "kernel"]).cumcount() % np.ceil(settings["length"] / settings["step"]) == 0
        ]
        return tables.variation(rows) if "n_se" in rows else pd.DataFrame()

    def series(
        self, kernel: str | None = None, *, instrument: str | None = None, estimate: str | None = None
    ) -> pd.DataFrame:
        """One kernel's estimates and p-values, window by window, stubs included."""
        return tables.series(self._rows(kernel or self.best, instrument, estimate, stubs=True))

    def knots(self, kernel: str | None = None, *, instrument: str | None = None) -> pd.DataFrame:
        """The fitted baseline at each knot of each window."""
        return tables.knot_values(self._rows(kernel or self.best, instrument, "mle"))

    def qq(self, kernel: str | None = None, *, instrument: str | None = None) -> pd.DataFrame:
        """Quantiles of all the windows' residuals together, indexed by the exponential's."""
        chosen = self._chosen(kernel or self.best, instrument)
        counts, first = np.zeros(len(tables.RESIDUAL_EDGES) + 1), 0
        if "residual_counts" in self._file.schema_arrow.names:
            for batch in self._file.iter_batches(4096, columns=["residual_counts"]):
                kept = batch[0].filter(chosen[first : first + len(batch)]).flatten().to_numpy()
                counts, first = counts + kept.reshape(-1, len(counts)).sum(0), first + len(batch)
        return tables.merged_qq(counts)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that applies, by a name for its file. The best kernel stands for those that take one."""
        return {name: table.copy(deep=False) for name, table in self._tables.items()}

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        found = {"kernels": self.table()}
        if self.about["settings"]["method"] == "both":
            found["kernels-posterior"] = self.table(estimate="posterior")
        if len(self.instruments) > 1:
            found["instruments"] = tables.instrument_table(self._rows(None, None, None), self.kernels)
        sums = {k: rows for k in self.kernels if tables.shows_timescales(rows := self._rows(k, None, None))}
        if sums:
            found["timescales"] = pd.concat({k: tables.timescale_table(x) for k, x in sums.items()}, names=["kernel"])
        if self.fits["hour"].nunique() > 1:
            found["profile"] = self.profile()
        if "excitation[0,0]" in self.fits:
            types = {name: about["types"] for name, about in self.about["instruments"].items()}
            found["excitation"] = tables.excitation_table(self._rows(None, None, None), types)
        found |= {"series": self.series(), "qq": self.qq()}
        if len(variation := self.variation()):
            found["variation"] = variation
        if len(knots := self.knots()):
            found["knots"] = tables.knot_table(knots)
        return found | ({"failures": self.failures.set_index("kernel")} if len(self.failures) else {})

    def _scope(self) -> list[str]:
        """What was fitted, and what was skipped."""
        settings, instruments = self.about["settings"], self.about["instruments"].values()
        windows, skipped = (sum(each[key] for each in instruments) for key in ("windows", "skipped"))
        lines = [
            f"{plural(windows, 'window')} of {spell_seconds(settings['length'])}"
            + (f" from {len(instruments):,} instruments" if len(instruments) > 1 else "")
            + f", {plural(len(self.kernels), 'kernel')}, by {'MLE' if settings['method'] == 'mle' else 'MLE and NUTS'}."
        ]
        if skipped:
            lines.append(f"Skipped {plural(skipped, 'more window')} with under {settings['min_events']} events.")
        if count := int(tables.stubs(self.fits).sum()) // len(self.kernels):
            lines.append(
                f"The means leave out {plural(count, 'stub')}, with under {settings['stub_share']:.0%} "
                "of the usual open time."
            )
        return lines

    @property
    def warnings(self) -> list[str]:
        """The fits that failed, and the posteriors that did not converge."""
        table, lines = self.table(), []
        if len(failures := self.failures):
            lines.append(
                f"{plural(len(failures), 'fit')} FAILED and the means leave them out; kernels are ranked on the "
                f"{plural(table['compared'].max(), 'window')} where all have a fit. "
                f"Most often: {failures['error'].mode()[0]}"
            )
        if unconverged := int(np.sum(table.get("not_converged", 0))):
            lines.append(f"{plural(unconverged, 'posterior')} did NOT CONVERGE; the means include them.")
        return lines

    @property
    def verdict(self) -> str | None:
        """Which kernel won, if any window has a fit of them all."""
        if not (table := self.table())["compared"].max():
            return None
        best, (rule, tail) = table.loc[self.best], ("LOO", "_loo") if self.weight == "w_loo" else ("AIC", "")
        return (
            f"{self.best} is best by {rule}, with a mean weight of {best['w' + tail]:.2f}. It wins "
            f"{plural(int(best['N_max' + tail]), 'window')}, and its pass rate on all three tests "
            f"together is {best['passed']:.0%}."
        )

    @property
    def varies(self) -> str | None:
        """How `n` varies between the windows, by the best kernel that has one."""
        if (table := self.variation()).empty or (table := table.dropna()).empty:
            return None
        row = table.loc[name := self.table().loc[table.index, self.weight].fillna(0).idxmax()]
        spread = with_interval(*row[["between_sd_lower", "between_sd", "between_sd_upper"]])
        return (
            f"By {name}, the mean n is {row['n']:.2f}, with a standard error of {row['n_se']:.2g}. Beyond the noise of "
            f"the fits, its standard deviation between windows is {spread}."
        )

    @property
    def sentences(self) -> list[str]:
        """What was fitted, what was left out, and which kernel won."""
        lines = [*self._scope(), *self.warnings, *filter(None, [self.verdict, self.varies])]
        baselines = [model.get("baseline") or {} for model in self.about["settings"]["models"].values()]
        if any(baseline.get("hours") == list(PAPER_HOURS) for baseline in baselines):
            lines.append(
                "The paper's knots are hours apart, so any faster change of the rate reads as slow excitation and "
                "raises n. Compare with the default baseline."
            )
        return lines

    def _repr_html_(self) -> str:
        heading, *rest = self.sentences
        return card(heading, *rest, self.table())

    def __repr__(self) -> str:
        return "\n".join([*self.sentences, "", tables.as_text(self.table())])


def load_study(folder: str | os.PathLike) -> Study:
    """The study that `study` left in a folder."""
    return Study(Path(folder).expanduser().absolute())
