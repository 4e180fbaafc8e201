"""The profile likelihood of the branching ratio, which follows the ridge between drift and slow excitation.

At each `n`, all else is fitted again. `deviation` is the signed root of twice the log-likelihood that is lost, so an
interval ends where it reaches the normal quantile.

Where the drift takes the slow terms' place altogether, their weight and timescale are no longer needed. A slow term
gains about that much by chance, since it can choose its timescale. So from there down, the loss is less by what AIC
charges for two parameters.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..arrays import Floats
from ..model.hawkes.process import HawkesProcess
from ..model.hawkes.starts import ridge_start, without_slow_terms
from ..model.parameters import Params, Values, join, split
from .graphs import Density
from .multistart import Objective, Optimum, multistart

END, NEAR_END = float(ndtri(0.95)), 0.2
MOST_STEPS, SLOPE, REFUND = 8, 0.06, 2.0
LEAST_N, MOST_N, LEAST_WEIGHT = 1e-4, 10.0, 1e-3


class Point(NamedTuple):
    n: float
    value: float
    point: Floats
    refund: float = 0.0


class Profile:
    def __init__(self, process: HawkesProcess, density: Density, optima: list[Optimum]) -> None:
        """`optima` are the likelihood's maxima, best first."""
        self._process, self._density, self._space = process, density, process.space
        self._laid = process.lay(self._space.values(optima[0].point))[0]
        self.points = [self._point(x) for x in optima if x.value > optima[0].value - END**2 / 2]
        self.top = self.points[0]
        self._weights = self._slopes(self._floored(self._laid))

    def _n(self, values: Values, draws: tuple[int, ...] = ()) -> Floats:
        """`n` does not depend on the baseline, so that of the maximum stands in."""
        given = {name: values.get(name, x) for name, x in self._laid.items()} | {"mu": self._laid["mu"]}
        given = {name: np.broadcast_to(x, draws + self._laid[name].shape) for name, x in given.items()}
        return np.asarray(self._process.report(given)["n"])

    def _point(self, optimum: Optimum) -> Point:
        return Point(float(self._n(self._space.values(optimum.point))), *optimum)

    def _floored(self, values: Values) -> Values:
        """A weight of zero has no slope in its root."""
        return values | {x: np.maximum(values[x], LEAST_WEIGHT / values[x].size) for x in self._process.kernel.weights}

    def _slopes(self, values: Values) -> Values:
        """`n` is the sum of the weights times these: exactly, or with types or dead time, near these values."""
        shapes = {name: values[name].shape for name in self._process.kernel.weights}
        size = sum(map(prod, shapes.values()))
        around = self._n(split(join(values, shapes) + 1e-7 * np.eye(size + 1, size), shapes), (size + 1,))
        return split(np.maximum((around[:-1] - around[-1]) / 1e-7, 0).round(5), shapes)

    def _deviation(self, point: Point) -> float:
        return float(np.sqrt(2 * max(self.top.value - point.value - point.refund, 0)))

    def _fitted(self, n: float, start: Values) -> Point | None:
        start = self._floored(start)
        total = sum(float(np.sum(start[name] * weight)) for name, weight in self._weights.items())
        start |= {name: start[name] * n / total for name in self._weights}
        start["mu"] = start["mu"] * np.clip(max(1 - n, 0.03) / max(1 - total, 0.03), 0.1, 10)
        space = self._space.summing(self._weights, n)
        if not space.transform[2] > 0:  # The fixed weights alone are more.
            return None
        found = multistart(
            Objective(self._density, space), [space.locate(start)], len(self._process.events), 0.0, (SLOPE, SLOPE)
        )
        return self._point(Optimum(found[0].value, self._space.locate(space.values(found[0].point)))) if found else None

    def _follow(self, way: int, step: float) -> None:
        """Step outwards until the interval's end is passed, and then close in on it."""
        inner, outer = max((x for x in self.points if self._deviation(x) < END), key=lambda x: way * x.n), None
        retried = bool(inner.refund)
        target = inner.n + way * step
        for _ in range(MOST_STEPS):
            target = float(np.clip(target, LEAST_N, MOST_N))
            values = self._space.values(inner.point)
            point = self._fitted(target, self._process.started(values) | {"innovations": values["innovations"]})
            point = point and point._replace(refund=inner.refund)
            if point and not retried and self._deviation(point) > END - NEAR_END:
                # The optimiser cannot wake a drift, or a slow term, that has faded away. So one is tried at the end.
                other, retried = self._fitted(target, ridge_start(self._process, values, target - inner.n)), True
                point = other._replace(refund=inner.refund) if other and other.value > point.value else point
            if point is None or way * (point.n - inner.n) <= 0:
                return
            self.points.append(point)
            if abs((deviation := self._deviation(point)) - END) < NEAR_END:
                return
            before = inner
            inner, outer = (point, outer) if deviation < END else (inner, point)
            if outer is None and target in (LEAST_N, MOST_N):
                return
            first, second = (before, inner) if outer is None else (inner, outer)
            share = (END - self._deviation(first)) / max(self._deviation(second) - self._deviation(first), 1e-9)
            target = first.n + (second.n - first.n) * (min(share, 3.0) if outer is None else np.clip(share, 0.15, 0.85))

    def follow(self, error: float) -> None:
        """`error` is the standard error of `n` from the curvature."""
        step = float(np.clip(END * error, 0.002, 0.15)) if error > 0 else 0.02
        self._follow(1, step)
        values = self._space.values(self.top.point)
        fast = without_slow_terms(self._process, values)
        if fast is not None and (n := float(self._n(fast))) < self.top.n - step / 2:
            point = self._fitted(
                max(n, LEAST_N), fast | {"mu": fast["mu"] * max(1 - n, 0.03) / max(1 - self.top.n, 0.03)}
            )
            if point and self._deviation(point := point._replace(refund=REFUND)) < END:
                self.points.append(point)
                step = min(step, 0.03)
        self._follow(-1, step)

    def table(self) -> Params:
        """Each point's `deviation` and parameters, by increasing `n`, without the baseline's knots."""
        points = sorted(self.points, key=lambda x: x.n)
        params = self._process.report(self._space.values(np.array([x.point for x in points])))
        deviations = np.array([np.sign(x.n - self.top.n) * self._deviation(x) for x in points])
        return {"deviation": deviations} | {name: x for name, x in params.items() if name != "mu"}
