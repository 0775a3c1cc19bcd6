"""`oriel view`, in real Chromium."""

import hashlib
import io
import json
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from PIL import Image
from playwright.sync_api import expect

from oriel import Eyes, Recorder
from oriel.cli import main
from oriel.store import flags
from oriel.store.audit import total_spend
from oriel.store.store import Store
from oriel.viewer.app import STATIC
from tests.support.browser import chromium
from tests.support.helpers import number_in, numbered
from tests.support.http import site
from tests.support.rigs import PATIENCE_S, eventually

MARKUP = "<img src=x onerror=alert(1)><b>\"'&amp;#?"
PIXELS = """(image) => {
    const canvas = new OffscreenCanvas(image.naturalWidth, 1).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(0, 0, image.naturalWidth, 1).data];
}"""
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No script may fail, no dialog open, and nothing be fetched from elsewhere."""
    faults = []
    with closing(browser.new_page()) as page:
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.on("console", lambda line: re.search("Security Policy|Trusted", line.text) and faults.append(line.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert faults == []


def viewing(home):
    return site(home, "-m", "oriel", "view")


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """A session of 30 s: frames 1, 255 and 65280 at 0, 10 and 25, with a gap from 15. It has 45 looks."""
    home = tmp_path_factory.mktemp("viewer")
    with Recorder(home=home) as recorder, Store(home) as store:
        for at, number in ((0, 1), (9, 1), (10, 255), (15, 255)):
            recorder.push("game", numbered(number), at=at)
        flags.set_flag(home, "paused", on=True)
        eventually(lambda: store._index.value("SELECT min(state = 'closed') FROM segments"))
        flags.set_flag(home, "paused", on=False)
        for at in (25, 30):
            recorder.push("game", numbered(65280), at=at)
    with Eyes(home, model="claude") as eyes:
        for _ in range(43):
            eyes.sessions()
        eyes.replay(seconds=30)
        eyes.frame(at=12, budget=900)
    (home / "oriel.toml").write_text('history = "0.001s"')  # Which binds models alone.
    return home


@pytest.fixture(scope="module")
def viewer(past):
    with viewing(past) as viewer:
        yield viewer


def shows(page, number, selector=".picture img"):
    image = page.locator(selector).first
    expect(image).to_be_visible()
    loaded = f"async (image) => image.decode().then(() => ({PIXELS})(image), () => Array(64).fill(0))"
    eventually(lambda: number_in(np.reshape(image.evaluate(loaded), (1, -1, 4))) == number)


def visit(page, viewer, name):
    page.goto(viewer.url)
    page.get_by_role("link", name=name, exact=True).press("Enter")


def test_the_store_is_behind_the_token_and_the_host_checks(viewer):
    asked = ["status", "sessions", "session", "timeline", "frame", "looks", "looks/1", "looks/45.jpg", "spend"]
    for method, path in [*(("GET", path) for path in asked), ("POST", "pause"), ("POST", "resume")]:
        assert viewer.request(method, f"/api/{path}", Authorization=None).status == 401
        assert viewer.request(method, f"/api/{path}", Origin="http://evil.example").status == 403
    assert viewer.request("GET", "/", Host="evil.example").status == 421
    assert viewer.request("GET", "/../app.py").status == 404
    assert viewer.request("GET", "/api/pause").status == 405
    assert viewer.token.encode() not in viewer.request("GET", "/", Authorization=None).body


def test_resume_does_what_the_command_does(viewer, past):
    for switch in ("paused", "stopped"):
        flags.set_flag(past, switch, on=True)
    assert not viewer.request("POST", "/api/resume").json()["paused"]
    assert not flags.is_on(past, "stopped")


@pytest.mark.parametrize("query", ["at=nan", "at=-1", "side=0", f"session={2**64}", "deck=nope", "session=9", "x=1"])
def test_a_bad_query_is_explained(viewer, query):
    reply = viewer.request("GET", f"/api/frame?deck=game&{query}")
    assert (reply.status in (404, 422), query.split("=")[1] in reply.json()["error"]) == (True, True)


def test_without_the_link_the_page_asks_for_the_token(page, viewer):
    page.goto(f"http://127.0.0.1:{viewer.port}/#/looks/45")
    page.get_by_label("Token").fill("wrong \N{SNOWMAN}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_contain_text("not this store's")
    page.get_by_label("Token").fill(viewer.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Look 45")).to_be_visible()


def test_a_session_is_scrubbed_by_keyboard_and_pointer_and_none_of_it_is_a_look(page, viewer, past):
    visit(page, viewer, "Sessions")
    assert viewer.token not in page.url
    page.locator("a.session").press("Enter")
    shows(page, 1, ".stage img")
    expect(page.locator(".gap")).to_have_attribute("title", "No footage from 0:15.000 to 0:25.000")
    for key, number in (("Shift+ArrowRight", 255), ("ArrowLeft", 1), ("End", 65280), ("Home", 1)):
        page.keyboard.press(key)
        shows(page, number)
    for _ in range(page.locator("button.row").count()):
        page.keyboard.press("]")
    expect(page.locator("button.row").last).to_have_attribute("aria-current", "true")
    expect(page.locator(".outline")).to_be_visible()
    shows(page, 65280)
    slider = page.get_by_role("slider")
    slider.click(position={"x": slider.bounding_box()["width"] * 2 / 3, "y": 5})
    expect(page.locator(".veil")).to_contain_text("No footage at this time")
    page.keyboard.press("+")
    expect(page.locator(".axis span").first).not_to_have_text("0:00")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    with Store(past) as store:
        assert total_spend(store)[0] == store.counter("look") == 45


def test_a_look_shows_its_exact_picture_text_and_cost_and_links_to_its_moment(page, viewer, past):
    with Eyes(past, history="1d") as eyes:
        given, sheet = eyes.audit(45), eyes.audit(44)
    with page.expect_response("**/looks/45.jpg*") as picture:
        visit(page, viewer, "Looks")
    shows(page, 255)
    assert viewer.request("GET", picture.value.url.split(str(viewer.port))[1]).body == given.jpeg
    assert page.locator("pre").text_content() == given.text
    expect(page.locator("dl")).to_contain_text(hashlib.sha256(given.jpeg).hexdigest())
    total = given.meta["cost"]["total_tokens"]
    expect(page.locator(".cost")).to_contain_text(f"{total} tokens at most, of a ceiling of 1,600, and a budget of 900")
    page.locator(".row[aria-current]").press("ArrowDown")
    expect(page.locator(".tiles a")).to_have_count(len(sheet.meta["tiles"]))
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("heading", name="Look 45")).to_be_visible()
    page.get_by_role("link", name="Go to this moment").press("Enter")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "10")
    shows(page, 255)


def test_the_chart_adds_up_to_the_log_and_older_looks_can_be_reached(page, viewer, past):
    with Store(past) as store:
        tokens = total_spend(store)[1]
    visit(page, viewer, "Looks")
    for period in ("Month", "Hour"):
        page.get_by_role("button", name=period).click()
        expect(page.locator(".totals")).to_contain_text(
            f"{tokens:,}tokens at most, for 45 looks in the last {period.lower()}"
        )
        titles = page.locator(".bar").evaluate_all("(bars) => bars.map((bar) => bar.title)")
        assert sum(int(re.search(r": ([\d,]+) token", title)[1].replace(",", "")) for title in titles) == tokens
    page.get_by_role("button", name="Older looks").click()
    expect(page.locator(".row")).to_have_count(45)


def test_light_and_dark_follow_the_system_and_a_narrow_window_does_not_scroll_sideways(page, viewer):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, viewer, "Looks")
    expect(page.locator("pre")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        brightness[scheme] = np.median(Image.open(io.BytesIO(page.screenshot())).convert("L"))
    assert brightness["dark"] < 50 < 200 < brightness["light"]


def test_live_decks_follow_the_recorder_and_the_button_pauses_it(page, home, eyes):
    with viewing(home) as viewer:
        page.goto(viewer.url)
        expect(page.get_by_text("Nothing is being recorded")).to_be_visible()
        with Recorder(home=home) as recorder:
            for number in (3, 4):
                recorder.push("game", numbered(number))
                shows(page, number)
            page.get_by_role("button", name="Pause").press("Enter")
            expect(page.locator("#state")).to_have_text("Paused")
            assert eyes.look().meta["notes"] == ["recording is paused"]
            page.keyboard.press("Enter")
            expect(page.get_by_role("button", name="Pause")).to_be_visible()
            recorder.push("game", numbered(5))
            shows(page, 5)
            page.get_by_role("link", name="Looks").click()
            expect(page.locator(".row")).to_have_count(1)
            eyes.look()
            expect(page.locator(".row")).to_have_count(2)
        expect(page.locator("#state")).to_have_text("Not recording")
    expect(page.locator("#state")).to_have_text("Disconnected")


def test_markup_from_outside_stays_text(page, home, recorder, tmp_path):
    still = tmp_path / "&lt;b&gt; {{x}} 'a' #1.png"
    Image.fromarray(numbered(7)).save(still)
    main(["import", str(still)])
    recorder.push("game", numbered(6))
    recorder.push("side", numbered(8))
    with Eyes(home, client=MARKUP, guard=MARKUP) as eyes, Store(home) as store, viewing(home) as viewer:
        eyes.look(deck="game")
        # No command accepts such a deck name, and not every system such a file name; an index could still hold them.
        store._index.run("UPDATE decks SET name = ? WHERE name = 'game'", MARKUP)
        store._index.run("UPDATE writers SET name = ?1, source = ?1 || 's' WHERE name = 'game'", MARKUP)
        store._index.run("UPDATE sessions SET name = ?1, note = ?1 WHERE id = 2", MARKUP)
        store._audit.run("UPDATE looks SET arguments = ?", json.dumps({"query": MARKUP}))

        def assert_is_text(*selectors):
            for selector in selectors:
                expect(page.locator(selector).first).to_contain_text(MARKUP.split('"')[0])
            assert page.locator("b, img[src=x]").count() == 0

        page.goto(viewer.url)
        assert_is_text(".deck h2", ".deck .grow")
        page.get_by_role("link", name="Rewind").first.click()
        assert_is_text("h1", ".note", ".choices button")
        shows(page, 6)
        page.get_by_role("link", name="Sessions").click()
        expect(page.locator(".session h2")).to_have_text([MARKUP, still.name])
        page.get_by_role("link", name="Looks").click()
        assert_is_text("pre", ".row", "dd", "dd code")


def test_missing_footage_is_said_and_no_other_frame_stands_in(page, home):
    with Recorder(home=home) as recorder:
        recorder.push("game", numbered(1), at=0)
        recorder.push("game", numbered(2, (160, 90)), at=1)
    max(home.rglob("*.nut")).unlink()
    with viewing(home) as viewer:
        visit(page, viewer, "Sessions")
        page.locator("a.session").click()
        shows(page, 1, ".stage img")
        page.keyboard.press("End")
        expect(page.locator(".reason")).to_contain_text("missing")
        expect(page.locator(".stage img")).to_be_hidden()


def test_the_wheel_holds_the_page():
    shipped = {Path(file.path) for file in WheelBuilder(str(STATIC.parents[2])).recurse_included_files()}
    assert STATIC / "index.html" in shipped >= set(STATIC.iterdir())
