"""A store written by any released version opens whole. `tests/stores` has a tiny one of each format."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from oriel import Eyes, OrielError
from oriel.ingest.rebuild import check_store
from oriel.store import schema
from oriel.store.store import Store
from tests.support.helpers import number_in, pixels

ARCHIVES = sorted(Path(__file__).parent.with_name("stores").glob("format-*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def old(request, home):
    shutil.unpack_archive(request.param, home)
    return home


def layout(home):
    with Store(home) as store:
        return [
            {*map(tuple, each.rows("SELECT name, sql FROM sqlite_master"))} for each in (store._index, store._audit)
        ]


def test_todays_format_has_an_archive():
    assert len(ARCHIVES) == len(schema.INDEX) == len(schema.AUDIT)


def test_it_gets_the_very_tables_of_a_new_store(old, tmp_path):
    assert layout(old) == layout(tmp_path / "new")


@pytest.mark.parametrize("index_lost", [False, True])
def test_its_footage_words_and_looks_are_all_there(old, index_lost):
    if index_lost:
        (old / "index.db").unlink()
    answers = json.loads((old / "answers.json").read_text())
    with Eyes(old) as eyes:
        assert [entry["decks"] for entry in eyes.sessions(before=4).meta["sessions"]] == [
            ["mine"],
            ["video"],
            ["screen", "notes"],
        ]
        assert [number_in(eyes.frame(session=1, deck="screen", at=at)) for at in (0, 1.55, 3.2)] == [0, 15, 32]
        assert number_in(eyes.frame(session=2, at=1)) == 25
        assert number_in(eyes.frame(ref=answers[1]["look_id"])) == 15
        assert "flash" in [tile["kind"] for tile in eyes.replay(session=1, deck="notes").meta["tiles"]]
        assert '"stone"' in eyes.frame(session=3).text
        assert "The lighthouse is lit" in eyes.watch(query="lighthouse").text
        assert index_lost or "Upload 48213 failed" in eyes.watch(query="48213").text
        with pytest.raises(OrielError, match=r"forgotten|outside"):
            eyes.frame(session=1, deck="screen", at=3.7)
        for meta in answers:
            audited = eyes.audit(meta["look_id"])
            assert meta.items() <= audited.meta.items()
            assert audited.meta["sha256"] == (audited.jpeg and hashlib.sha256(audited.jpeg).hexdigest())
    assert check_store(old, print) == []


@pytest.mark.parametrize("archive", ARCHIVES[1:], ids=lambda path: path.stem)
def test_its_patches_give_every_frame(archive, home):
    shutil.unpack_archive(archive, home)
    assert (
        sum(path.read_bytes().count(b"\x28\xb5\x2f\xfd") for path in home.glob("footage/4/*")) == 7
    )  # Zstandard's mark.
    with Eyes(home) as eyes:
        bars = [pixels(eyes.crop(session=4, at=step / 10, box="native:0,0,128,24"))[12] for step in range(8)]
    assert [int((bar.max(axis=1) < 128).sum()) for bar in bars] == [8 * step for step in range(8)]
