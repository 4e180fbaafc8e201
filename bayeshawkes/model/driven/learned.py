"""A driven process's learned factor: the smooth shape, the sharp features and a level per day. Its rate has the drift.

The log of the factor is a sum of these functions. The hidden rate is noise to their coefficients, which is taken to be
that of an Ornstein-Uhlenbeck process at each function's typical frequency.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import FrozenDict
from ..learned.features import FREEDOM, SIZELESS
from ..learned.latent import INNOVATIONS, Latent
from ..learned.walk import MOST_DAYS
from ..parameters import Values
from .params import public_params

# About the variance of the hidden rate's log.
HIDDEN_VARIANCE = 0.3


class DrivenLatent(Latent):
    names, whitened = ("shape_size", "level_step"), False
    words = FrozenDict(factor="a smooth shape and sharp features in its log")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.data["factor_functions"]),)

    @cached_property
    def data(self) -> Values:
        walk, segments = self.pilot.walk, self.events.segments
        features = [x.logs(walk.knots) for x in self.baseline.features or () if x.kind not in SIZELESS]
        count = min(len(segments), MOST_DAYS) * (len(segments) > 1)
        days = (
            np.searchsorted(segments[1:, 0], walk.knots, "right") * count // len(segments) == np.arange(count)[:, None]
        )
        functions = np.vstack([walk.basis, *features, days])
        kinds = np.repeat(np.eye(3), [len(walk.basis), len(features), count], axis=1)
        counts = self.pilot.fit.rates * walk.seconds
        counts *= len(self.events) / counts.sum()
        centred = functions - (functions @ counts / counts.sum())[:, None]
        prior = np.array([self._found["shape_size"], FREEDOM, self._found["level_step"]]) ** -2 @ kinds
        rough = np.linalg.solve(centred * counts @ centred.T + np.diag(prior), centred * counts @ self.pilot.logs)
        changes = np.abs(np.diff(functions)) @ (walk.variances[1] == 0)
        return {
            "factor_functions": functions,
            "factor_kinds": kinds,
            "factor_offset": walk.offset - walk.offset.max(),
            "factor_rough": rough,
            "factor_events": centred**2 @ counts + 1e-9,
            "factor_seconds": centred**2 @ walk.seconds + 1e-9,
            "factor_frequencies": changes / (np.abs(functions) @ walk.seconds + 1e-9),
            "factor_session": np.asarray(np.diff(segments).max()),
            "informed": np.ones(()),
        }

    def lay(self, values: Mapping[str, Any], data: Mapping[str, Any], xp: Any) -> tuple[dict[str, Any], Any]:
        params, kinds, z = public_params(values, data), data["factor_kinds"], values[INNOVATIONS]
        diffusion = ((params["sigma"] / (params["eps"] + data["gap"])) ** 2 / data["gap"])[..., None]
        reversion = diffusion / (2 * HIDDEN_VARIANCE)
        spectrum = diffusion / (data["factor_frequencies"] ** 2 + reversion * (reversion + 2 / data["factor_session"]))
        information = data["informed"] / (1 / data["factor_events"] + spectrum / data["factor_seconds"])
        sizes = (
            values["shape_size"][..., None] * kinds[0] + FREEDOM * kinds[1] + values["level_step"][..., None] * kinds[2]
        )
        shrinkage = 1 / (1 + sizes**2 * information)
        standard = sizes * information * shrinkage * data["factor_rough"] + xp.sqrt(shrinkage) * z
        factor = xp.exp((sizes * standard) @ data["factor_functions"] + data["factor_offset"])
        laid = {name: value for name, value in values.items() if name != INNOVATIONS}
        return laid | {"factor": factor}, (z**2 - standard**2 + xp.log(shrinkage)).sum(-1) / 2
