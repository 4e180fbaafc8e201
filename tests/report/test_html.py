"""Reports, as a reader sees them in headless Chromium."""

import argparse
import base64
import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import EXP2, hawkes

import bayeshawkes as bh
from bayeshawkes.cli import report as command

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The share of each figure's pixels that are not white.
INK = """images => images.map(image => {
    const context = new OffscreenCanvas(300, 200).getContext("2d");
    context.drawImage(image, 0, 0, 300, 200);
    const pixels = context.getImageData(0, 0, 300, 200).data;
    return pixels.filter((red, i) => i % 4 == 0 && red < 240 && pixels[i + 3]).length / 60000;
})"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Writes a report, opens it, and checks what holds for every one."""

    def opened(source, **options):
        bh.write_report(source, path := tmp_path / "report.html", **options)
        page, trouble, requests = browser.new_page(), [], []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert not trouble
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert not page.locator("script").count()
        assert all(share > 0.01 for share in page.eval_on_selector_all("img", INK))
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not re.search(r"\bnan\b|<NA>|\bNone\b(?![,:]| is)", page.inner_text("body"))
        assert path.stat().st_size < 1_000_000
        return page

    return opened


def answers(page):
    return page.locator("dd").all_inner_texts()


def figures(page):
    """The text in each figure, by its title."""
    images = page.eval_on_selector_all("img", "images => images.map(image => [image.alt, image.src])")
    return {alt: "".join(ElementTree.fromstring(base64.b64decode(x.split(",")[1])).itertext()) for alt, x in images}


def test_the_page_opens_with_the_five_answers(opened, posterior, driven):
    results = {"driven": driven, "exp1": bh.fit_mle(hawkes("exp1"), posterior.events), "exp2": posterior}
    extras = [bh.forecast(posterior, 60, paths=100), bh.backtest(EXP2, posterior.events, 60, refits=1, paths=20)]
    page = opened(results, title="Simulated trades", command="bayeshawkes demo --seed 1", extras=extras)
    share, timescales, winner, tested, converged = answers(page)
    said = [float(x) / 100 for x in re.match(r"About (.*?)% .*? interval (.*?)% to (.*?)%", share).groups()]
    assert said == pytest.approx(posterior.summary().loc["n", ["median", "lower", "upper"]].tolist(), abs=0.005)
    assert timescales.startswith("exp2 has 2 timescales, and resolves 2: 0.1")
    assert winner.startswith("exp2 is best")
    assert f"leads driven by {driven.aic - posterior.aic:,.0f} in AIC" in winner
    assert tested.startswith("Yes.")
    assert converged.startswith("Yes.")
    assert page.inner_text("h1") == "Simulated trades"
    assert not page.locator(".alert").count()
    assert {"Priors", "How the data was cleaned", "Forecast", "Backtest"} < set(page.locator("h2").all_inner_texts())
    assert re.search(r"demo --seed 1\s+Seed of the sampler: 1\s+Versions: bayeshawkes \d", page.inner_text(".again"))
    assert len(figures(page)) == 15
    assert page.pdf().startswith(b"%PDF")


def test_labels_are_shown_as_typed(opened, typed, labels):
    page = opened({"<b>": typed}, title="</title><script>", command="fit '<script>.csv' && echo")
    assert page.title() == page.inner_text("h1") == "</title><script>"
    assert "times from column <script>" in page.inner_text("body")
    assert page.inner_text("pre") == "fit '<script>.csv' && echo"
    for title in ("Who excites whom: <b>", "The kernel"):
        assert all(label in figures(page)[title] for label in labels)


def test_failures_are_prominent(opened, unconverged):
    page = opened(unconverged)
    assert "NOT CONVERGED" in page.inner_text(".alert")
    assert answers(page)[4].startswith("No.")
    assert "NOT CONVERGED" in figures(page)["The kernel"]


def test_a_model_that_does_not_fit_says_so(opened, driven):
    share, _, winner, tested, converged = answers(opened(driven))
    assert share.startswith("None, by assumption")
    assert (winner, tested[:3]) == ("Only driven was fitted.", "No.")
    assert converged.startswith("Nothing was sampled")


