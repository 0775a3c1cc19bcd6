"""`oriel view` as a user meets it: a real process, and its page in Chromium."""

import re
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from oriel.store.events import Event, log_events
from oriel.store.sessions import find_session
from oriel.store.store import Store
from tests.support.browser import chromium
from tests.support.helpers import number_in
from tests.support.http import site
from tests.support.rigs import PATIENCE_S, eventually

MARKUP = "<img src=x onerror=alert(1)><b>\"'&amp;#?"
PIXELS = """(image) => {
    if (!image.naturalWidth) return Array(64).fill(0);
    const canvas = new OffscreenCanvas(image.naturalWidth, 1).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(0, 0, image.naturalWidth, 1).data].map((value, at) => at % 4 == 1 ? value : 0);
}"""
NO_READING = "read_seconds = 0\n"
"""For `oriel.toml`. The page would have text read, which loads a model."""
expect.set_options(timeout=PATIENCE_S * 1000)


def viewing(home):
    return site(home, "-m", "oriel", "view")


@contextmanager
def window():
    """One is enough for many tests, and takes longer to open than most of them do to run."""
    with chromium("--disable-gpu", "--disable-software-rasterizer", "--process-per-site") as browser:
        yield browser.new_context()


@contextmanager
def strict_page(window):
    """Its first tab, signed out. No script may fail, no native dialog open, and nothing be fetched from elsewhere."""
    faults = []
    listeners = {
        "weberror": lambda failure: faults.append(failure.error),
        "dialog": lambda dialog: faults.append(dialog.dismiss()),
        "console": lambda line: re.search("Security Policy|Trusted", line.text) and faults.append(line.text),
        "request": lambda request: "//127.0.0.1:" in request.url or faults.append(request.url),
    }
    for event, listener in listeners.items():
        window.on(event, listener)
    first = window.pages[0] if window.pages else window.new_page()
    yield first
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    for page in window.pages[1:]:
        page.close()
    first.evaluate("location.origin === 'null' || sessionStorage.clear()")
    first.goto("about:blank")
    first.set_viewport_size({"width": 1280, "height": 720})
    first.emulate_media(color_scheme="light")
    assert faults == []


def address(viewer, place):
    return f"http://127.0.0.1:{viewer.port}/#/{place}"


def visit(page, viewer, place):
    if not page.url.startswith(address(viewer, "")):
        page.goto(viewer.url)
    page.goto(address(viewer, place))


def press(page, name):
    """The button of that name, in the dialog if one is open. One that opens a dialog waits for the last to close."""
    within = page.locator("dialog") if not name.endswith("…") and page.locator("dialog").count() else page
    within.get_by_role("button", name=name, exact=True).click()


def number_on(row):
    return number_in(np.reshape(row, (1, -1, 4)))


def shows(page, number, selector=".picture img"):
    image = page.locator(selector).first
    expect(image).to_be_visible()
    eventually(lambda: number_on(image.evaluate(PIXELS)) == number)


def is_at(page, seconds):
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", str(seconds))


def log(home, session, kind, at, text, box=None):
    """As if it had been read or heard on the session's first deck."""
    with Store(home) as store:
        deck, at_us = find_session(store, session, []).decks[0], round(at * 1e6)
        log_events(store, [Event(deck.id, kind, at_us, at_us, text, box=box)])
