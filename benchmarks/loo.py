"""Streaming LOO against `az.loo` at 15,000 events, and its time and peak memory at 1,000,000."""

import resource

import arviz as az
from common import EXP2, bh, cpu_seconds, trades
from features import borrowed

post = bh.sample(EXP2, trades(15_000), seed=1, cores=1)

# This goes first, because the peak is that of the whole process.
large = borrowed(post, bh.fit_mle(EXP2, trades(1_000_000)), 1000)
_, seconds = cpu_seconds(lambda: bh.loo(large))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(f"1,000,000 events, 4,000 draws: {seconds:.0f} s, peak memory {peak:.2f} GB", flush=True)

ours, our_seconds = cpu_seconds(lambda: bh.loo(post))
matrix = bh.with_log_likelihood(post)
theirs, their_seconds = cpu_seconds(lambda: az.loo(matrix))
print(
    f"15,000 events: {our_seconds:.2f} s against {their_seconds:.1f} s for az.loo, given its matrix "
    f"({their_seconds / our_seconds:.0f}x); the scores differ by {abs(ours.elpd - theirs.elpd):.4f}"
)
