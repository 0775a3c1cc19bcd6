"""A slip in the store's name never passes for success."""

import pytest

from oriel import Recorder
from oriel.cli import main
from tests.support.helpers import numbered

COMMANDS = ["pause", "resume", "stop", "status", "check", "audit", "keep --session 1", "forget --last 5m --yes"]


@pytest.fixture(autouse=True)
def default_store(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_data_dir", lambda *_, **__: str(tmp_path / "default"))
    return tmp_path / "default"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_folder_that_is_no_store_is_refused_and_left_alone(command, tmp_path, capsys):
    for words, named_by in ((["--home", str(tmp_path)], "--home"), ([], "ORIEL_HOME")):
        assert main([*command.split(), *words]) == 1
        said = capsys.readouterr()
        assert not said.out
        assert "There is no store at" in said.err
        assert f"Correct {named_by}" in said.err
    assert [*tmp_path.iterdir()] == []


def test_the_default_store_can_be_paused_before_its_first_recording(monkeypatch, default_store):
    monkeypatch.delenv("ORIEL_HOME")
    assert main(["pause"]) == 0
    assert (default_store / "paused").exists()


@pytest.mark.parametrize("command", ["pause", "stop"])
def test_pausing_an_idle_store_says_that_the_default_one_is_being_recorded(eyes, default_store, command, capsys):
    with Recorder(home=default_store) as recorder:
        recorder.push("screen", numbered(1))
        assert main([command]) == 0
        assert f"{default_store} is still being recorded" in capsys.readouterr().out
    assert main([command]) == 0
    assert "still" not in capsys.readouterr().out
