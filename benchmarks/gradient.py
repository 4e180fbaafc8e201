"""Value and gradient through the compiled PyMC model, against the fastest peers, in ns per event."""

import Hawkes
import numpy as np
from common import bh, fastest, trades
from intensify._rust import _ext

from bayeshawkes.inference.graphs import posterior_density

assert Hawkes.model.cython_import, "Without Cython, Omi's package runs pure Python."

print("| Kernel | Events | PyMC's own function | As `sample` runs it | intensify | hawkes | Ratios |")
print("|---|---|---|---|---|---|---|")
for name in ("exp2", "pl15"):
    for count in (1500, 15_000, 1_000_000):
        events, model = trades(count), bh.Hawkes(bh.kernel_named(name), bh.ConstantBaseline())
        process = model.bind(events)
        point = process.start_at(bh.fit_mle(model, trades(1500)).params)
        values = process.coordinates.values(point)
        (mu,), branching, tau = process.inputs(values)
        times = events.times.copy()

        pymc = model.to_pymc(events).logp_dlogp_function(ravel_inputs=True)
        pymc.set_extra_values({})
        density = posterior_density(process)
        omi = Hawkes.estimator().set_kernel("exp", num_exp=len(tau)).set_baseline("const")
        omi.set_data({"T": times}, [0, events.end])
        calls = [
            lambda: pymc(point),
            lambda: density(point),
            lambda: _ext.likelihood.uni_sumexp_neg_ll_with_grad(times, events.end, mu, branching, 1 / tau),
            lambda: omi.LG({"mu": mu, "alpha": branching, "beta": 1 / tau}),
        ]
        answers = [call() for call in calls]
        np.testing.assert_allclose([-answers[2][0], answers[3][0]], process.loglik(values), rtol=1e-9)
        np.testing.assert_allclose(np.append(*answers[0]), np.append(*answers[1]), rtol=1e-7, atol=1e-6)
        ns = fastest(calls) / count * 1e9
        ratios = f"{ns[2:].min() / ns[0]:.1f}x, {ns[2:].min() / ns[1]:.1f}x"
        print(f"| {name} | {count:,} | {' | '.join(f'{x:.1f}' for x in ns)} | {ratios} |", flush=True)
