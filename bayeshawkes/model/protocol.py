"""What fits, tests and comparisons need of a model. They use nothing else, so any process can join."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..arrays import Floats
from ..events import Events
from .baselines import Baseline
from .coordinates import Coordinates
from .learned.latent import Latent
from .outcomes import Future, Path, Trace
from .parameters import Params, Space, Values

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable


class Model(Protocol):
    """An immutable description of a process."""

    @property
    def name(self) -> str: ...

    def __hash__(self) -> int: ...

    def bind(self, events: Events) -> "Process": ...

    def for_params(self, params: Mapping[str, Any]) -> "Model":
        """This model, with whatever the shape of these parameters settles."""

    def chosen_baseline(self) -> Baseline:
        """The one that was given, or else the default."""

    def with_baseline(self, baseline: Baseline) -> "Model": ...

    def describe(self) -> dict[str, Any]:
        """Plain data, from which `catalogue.model_from` makes the same model."""

    def simulate(self, params: Mapping[str, Any], like: Events, rng: np.random.Generator, most: int) -> Path:
        """Events on the segments of `like`, after its history."""


class Process(Protocol):
    """A model with its events."""

    events: Events

    @property
    def latent(self) -> Latent | None:
        """What a learned baseline adds to a fit."""

    @property
    def model(self) -> Model:
        """The model with everything that followed from the events spelled out."""

    @property
    def structure(self) -> str:
        """Equal for processes whose likelihood graphs differ only in `graph_data` and in their vectors' lengths."""

    @property
    def graph_data(self) -> Values: ...

    @property
    def space(self) -> Space: ...

    @property
    def coordinates(self) -> Coordinates: ...

    def loglik_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> "TensorVariable": ...

    def loglik(self, values: Values) -> float: ...

    def marginal_graph(self, values: Mapping[str, Any], data: Mapping[str, Any]) -> "TensorVariable":
        """What a point fit maximises. Over a learned baseline's innovations, that integrates the baseline out."""

    def marginal(self, values: Values) -> float: ...

    def starts(self, optima: Callable[["Process"], list[Values]]) -> list[Values]:
        """Where to start climbing. `optima` gives the best local maxima of a simpler process."""

    def public(self, values: Mapping[str, Any], data: Mapping[str, Any] | None, xp: Any) -> dict[str, Any]:
        """The reported parameters, in numpy or `pytensor.tensor`."""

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

    def carried_on(self, draws: Params, until: float) -> tuple[Model, Params]:
        """The model and these draws, with a learned baseline carried on up to this time."""

    def continued(self, fitted: Any, draws: Params) -> Params:
        """The draws of a process `fitted` to the first of these events, for all of them. The last level lasts."""

    def until(self, time: float) -> "Process":
        """The same parameters and priors, with the likelihood stopped at `time`."""