def test_a_share_that_rests_on_a_slow_term_is_doubted(opened):
    events = bh.Events(np.sort(np.random.default_rng(0).uniform(0, 1000, 500)), 0, 1000)
    share, timescales, *_ = answers(opened(bh.fit_mle(EXP2, events)))
    assert "doubtful" in share.splitlines()[0]
    assert timescales.startswith("exp2 has 2 timescales, and resolves none.")


def test_a_timescale_under_the_tick_is_not_called_resolved(opened, coarse_posterior):
    page = opened(coarse_posterior)
    assert re.match(r"(?s)exp2 has 2 timescales, and resolves 1.*too near the clock", answers(page)[1])
    assert "100 ms clock" in figures(page)["Gaps before and after"]


@pytest.mark.parametrize(("name", "title"), [("seasonal", "Over the day"), ("pooled", "Window by window")])
def test_a_varying_kernel_has_its_figure(opened, request, name, title):
    assert any(found.startswith(title) for found in figures(opened(request.getfixturevalue(name))))


def test_a_study_from_its_folder(opened, hourly):
    page = opened(hourly.folder)
    share, timescales, winner, *_ = answers(page)
    assert float(re.search(r"([\d.]+)%", share)[1]) == pytest.approx(100 * hourly.series()["n"].median(), abs=0.5)
    assert timescales.startswith("exp2 finds 2 distinct timescales")
    assert winner.startswith("exp2 is best by AIC")
    assert "shared a stamp" in page.inner_text("body")


def test_a_study_on_the_papers_knots_names_its_winner(opened, study):
    page = opened(study("day", kernels=["exp1", "exp2"], baseline="paper"))
    assert answers(page)[2].startswith("exp2 is best by AIC")
    assert page.inner_text("body").count("knots are hours apart") == 1


@pytest.mark.parametrize("others", [{}, {"exp2": EXP2}])
def test_a_study_tells_of_its_failed_fits(opened, study, others):
    page = opened(study("day", kernels={"<b>": hawkes("exp2", fixed={"level": 1.0})} | others))
    assert re.search(r"3 fits FAILED.*no levels", page.inner_text(".alert"))
    assert page.get_by_role("cell", name="<b>", exact=True).count() == 2


def test_activities_with_one_too_short(opened, activity, days):
    records = {"<script>": days, "few": days.window(end=days.times[20])}
    page = opened({"<script>": activity, "few": bh.activity(records["few"])}, extras=[records])
    assert float(re.search(r"tau0 is ([\d.]+)", answers(page)[0])[1]) == pytest.approx(activity.tau0, rel=0.05)
    assert "needs 50 events" in page.inner_text("body")
    assert "<script>: Read" in page.inner_text("body")


def test_the_command_reports_a_folder_of_saved_fits(posterior, tmp_path, capsys):
    bh.save(posterior.mle, tmp_path / "mine.nc")
    command.add_options(parser := argparse.ArgumentParser())
    args = parser.parse_args(
        [str(tmp_path), "--out", str(out := tmp_path / "page.html")], argparse.Namespace(json=False)
    )
    assert command.report(args) == 0
    assert "Only mine was fitted" in out.read_text("utf-8")
    assert str(out) in capsys.readouterr().out


def test_bad_input_leaves_an_earlier_report_whole(posterior, activity, tmp_path):
    (path := tmp_path / "report.html").write_text("earlier")
    for error, words, source, options in [
        (TypeError, "not this Events", posterior.events, {}),
        (TypeError, "not this dict", {"a": posterior, "b": activity}, {}),
        (TypeError, "extras", posterior, {"extras": [posterior]}),
        (FileNotFoundError, "neither a study nor saved fits", tmp_path, {}),
        (ValueError, "same results", posterior, {"comparison": bh.compare({"other": posterior.mle})}),
    ]:
        with pytest.raises(error, match=words):
            bh.write_report(source, path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
