"""Who gets into the viewer, and what the page lets in."""

import json
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from PIL import Image
from playwright.sync_api import expect

from oriel import Eyes, Recorder
from oriel.cli import main
from oriel.store import flags
from oriel.store.store import Store
from oriel.viewer.app import STATIC
from tests.support.helpers import numbered
from tests.support.viewer import MARKUP, address, is_at, log, press, shows, visit

READING = "status sessions session time frame timeline said search unread looks looks/1 looks/92.jpg facets spend"
PREVIEWS = "keep/preview export/preview export/progress"
CHANGING = "pause resume read forget/preview forget keep export"


def test_the_store_is_behind_the_token_and_the_host_checks(viewer):
    for method, paths in (("GET", f"{READING} {PREVIEWS}"), ("POST", CHANGING)):
        for path in paths.split():
            assert viewer.request(method, f"/api/{path}", Authorization=None).status == 401
            assert viewer.request(method, f"/api/{path}", Origin="http://evil.example").status == 403
            assert viewer.request(method, f"/api/{path}", Host="evil.example").status == 421
    assert {viewer.request("GET", f"/api/{path}").status for path in CHANGING.split()} == {405}
    assert viewer.request("GET", "/", Host="evil.example").status == 421
    assert viewer.request("GET", "/../app.py").status == 404
    assert viewer.token.encode() not in viewer.request("GET", "/", Authorization=None).body


def test_resume_does_what_the_command_does(site, home):
    for switch in ("paused", "stopped"):
        flags.set_flag(home, switch, on=True)
    site.request("POST", "/api/resume")
    assert not (flags.is_on(home, "paused") or flags.is_on(home, "stopped"))


@pytest.mark.parametrize(
    "query", ["at=nan", "at=-1", "side=0", f"session={2**64}", "deck=nope", "session=9", "box=x,1,2,3", "x=1"]
)
def test_a_bad_query_is_explained(viewer, query):
    reply = viewer.request("GET", f"/api/frame?session=1&deck=game&{query}")
    assert (reply.status in (404, 422), query.split("=")[1][0] in reply.json()["error"]) == (True, True)


@pytest.mark.parametrize("path", ["forget", "forget?session=1", "forget?ticket=guessed", "forget/preview", "keep"])
def test_nothing_changes_without_being_named_and_previewed(viewer, path):
    assert viewer.request("POST", f"/api/{path}").status == 422


@pytest.mark.parametrize("way", ["pasted", "opened", "in another tab"])
def test_a_link_keeps_its_place_however_the_token_comes(page, viewer, way):
    page.goto(address(viewer, "sessions/1?at=12"))
    field = page.get_by_label("Token")
    expect(field).to_be_focused()
    if way == "pasted":
        field.fill("wrong \N{SNOWMAN}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_contain_text("not this store's")
        field.fill(f"Open {viewer.url} ")
        page.keyboard.press("Enter")
    else:
        (page if way == "opened" else page.context.new_page()).goto(viewer.url)
    is_at(page, 12)
    assert viewer.token not in page.url
    if way == "opened":
        new = page.context.new_page()
        new.goto(address(viewer, "looks/92"))
        expect(new.get_by_role("heading", name="Look 92")).to_be_visible()


def test_markup_from_outside_stays_text(page, site, home, tmp_path):
    still = tmp_path / "&lt;b&gt; {{x}} 'a' #1.png"
    Image.fromarray(numbered(7)).save(still)
    main(["import", str(still), "--home", str(home)])

    def assert_is_text(*selectors):
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=MARKUP.split('"')[0]).first).to_be_attached()
        assert page.locator("b, img[src=x]").count() == 0

    with Recorder(home=home) as recorder, Eyes(home, client=MARKUP, guard=MARKUP) as eyes, Store(home) as store:
        recorder.push("marked", numbered(6))
        recorder.push("side", numbered(8))
        look = eyes.look(deck="marked")
        session = look.meta["session"]
        log(home, session, "window", 0, MARKUP)
        # No command accepts such a deck name, and not every system such a file name; an index could still hold them.
        store._index.run("UPDATE decks SET name = ? WHERE name = 'marked'", MARKUP)
        store._index.run("UPDATE writers SET name = ?1, source = ?1 || 's' WHERE name = 'marked'", MARKUP)
        store._index.run("UPDATE sessions SET name = ? WHERE id = ?", MARKUP, session)
        store._index.run("UPDATE sessions SET note = ? WHERE id = ?", MARKUP, session - 1)
        store._audit.run("UPDATE looks SET arguments = ? WHERE id = ?", json.dumps({"query": MARKUP}), look.look_id)

        page.goto(site.url)
        assert_is_text(".deck h2", ".deck .grow")
        page.get_by_role("link", name="Rewind").first.click()
        assert_is_text("h1", ".choices button", ".moments .words")
        shows(page, 6)
        press(page, "Export…")
        assert_is_text("dialog p")
        visit(page, site, "sessions")
        assert_is_text(".session h2")
        expect(page.locator(".session h2").nth(1)).to_have_text(still.name)
        page.locator(".session").nth(1).click()
        assert_is_text(".note")
        visit(page, site, "search?q=onerror")
        assert_is_text(".matches .words", ".matches .quiet")
        visit(page, site, "looks")
        assert_is_text("pre", ".trail .row", "dd", "dd code", ".clients .row", "option")


def test_the_wheel_holds_the_page():
    shipped = {Path(file.path) for file in WheelBuilder(str(STATIC.parents[2])).recurse_included_files()}
    assert STATIC / "index.html" in shipped >= set(STATIC.iterdir())
