import base64
import io
import shutil

import numpy as np
import pytest
import soundfile
from sounds import RATE, babble, save, table

import unbabble
from unbabble.export import excerpts, media
from unbabble.export.excerpts import Excerpt, Excerpts

NAME = "<b>a & b"
STATE = "all => all.map(audio => [audio.dataset.version, audio.currentTime, audio.paused])"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of two devices, one started late and one with a dead channel, cut into excerpts."""
    folder, (first, second) = tmp_path_factory.mktemp("private"), table(2, 16, seed=0)[0]
    paths = [save(folder / f"{NAME}.wav", [first, 0 * first]), save(folder / '"guest".wav', second[RATE:])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excerpts, "ALL_TRACKS_SECONDS", 24)
        return unbabble.separate_files(paths, folder / "out", report=True).report


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, report):
    """On a phone. Whatever a test does, the page logs nothing and asks for nothing."""
    page, events = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert events == [report.as_uri()]


def playing(page):
    return [(version, at) for version, at, paused in page.locator("audio").evaluate_all(STATE) if not paused]


def wait_until_past(page, seconds):
    for _ in range(200):
        if any(at > seconds for _, at in playing(page)):
            return
        page.wait_for_timeout(50)
    pytest.fail("nothing plays")


def test_it_plays_and_switches_in_place(page):
    first, second = page.locator(".track").all()
    first.locator(".stage:visible").click(position={"x": 80, "y": 60})
    first.locator(".play").click()
    wait_until_past(page, 1.1)
    for version in ("original", "removed", "separated"):
        ((_, before),) = playing(page)
        first.locator(f"[value={version}]").click()
        ((now, after),) = playing(page)
        assert now == version
        assert after >= before
        wait_until_past(page, after)
    second.locator(".places input").last.click()
    second.locator(".play").click()
    assert len(playing(page)) == 1
    assert not second.locator("[data-version=separated]").last.evaluate("audio => audio.paused")


def test_names_stay_text_and_the_page_fits_a_phone(page):
    assert page.locator("h1").inner_text() == f'{NAME}.wav, "guest".wav'
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_without_scripts_the_browsers_players_show(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report.as_uri())
    assert page.locator("audio:visible").count() == 2 * 3 * 3


def test_it_tells_the_diagnosis_but_no_folder(report):
    text = report.read_text("utf-8")
    assert "Left out channel 2 of &lt;b&gt;a &amp; b.wav" in text
    assert "1.000 s late" in text
    assert report.parents[1].name not in text


def test_excerpts_show_where_speech_and_bleed_meet():
    rate, rng = 100, np.random.default_rng(0)
    own, other = np.zeros((2, 1, 600 * rate))
    for start in (40, 260, 560):
        own[0, start * rate : (start + 60) * rate] = 1
        other[0, (start - 40) * rate : (start + 20) * rate] = 1
    own, other = own * rng.standard_normal(own.shape), other * rng.standard_normal(own.shape)
    picker = Excerpts(rate, 1, 600 * rate)
    picker.add(own + other, own)
    assert [(each.start, each.seconds) for each in picker.chosen()[0]] == [(40, 20), (260, 20), (560, 20)]


@pytest.mark.parametrize("rate", excerpts.RATES)
def test_sounds_are_in_step_and_fit_the_pages_budget(rate):
    original = babble(3, np.random.default_rng(0), rate)
    urls = media.sounds(Excerpt(0, rate, np.array([original, original / 4])))
    for url, share in zip(urls.values(), (1, 1 / 4, 3 / 4)):
        decoded, _ = soundfile.read(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        assert np.std(decoded - share * original) < 0.3 * share * original.std()
    assert sum(map(len, urls.values())) / 3 * excerpts.ALL_TRACKS_SECONDS < 14.5e6
