"""What kernels and baselines share: declared parameters, a description as plain data, and a key for compiled code."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from hashlib import sha256
from inspect import signature
from typing import Any

import numpy as np

from ..arrays import nested
from .parameters import Parameter, Values

_CLASSES: list[type["Component"]] = []
PROBES = (0.3, 0.0), (7.0, 0.4), (300.0, -0.7), (2e4, 0.9)
"""Where a user's component is tried out: a timescale in seconds, and a step away from each parameter's start."""


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return asdict(value)  # type: ignore[arg-type]
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"A kernel's or a baseline's arguments must be numbers, text or lists of those, not {value!r}.")
    return value.tolist()


class Component:
    """An immutable part of a model. Each argument of its constructor must be an attribute of the same name."""

    parameters: Sequence[Parameter] = ()
    built_in = True

    def __init_subclass__(cls) -> None:
        _CLASSES.append(cls)
        cls.built_in = cls.__module__.startswith("bayeshawkes.")
        # The methods of a dataclass that it extends would not see its own arguments.
        for name in () if cls.built_in else {"__eq__", "__hash__", "__repr__"} - set(vars(cls)):
            setattr(cls, name, vars(Component)[name])

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of the constructor, as plain data."""
        names = signature(type(self)).parameters
        if missing := [name for name in names if not hasattr(self, name)]:
            raise TypeError(f"{type(self).__name__} must keep its argument {missing[0]} as self.{missing[0]}.")
        given = {name: getattr(self, name) for name in names}
        return json.loads(json.dumps(given, default=_plain))

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other.arguments == self.arguments

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"

    @property
    def declared(self) -> list[Parameter]:
        return [parameter.completed() for parameter in self.parameters]

    def constants(self) -> Values:
        """Arrays that the formula gets beside the parameters. As data, they let instances share compiled code."""
        return {}

    def formula(self, params: Mapping[str, Any], xp: Any) -> tuple:
        """All that this component computes from its parameters and constants."""
        raise NotImplementedError

    def probe(self, timescale: float = PROBES[0][0], step: float = 0.0) -> Values:
        """Arguments for `formula`. Each number takes another share of the `step`, so that no two are alike."""
        found = {}
        for place, p in enumerate(self.declared):
            shape = p.shape or (1,)
            steps = step * np.cos(place + 0.37 * np.arange(np.prod(shape))).reshape(shape)
            if p.timescale:
                found[p.name] = np.clip(timescale * np.exp(steps), p.lower, p.upper)
            else:
                found[p.name] = p.moved(np.asarray(p.start), steps / (4 * p.scale if p.lower == -np.inf else 1))
        return found

    def _tried(self, params: Values) -> tuple:
        with np.errstate(all="ignore"):
            return self.formula(params | self.constants(), np)

    def check_axes(self) -> None:
        """Refuse a formula that gives other values for several draws at once than for each alone."""
        probes = [self.probe(*at) for at in PROBES]
        alone, names = zip(*map(self._tried, probes), strict=True), [p.name for p in self.parameters]

        def stacked(arrays: Sequence[Any]) -> np.ndarray:
            return np.reshape(arrays, (2, 2, *np.shape(arrays[0])))

        try:
            together = self._tried(probes[0] | {name: stacked([x[name] for x in probes]) for name in names})
            for found, each in zip(together, map(stacked, alone), strict=True):
                if not np.allclose(np.broadcast_to(found, each.shape), each, rtol=1e-8, atol=1e-12, equal_nan=True):
                    raise ValueError("The results differ.")
        except (ValueError, IndexError, TypeError) as error:
            raise ValueError(
                f"The formula of {type(self).__name__} must keep its parameters' leading axes, which count draws, "
                "windows or pairs of types. Index as x[..., :1], sum with axis=-1 and keepdims=True, and use no `if`."
            ) from error

    @property
    def key(self) -> str:
        """Equal for components that compile to the same code.

        A user's is a hash of the graph that its source builds, which also sees the functions and numbers that it uses.
        """
        if self.built_in:
            return type(self).__name__
        import pytensor
        import pytensor.tensor as pt
        from pytensor.graph import Constant, graph_inputs

        inputs = {name: pt.tensor(name, dtype="float64", shape=x.shape) for name, x in self.probe().items()}
        try:
            outputs = [pt.as_tensor(x) for x in self.formula(inputs | self.constants(), pt)]
        except Exception as error:  # numpy fails on a symbol in many ways.
            raise TypeError(
                f"The formula of {type(self).__name__} fails when its parameters, and a baseline's t, are symbolic. "
                f"Use xp on those, as in xp.where, and not numpy, math or `if`. The error was: {error}"
            ) from error
        numbers = [np.asarray(x.data).tolist() for x in graph_inputs(outputs) if isinstance(x, Constant)]
        return sha256(f"{pytensor.dprint(outputs, file='str')} {numbers} {self.declared}".encode()).hexdigest()

    def describe(self) -> dict[str, Any]:
        """Plain data for `component_from`. A user's holds no code, but a few of its results, to notice other code."""
        arguments = {"__kind__" if name == "kind" else name: value for name, value in self.arguments.items()}
        described = {"kind": type(self).__name__, **arguments}
        if self.built_in:
            return described
        # Neither a huge result nor a NaN may hide the others.
        results = (np.arcsinh(np.nan_to_num(np.ravel(x))) for at in PROBES for x in self._tried(self.probe(*at)))
        return described | {"__check__": [float(f"{np.sqrt(1 + np.arange(len(x))) @ x:.9g}") for x in results]}


def component_from(description: Mapping[str, Any]) -> Any:
    """The inverse of `describe`. It imports nothing: a user's class must be defined already."""
    arguments = {name: nested(value) for name, value in description.items()}
    kind, check = arguments.pop("kind"), arguments.pop("__check__", None)
    arguments = {"kind" if name == "__kind__" else name: value for name, value in arguments.items()}
    classes = [cls for cls in reversed(_CLASSES) if cls.__name__ == kind and cls.built_in == (check is None)]
    for cls in (cls for cls in classes if set(arguments) <= set(signature(cls).parameters)):
        component = cls(**arguments)
        if check is None:
            return component
        if len(found := component.describe()["__check__"]) == len(check) and np.allclose(
            found, check, rtol=1e-7, atol=1e-12
        ):
            return component
    if classes:
        raise ValueError(f"The class {kind} computes other values than when this model was saved: restore its code.")
    raise ValueError(f"This model has a component of its author's own, {kind}: define or import that class first.")
