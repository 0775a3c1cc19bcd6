"""A rebuilt index has the changes and moments that were found live, as nearly as lossy footage allows."""

from oriel import Recorder
from oriel.base.clock import SECOND_US
from oriel.capture.demo.canvas import Canvas
from oriel.capture.demo.desktop import SIZE, scene_at
from oriel.ingest.opening import open_store
from oriel.store.moments import changes_until, moments_during
from oriel.store.sessions import find_session


def detections(home):
    """The frames with news, and the moments."""
    with open_store(home) as store:
        (deck,) = find_session(store, 1, []).decks
        changes = {(change.at_us, change.kind) for change in changes_until(store, deck.id, deck.end_us)}
        return changes, moments_during(store, deck.id, 0, deck.end_us)


def unmatched(moments, others, least=0.5):
    """The moments of over this weight for which the others have none of that kind, in that place and at that time."""
    return [
        one
        for one in moments
        if one.weight > least
        and not any(
            other.kind == one.kind
            and other.box.overlap(one.box).area
            and other.began_us <= one.shown_us <= other.ended_us
            for other in others
        )
    ]


def test_a_rebuild_finds_what_was_found_live_in_desk_work_that_spans_segments(home, monkeypatch):
    monkeypatch.setattr("oriel.record.writer.SEGMENT_US", 4 * SECOND_US)
    canvas = Canvas(SIZE)
    with Recorder(home=home) as recorder:
        for tenth in range(110):
            canvas.show(scene_at(tenth / 10))
            recorder.push("screen", canvas.pixels[..., 2::-1], at=tenth / 10)
    assert len([*home.glob("footage/1/*.nut")]) == 3
    changes, moments = detections(home)
    assert len(changes) > 30
    assert len(unmatched(moments, [])) > 3
    (home / "index.db").unlink()
    rebuilt_changes, rebuilt_moments = detections(home)
    assert rebuilt_changes == changes
    assert unmatched(moments, rebuilt_moments) == unmatched(rebuilt_moments, moments) == []
    # The codec's noise can make or break a faint one, or change which of its frames seems best.
    strays = unmatched(moments, rebuilt_moments, 0) + unmatched(rebuilt_moments, moments, 0)
    assert len(strays) <= len(moments) // 10
