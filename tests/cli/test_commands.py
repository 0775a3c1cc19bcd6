"""The command line and the Python package, as installed and as called."""

import json
import os
import pty
import select
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.helpers import ORIEL, eventually, numbered, oriel
from tests.support.rigs import need

ROOT = Path(__file__).parents[2]


def test_a_command_gives_what_python_gives(recorder, eyes, tmp_path):
    recorder.push("screen", numbered(1), at=0)
    recorder.push("screen", numbered(2), at=100)
    printed = json.loads(oriel("crop", "--at", "-1:07", "--box", "top", "--json", "--out", tmp_path / "a.jpg").stdout)
    answer = eyes.crop(at="-1:07", box="top")
    assert (tmp_path / "a.jpg").read_bytes() == answer.jpeg
    assert printed["text"].replace("look_id 1", "look_id 2") == answer.text
    assert eyes.audit("2").jpeg == answer.jpeg
    assert "is not an id" in oriel("keep", "--session", "9" * 20, check=False).stderr
    assert printed.keys() == answer.meta.keys()
    assert f"2 looks, at most {2 * answer.meta['cost']['total_tokens']:,} tokens" in oriel("audit").stdout


def test_an_option_beats_the_environment_which_beats_the_file(home, recorder):
    def model(*words, **env):
        return json.loads(oriel("look", "--json", *words, env=env).stdout)["cost"]["model"]

    recorder.push("screen", numbered(1))
    (home / "oriel.toml").write_text('model = "qwen"\nguard = false\n')
    assert [model(), model(ORIEL_MODEL="mistral"), model("--model", "Claude", ORIEL_MODEL="mistral")] == [
        "qwen",
        "mistral",
        "claude",
    ]
    assert "spoilers" not in oriel("look").stdout


def test_a_terminal_gets_a_live_status_line():
    reader, terminal = pty.openpty()
    with subprocess.Popen([*ORIEL, "record", "demo"], stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        shown = bytearray()

        def status_shown():
            if select.select([reader], [], [], 0)[0]:
                shown.extend(os.read(reader, 4096))
            return b"0 dropped" in shown

        try:
            eventually(status_shown)
        finally:
            process.terminate()
        assert b"Stopped" not in shown
    assert process.returncode == 0
    os.close(reader)
    os.close(terminal)


def test_the_package_loads_no_mcp_and_the_server_lists_tools_without_numpy():
    def loads(code, module):
        return subprocess.run(
            [sys.executable, "-c", f"import sys; {code}; sys.exit('{module}' in sys.modules)"]
        ).returncode

    assert not loads("import oriel; oriel.Eyes().sessions(); oriel.Recorder().close()", "mcp")
    assert not loads("import oriel.cli.serve, oriel.server.tools as t; t.tool_list", "numpy")


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_installed_outside_the_checkout_it_records_and_answers(tmp_path, form):
    def run(*words):
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout

    source, python = tmp_path / "source", tmp_path / "env/bin/python"
    shutil.copytree(ROOT / "oriel", source / "oriel", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    # The new environment borrows the dependencies, but not the checkout, which is linked by a .pth file.
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip, offline = (python, "-m", "pip"), ("--no-deps", "--no-build-isolation", "--no-index", "--quiet")
    if form == "wheel":
        run(*pip, "wheel", *offline, source)
        package = next(tmp_path.glob("oriel_eyes-*.whl"))
    else:
        git = (need("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "source"]):
            run(*git, *step)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", "--ignore-installed", *offline, package)
    shutil.rmtree(source)
    assert str(tmp_path) in run(python, "-c", "import oriel; print(oriel.__file__)")
    run(tmp_path / "env/bin/oriel", "record", "demo", "--seconds", "0.3")
    assert "demo, 1280x720" in run(tmp_path / "env/bin/oriel", "frame")
