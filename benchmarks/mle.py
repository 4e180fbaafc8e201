"""`fit_mle`, with all its starts and its standard errors, against one start of each peer, in CPU milliseconds."""

from common import bh, cpu_seconds, fastest, trades
from peers import peers_for

from bayeshawkes.inference.optimize import Search

print(
    "| Kernel | Events | Ours | Our starts | Fastest peer, one start | Its shortfall (nats) | Ratio |\n"
    + "|---" * 7
    + "|"
)
for name, counts in {
    "exp2": (1500, 15_000, 1_000_000),
    "exp3": (1500, 15_000, 1_000_000),
    "pl15": (1500, 15_000),
}.items():
    model = bh.Hawkes(bh.kernel_named(name), bh.ConstantBaseline())
    fits = {"ours": lambda _kernel, events, _start: bh.fit_mle(model, events).loglik} | peers_for(model.kernel)
    for fit in fits.values():
        fit(model.kernel, trades(300), 0)
    for count in counts:
        events = trades(count, seed=23)
        # At a million events only the peer that was faster at 15,000 runs.
        chosen = fits if count < 1e5 else {key: fits[key] for key in ("ours", peer)}  # noqa: F821
        found = {key: cpu_seconds(lambda: fit(model.kernel, events, 0)) for key, fit in chosen.items()}
        if count < 1e5:
            best = fastest(
                [lambda fit=fit: fit(model.kernel, events, 0) for fit in fits.values()],
                0.0 if name == "pl15" else 0.5,
                rounds=1,
            )
            found = {key: (found[key][0], seconds) for key, seconds in zip(found, best, strict=True)}
        (loglik, seconds), search = found.pop("ours"), Search()
        # A power law's peer must reach the optimum; an exponential sum's need not.
        reached = {key: x for key, x in found.items() if name != "pl15" or x[0] > loglik - 0.1} or found
        peer = min(reached, key=lambda key: reached[key][1])
        if count < 1e5:
            search.optima(model.bind(events))
        starts = sum(map(len, search._starts.values())) or ""
        cells = f"{1e3 * seconds:.1f} | {starts} | {peer}, {1e3 * found[peer][1]:.1f} | {loglik - found[peer][0]:.2f}"
        print(f"| {name} | {count:,} | {cells} | {found[peer][1] / seconds:.1f}x |", flush=True)
