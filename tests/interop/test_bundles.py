"""What `make bundles` builds, checked by its makers' validators, installed with uv, and run."""

import json
import os
import subprocess
import sys
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.interop.sandbox import COMMAND_SECONDS, INSTALLED, sandbox
from tests.support.helpers import Mount, writers
from tests.support.rigs import eventually

UV = Path(sys.executable).with_name("uv")
MCPB = INSTALLED / "node_modules" / ".bin" / "mcpb"


def test_the_bundle_reads_text_and_the_plugin_serves_claude_code(tmp_path):
    """One test, since the plugin is installed offline from what the bundle has downloaded."""
    with sandbox(tmp_path) as user:
        dist, unpacked = tmp_path / "dist", tmp_path / "Claude Extensions" / "oriel"
        user.run(sys.executable, INSTALLED.parent / "bundles" / "build.py", dist)
        user.run(MCPB, "unpack", dist / "oriel.mcpb", unpacked)
        user.run(MCPB, "validate", unpacked / "manifest.json")
        for folder in (dist / "plugin", dist / "plugin" / "oriel"):
            user.run("claude", "plugin", "validate", "--strict", folder)

        uv = {"UV_CACHE_DIR": str(INSTALLED / "uv"), "UV_PYTHON": os.path.realpath(sys.executable)}
        subprocess.run([UV, "sync", "-q", "--project", unpacked], env=os.environ | uv, check=True, timeout=600)
        user.env.update(uv, UV_OFFLINE="1", MCP_TIMEOUT=str(1000 * COMMAND_SECONDS))
        (tmp_path / "bin" / "uv").symlink_to(UV)
        (user.home / "project" / "oriel.py").write_text("raise SystemExit('not the real one')")

        user.run("claude", "plugin", "install", "oriel", "--marketplace", dist / "plugin")
        user.run("claude", "-p", "What is on my screen?", "--allowedTools", "mcp__plugin_oriel_oriel")
        user.assert_model_got_what_was_audited()

        started = json.loads((unpacked / "manifest.json").read_text())["server"]["mcp_config"]
        args = [word.replace("${__dirname}", str(unpacked)) for word in started["args"]]
        client = Client(StdioServerParameters(command=started["command"], args=args, env=user.env))
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            eventually(lambda: writers(user.store))
            assert "Ready to be seen" in Mount(portal, client).call("look", mode="text").text
