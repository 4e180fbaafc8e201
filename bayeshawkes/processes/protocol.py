"""What fits, tests and comparisons need of a model. They use nothing else, so any process can join."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from ..arrays import Floats, FrozenDict, Ints
from ..events import Events
from ..recursion.pieces import END, OPENS
from .coordinates import Coordinates
from .parameters import Params, Space, Values

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable


class Trace(NamedTuple):
    """One value per event. An event's term of the log-likelihood is `log(intensity) - exposure`."""

    intensity: Floats
    residuals: Floats
    """The compensator since the event before, or since the segment opened."""
    exposure: Floats
    """The residuals, where the last event of a segment also takes the empty stretch up to the close."""

    @property
    def terms(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.intensity) - self.exposure


def tracer(events: Events, pieces: Floats) -> Callable[[Floats, Floats, Floats], Trace]:
    """What makes a `Trace` of the recursion's `trace` on these pieces."""
    history, closes = len(events.history), np.flatnonzero(np.append(pieces[1:, OPENS], 1))
    owners = np.maximum(np.searchsorted(events.times, pieces[closes, END], "right") - 1, 0)

    def finish(intensity: Floats, residuals: Floats, tails: Floats) -> Trace:
        exposure = residuals[history:].copy()
        if len(exposure):
            np.add.at(exposure, owners, tails[closes])
        return Trace(intensity[history:], residuals[history:], exposure)

    return finish


class Path(NamedTuple):
    """Simulated events: one more than was allowed, if there were too many."""

    times: Floats
    labels: Mapping[str, Any] = FrozenDict()
    """Further arguments of `Events`, such as `sizes`."""

    def on(self, like: Events) -> Events:
        past: dict[str, Any] = {"history_types": like.history_types} if "types" in self.labels else {}
        return Events(
            self.times, segments=like.segments, history=like.history, origin=like.origin, **self.labels, **past
        )


class Future(NamedTuple):
    """One simulated continuation of some events."""

    waits: Floats
    """Its events, in seconds after the origin."""
    intensity: Floats
    """Events per second at the lags that were asked for."""
    types: Ints | None = None


class Model(Protocol):
    """An immutable description of a process."""

    @property
    def name(self) -> str: ...

    def bind(self, events: Events) -> "Process": ...

    def for_params(self, params: Mapping[str, Any]) -> "Model":
        """This model, with whatever the shape of these parameters settles."""

    def describe(self) -> dict[str, Any]:
        """Plain data, from which `catalogue.model_from` makes the same model."""

    def simulate(self, params: Mapping[str, Any], like: Events, rng: np.random.Generator, most: int) -> Path:
        """Events on the segments of `like`, after its history."""


class Process(Protocol):
    """A model with its events."""

    events: Events

    @property
    def model(self) -> Model:
        """The model with everything that followed from the events spelled out."""

    @property
    def structure(self) -> str:
        """Equal for processes whose likelihood graphs differ only in `data` and in their vectors' lengths."""

    @property
    def data(self) -> Values: ...

    @property
    def space(self) -> Space: ...

    @property
    def coordinates(self) -> Coordinates: ...

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> "TensorVariable": ...

    def loglik(self, values: Values) -> float: ...

    def starts(self, optima: Callable[["Process"], list[Values]]) -> list[Values]:
        """Where to start climbing. `optima` gives the best local maxima of a simpler process."""

    def report(self, values: Values) -> Params:
        """The parameters as users see them."""

    def values(self, params: Mapping[str, Any]) -> Values:
        """The inverse of `report`."""

    def consistent(self, params: Params) -> Params:
        """Summaries of each parameter, such as medians, made to agree with each other."""

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        """The names of each reported array's axes."""

    @property
    def labels(self) -> dict[str, Sequence[Any]]:
        """What the places along some of those axes stand for."""

    def derived(self, params: Params) -> Params:
        """Further quantities for a summary."""

    @property
    def caveats(self) -> list[str]:
        """Sentences on what this model cannot see in these events."""

    def notes(self, draws: Params) -> dict[str, str]:
        """Caveats on one or more draws, by row of the summary, such as `tau[0]`."""

    def traces(self, draws: Params, times: Floats | None = None) -> Iterator[Trace]:
        """One for each entry on the leading axis. `times` stand in for the events' own, within their ticks."""

    def probe(self, params: Params, times: Floats) -> tuple[Floats, Floats]:
        """The intensity and the compensator at increasing times."""

    def futures(
        self, params: Params, origins: Floats, lags: Floats, repeats: int, rng: np.random.Generator, most: int
    ) -> Iterator[Future]:
        """`repeats` paths from each of the increasing `origins` in turn, given the events up to that origin.

        A path lasts until the last of the increasing `lags`, with the market open, past the events' end if need
        be. It has one event more than `most` if there are too many.
        """

    def continued(self, fitted: Any, draws: Params) -> Params:
        """The draws of a process `fitted` to the first of these events, for all of them. The last level lasts."""

    def until(self, time: float) -> "Process":
        """The same parameters and priors, with the likelihood stopped at `time`."""
