"""`fit_mle`, with all its starts and its standard errors, against one start of each peer; and on two cores."""

import os
import time

from common import CORES, EXP2, bh, cpu_seconds, fastest, heading, real_records, row, simulated, trades
from peers import peers_for

from bayeshawkes.inference.optimize import Search

heading("Kernel", "Events", "Ours (ms)", "Our starts", "Fastest peer, one start", "Its shortfall (nats)", "Ratio")
records = simulated(1500, 15_000, seed=102) | real_records() | simulated(10**6, seed=102)
for name in ("exp2", "exp3", "pl15"):
    model = bh.Hawkes(bh.kernel_named(name), bh.ConstantBaseline())
    fits = {"ours": lambda _kernel, events, _start: bh.fit_mle(model, events).loglik} | peers_for(model.kernel)
    for fit in fits.values():
        fit(model.kernel, trades(300), 0)
    bh.fit_mle(model, trades(30_000))
    for label, events in records.items():
        # The long records take only the peer that is faster on the short ones.
        chosen = fits if len(events) < 10**5 else {key: fits[key] for key in ("ours", "intensify")}
        found = {key: cpu_seconds(lambda: fit(model.kernel, events, 0)) for key, fit in chosen.items()}
        for key, (loglik, seconds) in found.items():
            if seconds < 0.6:
                found[key] = loglik, fastest([lambda: fits[key](model.kernel, events, 0)], 0.3, rounds=1)[0]
        (loglik, seconds), search = found.pop("ours"), Search()
        # A power law's peer must reach the optimum; an exponential sum's need not.
        reached = {key: x for key, x in found.items() if name != "pl15" or x[0] > loglik - 0.1} or found
        peer, (theirs, their_seconds) = min(reached.items(), key=lambda entry: entry[1][1])
        search.optima(model.bind(events))
        cells = sum(map(len, search._starts.values())), f"{peer}, {1e3 * their_seconds:.1f}", f"{loglik - theirs:.2f}"
        row(name, label, 1e3 * seconds, *cells, f"{their_seconds / seconds:.1f}x")

heading("`fit_mle`, exp2", "One core (s)", "Two cores", "Gain")
for label, events in simulated(10**6, 10**7, seed=103).items():
    os.sched_setaffinity(0, CORES[:2])
    bh.fit_mle(EXP2, events.window(end=10**6))
    seconds, logliks = [], set()
    for cores in (1, 2):
        began = time.perf_counter()
        logliks.add(bh.fit_mle(EXP2, events, cores=cores).loglik)
        seconds.append(time.perf_counter() - began)
    assert len(logliks) == 1
    row(label, *(f"{x:.2f}" for x in seconds), f"{seconds[0] / seconds[1]:.2f}x")
