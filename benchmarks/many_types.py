"""125 types with three fixed decays, against tick. Memory is measured in a process of its own for each."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import bh, cpu_seconds, heading, row

from bayeshawkes.recursion.many_types import Decays

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sparse_support import TAU, market, truth

TYPES, EVENTS, ROUNDS = 125, 100_000, 20
TRUTH = truth(TYPES, seed=101)
# No weight is zero, so that sparsity helps neither.
MU, WEIGHTS = TRUTH["mu"], TRUTH["branching"] + 1e-4
FREE = bh.Hawkes(bh.ExponentialSum(3), bh.ConstantBaseline(), types=True)
FIXED = FREE.changed(fixed={"tau": TAU})


def by_type(events):
    return [events.times[events.types == kind] for kind in range(TYPES)]


def ours(events):
    decays = Decays(FIXED.bind(events).stream, TAU)
    return lambda: decays.loglik_gradient(MU[:, None], WEIGHTS)


def theirs(events):
    from tick.hawkes import ModelHawkesSumExpKernLogLik

    model = ModelHawkesSumExpKernLogLik(1 / np.array(TAU), n_threads=1).fit(by_type(events), events.end)
    point, gradient = np.append(MU, WEIGHTS.swapaxes(0, 1)), np.empty(MU.size + WEIGHTS.size)
    model.loss(point)  # Its tables are made at the first call.
    return lambda: model.loss_and_grad(point, gradient)


def fit_by_tick(events):
    """Its learner for several decays has only least squares."""
    from tick.hawkes import HawkesSumExpKern

    learner = HawkesSumExpKern(1 / np.array(TAU), penalty="l1")
    learner.fit(by_type(events), events.end)
    return learner.adjacency.sum(-1).T


def megabytes(field):
    return next(int(x.split()[1]) for x in Path("/proc/self/status").read_text().splitlines() if field in x) / 1000


def memory(name, file):
    """The peak of the whole process; and its rise over a first call on a few events, which loads the libraries."""
    saved, prepare = np.load(file), {"bayeshawkes": ours, "tick": theirs}[name]
    events = bh.Events(saved["times"], 0, float(saved["end"]), types=saved["types"])
    prepare(events.window(0, events.end / 100))()
    before = megabytes("VmRSS")
    prepare(events)()
    print(megabytes("VmHWM"), megabytes("VmHWM") - before)


def main():
    events = market(TRUTH, EVENTS, seed=101)
    count = len(events)
    ours(events)()
    prepared = {name: cpu_seconds(lambda: x(events)) for name, x in {"bayeshawkes": ours, "tick": theirs}.items()}
    (value, *slopes), (loss, gradient) = (call() for call, _ in prepared.values())
    assert np.isclose(value, -loss * count - TYPES * events.end, rtol=1e-10)
    assert np.allclose(np.append(slopes[0], slopes[1].swapaxes(0, 1)), -gradient * count)
    times = np.min([[cpu_seconds(call)[1] for call, _ in prepared.values()] for _ in range(ROUNDS)], axis=0)
    heading(f"{count:,} events", "Value and gradient, ns per event", "Set-up, ms", "Added memory, MB", "Process, MB")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "events.npz", times=events.times, types=events.types, end=events.end)
        for (name, (_, setup)), time in zip(prepared.items(), times, strict=True):
            whole, added = map(float, subprocess.check_output([sys.executable, __file__, name, file]).split())
            row(name, 1e9 * time / count, 1e3 * setup, added, whole)
    fits = {
        "bayeshawkes, fixed timescales": lambda: bh.fit_mle(FIXED, events).params["excitation"],
        "bayeshawkes, free timescales": lambda: bh.fit_mle(FREE, events).params["excitation"],
        "the same, with a learned baseline": lambda: bh.fit_mle(FREE.changed(baseline=None), events).params[
            "excitation"
        ],
        "tick's `HawkesSumExpKern`, least squares with its default L1 penalty": lambda: fit_by_tick(events),
    }
    bh.fit_mle(FREE.changed(baseline=None), events.window(0, events.end / 20))
    matrix = TRUTH["branching"].sum(-1)
    heading("Whole fit", "CPU seconds", f"True entries kept, of {np.count_nonzero(matrix)}", "False ones", "Error")
    for name, fit in fits.items():
        found, seconds = cpu_seconds(fit)
        error = np.linalg.norm(found - matrix) / np.linalg.norm(matrix)
        row(name, seconds, np.sum(found[matrix > 0] > 0), np.sum(found[matrix == 0] > 0), f"{error:.0%}")


if __name__ == "__main__":
    memory(*sys.argv[1:]) if sys.argv[1:] else main()
