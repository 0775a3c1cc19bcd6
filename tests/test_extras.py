"""The command that adds an extra is the one for this installation."""

import json
import sys

import pytest

from oriel.base import extras

METADATA = """Name: oriel-eyes
Version: 1
Requires-Dist: numpy; python_version >= '3'
Provides-Extra: here
Requires-Dist: pytest; extra == 'here'
Provides-Extra: text
Requires-Dist: absent-library>=2; extra == 'text'
Provides-Extra: unbuilt
Requires-Dist: absent-library; python_version < '3' and extra == 'unbuilt'
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    def install(origin, marker="pyvenv.cfg", installer="pip"):
        (record := tmp_path / "oriel-eyes" / "oriel_eyes-1.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text(METADATA)
        (record / "INSTALLER").write_text(installer)
        (record / "direct_url.json").write_text(json.dumps(origin))
        (record.parent / marker).touch()
        monkeypatch.syspath_prepend(record.parent)
        monkeypatch.setattr(sys, "prefix", str(record.parent))
        monkeypatch.setattr(sys, "executable", "python")
        monkeypatch.delenv("UV", raising=False)

    return install


@pytest.mark.parametrize(
    ("marker", "installer", "start", "without_source"),
    [
        ("pipx_metadata.json", "pip", "pipx install --force", "pipx inject oriel-eyes"),
        (
            "uv-receipt.toml",
            "uv",
            f"uv tool install --python 3.{sys.version_info[1]}",
            "uv pip install --python python",
        ),
        ("pyvenv.cfg", "uv", "uv pip install --python python", "uv pip install --python python"),
        ("pyvenv.cfg", "pip", "python -m pip install", "python -m pip install"),
    ],
)
def test_the_command_is_the_installers_and_keeps_other_extras(
    tmp_path, installed, marker, installer, start, without_source
):
    (source := tmp_path / "my checkout").mkdir()
    installed({"url": source.as_uri(), "dir_info": {}}, marker, installer)
    assert extras.install_command("text") == f"{start} '{source}[here,text]'"
    source.rmdir()
    assert extras.install_command("text") == f"{without_source} 'absent-library>=2'"


def test_an_installation_from_a_repository_names_its_commit(installed):
    installed({"url": "https://example.org/oriel", "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    assert extras.install_command("text").endswith("'oriel-eyes[here,text] @ git+https://example.org/oriel@abc'")


def test_an_extra_with_no_wheels_names_a_python_that_has_them(installed):
    installed({})
    assert "no wheels for this Python" in extras.how_to_add("unbuilt")
    assert not extras.has_extra("unbuilt")
