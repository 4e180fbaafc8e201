"""The peers' fits, each from one start. Start 0 is a sensible guess, and later ones are random."""

import contextlib
import io
import warnings

import Hawkes
import intensify
import numpy as np
from HawkesPyLib.inference import ApproxPowerlawHawkesProcessInference

assert Hawkes.model.cython_import, "Without Cython, Omi's package runs pure Python."


def _timescales(events, count, start):
    gaps = np.diff(events.times)
    low, high = np.log([np.quantile(gaps, 0.05), 10 * gaps.mean()])
    places = np.random.default_rng(start).uniform(-0.3, 1.3, count) if start else (np.arange(count) + 0.5) / count
    return np.exp(low + (high - low) * places)


def by_intensify(kernel, events, start):
    if law := next(iter(kernel.parametric), None):
        slowest = _timescales(events, 3, start).min() * 2.0 ** (law.M - 1)
        shape = intensify.ApproxPowerLawKernel(0.5, 1.3, 1 / slowest, r=2.0, n_components=law.M)
    elif (count := kernel.exponentials) == 1:
        shape = intensify.ExponentialKernel(0.5, 1 / _timescales(events, 1, start)[0])
    else:
        shape = intensify.SumExponentialKernel([0.5 / count] * count, 1 / _timescales(events, count, start))
    model = intensify.UnivariateHawkes(len(events) / events.duration / 2, shape)
    fit = intensify.MLEInference(tol=1e-12).fit(model, events.times - events.start, events.duration)
    return fit.log_likelihood


def by_omi(kernel, events, start):
    np.random.seed(start)  # noqa: NPY002 - It draws its starts from the global generator.
    model = Hawkes.estimator().set_kernel("exp", num_exp=kernel.exponentials).set_baseline("const")
    model.fit(events.times - events.start, [0, events.duration])
    return model.L


def by_hawkespylib(kernel, events, start):
    law = next(iter(kernel.parametric), None)
    model = ApproxPowerlawHawkesProcessInference("powlaw-cutoff" if law.cutoff else "powlaw", law.m, law.M)
    guess = np.array([len(events) / events.duration / 2, 0.5, 0.3, _timescales(events, 3, start).min()])
    model.estimate(events.times - events.start, events.duration, custom_param_vec0=True, param_vec0=guess)
    return getattr(model, "logL", -np.inf)


def quietly(fit):
    def run(*arguments):
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            return fit(*arguments)

    return run


def peers_for(kernel):
    """The peers that have this kernel, by name."""
    if not kernel.parametric:
        fits = {"intensify": by_intensify, "hawkes": by_omi}
    else:
        fits = {"hawkespylib": by_hawkespylib} | ({} if kernel.parametric[0].cutoff else {"intensify": by_intensify})
    return {name: quietly(fit) for name, fit in fits.items()}
