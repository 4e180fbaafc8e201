"""Least bulk ESS per CPU second for two exponentials, against a `pytensor.scan` model under nutpie.

Compiling is left out on both sides. Ours is the whole of `bh.sample`: its optimum search, tuning and checks.
"""

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
from common import EXP2, bh, cpu_seconds, trades

NAMES = ["mu", "branching", "tau"]


def scan_model(events):
    """What a PyMC user would write without this package."""
    with pm.Model() as model:
        times = pm.Data("times", events.times)
        mu = pm.LogNormal("mu", np.log(0.07), 1.5)
        branching = pm.Exponential("branching", 2, shape=2)
        tau = pm.LogNormal("tau", np.log([0.2, 20]), 1)
        decays = pt.exp(-pt.diff(times)[:, None] / tau)
        sums = pytensor.scan(lambda decay, total: decay * (total + 1), decays, pt.zeros(2), return_updates=False)
        logs = pt.log(mu) + pt.log(mu + sums @ (branching / tau)).sum()
        end = times[-1] + 1
        spent = mu * end + (branching * (1 - pt.exp((times[:, None] - end) / tau))).sum()
        pm.Potential("loglik", logs - spent)
    return model


def least_ess(idata):
    return az.summary(idata, var_names=NAMES, kind="diagnostics", round_to="none")["ess_bulk"].min()


compiled = nutpie.compile_pymc_model(scan_model(trades(100)))
bh.sample(EXP2, trades(500), draws=10, retries=0)
print("| Events | `bh.sample` | scan | Ratio |\n|---|---|---|---|")
for count in (1500, 15_000):
    events = trades(count)
    post, seconds = cpu_seconds(lambda: bh.sample(EXP2, events, seed=1, cores=1))
    rates = [least_ess(post.idata) / seconds]
    # Chains are alike, so one of the usual length gives the rate of four. Low-rank adaptation suits it best.
    options = {"chains": 2 if count < 5000 else 1, "cores": 1, "seed": 1, "progress_bar": False}
    peer, seconds = cpu_seconds(
        lambda: nutpie.sample(compiled.with_data(times=events.times), adaptation="low_rank", **options)
    )
    np.testing.assert_allclose(peer.posterior["tau"].median(("chain", "draw")), post.params["tau"], rtol=0.05)
    rates.append(least_ess(peer) / seconds)
    print(f"| {count:,} | {' | '.join(f'{x:.1f}' for x in rates)} | {rates[0] / max(rates[1:]):.0f}x |", flush=True)
