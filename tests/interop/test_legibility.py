"""Small, seeded versions of the benchmarks of replay: what OCR can read on one sheet."""

from oriel import Eyes
from tests.support.browser import chromium
from tests.support.legibility import legible
from tests.support.planted.clips import clip
from tests.support.planted.reading import codes_in
from tests.support.staged.filming import film_lines, film_toasts


def replayed(home, path):
    with Eyes(home, allow=path.parent) as eyes:
        return eyes.replay(session=path).jpeg


def unread(home, path, facts):
    lines = [fact["answer"] for fact in facts]
    return [line for line, is_read in zip(lines, legible(replayed(home, path), lines), strict=True) if not is_read]


def test_toasts_of_a_real_library_are_read_whole_among_scrolling_and_typing(home, tmp_path):
    with chromium() as browser:
        facts = film_toasts(browser, tmp_path / "toasts.mp4", "toastify", "1.25x", seed=1, seconds=8)
    assert len(facts) == 4
    assert unread(home, tmp_path / "toasts.mp4", facts) == []


def test_lines_that_scrolled_out_of_a_log_are_read(home, tmp_path):
    with chromium() as browser:
        facts = film_lines(browser, tmp_path / "log.mp4", "log", "1.25x", seed=1, seconds=8)
    assert len(facts) == 4
    assert unread(home, tmp_path / "log.mp4", facts) == []


def test_nine_in_ten_planted_messages_are_read(home):
    read = []
    for planted in (clip(background, seed=1) for background in ("desk", "desk with video", "game")):
        codes = codes_in(replayed(home, planted.path))
        read += [message["code"] in codes for message in planted.messages]
    assert sum(read) >= 0.9 * len(read) > 0
