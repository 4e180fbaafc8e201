from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
from support import EXP2, PAPER, hawkes

import bayeshawkes as bh

SAVED = Path(__file__).parent / "saved"


def test_a_posterior_comes_back_whole_and_arviz_opens_it(coarse_posterior, tmp_path):
    post, path = coarse_posterior, tmp_path / "fit.nc"
    bh.save(post, path)
    loaded = bh.load(path)
    bh.save(loaded, path)  # Nothing holds the file open.
    assert (loaded.model, loaded.resolved, loaded.seed) == (post.model, post.resolved, post.seed)
    assert loaded.events.same_as(post.events)
    assert loaded.idata.identical(post.idata)
    assert loaded.spread.idata.identical(post.spread.idata)
    assert repr(loaded) == repr(post)
    assert bh.loo(loaded).elpd == bh.loo(post).elpd
    pd.testing.assert_frame_equal(bh.residual_tests(loaded), bh.residual_tests(post))
    assert az.summary(az.from_netcdf(path)).equals(az.summary(post.idata))


def test_a_fit_keeps_its_model_clock_and_cleaning(tmp_path):
    seconds = bh.simulate(EXP2, PAPER | {"mu": 0.005}, 3 * 86400, seed=1).times
    events = bh.read_events(pd.Timestamp("2024-03-09", tz="America/New_York") + pd.to_timedelta(seconds.round(), "s"))
    model = hawkes("plx15", fixed={"epsilon": 0.3}, priors={"n": bh.Prior("Beta", alpha=2, beta=2)})
    fit = bh.fit_mle(hawkes("exp2", fixed={"tau": [None, 21]}, priors=model.priors), events)
    bh.save(fit, tmp_path / "fit.nc")
    loaded = bh.load(tmp_path / "fit.nc")
    assert (loaded.model, loaded.resolved, loaded.aic) == (fit.model, fit.resolved, fit.aic)
    assert (loaded.events.origin, loaded.events.cleaning) == (events.origin, events.cleaning)
    assert loaded.covariance.equals(fit.covariance)
    assert repr(loaded) == repr(fit)
    assert bh.Hawkes.from_description(model.describe()) == model


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.name)
def test_files_of_every_released_format_open(path):
    result = bh.load(path)
    fit = getattr(result, "mle", result)
    assert bh.loglik(result.resolved, result.events, fit.params) == pytest.approx(fit.loglik)
    assert np.isfinite(bh.residual_tests(result)["p_value"]).all()
    assert np.isfinite(bh.compare({"saved": result})["aic"]).all()


def test_damaged_foreign_and_newer_files_get_a_clear_error(posterior, tmp_path):
    path = tmp_path / "fit.nc"
    bh.save(posterior, path)
    whole = path.read_bytes()
    at = whole.index(posterior.draws()["n"][:4].tobytes())
    for content in (b"", b"seconds\n1\n", whole[: len(whole) // 2], whole[:at] + bytes(8) + whole[at + 8 :]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is damaged"):
            bh.load(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file["bayeshawkes"].attrs["format"] = 99
    with pytest.raises(ValueError, match="format 99, newer"):
        bh.load(path)
    posterior.idata.to_netcdf(path)
    with pytest.raises(ValueError, match="not a fit that bayeshawkes saved"):
        bh.load(path)


def test_a_failed_write_leaves_the_earlier_file(posterior, tmp_path, monkeypatch):
    def fill_the_disk(draft, _contents):
        draft.write_text("half")
        raise OSError("No space left on device")

    bh.save(posterior.mle, tmp_path / "fit.nc")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        bh.save(posterior, tmp_path / "fit.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]
    assert bh.load(tmp_path / "fit.nc").loglik == posterior.loglik
