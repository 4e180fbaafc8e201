"""The driven Poisson model: its likelihood, and whether the comparison tells drift from self-excitation."""

from functools import cache

import driven_support as driven
import numpy as np
import pytest
import support
from driven_support import DRIVEN, first_events, particle_loglik, with_gaps

import bayeshawkes as bh
from bayeshawkes.inference.graphs import likelihood_density
from bayeshawkes.inference.multistart import Objective
from bayeshawkes.model.driven.likelihood import Grid
from bayeshawkes.model.driven.model import DrivenPoisson
from bayeshawkes.recursion.driven_grid import spaced_nodes

EVENTS = 15_000
EXP2 = support.hawkes("exp2", bh.ConstantBaseline())
TRUTHS = {"driven": (driven.PAPER, DRIVEN), "hawkes": (support.PAPER, EXP2)}
RIVALS = {"driven": DRIVEN} | {name: support.hawkes(name, bh.ConstantBaseline()) for name in ("exp1", "exp2", "pl15")}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.tiny("0")
def test_particle_filter(size, seed):
    events = first_events(size(5000, 300), seed)
    ours = bh.loglik(DRIVEN, events, driven.PAPER)
    theirs = particle_loglik(events, driven.PAPER, size(20_000, 5000), seed, own_wait=True)
    print(f"\ngrid {ours:.2f}, particles {theirs:.2f}")
    assert abs(ours - theirs) < 1


@pytest.mark.parametrize("baseline", [bh.ConstantBaseline(), bh.DailyBaseline(spacing=7200)], ids=str)
def test_gradient(size, baseline):
    slow = {name: x * (1 if name == "gamma" else 20) for name, x in driven.PAPER.items()}
    events = first_events(size(EVENTS, 1500), 0, slow)
    process = DrivenPoisson(baseline).bind(events)
    objective, worst = Objective(likelihood_density(process), process.space), 0.0
    draws = process.coordinates.draw(np.random.default_rng(0), 3)
    for i in range(3):
        point = process.space.locate({name: value[i] for name, value in draws.items()})
        gradient, expected = objective(point)[1], support.differences(lambda at: objective(at)[0], point, 1e-4)
        worst = max(worst, np.abs(gradient - expected).max() / np.abs(expected).max())
    print(f"\n{process.space.size} parameters: largest relative error {worst:.1e}")
    assert worst < 1e-5


@pytest.mark.parametrize("case", ["burst", "gap"])
@pytest.mark.parametrize("fitted", [False, True])
def test_extremes(case, fitted):
    """200 gaps a hundredth as long, or one of 1,000 mean gaps. The reference runs in logs, so it has no floor."""
    events = first_events(2000, 1)
    gap = events.duration / len(events)
    events = with_gaps(events, 1000, lambda gaps: gaps[:200] / 100 if case == "burst" else [1000 * gap])
    params, process = bh.fit_mle(DRIVEN, events).params if fitted else driven.PAPER, DRIVEN.bind(events)
    ours = process.refined(params)
    nodes = ours.grid.nodes
    step = 0.3 * np.log(nodes[1] / nodes[0])
    finer = spaced_nodes(process.gap, nodes[0] / 1e3, nodes[-1] * 1e2, step / 5)
    reference = process.run(params, process.steps, Grid(finer, 0.0)).loglik(process.steps)
    error = bh.loglik(DRIVEN, events, params) - reference
    print(f"\n{case}, fitted {fitted}: {error:.3f} nats, with {len(nodes)} nodes against {len(finer)}")
    assert abs(error) < 0.5


