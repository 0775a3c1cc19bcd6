"""The programs that Oriel is measured against. Each MCP peer has its own environment and a scratch home."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.helpers import Mount
from tests.support.rigs import running

VERSIONS = {"computer-control-mcp": "0.3.14", "mcp-video-frames": "0.1.1"}
FOLDER = Path(__file__).parent / "out" / "peers"
EMPTY_SERVER = """
import anyio, mcp_types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
async def tools(context, params):
    return mcp_types.ListToolsResult(tools=[mcp_types.Tool(name="nothing", input_schema={"type": "object"})])
async def call(context, params):
    return mcp_types.CallToolResult(content=[])
async def main():
    server = Server("empty", on_list_tools=tools, on_call_tool=call)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(main)
"""


@contextmanager
def peer(name, **env):
    program = FOLDER / name / "bin" / name
    if not program.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, FOLDER / name], check=True)
        subprocess.run([*uv, "pip", "install", "--python", FOLDER / name, f"{name}=={VERSIONS[name]}"], check=True)
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".Xauthority").touch()
        env |= {"HOME": home, "MCP_VIDEO_CACHE_DIR": home}
        with _mounted(StdioServerParameters(command=str(program), env=env), "legacy") as mount:
            yield mount


def empty_server():
    return _mounted(StdioServerParameters(command=sys.executable, args=["-c", EMPTY_SERVER]), "auto")


def pictures_from(mount, tool, **arguments):
    result = mount.result(tool, **arguments)
    assert any(block.type == "image" for block in result.content), result.content


def ffmpeg_recording(display, preset, fps, out):
    grab = ("-f", "x11grab", "-draw_mouse", 0, "-framerate", fps, "-i", display)
    return running("ffmpeg", *grab, "-c:v", "libx264", "-preset", preset, "-pix_fmt", "yuv420p", out)


@contextmanager
def _mounted(server, era):
    with Path(os.devnull).open("w") as quiet, start_blocking_portal() as portal:
        client = Client(stdio_client(server, quiet), mode=era)
        with portal.wrap_async_context_manager(client):
            yield Mount(portal, client)
