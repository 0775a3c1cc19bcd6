"""A file's other tracks: subtitles in it and beside it, and what has to be left out."""

from oriel.ingest.importer import import_video
from oriel.store.omissions import set_left_out
from oriel.store.store import Store
from tests.support.clips import counting
from tests.support.helpers import oriel


def test_every_answer_says_what_was_left_out(home, eyes, tmp_path):
    import_video(counting(tmp_path / "a.mp4", 5))
    with Store(home) as store:
        set_left_out(store, 1, "test", "a track")
    (home / "index.db").unlink()
    first = eyes.frame()
    answers = [first, eyes.replay(), eyes.crop(ref=first.look_id, box="left"), eyes.sessions()]
    assert all("left out: a track" in answer.text for answer in answers)
    oriel("forget", "--session", 1, "--yes")
    assert not [*home.glob("footage/1*")]
