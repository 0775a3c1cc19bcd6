"""`oriel view` with what is too slow for `make test`: Firefox, another's client, a microphone, OCR and hours."""

import json
import re
import sys

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from oriel import Recorder
from oriel.store import flags
from tests.interop.firefox import firefox
from tests.interop.test_clients import run
from tests.support.helpers import numbered, recording
from tests.support.rigs import PATIENCE_S, eventually, need
from tests.support.sound import pactl, play, spoken, virtual_microphone
from tests.support.viewer import (
    NO_READING,
    PIXELS,
    address,
    is_at,
    log,
    number_on,
    press,
    shows,
    strict_page,
    viewing,
    visit,
    window,
)


@pytest.fixture
def page():
    with window() as opened, strict_page(opened) as page:
        yield page


def configure(home, settings):
    home.mkdir(exist_ok=True)
    (home / "oriel.toml").write_text(settings)


def test_firefox_watches_scrubs_finds_exports_and_forgets(home, tmp_path, eyes):
    configure(home, NO_READING)

    def sees(number, selector=".picture img"):
        eventually(lambda: number_on(tab.run(f"return ({PIXELS})(arguments[0])", tab.find(selector))) == number)

    with viewing(home) as viewer, firefox(tmp_path) as tab:
        tab.send("Navigate", url=viewer.url)
        tab.find("h2", "Nothing is being recorded")
        tab.run("""window.faults = [];
            for (const name of ["error", "unhandledrejection", "securitypolicyviolation"])
                addEventListener(name, (event) => faults.push(`${name} ${event.message ?? event.reason}`));""")
        with Recorder(home=home) as recorder:
            for at, number, width in ((0, 1, 320), (1, 255, 336), (2, 65280, 352), (3, 65280, 352)):
                recorder.push("game", numbered(number, (width, 180)), at=at)
            sees(65280)
            tab.click("#pause")
            tab.find("#state", "Paused")
            assert flags.is_on(home, "paused")
        look = eyes.frame(at=1.5).look_id
        log(home, 1, "shown", 1, "a secret plan")

        tab.click("nav a", "Looks")
        tab.find(".clients .row", "1 look")
        sees(255)
        tab.click("button", "Enlarge")
        sees(255, ".zoom img")
        tab.click("button", "Full screen")
        tab.find(":fullscreen img")
        tab.click("button", "Close")
        eventually(lambda: tab.run("return !document.fullscreenElement"))

        tab.click("nav a", "Search")
        tab.find("input[type=search]")
        tab.press(*"secret")
        tab.click(".matches .row", "a secret plan")
        sees(255, ".stage img")
        tab.click("button[title='Zoom out']")
        tab.press("End")
        sees(65280, ".stage img")
        tab.press("Home", "Right", "i", "o")
        tab.click("button", "Clear")
        tab.click("button", "Export…")
        tab.click("dialog button", "Export")
        saved = tmp_path / "oriel-1-game.mp4"
        eventually(lambda: saved.exists() and saved.stat().st_size and not any(tmp_path.glob("*.part")))
        with av.open(saved) as clip:
            assert clip.duration >= 3_000_000

        tab.press("i", "o")
        tab.click("button", "Forget range…")
        tab.find("dialog li", f"look {look}")
        tab.click("dialog button", "Forget")
        tab.find(".stage .reason", "This part has been forgotten.")
        tab.find(".gap.forgotten")
        assert not eyes.audit(look).jpeg
        assert tab.run("return faults") == []

        tab.send("SwitchToWindow", handle=tab.send("NewWindow", type="tab")["handle"])
        tab.send("Navigate", url=address(viewer, f"looks/{look}"))
        tab.find(".look", "This look was forgotten")


