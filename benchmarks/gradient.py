"""Value and gradient against the fastest peers, and the cost of knots and of types, in ns per event."""

import sys

import numba
import numpy as np
from common import bh, fastest, heading, real_records, row, simulated, trades
from intensify._rust import _ext
from peers import Hawkes

from bayeshawkes.inference.graphs import likelihood_density, posterior_density
from bayeshawkes.model.parameters import join

rust = _ext.likelihood


def ours(model, events, params):
    """The log-posterior as `sample` runs it, and the likelihood's inputs."""
    process = model.bind(events)
    point, density = process.coordinates.locate(process.values(params)), posterior_density(process)
    values = process.coordinates.values(point)
    return lambda: density(point), point, process.inputs(values), process.loglik(values)


@numba.njit
def chain(count, key):
    """Two dependent integer operations a turn, of one cycle each."""
    value = 0
    for i in range(count):
        value = (value ^ key) + i
    return value


def peers_at(name, events, mu, branching, tau):
    times, end = events.times.copy(), events.end
    if name.startswith("pl"):
        law = branching.sum(), 1 + np.log2(branching[0] / branching[1]), 1 / tau[-1], 2.0, len(tau)
        return [lambda: -rust.uni_approx_powerlaw_neg_ll_with_grad(times, end, mu, *law)[0]]
    one = len(tau) == 1
    alpha, beta = (branching[0], 1 / tau[0]) if one else (branching, 1 / tau)
    native = rust.uni_exp_neg_ll_with_grad if one else rust.uni_sumexp_neg_ll_with_grad
    omi = Hawkes.estimator().set_kernel("exp", num_exp=len(tau)).set_baseline("const")
    omi.set_data({"T": times}, [0, end])
    return [
        lambda: -native(times, end, mu, alpha, beta)[0],
        lambda: omi.LG({"mu": mu, "alpha": alpha, "beta": beta})[0],
    ]


brief = "--brief" in sys.argv
records = simulated(15_000) if brief else simulated(1500, 15_000, 10**6, 10**7) | real_records()
gigahertz = 2 * 10**7 / fastest([lambda: chain(10**7, 12345)], 0.5)[0] / 1e9
print(f"The clock runs at {gigahertz:.2f} GHz.")
heading("Kernel", "Events", "Likelihood", "Posterior", "In PyMC", "intensify", "hawkes", "Ratio", "Cycles per term")
for name in ("exp1", "exp2", "exp3", "pl15", "pl30"):
    model = bh.Hawkes(bh.kernel_named(name), bh.ConstantBaseline())
    for label, events in records.items():
        params = bh.fit_mle(model, bh.Events(events.times[:15_000])).params
        call, point, ((mu,), branching, tau), loglik = ours(model, events, params)
        process = model.bind(events)
        likelihood, at = likelihood_density(process), join(process.coordinates.values(point), process.space.shapes)
        pymc = model.to_pymc(events).logp_dlogp_function(ravel_inputs=True)
        pymc.set_extra_values({})
        np.testing.assert_allclose(np.append(*pymc(point)), np.append(*call()), rtol=1e-7, atol=1e-6)
        peers = peers_at(name, events, mu, branching, tau)[: 1 if len(events) > 10**6 else None]
        np.testing.assert_allclose([likelihood(at)[0], *(peer() for peer in peers)], loglik, rtol=1e-9)
        calls = [lambda: likelihood(at), call, lambda: pymc(point), *peers]
        ns = fastest(calls, 0.5, 1 if len(events) > 10**5 else 3) / len(events) * 1e9
        row(name, label, *ns, *[""] * (5 - len(ns)), f"{ns[3:].min() / ns[0]:.1f}x", ns[0] * gigahertz / len(tau))
if brief:
    sys.exit()

heading("Model", "Events", "Ours", "Against", "Theirs", "Ours over theirs")
for count in (15_000, 1_000_000):
    events = trades(count)
    events = events._replace(types=np.random.default_rng(1).integers(2, size=count))
    paper = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
    plain = ours(bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline()), events, paper)[0]
    baselines, others = (bh.PiecewiseLinearBaseline(np.linspace(0, events.end, 49).tolist()), bh.ConstantBaseline()), {}
    for name in ("exp1", "exp2", "pl15"):
        params = bh.fit_mle(bh.Hawkes(bh.kernel_named(name), baselines[1]), trades(1500)).params
        knotted, flat = (ours(bh.Hawkes(bh.kernel_named(name), baseline), events, params)[0] for baseline in baselines)
        others[f"{name}, 49 knots"] = knotted, name, flat
    for terms in (2, 1):
        model = bh.Hawkes(bh.ExponentialSum(terms), bh.ConstantBaseline(), types=True)
        params = {"mu": [0.03, 0.02], "branching": np.full((2, 2, terms), 0.2), "tau": paper["tau"][:terms]}
        call, _, (mu, branching, tau), loglik = ours(model, events, params)
        others[f"exp{terms}, two types"] = (call, "exp2", plain)
    arguments = events.times.copy(), events.types.astype(np.int64), events.end, 2, mu, branching, np.full(4, 1 / tau[0])
    np.testing.assert_allclose(
        -rust.mv_exp_dense_neg_ll_with_grad(*arguments)[0], loglik, rtol=1e-9
    ) if count < 1e5 else None
    others["exp1, two types"] = (call, "intensify", lambda: rust.mv_exp_dense_neg_ll_with_grad(*arguments))
    for label, (call, against, other) in others.items():
        if against != "intensify" or count < 1e5:
            ns = fastest([call, other], 0.5) / count * 1e9
            row(label, f"{count:,}", ns[0], against, ns[1], f"{ns[0] / ns[1]:.3g}")
