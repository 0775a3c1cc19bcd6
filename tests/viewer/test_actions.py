"""Forgetting, keeping and exporting from the page."""

import io
import json
import re

import av
import pytest
from playwright.sync_api import expect

from oriel import OrielError
from oriel.cli import main
from oriel.store.audit import kept_looks
from oriel.store.sessions import kept_sessions
from oriel.store.store import Store
from tests.support.helpers import number_in
from tests.support.rigs import eventually
from tests.support.viewer import press, shows, visit


def kept(home):
    with Store(home) as store:
        return kept_sessions(store), kept_looks(store)


def test_a_range_is_previewed_as_the_command_would_and_goes_only_when_agreed(
    page, site, home, session, eyes, capsys, monkeypatch
):
    going, spared, other = (eyes.frame(at=at, session=session).look_id for at in (12, 13, 25))
    main(["keep", "--look", str(spared), "--home", str(home)])
    monkeypatch.setattr("sys.stdin", io.StringIO("no\n"))
    main(["forget", "--session", str(session), "--from", "11", "--to", "14", "--home", str(home)])
    assert re.search(rf"from 10.000 to 20.000.*of look {going};.*--look {spared}\n", capsys.readouterr().out, re.S)

    visit(page, site, f"sessions/{session}?at=11")
    shows(page, 255)
    for key in ("i", "ArrowRight", "o"):
        page.keyboard.press(key)
    page.get_by_label("To", exact=True).fill("0:14")
    press(page, "Forget range…")
    dialog = page.locator("dialog")
    expect(dialog.locator("li")).to_have_text([re.compile("0:10.000 to 0:20.000"), re.compile(f"of look {going}\\.")])
    expect(dialog).to_contain_text(f"Kept, and so spared: look {spared}.")
    expect(dialog).to_contain_text("more than you selected")
    expect(page).to_have_url(re.compile("from=11&to=14"))
    page.keyboard.press("Enter")  # Which is Cancel.
    expect(dialog).to_have_count(0)
    assert eyes.audit(going).jpeg

    press(page, "Forget range…")
    shows(page, 255, "dialog img")
    later = eyes.frame(at=15, session=session).look_id
    press(page, "Forget")
    expect(dialog).to_contain_text(f"Forgotten, with look {later}")
    expect(page.locator(".stage .reason")).to_have_text("This part has been forgotten.")
    assert [bool(eyes.audit(look).jpeg) for look in (going, later, spared, other)] == [False, False, True, True]
    assert number_in(eyes.frame(at=9, session=session)) == 1
    with pytest.raises(OrielError, match="forgotten"):
        eyes.frame(at=12, session=session)


def test_a_dragged_range_is_exported_and_a_session_is_kept_and_then_forgotten(page, site, home, session, eyes):
    visit(page, site, f"sessions/{session}")
    expect(page.locator(".mark")).to_have_count(3)
    track = page.get_by_role("slider").bounding_box()
    page.keyboard.down("Shift")
    page.mouse.move(track["x"] + track["width"] / 3 + 3, y := track["y"] + 5)
    page.mouse.down(), page.mouse.move(track["x"] + track["width"] + 9, y), page.mouse.up()
    page.keyboard.up("Shift")
    press(page, "Export range…")
    expect(page.locator("dialog")).to_contain_text("from 0:10.000 to 0:30.000")
    with page.expect_download() as download:
        press(page, "Export")
    assert download.value.suggested_filename == f"oriel-{session}-game.mp4"
    with av.open(download.value.path()) as clip:
        assert clip.duration == 20_000_000
        assert number_in(next(clip.decode()).to_ndarray(format="rgb24")[:, 8:-8]) == 255
    eventually(lambda: not any(home.glob("exporting/*/*")))

    press(page, "Clear")
    press(page, "Keep session…")
    press(page, "Keep")
    expect(page.locator(".badge.kept")).to_be_visible()
    assert session in kept(home)[0]
    press(page, "Forget session…")
    expect(page.locator("dialog")).to_contain_text("You kept this session")
    press(page, "Forget")
    expect(page.locator("dialog")).to_contain_text("Forgotten.")
    expect(page.locator("main .empty")).to_contain_text(f"Session {session} is gone")
    assert not (home / "footage" / str(session)).exists()


def test_a_look_is_kept_exported_and_forgotten_with_those_of_the_same_picture(page, site, home, session, eyes):
    look, twin = (eyes.crop(at=12, session=session, box="native:0,0,200,99") for _ in range(2))
    visit(page, site, f"looks/{look.look_id}")
    for verb, is_kept in (("Keep", True), ("Stop keeping", False)):
        press(page, f"{verb}…")
        press(page, verb)
        expect(page.locator(".look .badge.kept")).to_have_count(int(is_kept))
        assert (look.look_id in kept(home)[1]) == is_kept

    saved = []
    page.once("download", lambda download: saved.append(download))
    press(page, "Export…")
    with page.expect_download(lambda download: download.suggested_filename.endswith("json")) as last:
        press(page, "Export")
    picture, record = (one.path().read_bytes() for one in (saved[0], last.value))
    assert (picture, json.loads(record)["text"]) == (look.jpeg, look.text)

    press(page, "Forget…")
    expect(page.locator("dialog")).to_contain_text(f"The same picture stays in look {twin.look_id}.")
    page.get_by_label("with the same picture too").click()
    expect(page.locator("dialog li")).to_contain_text("2 looks")
    press(page, "Forget")
    expect(page.locator(".row .badge.forgotten").nth(1)).to_be_visible()
    assert not (eyes.audit(look.look_id).jpeg or eyes.audit(twin.look_id).jpeg)
    assert number_in(eyes.frame(at=12, session=session)) == 255