@pytest.mark.parametrize("truth", TRUTHS)
def test_aic(size, truth):
    margins, ratios = [], []
    for seed in range(size(40, 1)):
        events = first_events(size(EVENTS, 2000), 100 + seed, *TRUTHS[truth])
        fits = {name: bh.fit_mle(model, events) for name, model in RIVALS.items()}
        ours = fits.pop("driven").aic
        margins.append((min(fit.aic for fit in fits.values()) - ours) * (1 if truth == "driven" else -1))
        ratios.append(fits["exp2"].params["n"])
    right, spread = np.sum(np.array(margins) > 0), np.quantile(margins, [0, 0.5, 1]).round(1)
    print(f"\n{truth}: right {right} of {len(margins)}, by {spread}; n {np.median(ratios):.2f}")
    assert right >= 36 or size.tiny
    # A short record may not show the drift, but it cannot speak clearly for the wrong family.
    assert min(margins) > -10 or not size.tiny


def test_residuals(size):
    runs, count = size((400, 5000), (20, 300))
    series = (bh.residuals(DRIVEN, first_events(count, 1000 + seed), driven.PAPER) for seed in range(runs))
    rejected = np.sum([bh.residual_tests(x)["p_value"] < 0.05 for x in series], axis=0)
    print(f"\nrejected by ks, ed and lb: {rejected} of {runs}")
    # The 0.5% and 99.5% points of the binomial.
    least, most = size((10, 32), (0, 4))
    assert np.all((rejected >= least) & (rejected <= most))


TIE, CLEAR = ("driven", 0), [("driven", 1), ("driven", 2), ("hawkes", 0), ("hawkes", 1)]


@cache
def compared(size, truth, seed):
    """Both families' posteriors on one record, and their comparison."""
    events = first_events(size(EVENTS, 400), seed, *TRUTHS[truth])
    posts = {name: bh.sample(model, events, seed=seed, cores=1, **size.budget) for name, (_, model) in TRUTHS.items()}
    table = bh.compare(posts)
    print(f"\n{truth} {seed}\n{table[['d_aic', 'd_loo', 'dse_loo', 'high_k', 'converged']]}\n{posts['driven']!r}")
    return posts, table


@pytest.mark.parametrize(("truth", "seed"), [TIE, *CLEAR])
@pytest.mark.tiny("driven-0", "hawkes-0")
def test_the_driven_posterior_converges(size, truth, seed):
    post = compared(size, truth, seed)[0]["driven"]
    assert size.converged(post)
    assert max(post.convergence.r_hat.values()) <= 1.01 or size.tiny


@pytest.mark.parametrize(("truth", "seed"), CLEAR)
@pytest.mark.tiny("hawkes-0")
def test_loo_prefers_the_true_family(size, truth, seed):
    assert compared(size, truth, seed)[1].index[0] == truth


def test_loo_is_a_tie_on_one_driven_record(size):
    """Whichever family is second is behind by less than the standard error of that difference."""
    second = compared(size, *TIE)[1].iloc[1]
    assert 0 <= second["d_loo"] < size(1, 3) * second["dse_loo"]


@pytest.mark.parametrize(("name", "hours"), [("ibm_1990-91.csv.gz", None), ("ibm_1999-12.csv.gz", "09:30-16:00")])
def test_ibm(size, shared_data, name, hours):
    events = size.record(shared_data / "records" / name, hours=hours)
    models = {"driven": DrivenPoisson(support.BY_SPAN)} | {
        kernel: support.hawkes(kernel) for kernel in ("exp2", "exp3", "pl15")
    }
    fits = {key: bh.fit_mle(model, events) for key, model in models.items()}
    table = bh.compare(fits)
    table["ks"] = [bh.residual_tests(fits[key]).loc["ks", "p_value"] for key in table.index]
    print(f"\n{events!r}\n{table.to_string()}\n{fits['driven'].summary().drop(columns='note').iloc[[0, 1, 2, 3, -1]]}")
    # Each model holds the Poisson process with the same baseline, so none can do worse.
    poisson = bh.fit_mle(support.hawkes("exp1", fixed={"n": 0}), events)
    print(f"Poisson: AIC {poisson.aic - table['aic'].min():.0f} behind")
    assert np.all(table["loglik"] > poisson.loglik)