def test_the_mcp_inspector_s_name_reaches_the_page(page, home, recorder, tmp_path):
    recorder.push("game", numbered(5))
    entry = {"command": sys.executable, "args": ["-m", "oriel", "serve", "--home", str(home)]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"oriel": entry}}))
    with viewing(home) as viewer:
        visit(page, viewer, "looks")
        expect(page.get_by_text("No model has looked yet")).to_be_visible()
        words = ["--cli", "--config", "mcp.json", "--server", "oriel", "--method", "tools/call", "--tool-name", "look"]
        run(tmp_path, "node_modules/.bin/mcp-inspector", *words)
        shows(page, 5)
        for selector in (".trail .row .grow", ".clients .grow", ".look dd", "select option + option"):
            expect(page.locator(selector).first).to_have_text("inspector-cli")


def test_a_microphone_s_words_are_on_live_and_pause_releases_it(page, home, tmp_path):
    need("pulseaudio"), need("parec"), need("espeak-ng")
    configure(home, 'speech_model = "openai/whisper-tiny"\nspeech_language = "en"')

    def is_listening():
        return "s16le 1ch 16000Hz" in pactl(room, "list", "short", "source-outputs").stdout

    with virtual_microphone() as room, recording(home, "mic", env=room), viewing(home) as viewer:
        page.goto(viewer.url)
        expect(page.locator("#state")).to_have_text("Recording")
        expect(page.locator(".deck")).to_contain_text(re.compile(r"Listening.*\d s heard"))
        play(room, spoken("Open the red door", tmp_path / "words.wav"))
        expect(page.locator(".transcript")).to_contain_text("open", ignore_case=True)

        assert is_listening()
        press(page, "Pause")
        eventually(lambda: not is_listening())
        expect(page.locator(".deck")).to_contain_text("Paused: nothing is being captured")
        press(page, "Resume")
        eventually(is_listening)
        visit(page, viewer, "search?q=open")
        page.locator(".matches .row").click()
        expect(page.locator(".stage")).to_contain_text("open", ignore_case=True)


def test_a_search_has_unread_footage_read(page, home):
    with Recorder(home=home) as recorder:
        for at, words in ((0, ""), (1, "Payment failed"), (15, "Payment failed")):
            frame = Image.new("RGB", (480, 200), "white")
            ImageDraw.Draw(frame).text((40, 80), words, "black", ImageFont.load_default(26))
            recorder.push("screen", np.asarray(frame), at=at)
    with viewing(home) as viewer:
        visit(page, viewer, "search?q=payment")
        page.locator(".matches .row", has_text="Payment failed").click(timeout=4000 * PATIENCE_S)
        expect(page.locator(".row[aria-current]")).to_contain_text("Payment failed")
        expect(page.locator(".outline")).to_be_visible()


def test_a_timeline_of_five_hours_is_thinned_and_zooms_to_every_moment(page, home):
    configure(home, NO_READING)
    changes, every = 900, 20

    def number(change):
        return change * 40503 % 2**16  # So that many bars differ from the last.

    with Recorder(home=home) as recorder:
        for change in range(changes + 1):
            for at in (every * change, every * change + 1):
                recorder.push("game", numbered(number(change), (96, 54)), at=at)
    with viewing(home) as viewer:
        visit(page, viewer, "sessions/1?at=3:00:05")
        is_at(page, 10805)
        shows(page, number(540), ".stage img")
        expect(page.locator(".moments .caption")).to_contain_text("zoom in for more")
        expect(page.locator(".axis")).to_contain_text("4:00:00")
        assert 60 < page.locator(".mark").count() < 400
        for _ in range(6):
            page.keyboard.press("+")
        expect(page.locator(".moments .caption")).to_contain_text(re.compile(r"Moments1[45] moments"))
        for change in (541, 542):
            page.keyboard.press("]")
            is_at(page, every * change)
            shows(page, number(change), ".stage img")
        expect(page.locator(".row[aria-current]")).to_contain_text("3:00:40.000")
        page.keyboard.press("End")
        shows(page, number(changes), ".stage img")
        expect(page.locator(".row[aria-current]")).to_contain_text("5:00:00.000")
