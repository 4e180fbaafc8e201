"""How much a quantity varies between windows, beyond the noise of their separate fits."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtri

from ..arrays import Floats
from .results import Fit


def between_sd(estimates: Floats, variances: Floats) -> tuple[float, float, float]:
    """Paule and Mandel's estimate, and the 90% interval from the profile of Cochran's Q. NaN for under two windows."""
    known = np.isfinite(estimates)
    estimates, variances = estimates[known], variances[known]
    if len(estimates) < 2 or not (usable := (variances > 0) & (variances < np.inf)).any():
        return np.nan, np.nan, np.nan
    # A fit on a bound, or on a flat ridge, has no error of its own. Nor is one far surer than the rest to be believed.
    typical = np.median(variances[usable])
    variances = np.where(usable, np.maximum(variances, typical / 4), typical)

    def excess(sd: float, level: float) -> float:
        weights = 1 / (variances + sd**2)
        return float(weights @ (estimates - np.average(estimates, weights=weights)) ** 2 - level)

    freedom = len(estimates) - 1
    levels = freedom, chdtri(freedom, 0.05), chdtri(freedom, 0.95)
    return tuple(brentq(excess, 0, 100 * np.ptp(estimates), (x,)) if excess(0, x) > 0 else 0.0 for x in levels)  # type: ignore[return-value]


def without_noise(fit: Fit) -> Fit:
    """A pooled fit, whose windows are fitted apart, with `n_spread` less their noise. Others stay as they are."""
    if "window_n" not in fit.params:
        return fit
    estimates = fit.params["window_n"]
    names, count = [f"window_n[{w}]" for w in range(len(estimates))], len(estimates)
    # What the windows' errors have in common, through the baseline, does not spread them.
    centring = np.eye(count) - 1 / count
    variances = np.diag(centring @ fit.covariance.loc[names, names].to_numpy() @ centring) * count / (count - 1)
    sd, _, upper = between_sd(estimates, variances)
    if np.isnan(sd):
        return fit
    error = max((upper - sd) / ndtri(0.95), np.sqrt(np.median(variances) / count))
    return replace(fit, params=fit.params | {"n_spread": sd}, errors=fit.errors | {"n_spread": float(error)})
