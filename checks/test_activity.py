"""The driven Poisson paper's statistics, on long simulations by every scheme and on IBM's trades."""

import numpy as np
import pandas as pd
import pytest

import bayeshawkes as bh
from bayeshawkes.analysis.activity.result import activity
from bayeshawkes.model.driven.paths import SCHEMES, driven_path

TAU0, DURATION, RUNS = 5.0, 2.0**24, 20
BANDS = {
    "beta1": (0.19, 0.47),
    "beta2": (0.77, 1.00),
    "crossover": (2.2e-4, 1.3e-3),
    "tail_exponent": (3.57, 3.85),
    "rate": (1.06, 1.14),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_medians_of_20_runs(size, scheme):
    values, errors, duration = [], [], size(DURATION, 2.0**22)
    for seed in range(size(RUNS, 2)):
        found = activity(driven_path({"tau0": TAU0}, duration, scheme=scheme, seed=seed).events)
        values.append(found.summary()["value"].to_dict() | {"rate": found.events * TAU0 / duration})
        errors.append(found.errors)
    runs = pd.DataFrame(values)
    table = runs.agg(["median", "std", "count"]).T.assign(median_error=pd.DataFrame(errors).median())
    within = (runs - runs.median()).abs().lt(2 * pd.DataFrame(errors))
    table["within_2_errors"] = within.sum()
    print(f"\n{scheme}\n{table.to_string(float_format='{:.3g}'.format)}")
    outside = [name for name, (low, high) in BANDS.items() if not low <= table.loc[name, "median"] <= high]
    assert table.loc[["beta1", "beta2"], "median"].between(0, 1.5).all()
    assert 0.7 < table.loc["rate", "median"] < 1.5
    assert outside == [] or size.tiny


@pytest.mark.parametrize(
    ("hours", "remove"), [("09:30-16:00", ()), ("09:30-16:00", ("trend", "daily")), ("10:00-16:00", ())]
)
@pytest.mark.parametrize("name", ["ibm_1990-91.csv.gz", "ibm_1999-12.csv.gz"])
def test_ibm(shared_data, name, hours, remove):
    events = bh.read_events(shared_data / "records" / name, hours=hours)
    found = activity(events, remove=remove)
    print(f"\n{name}, {hours}\n{found!r}")
    assert np.isfinite(found.summary().drop("crossover")[["value", "error"]]).all(axis=None)
    # Eq. 4's mean gap is 0.801 tau0.
    assert 0.801 * found.tau0 == pytest.approx(events.duration / len(events), rel=0.1)
    assert 0 < found.beta1 < found.beta2 < 1.2
