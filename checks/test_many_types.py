"""Sparse fits of known matrices. The method's constants were set on seeds below 100."""

import numpy as np
import pytest
from sparse_support import TAU, market, truth

import bayeshawkes as bh

EXP3 = bh.Hawkes(bh.ExponentialSum(3), types=True)
FIRST = 200


@pytest.mark.parametrize("links", [0, 2])
@pytest.mark.parametrize(("types", "events", "runs"), [(12, 15_000, 60), (125, 100_000, 10)])
def test_entries_under_a_u_shaped_day(types, events, runs, links):
    cross, found = ~np.eye(types, dtype=bool), []
    for seed in range(FIRST, FIRST + runs):
        matrix = (params := truth(types, seed, links))["branching"].sum(-1)
        fit = bh.fit_mle(EXP3, market(params, events, seed, u_shape=True))
        real, kept, certain = matrix > 0, fit.params["excitation"] > 0, fit.p_values <= 0.05 / types**2
        covered = (np.abs(fit.params["excitation"] - matrix) <= 1.645 * fit.errors["excitation"])[real]
        excess = fit.params["n"] - np.abs(np.linalg.eigvals(matrix)).max()
        reach = 1.645 * fit.errors["n"]
        counts = [np.sum(x & y) for x in (kept, certain) for y in (real & cross, ~real)]
        tau = np.abs(np.log(fit.params["tau"] / TAU)) <= 1.645 * fit.errors["tau"] / fit.params["tau"]
        found.append([*counts, counts[3] > 0, covered.mean(), tau.mean(), excess, abs(excess) < reach, reach])
    true, false, sure, _, wrong, covered, tau, excess, n, reach = np.mean(found, axis=0)
    print(
        f"\n{types} types, {links} links, {runs} runs: of {links * types} cross entries, {true:.1f} kept and "
        f"{sure:.1f} certain; {false:.2f} false ones kept; a false certain one in {wrong * runs:.0f} runs; "
        f"intervals cover {covered:.0%} of entries, {tau:.0%} of timescales and {n:.0%} of n, "
        f"which is {excess:+.3f} off and given to {reach:.3f}"
    )
    assert sure >= 0.95 * links * types
    assert false <= max(0.05 * (true + false), 0.2)
    assert wrong <= 0.1
    assert covered > 0.85
