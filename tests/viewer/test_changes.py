"""The page never shows as current what no longer is."""

import signal

from playwright.sync_api import expect

from oriel import Recorder
from oriel.cli import main
from oriel.store import flags
from oriel.store.store import Store
from tests.support.clips import counting
from tests.support.helpers import numbered, recording
from tests.support.rigs import eventually
from tests.support.viewer import NO_READING, is_at, log, press, shows, viewing, visit


def forget(home, *words):
    assert not main(["forget", "--home", str(home), "--yes", *map(str, words)])


def test_what_the_command_forgets_leaves_every_view(page, site, home, session, eyes):
    look = eyes.frame(at=12, session=session).look_id
    log(home, session, "shown", 10, "a secret plan")
    player, cards, record, found = page, *(page.context.new_page() for _ in range(3))
    visit(player, site, f"sessions/{session}?at=12")
    shows(player, 255)
    player.keyboard.press("f")
    shows(player, 255, ".zoom img")
    visit(cards, site, "sessions")
    shows(cards, 255)
    visit(record, site, f"looks/{look}")
    shows(record, 255)
    visit(found, site, "search?q=secret")
    shows(found, 255)

    forget(home, "--session", session, "--from", 11, "--to", 13)
    for selector in (".stage", ".zoom"):
        expect(player.locator(f"{selector} .reason")).to_have_text("This part has been forgotten.")
        expect(player.locator(f"{selector} img")).to_be_hidden()
    expect(player.locator(".gap")).to_have_attribute("title", "Forgotten from 0:10.000 to 0:20.000")
    expect(player.get_by_text("a secret plan")).to_have_count(0)
    shows(cards, 1)
    expect(record.locator(".look")).to_contain_text("This look was forgotten on")
    expect(record.locator(".look img, .look pre")).to_have_count(0)
    expect(record.locator(".row[aria-current] .badge")).to_have_text("forgotten")
    expect(found.get_by_text("Nothing found")).to_be_visible()

    forget(home, "--session", session)
    expect(player.locator("main .empty")).to_contain_text(f"Session {session} is gone")
    expect(player.locator("img[src^=blob]")).to_have_count(0)
    expect(cards.locator(f"a[href$='/{session}']")).to_have_count(0)


def test_live_follows_the_recorder_and_a_double_click_pauses_it(page, site, home, eyes):
    page.goto(site.url)
    expect(page.get_by_text("Nothing is being recorded")).to_be_visible()
    with Recorder(home=home) as recorder:
        for number in (3, 4):
            recorder.push("game", numbered(number))
            shows(page, number)
        pause = page.locator("#pause")
        pause.hover()
        page.mouse.down(), page.mouse.up()
        expect(pause).to_have_text("Resume")
        page.mouse.down(click_count=2), page.mouse.up(click_count=2)  # As slow a double click as there can be.
        expect(pause).to_be_enabled()
        expect(page.locator("#state")).to_have_text("Paused")
        assert eyes.look().meta["notes"] == ["recording is paused"]
        expect(page.locator(".deck img")).to_be_hidden()
        pause.dblclick()
        expect(pause).to_have_text("Pause")
        expect(pause).to_be_enabled()
        assert not flags.is_on(home, "paused")
        recorder.push("game", numbered(5))
        shows(page, 5)
        forget(home, "--session", eyes.look().meta["session"])
        expect(page.locator(".deck img")).to_be_hidden()
    expect(page.locator("#state")).to_have_text("Not recording")


def test_the_page_follows_a_store_from_empty_through_a_killed_recorder_and_a_lost_viewer(page, tmp_path):
    Store(home := tmp_path / "empty").close()
    (home / "oriel.toml").write_text(NO_READING)
    clip = counting(tmp_path / "clip.mp4", count=600, rate=2)
    state, lost = page.locator("#state"), page.get_by_text("The viewer is not answering")
    with viewing(home) as viewer:
        looks, player = (page.context.new_page() for _ in range(2))
        visit(looks, viewer, "looks")
        visit(player, viewer, "sessions/1")
        visit(page, viewer, "sessions")
        for tab, words in ((looks, "No model has looked"), (player, "no session 1"), (page, "No sessions yet")):
            expect(tab.get_by_text(words)).to_be_visible()
        with recording(home, clip) as recorder:
            for tab in (page, player):
                expect(tab.locator(".badge")).to_have_text("live")
            assert not main(["look", "--home", str(home)])
            expect(looks.get_by_role("heading", name="Look 1")).to_be_visible()
            looks.close()

            viewer.process.send_signal(signal.SIGSTOP)
            expect(lost).to_be_visible()
            expect(state).to_have_text("Disconnected")
            expect(page.locator(".badge")).to_be_hidden()
            viewer.process.send_signal(signal.SIGCONT)
            expect(state).to_have_text("Recording")

            recorder.kill()
            for tab in (page, player):
                expect(tab.locator(".badge")).to_have_text("recorded")
        end = viewer.request("GET", "/api/session?session=1").json()["seconds"]
        player.keyboard.press("End")
        is_at(player, f"{end:g}")
        expect(player.locator(".stage img")).to_be_visible()
        expect(player.locator(".veil")).to_be_hidden()
        player.close()
        page.get_by_role("link", name="Live", exact=True).click()
        expect(page.get_by_text("Nothing is being recorded")).to_be_visible()
        (home / "exporting" / str(viewer.process.pid) / "unfinished").mkdir(parents=True)
    assert not any(home.glob("exporting/*"))
    (home / "exporting" / str(viewer.process.pid)).mkdir()  # As if it had been killed outright.
    expect(lost).to_be_visible()
    expect(page.get_by_text("Nothing is being recorded")).to_be_hidden()
    assert "`" not in page.locator("#lost").inner_text()
    with Recorder(home=home) as recorder, viewing(home) as again:
        recorder.push("game", numbered(9))
        assert again.url == viewer.url
        assert not any(home.glob("exporting/*"))
        shows(page, 9)
        expect(lost).to_be_hidden()


def test_a_forgotten_range_of_an_import_is_a_gap(page, site, home, tmp_path, eyes):
    main(["import", str(counting(tmp_path / "clip.mp4", count=100)), "--home", str(home)])
    session = eyes.sessions().meta["sessions"][0]["id"]
    visit(page, site, f"sessions/{session}?at=1.5")
    shows(page, 37)
    forget(home, "--session", session, "--from", 1.45, "--to", 1.6)
    expect(page.locator(".gap")).to_have_attribute("title", "Forgotten from 0:01.440 to 0:01.920")
    expect(page.locator(".stage .reason")).to_have_text("This part has been forgotten.")
    press(page, "Export…")
    expect(page.locator("dialog")).to_contain_text("It has 1 gap")


def test_missing_footage_is_said_and_no_other_frame_stands_in(page, site, home, session):
    max((home / "footage" / str(session)).rglob("*.nut"), key=lambda path: path.stat().st_mtime_ns).unlink()
    visit(page, site, f"sessions/{session}")
    shows(page, 1)
    page.keyboard.press("End")
    reason = page.locator(".stage .reason")
    eventually(lambda: reason.inner_text().endswith("is missing. Run oriel check to see what is lost."))
    expect(page.locator(".stage img")).to_be_hidden()
