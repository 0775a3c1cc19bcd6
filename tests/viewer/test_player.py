"""Scrubbing, reading and finding."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from oriel import Recorder
from oriel.store.audit import total_spend
from oriel.store.segments import Provenance
from oriel.store.sessions import create_session, ensure_deck
from oriel.store.store import Store
from oriel.store.transcripts import close_transcript, extend_transcript, open_transcript
from tests.support.helpers import numbered
from tests.support.rigs import eventually
from tests.support.viewer import is_at, log, press, shows, visit

CUT_OFF = """() => [...document.querySelectorAll("body :not(option, .picture *, .track *)")].filter((part) => {
    const { left, right, width } = part.getBoundingClientRect();
    const frame = part.parentElement.closest(".card, dialog, body").getBoundingClientRect();
    const clipped = getComputedStyle(part).overflowX === "hidden" && part.scrollWidth > part.clientWidth + 1;
    return width && (left < frame.left - 1 || right > frame.right + 1 || clipped);
}).map((part) => part.outerHTML.slice(0, 80))"""


def test_a_session_is_scrubbed_by_keyboard_and_pointer_and_none_of_it_is_a_look(page, viewer, past):
    visit(page, viewer, "sessions")
    page.locator("a.session").press("Enter")
    shows(page, 1, ".stage img")
    expect(page.locator(".gap")).to_have_attribute("title", "No footage from 0:15.000 to 0:25.000")
    page.get_by_role("heading", name="Moments").click()
    for key, number in (("Shift+ArrowRight", 255), ("ArrowLeft", 1), ("End", 65280), ("Home", 1)):
        page.keyboard.press(key)
        shows(page, number)
    for _ in range(page.locator("button.row").count()):
        page.keyboard.press("]")
    expect(page.locator("button.row").last).to_have_attribute("aria-current", "true")

    slider = page.get_by_role("slider")
    second = slider.bounding_box()["width"] / 70
    slider.click(position={"x": 25 * second + 4, "y": 5})
    is_at(page, 25)
    expect(page.locator(".outline")).to_be_visible()
    slider.click(position={"x": 20 * second, "y": 5})
    expect(page.locator(".veil")).to_contain_text("No footage at this time")

    press(page, "Zoom in")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    expect(page).to_have_url(re.compile(r"at=2[1-9]"))
    with Store(past) as store:
        assert total_spend(store)[0] == store.counter("look") == 92


def test_moments_have_tiles_and_text_and_follow_the_playhead(page, viewer):
    visit(page, viewer, "sessions/1?at=14")
    current = page.locator(".row[aria-current]")
    expect(current).to_contain_text("0:10.000Payment failed: error E4172")
    shows(page, 255, ".row[aria-current] img")
    page.keyboard.press("End")
    expect(current).to_contain_text("Speech0:40.000did the payment go through")


def test_a_stretch_lists_the_moments_whose_times_are_in_it(site, home, session):
    with Store(home) as store:
        sql = "UPDATE moments SET began_us = 5e6 WHERE shown_us = 10e6 AND deck = (SELECT max(id) FROM decks)"
        store._index.run(sql)

    def times(start, end):
        found = site.request("GET", f"/api/timeline?session={session}&deck=game&start={start}&end={end}").json()
        return [mark["at"] for mark in found["marks"]]

    assert (times(4, 6), times(9, 11)) == ([], [10])


def test_an_address_takes_the_times_that_commands_do_and_says_what_it_cannot(page, viewer):
    for at, seconds in (("1:07.5", 67.5), ("-10", 60)):
        visit(page, viewer, f"sessions/1?at={at}")
        is_at(page, seconds)
    page.get_by_label("Go to a time").fill("0:12")
    page.keyboard.press("Enter")
    shows(page, 255)
    visit(page, viewer, "sessions/1?at=2:00")
    expect(page.get_by_role("alert")).to_have_text('Session 1 has no time "2:00".')
    visit(page, viewer, "sessions/1?deck=nope")
    expect(page.locator(".empty")).to_contain_text("Session 1 has no deck “nope”. It has “game”.")


def test_a_session_of_sound_alone_shows_its_words(page, site, home):
    with Store(home) as store:
        session = create_session(store, "mic", "recorded", now_us := store.clock.wall_us())
        segment = open_transcript(store, ensure_deck(store, session, "mic"), 0, now_us, Provenance("mic"))
        extend_transcript(store, segment, 9_000_000)
        close_transcript(store, segment)
    log(home, session, "said", 4, "hello there")
    visit(page, site, "sessions")
    page.locator("a.session", has_text="Sound only").first.click()
    expect(page.locator(".stage")).to_contain_text("This deck is sound")
    page.locator(".row", has_text="hello there").click()
    expect(page.locator(".stage")).to_contain_text("0:04hello there")
    expect(page.locator(".gap")).to_have_count(0)


def test_a_frame_opens_at_full_size_and_pans_and_browser_zoom_enlarges_it(page, site, home, eyes):
    with Recorder(home=home) as recorder:
        recorder.push("wide", numbered(77, (2560, 1440)))
    visit(page, site, f"sessions/{eyes.sessions().meta['sessions'][0]['id']}")
    shows(page, 77)
    stage = page.locator(".stage img")
    width = stage.bounding_box()["width"]
    page.set_viewport_size({"width": 640, "height": 360})  # What a zoom of 200% leaves of this window.
    assert 2 * stage.bounding_box()["width"] > 1.5 * width

    stage.click()
    large = page.locator(".zoom img")
    expect(large).to_be_visible()
    press(page, "Full size")
    before = large.bounding_box()
    assert before["width"] == large.evaluate("(image) => image.naturalWidth") == 2560
    page.mouse.move(300, 200), page.mouse.down(), page.mouse.move(200, 150), page.mouse.up()
    assert [large.bounding_box()[axis] - before[axis] for axis in "xy"] == [-100, -50]
    press(page, "Full screen")
    expect(page.locator(":fullscreen img")).to_be_visible()


def test_search_finds_what_was_shown_and_said_and_windows_by_title(page, viewer):
    visit(page, viewer, "search")
    field, rows = page.get_by_role("searchbox"), page.locator(".matches .row")
    field.fill("!?")
    expect(page.locator(".empty")).to_contain_text("symbols are not searched")
    field.fill("thunderbird")
    expect(rows).to_have_text([re.compile("Inbox - ThunderbirdWindow · session 1")])
    field.fill("payment")
    expect(rows).to_have_text([re.compile("go throughSaid"), re.compile("E4172Shown")])
    expect(page.locator(".reader")).to_contain_text("Session 1 is not all read")
    rows.last.click()
    is_at(page, 10)
    page.go_back()
    expect(rows).to_have_count(2)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_follows_the_system_s_colours_and_nothing_is_cut_off_at_380_px(page, viewer, scheme):
    page.set_viewport_size({"width": 380, "height": 800})
    page.emulate_media(color_scheme=scheme)
    places = {
        "light": {"live": ".empty", "sessions": ".session", "search?q=payment": ".row", "looks/91": ".clients .row"},
        "dark": {"sessions/1?at=12&from=5&to=1:10": ".row"},
    }
    for place, last in places[scheme].items():
        visit(page, viewer, place)
        expect(page.locator(last).first).to_be_visible()
        eventually(lambda: page.evaluate(CUT_OFF) == [])
        assert page.evaluate("document.documentElement.scrollWidth") == 380
    brightness = np.median(Image.open(io.BytesIO(page.screenshot())).convert("L"))
    assert brightness < 50 if scheme == "dark" else brightness > 200
    press(page, "Export…" if scheme == "light" else "Export range…")
    expect(page.locator("dialog")).to_contain_text("Forgetting does not reach")
    assert page.evaluate(CUT_OFF) == []
