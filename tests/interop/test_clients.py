"""Other people's MCP clients against Oriel. `make interop` installs them and runs these."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from oriel import Eyes, Recorder
from oriel.looks.arguments import ACTIONS
from tests.support.helpers import numbered
from tests.support.http import serving, site

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".interop"
# The others need the suite's own fixture tools, or features that Oriel does not advertise.
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", "tools-list", "resources-list", "dns-rebinding-protection"],
    "2026-07-28": [
        "tools-list",
        "resources-list",
        "caching",
        "http-header-validation",
        "sep-2164-resource-not-found",
        "dns-rebinding-protection",
        "server-stateless",
    ],
}
INAPPLICABLE = {
    "sep-2549-prompts-list-caching-hints",  # Oriel has no prompts.
    "sep-2575-server-rejects-undeclared-capability",  # These call a fixture tool.
    "sep-2575-missing-capability-http-400",
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    home = tmp_path_factory.mktemp("interop")
    with Recorder(home=home) as recorder:
        recorder.push("game", numbered(5))
        yield home


@pytest.fixture(scope="module", params=["stdio", "http"])
def entry(request, store):
    """The server as a client's configuration names it."""
    if request.param == "stdio":
        yield {"command": sys.executable, "args": ["-m", "oriel", "serve", "--home", str(store)]}
    else:
        with serving(store) as server:
            yield {"url": server.url, "headers": server.bearer}


@pytest.fixture(scope="module")
def open_url(store):
    with site(store, HERE / "serve_with_token.py") as server:
        yield server.url


def run(folder, program, *words, check=True):
    path = f"{INSTALLED / 'node' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    own = os.environ | {"HOME": str(folder), "PATH": path}
    done = subprocess.run(
        [INSTALLED / program, *words], cwd=folder, env=own, capture_output=True, text=True, timeout=120
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


def assert_is_as_audited(store, result):
    text, image = result["content"]
    with Eyes(store) as eyes:
        audited = eyes.audit(result["_meta"]["oriel"]["look_id"])
    assert (text["text"], base64.b64decode(image["data"])) == (audited.text, audited.jpeg)


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_lists_strictly_and_looks(store, entry, era, tmp_path):
    kind = {"type": "streamable-http"} if "url" in entry else {}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"oriel": kind | entry}}))
    inspector = ["node_modules/.bin/mcp-inspector", "--cli", "--config", "mcp.json", "--server", "oriel"]
    inspector += ["--protocol-era", era, "--method"]
    listed = json.loads(run(tmp_path, *inspector, "tools/list", "--strict"))
    assert [tool["name"] for tool in listed["tools"]] == list(ACTIONS)
    assert_is_as_audited(store, json.loads(run(tmp_path, *inspector, "tools/call", "--tool-name", "look")))


def test_an_mcp_1_client_looks(store, entry, tmp_path):
    got = json.loads(run(tmp_path, "mcp1/bin/python", HERE / "with_mcp1.py", json.dumps(entry)))
    assert got["tools"] == list(ACTIONS)
    assert_is_as_audited(store, got["result"])


def test_pydantic_ai_gives_its_model_the_text_and_the_picture(store, entry, tmp_path):
    given = json.loads(run(tmp_path, "pydantic_ai/bin/python", HERE / "with_pydantic_ai.py", json.dumps(entry)))
    with Eyes(store) as eyes:
        audited = eyes.audit(int(given["text"].split()[1].rstrip(":")))
    assert given == {"tools": list(ACTIONS), "text": audited.text, "sha256": audited.meta["sha256"]}


@pytest.mark.parametrize(("version", "scenario"), [(v, name) for v, names in SCENARIOS.items() for name in names])
def test_conformance(open_url, version, scenario, tmp_path):
    words = ["server", "--url", open_url, "--spec-version", version, "--scenario", scenario, "--output-dir", "."]
    said = run(tmp_path, "node_modules/.bin/conformance", *words, check=False)
    checks = [check for path in tmp_path.glob("*/checks.json") for check in json.loads(path.read_text())]
    assert any(check["status"] == "SUCCESS" for check in checks), said
    failed = {check["id"]: check.get("errorMessage") for check in checks if check["status"] == "FAILURE"}
    assert {name: why for name, why in failed.items() if name not in INAPPLICABLE} == {}
