"""A Hawkes model with its events: the `Process` that fits and tests work on, and what its summaries say."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ...arrays import Floats
from ...events.cleaning import spell_seconds
from ...recursion.intervals import exposures
from ..baselines import StepBaseline
from ..coordinates import Layer
from ..learned.latent import MEANINGS
from ..outcomes import Future
from ..parameters import Params, Values, rows
from ..process import Optima
from ..scales import CLOCK_TICKS
from .hierarchical import SPREAD, WINDOW
from .likelihood import HawkesLikelihood
from .params import WALKS
from .priors import prior_layers
from .starts import best_order, find_starts
from .thinning import simulator

# A timescale whose interval reaches within this factor of its lower bound has no lower end of its own.
UNRESOLVED = 1.25
NOTES = MEANINGS | {
    "n_window": "the part of n that acts within the window",
    "n_clock": f"the part of n within {CLOCK_TICKS} ticks of the clock",
    "n_resolved": "the rest of n",
    "n_dead": "hidden by merging, and not part of n",
    "n_factored": "what the factors add to n",
    "n" + SPREAD: "its standard deviation between windows; the other spreads are of logs",
}


class HawkesProcess(HawkesLikelihood):
    def own_priors(self) -> list[Layer]:
        return prior_layers(self)

    def starts(self, optima: Optima) -> list[Values]:
        return list(map(self.started, find_starts(self, lambda other: [other.lay(x)[0] for x in optima(other)])))

    def start_at(self, params: Params) -> Floats:
        """Reported terms may have left their fixed places."""
        return self.coordinates.locate(best_order(self, self.own(params)))

    def terms(self, params: Params) -> tuple[Floats, Floats]:
        """(branching, tau) of the kernel, or of the population's, on the last axis; by pair, if there are types.

        Each term's branching is times the mean factor that it meets.
        """
        branching, tau = self.kernel_terms(self.kernel_values(params))
        return (branching * self.met(self.own(params))[0] if self.factors else branching), tau

    def acting_terms(self, params: Params) -> tuple[Floats, Floats]:
        """`average_terms`; with windows, of them all."""
        values = self.own(params)
        return self.mean_terms(values, self.data, np, self.met(values)[0] if self.factors else None)

    @property
    def has_profile(self) -> bool:  # type: ignore[override]
        """A profile fixes the sum of the weights, and a factor that follows the last event would undo that."""
        return self.has_free_n and all(table.factor.lags is None for table in self.tables)

    def average_terms(self, params: Params) -> tuple[Floats, Floats]:
        """`terms`; with types, of all that an average event excites."""
        return self.types.mean(*self.terms(params), self.data, np)

    @property
    def has_distinct_timescales(self) -> bool:
        """Whether the `average_terms` are a few free exponentials, in order."""
        return not (self.kernel.parts or "tau" in self.types.paired)

    def mean_baseline(self, params: Params) -> Floats:
        """The baseline's mean over the open hours, in events per second."""
        return self.total_rates(params) @ exposures(self.layout.intervals, self.layout.nodes) / self.events.duration

    def total_rates(self, params: Params) -> Floats:
        """The baseline at each node of the layout, of all types together."""
        rates = self.rates(self.own(params), self.layout.grid)
        return rates.sum(-2) if self.type_names else rates

    def derived(self, params: Params) -> Params:
        branching, tau = self.terms(params)
        branching = branching * (1 - self.dead_shares(tau, self.dead_data, np)) if self.dead else branching
        derived = {"n_window": self.types.radius((branching * -np.expm1(-self.scales.window / tau)).sum(-1))}
        # A radius is no sum of its terms' parts, so the clock's part is what n would lose without them.
        limited = tau <= CLOCK_TICKS * self.events.resolution
        if np.any(limited & (branching > 0)):
            resolved = np.minimum(self.types.radius((branching * ~limited).sum(-1)), params["n"])
            derived |= {"n_clock": params["n"] - resolved, "n_resolved": resolved}
        return derived

    @property
    def caveats(self) -> list[str]:
        caveats, longest = [], self.scales.longest
        if self.latent:
            cap = spell_seconds(float(f"{longest:.3g}"))
            caveats.append(f"Fitted timescales end at {cap}: anything slower counts as baseline.")
        elif longest < self.scales.window:
            caveats.append(
                f"This baseline ends timescales at {longest:.0f} s and takes the credit for part of any "
                f"excitation slower than about {longest / 10:.0f} s; try wider knots to see how n moves."
            )
        tied = self.events.cleaning and self.events.cleaning.tied
        if tied and self.events.merging and self.type_names:
            caveats.append("Events with equal stamps do not excite each other: a lead of less than a tick is not seen.")
        elif tied and (self.type_names or self.marks):
            caveats.append(
                "Events with equal stamps are in one random order. With types or marks the likelihood jumps when two "
                "events swap, so their positions are not sampled."
            )
        stepped = "Each window has its own rate too, so a fair comparison gives the plain model this same baseline."
        return caveats + [stepped] * bool(self.windows and isinstance(self.baseline, StepBaseline))

    def _timescale_notes(self, draws: Params) -> Iterator[tuple[str, str]]:
        names = {name for name, p in self.kernel.parameters.items() if p.timescale} & set(draws) - self.types.paired
        for row, tau in rows({name: draws[name] for name in names}, draw_axes=1).items():
            lower, median, upper = np.quantile(tau, [0.05, 0.5, 0.95])
            if median <= CLOCK_TICKS * self.events.resolution:
                yield from dict.fromkeys((row, row.replace("tau[", "branching[")), "clock-limited").items()
                if lower < UNRESOLVED * self.scales.shortest and row.split("[")[0] not in self.fixed:
                    yield (
                        row,
                        "clock-limited: " + (f"shorter than {upper:.2g} s" if len(tau) > 1 else "near its lower bound"),
                    )
            elif median > self.scales.longest / 2 and upper > self.scales.longest / UNRESOLVED:
                yield row, f"near its upper bound of {self.scales.longest:.3g} s"

    def _type_notes(self, draws: Params) -> Iterator[tuple[str, str]]:
        names, axes = self.type_names, self.axes
        for name in (
            x
            for x in draws
            if axes.get(x, ())[:1] in (("source",), ("type",)) and x not in ("level", *(t.name for t in self.tables))
        ):
            for index in np.ndindex(np.shape(draws[name])[1:]):
                pair = axes[name][0] == "source"
                note = f" -> {names[index[1]]}" + ": left out" * bool(self.types.absent[index[:2]]) if pair else ""
                yield f"{name}[{','.join(map(str, index))}]", names[index[0]] + note
        yield from ((f"{x}[{i}]", f"{text}: {walk}") for x, text in MEANINGS.items() for i, walk in enumerate(WALKS))
        yield "n", "the spectral radius of excitation" + ", of the population" * bool(self.windows)

    def notes(self, draws: Params) -> dict[str, str]:
        notes = NOTES | {name: p.note for name, p in self.declared.items() if p.note}
        if self.windows:
            notes |= {f"{WINDOW}n[{w}]": x for w, x in enumerate(self.windows.labels)} | {"n": "of the population"}
        for name in [table.name for table in self.tables] + list(self.factors.groups if self.factors else ()):
            labels = product(*(enumerate(self.labels[axis]) for axis in self.axes[name]))
            notes |= {
                f"{name}[{','.join(str(i) for i, _ in x)}]": ", ".join(str(text) for _, text in x) for x in labels
            }
        return notes | dict(self._timescale_notes(draws)) | dict(self._type_notes(draws) if self.type_names else ())

    def continued(self, fitted: "HawkesProcess", draws: Params) -> Params:
        if self.marks:
            self.marks.known = len(fitted.events)
        if self.layout.levels == 1:
            return draws
        level = draws.get("level", np.ones((*np.shape(draws["n"]), *self.types.lead("level"), 1)))
        return draws | {"level": self.layout.carried(level)}

    @cached_property
    def _ahead(self) -> dict[Any, Any]:
        return {}

    def futures(
        self, params: Params, origins: Floats, lags: Floats, repeats: int, rng: np.random.Generator, most: int
    ) -> Iterator[Future]:
        return simulator(self, self.own(params), rng).futures(origins, lags, repeats, most, self._ahead)
