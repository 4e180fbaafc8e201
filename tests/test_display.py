from xml.etree import ElementTree

import pytest
from support import EXP2, hawkes

import bayeshawkes as bh


def cells(thing):
    return [text.strip() for text in ElementTree.fromstring(f"<div>{thing._repr_html_()}</div>").itertext()]


def test_events_show_their_types_as_text():
    shown = cells(bh.Events([1.0, 2.0, 5.0], types=["<script>", "b&c", "b&c"]))
    assert "3 events" in shown
    assert "<script> (1)" in " ".join(shown)


def test_models_show_their_priors_and_fixed_values():
    model = hawkes("pl15", fixed={"epsilon": 0}, priors={"n": bh.Prior("Beta", alpha=8, beta=2)})
    assert {"fixed at 0.0", "free, with the prior Beta(alpha=8.0, beta=2.0)"} <= set(cells(model))
    assert "gamma" in cells(bh.DrivenPoisson())
    assert "tau" in cells(bh.Pooled(EXP2))


def test_results_show_their_summaries(posterior):
    for result in (posterior, posterior.mle, bh.from_pymc(posterior.events, posterior.idata)):
        shown = cells(result)
        assert float(shown[shown.index("tau[0]") + 2]) == pytest.approx(posterior.params["tau"][0], rel=0.02)
