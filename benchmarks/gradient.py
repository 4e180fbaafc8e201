"""Value and gradient against the fastest peers, and the cost of knots and of types, in ns per event."""

import numpy as np
from common import bh, fastest, trades
from intensify._rust import _ext
from peers import Hawkes

from bayeshawkes.inference.graphs import posterior_density

rust = _ext.likelihood


def ours(model, events, params):
    """The log-posterior as `sample` runs it, and the likelihood's inputs."""
    process = model.bind(events)
    point, density = process.coordinates.locate(process.values(params)), posterior_density(process)
    values = process.coordinates.values(point)
    return lambda: density(point), point, process.inputs(values), process.loglik(values)


def row(*cells):
    print("| " + " | ".join(f"{x:.1f}" if isinstance(x, float) else x for x in cells) + " |", flush=True)


print(
    "| Kernel | Events | PyMC's own function | As `sample` runs it | intensify | hawkes | Ratio |\n" + "|---" * 7 + "|"
)
for name in ("exp1", "exp2", "exp3", "pl15", "pl30"):
    model = bh.Hawkes(bh.kernel_named(name), bh.ConstantBaseline())
    params = bh.fit_mle(model, trades(1500)).params
    for count in (1500, 15_000, 1_000_000):
        events = trades(count)
        call, point, ((mu,), branching, tau), loglik = ours(model, events, params)
        times, end = events.times.copy(), events.end
        pymc = model.to_pymc(events).logp_dlogp_function(ravel_inputs=True)
        pymc.set_extra_values({})
        np.testing.assert_allclose(np.append(*pymc(point)), np.append(*call()), rtol=1e-7, atol=1e-6)
        peers = [lambda: -rust.uni_sumexp_neg_ll_with_grad(times, end, mu, branching, 1 / tau)[0]]
        if name == "exp1":
            peers = [lambda: -rust.uni_exp_neg_ll_with_grad(times, end, mu, branching[0], 1 / tau[0])[0]]
        if model.kernel.power_law:
            law = branching.sum(), 1 + np.log2(branching[0] / branching[1]), 1 / tau[-1], 2.0, len(tau)
            peers = [lambda: -rust.uni_approx_powerlaw_neg_ll_with_grad(times, end, mu, *law)[0]]
        else:
            omi = Hawkes.estimator().set_kernel("exp", num_exp=len(tau)).set_baseline("const")
            omi.set_data({"T": times}, [0, end])
            given = (
                {"alpha": branching, "beta": 1 / tau} if len(tau) > 1 else {"alpha": branching[0], "beta": 1 / tau[0]}
            )
            peers.append(lambda: omi.LG({"mu": mu, **given})[0])
        np.testing.assert_allclose([peer() for peer in peers], loglik, rtol=1e-9)
        ns = fastest([lambda: pymc(point), call, *peers], 0.5) / count * 1e9
        row(name, f"{count:,}", *ns, *[""] * (4 - len(ns)), f"{ns[2:].min() / ns[1]:.1f}x")

print("\n| Model | Events | Ours | Against | Theirs | Ours over theirs |\n" + "|---" * 6 + "|")
for count in (15_000, 1_000_000):
    events = trades(count)
    events = events._replace(types=np.random.default_rng(1).integers(2, size=count))
    paper = {"mu": 0.05, "branching": [0.37, 0.42], "tau": [0.15, 21.0]}
    plain = ours(bh.Hawkes(bh.ExponentialSum(2), bh.ConstantBaseline()), events, paper)[0]
    knots = bh.PiecewiseLinearBaseline(np.linspace(0, events.end, 49).tolist())
    others = {"exp2, 49 knots": (ours(bh.Hawkes(bh.ExponentialSum(2), knots), events, paper)[0], "exp2", plain)}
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
