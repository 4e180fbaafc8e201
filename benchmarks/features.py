"""CPU seconds of every feature whose cost depends on the events, with two exponentials and a constant baseline.

Give numbers of simulated events, or names of real records, to time only those: `features.py 15000 xrp`.
Reading, studies and sampled positions have scripts of their own.
"""

import resource
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import EXP2, PAPER, RECORDS, bh, cpu_seconds, heading, row, trades
from matplotlib.figure import Figure

REAL = {"xrp": "XRP_ETH-trades.parquet", "mtgox": "mtgox_2013-04.csv.gz"}
SEED, FEW_DRAWS = 47, 20
# The most events at which a slow feature is still timed.
TINY, SMALL, LARGE = 2000, 20_000, 1_000_000


def borrowed(post, mle, draws):
    """A posterior on the events of `mle`, with `draws` a chain from `post`, as close as those events would draw them.

    What a posterior costs to use does not depend on where its draws came from.
    """
    idata, power = post.idata.isel(draw=slice(draws)), (len(post.events) / len(mle.events)) ** 0.5
    lent = idata.posterior.to_dataset()
    idata["posterior"] = lent.map(lambda x: (x / x.mean(("chain", "draw"))) ** power * mle.params[x.name])
    share = draws / post.idata.posterior.sizes["draw"]
    ess = {name: share * value for name, value in post.convergence.ess.items()}
    convergence = replace(post.convergence, draws=lent.sizes["chain"] * draws, ess=ess)
    return replace(post, process=mle.process, idata=idata, mle=mle, convergence=convergence)


def plot(source, *names):
    for name in names:
        getattr(bh, f"plot_{name}")(source, (figure := Figure()).subplots())
        figure.draw_without_rendering()


def measure(events, lender, folder):
    """The seconds that each feature takes; NaN for one that is left out."""
    seconds, count, rng = {}, len(events), np.random.default_rng(SEED)

    def timed(name, function, *arguments, most=np.inf, **options):
        run = count <= most
        result, seconds[name] = cpu_seconds(lambda: function(*arguments, **options)) if run else (None, np.nan)
        return result

    timed("simulate", bh.simulate, EXP2, PAPER, 4.2 * count, seed=SEED)
    timed("slices_from_events", bh.slices_from_events, events)
    for name in ("loglik", "residuals"):
        timed(name, getattr(bh, name), EXP2, events, PAPER)
    timed("intensity at 1,000 times", bh.intensity, EXP2, events, PAPER, np.linspace(events.start, events.end, 1000))
    fit = timed("fit_mle", bh.fit_mle, EXP2, events)
    timed("fit_map", bh.fit_map, EXP2, events)
    post = timed("sample", bh.sample, EXP2, events, seed=SEED, cores=1, positions=False, most=SMALL)
    post = post or borrowed(lender, fit, FEW_DRAWS // 4)
    timed("residual_tests of a fit", bh.residual_tests, fit)
    for name in ("residual_tests", "residual_qq", "residual_autocorrelation", "sloppiness", "criticality", "loo"):
        timed(name, getattr(bh, name), post)
    timed("prior_sensitivity", bh.prior_sensitivity, post)
    timed("lfo", bh.lfo, post, most=SMALL)
    timed("with_log_likelihood", bh.with_log_likelihood, post, most=TINY)
    timed("compare, two posteriors", bh.compare, {"a": post, "b": post}, most=LARGE)
    timed("priors", bh.priors, EXP2, events)
    timed("prior_predictive, 20 draws", bh.prior_predictive, EXP2, events, draws=20, seed=SEED, most=LARGE)
    timed("predictive_check, 20 draws", bh.predictive_check, post, draws=20, most=LARGE)
    timed("knot_sensitivity", bh.knot_sensitivity, EXP2, events, most=SMALL)
    timed("forecast", bh.forecast, post, 60)
    timed("backtest", bh.backtest, EXP2, events, 60, most=LARGE)
    timed("attribution", bh.attribution, post)
    found = timed("activity", bh.activity, events)
    timed("its three plots", plot, found, "gaps", "counts", "spectrum")
    timed("save", bh.save, post, folder / "fit.nc")
    timed("load", bh.load, folder / "fit.nc")
    timed("plots of the kernel", plot, post, "kernel", "branching", "timescales", "sloppiness")
    timed("plots of the events", plot, post, "cleaning", "baseline", "intensity")
    timed("plots of the residuals", plot, post, "qq", "autocorrelation", "pvalues", most=LARGE)
    timed("write_report of a fit", bh.write_report, fit, folder / "report.html")
    timed("write_report", bh.write_report, post, folder / "report.html", most=LARGE)

    sided = bh.Events(events.times, segments=events.segments, sides=rng.choice([-1, 1], count)).by_side()
    typed = timed("fit_mle, two types", bh.fit_mle, replace(EXP2, types=True), sided, most=SMALL)
    timed("excitation", bh.excitation, typed, most=SMALL)
    timed("type_tests", bh.type_tests, typed, most=SMALL)
    driven = timed("fit_mle, driven", bh.fit_mle, bh.DrivenPoisson(bh.SpanBaseline()), events, most=SMALL)
    timed("hidden_rate", bh.hidden_rate, driven, most=SMALL)
    return seconds


def main(names):
    warnings.filterwarnings("ignore", module="arviz_stats")  # It finds the borrowed draws too few.
    lender, columns = bh.sample(EXP2, trades(15_000, SEED), seed=SEED, cores=1), {}
    with tempfile.TemporaryDirectory() as folder:
        measure(trades(1500, SEED), lender, Path(folder))  # This loads the libraries and the compiled code.
        days = bh.simulate(EXP2, PAPER | {"mu": 0.002}, 2e5, seed=SEED)
        bh.fit_mle(bh.DrivenPoisson(bh.SpanBaseline()), days)  # And the graph of a daily factor.
        for name in names:
            events = bh.read_events(RECORDS / REAL[name]) if name in REAL else trades(int(name), SEED)
            label = f"{len(events):,}" + f" ({name})" * (name in REAL)
            columns[label] = measure(events, lender, Path(folder))
            columns[label]["Peak memory so far (GB)"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"CPU seconds, by the number of events. Above {SMALL:,}, a posterior has {FEW_DRAWS} draws and not 4,000.")
    heading("Feature", *columns)
    for feature, seconds in pd.DataFrame(columns).iterrows():
        row(feature, *("" if np.isnan(x) else f"{x:.3f}" if x < 1 else x for x in seconds))


if __name__ == "__main__":
    sizes = ["1500", "xrp", "15000", "mtgox", "1000000", "10000000"]
    main(sys.argv[1:] or [name for name in sizes if RECORDS.is_dir() or name not in REAL])
