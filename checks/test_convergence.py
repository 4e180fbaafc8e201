"""`sample`, with its defaults, meets the bar by ArviZ's own diagnostics."""

import time

import arviz as az
import pytest
from support import EXP2, KERNELS, PAPER, REFERENCES, hawkes, reference

import bayeshawkes as bh


def check(label, model, events, seed):
    began = time.process_time()
    post = bh.sample(model, events, seed=seed)
    table = az.summary(post.idata, kind="diagnostics", round_to="none")
    divergent = float(post.idata.sample_stats["diverging"].mean())
    print(
        f"\n{label}: R-hat {table['r_hat'].max():.4f}, bulk ESS {table['ess_bulk'].min():.0f}, "
        f"{divergent:.3%} divergent, run {post.convergence.runs}, {time.process_time() - began:.0f} CPU s"
    )
    assert table["r_hat"].max() <= 1.01
    assert table["ess_bulk"].min() >= 400
    assert divergent <= 0.002
    assert post.converged


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("baseline", ["default", "constant"])
@pytest.mark.tiny("default-amzn-hour-exp2", "constant-xrp-4h-pl15")
def test_reference_windows(shared_data, baseline, name, kernel):
    events = reference(shared_data, name)[0]
    if baseline == "constant" and events.duration <= 7200:
        pytest.skip("the default is constant")
    model = hawkes(kernel, bh.ConstantBaseline() if baseline == "constant" else None)
    check(f"{name} {kernel} {baseline}", model, events, seed=1)


@pytest.mark.parametrize("kernel", ["exp3", "exp4"])
@pytest.mark.parametrize("seed", range(100, 110))
@pytest.mark.parametrize(("label", "duration"), [("small", 6300), ("large", 63_000)])
@pytest.mark.tiny("small-6300-100-exp3")
def test_spare_exponentials(label, duration, seed, kernel):
    events = bh.simulate(EXP2, PAPER, duration, seed=seed)
    check(f"{label} seed {seed} {kernel} ({len(events)} events)", hawkes(kernel), events, seed)
