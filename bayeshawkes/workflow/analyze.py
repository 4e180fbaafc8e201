"""`analyze`: fit the usual models to one record, compare them, and give one answer."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..analysis.alternatives import alternatives as fit_alternatives
from ..analysis.answer import close_kernels
from ..analysis.comparison import compare, ranked
from ..events import Events
from ..files import make_folder
from ..inference import storage
from ..inference.convergence import Budget
from ..inference.optimize import Search, bind, maximum, one_thread
from ..inference.positions import check_positions, needs_positions, sample_positions
from ..inference.results import Fit, Posterior
from ..inference.sampling import posterior
from ..model.baselines import Baseline
from ..model.hawkes.sparse import DENSE_TYPES
from ..model.kernels import MOST_EXPONENTIALS, ExponentialSum
from ..model.model import Model, checked_events
from ..model.names import DRIVEN, KERNELS, POOLED, SPARSE_KERNELS, models_named
from ..progress import progress_bar
from ..report.sources import ANALYSIS
from .result import Analysis

type Kernels = str | Iterable[str] | Mapping[str, Model] | None


def _on_one_baseline(models: Mapping[str, Model], events: Events) -> dict[str, Model]:
    """Pooling turns a constant baseline into steps. The other models get those too, or rates would pick the winner."""
    pooled = {name: model for name, model in models.items() if model.spec is not model}
    if not pooled or not (steps := next(iter(pooled.values())).resolve(events).spec.baseline).describe().get("edges"):
        return dict(models)
    return {
        name: x if name in pooled or name.endswith("+constant") else x.changed(baseline=steps)
        for name, x in models.items()
    }


def _models(
    kernels: Kernels,
    baseline: Baseline | None,
    fixed: Mapping[str, Any] | None,
    types: bool,
    pool_by: Any,
    events: Events,
) -> Mapping[str, Model]:
    if not isinstance(kernels, Mapping):
        usual = POOLED if pool_by == "instrument" else KERNELS if types or events.conditioned else (*KERNELS, DRIVEN)
        return models_named(usual if kernels is None else kernels, baseline, fixed, types, pool_by, events)
    if baseline is not None or fixed or types:
        raise ValueError("Models bring their own baselines, fixed values and types, so give those only with names.")
    if not kernels or not all(isinstance(name, str) and hasattr(model, "bind") for name, model in kernels.items()):
        raise TypeError("kernels must be names, or a dict of models by name.")
    if unsafe := [name for name in kernels if Path(name).name != name or not name]:
        raise ValueError(f"A model's name is also that of its file, so it cannot be {unsafe[0]!r}.")
    return kernels


def _grow(fits: dict[str, Fit], fit: Callable[[str, Model], Fit]) -> None:
    """Add exponentials to the largest sum until one more gains nothing in AIC."""
    sums = [x for x in fits.values() if x.process.kernel and not (x.process.kernel.parts or x.process.windows)]
    while len(sums) > 1 and sums[-1].aic < min(x.aic for x in sums[:-1]):
        model: Any = sums[-1].model
        if model.kernel.exponentials == MOST_EXPONENTIALS or {"tau", "branching"} & set(model.fixed):
            return
        model = replace(model, kernel=ExponentialSum(model.kernel.exponentials + 1))
        sums.append(fit(model.name, model))


@one_thread()
def analyze(
    events: Events,
    kernels: Kernels = None,
    *,
    baseline: Baseline | None = None,
    fixed: Mapping[str, Any] | None = None,
    types: bool = False,
    pool_by: str | float = "day",
    method: str = "nuts",
    positions: bool | None = None,
    alternatives: bool | None = None,
    draws: int = Budget.draws,
    chains: int = Budget.chains,
    retries: int = Budget.retries,
    lags: int = 10,
    seed: int = 0,
    cores: int | None = None,
    out: str | os.PathLike | None = None,
    progress: bool = True,
) -> Analysis:
    """How much of the activity is self-excited, on which timescales, how sure that is, and which model fits.

    This is what the command `fit` does. `print(bh.analyze(events))` gives the answer.

    Args:
        events: One record.
        kernels: Names such as "exp2" or "pl15+marks", or a dict of models by name. By default `exp1` to `exp3`, `pl15`
            and `driven`, and then more exponentials until one more gains nothing. Of those further sums, only the ones
            behind the answer are sampled, and `driven` only when it is named. Named kernels get a factor for each
            of the events' states and outside events.
        baseline: For named kernels. By default it is learned.
        fixed: Values to hold, in the named kernels that have them.
        types: Give the named kernels the events' types, or else their sides. Beyond 10 types, the kernels are sums of
            exponentials with a sparse matrix, and nothing is sampled.
        pool_by: The windows of "+pooled". With "instrument", for `chain_events`, the kernels are exp2 and exp2+pooled.
        method: "mle", or "nuts", which also samples.
        positions: Sample the best Hawkes model again with each event's place in its tick. By default, where the clock
            biases it.
        alternatives: Also fit the best Hawkes model under other choices. By default, unless `kernels` are given.
        draws, chains, retries, cores: As in `sample`.
        lags: Of the Ljung-Box test.
        seed: Of the sampler.
        out: A folder in which each result is saved as it finishes. `load` opens it.
        progress: Show bars, in a terminal or a notebook.
    """
    budget, search = Budget(draws, chains, retries, cores), Search(cores)
    if method not in ("mle", "nuts"):
        raise ValueError(f"method must be 'mle' or 'nuts', not {method!r}.")
    if lags < 1 or seed < 0:
        raise ValueError("lags (--lags) must be at least 1, and seed (--seed) at least 0.")
    if positions and not (method == "nuts" and checked_events(events).resolution):
        raise ValueError("positions (--positions yes) needs the method nuts, and stamps from a clock with ticks.")
    many = kernels is None and types and len(checked_events(events).type_names) > DENSE_TYPES
    models = _on_one_baseline(
        _models(SPARSE_KERNELS if many else kernels, baseline, fixed, types, pool_by, checked_events(events)), events
    )
    processes = {name: bind(model, events) for name, model in models.items()}  # Fail before the work, not after.
    for process in processes.values():
        if positions and process.kernel:
            check_positions(process)
    if (folder := None if out is None else Path(out).expanduser()) is not None:
        make_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()

    fits, results = dict[str, Fit](), dict[str, Fit | Posterior]()

    def keep(name: str, result: Fit | Posterior) -> None:
        results[name] = result
        if folder is not None:
            storage.save(result, folder / f"{name}.nc")
            (folder / ANALYSIS).unlink(missing_ok=True)  # An earlier run's tables are not those of this result.

    def fit(name: str, model: Model) -> Fit:
        with progress_bar(f"{name}, by maximum likelihood (a first run also compiles)", not progress):
            fits[name] = results[name] = maximum(model, processes.get(name) or bind(model, events), search)
        return fits[name]

    for name, model in models.items():
        fit(name, model)
    if kernels is None:
        _grow(fits, fit)
    # Sampling the driven model takes a hundred times as long, so it is done only on request.
    wanted = {x for x in models if kernels is not None or models[x].spec.kernel} | {*close_kernels(fits)}
    wanted -= {name for name, mle in fits.items() if mle.process.sparse}
    for number, (name, mle) in enumerate(fits.items(), start=1):
        with progress_bar(f"{name} ({number} of {len(fits)})", not progress) as show:
            keep(name, posterior(mle, search, budget, seed, show) if method == "nuts" and name in wanted else mle)
    with progress_bar("comparing", not progress):
        table = ranked(compare(results))[0]
        others = (
            fit_alternatives(results, search) if (kernels is None if alternatives is None else alternatives) else None
        )
    best = next((name for name in table.index if results[name].process.kernel), "")
    if isinstance(post := results.get(best), Posterior) and (needs_positions(post) if positions is None else positions):
        with progress_bar(f"{best}, with positions in the ticks", not progress) as show:
            keep(best, sample_positions(post, progress=show, draws=draws, retries=retries, cores=cores))
        table.loc[best, "converged"] &= results[best].converged
    analysis = Analysis(results, table, others, lags)
    if folder is not None:
        analysis.save_tables(folder)
    return analysis
