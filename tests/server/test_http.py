"""`oriel serve --http`, through real sockets."""

import base64
import hashlib
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx2
import mcp
import numpy as np
import pytest
from mcp.client.streamable_http import streamable_http_client

from oriel import Eyes, OrielError, Recorder
from oriel.looks.context import Call
from oriel.server.access import store_token
from oriel.server.http import http_app
from oriel.server.listener import Listener, parse_address
from oriel.server.workers import Workers
from oriel.settings import load_settings
from tests.support.http import JSON, serving, tool_call
from tests.support.rigs import PATIENCE_S

PICTURE = np.random.default_rng(0).integers(0, 255, (90, 160, 3), np.uint8)
ROUTES = [("POST", "/mcp"), ("GET", "/looks/1"), ("GET", "/looks/1.jpg"), ("GET", "/elsewhere")]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    home = tmp_path_factory.mktemp("http")
    (home / "oriel.toml").write_text('http_hosts = ["Host.Docker.Internal"]')
    with Recorder(home=home) as recorder:
        recorder.push("game", PICTURE)
        yield home


@pytest.fixture(scope="module")
def server(store):
    with serving(store) as server:
        yield server


def test_one_plain_post_is_one_look_whose_record_and_picture_can_be_fetched(server):
    result = server.request("POST", "/mcp", tool_call("look"), **{"User-Agent": "my-loop/2"}).json()["result"]
    text, image = result["content"]
    look_id = result["_meta"]["oriel"]["look_id"]
    record, picture = (server.request("GET", f"/looks/{look_id}{suffix}") for suffix in ("", ".jpg"))
    assert server.url.startswith("http://127.0.0.1:")
    assert picture.body == base64.b64decode(image["data"])
    assert (picture.headers["Content-Type"], picture.headers["Cache-Control"]) == ("image/jpeg", "no-store")
    assert record.json()["text"] == text["text"]
    assert record.json()["sha256"] == hashlib.sha256(picture.body).hexdigest()
    assert record.json()["client"] == "my-loop/2"
    assert server.call("sessions")["_meta"]["oriel"]["look_id"] == look_id + 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_looks(server, mode):
    async def look():
        async with (
            httpx2.AsyncClient(headers=server.bearer) as http,
            mcp.Client(streamable_http_client(server.url, http_client=http), mode=mode) as client,
        ):
            return await client.call_tool("look", {})

    assert [block.type for block in anyio.run(look).content] == ["text", "image"]


def test_what_is_not_there_is_explained(server):
    text_only = server.call("sessions")["_meta"]["oriel"]["look_id"]
    for path, words in {
        f"/looks/{text_only}.jpg": "it was text",
        "/looks/999999": "There is no look 999999",
        f"/looks/{10**30}": "There is no look",
        "/looks/../token": "Not Found",
    }.items():
        reply = server.request("GET", path)
        assert (reply.status, words in reply.json()["error"]) == (404, True)
    assert server.request("GET", "/mcp").status == 405
    assert server.request("POST", "/mcp", "{").json()["error"]["code"] == -32700
    assert server.call("look", deck="nope")["isError"]


def test_nothing_is_given_without_the_token(server):
    wrong = [None, "", "Bearer", "Bearer \xe9", f"Bearer {server.token[:-1]}", f"Basic {server.token}", server.token]
    for method, path in ROUTES:
        for authorization in wrong:
            reply = server.request(method, f"{path}?token={server.token}", Authorization=authorization)
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(server):
    for method, path in ROUTES:
        for name in ("evil.example", "localhost.evil.example", "localhost@evil.example", "192.0.2.1", ""):
            assert server.request(method, path, Host=name).status == 421
            assert server.request(method, path, Origin=f"http://{name}").status == 403
        assert server.request(method, path, Origin="null").status == 403
    assert "http_hosts" in server.request("GET", "/", Host="evil.example").json()["error"]


@pytest.mark.parametrize("name", ["localhost", "[::1]:80", "host.docker.internal:8765"])
def test_loopback_and_listed_names_are_accepted(server, name):
    assert server.request("POST", "/mcp", tool_call("sessions"), Host=name, Origin=f"https://{name}").status == 200


def test_a_large_request_is_refused_before_it_has_been_sent(server):
    assert server.request("POST", "/mcp", **{"Content-Length": "1000001"}).status == 413
    with server.connect() as connection:
        connection.request("POST", "/mcp", None, server.bearer | {"Transfer-Encoding": "chunked"})
        connection.send(b"%x\r\n%b" % (2_000_000, bytes(1_000_001)))
        assert "1,000,000 bytes" in json.load(connection.getresponse())["error"]
    assert server.request("POST", "/mcp", tool_call("sessions").ljust(1_000_000)).status == 200


def test_a_second_server_keeps_the_token_and_the_checks_on_any_address_and_logs_neither(server, store):
    with serving(store, "0.0.0.0:0") as second:
        assert second.token == server.token
        assert second.request("GET", "/looks/1", Host="evil.example").status == 421
        assert second.request("GET", f"/{second.token}", Authorization=None).status == 401
        assert not second.call("look").get("isError")
        second.process.send_signal(signal.SIGINT)
        said = second.process.stdout.read()
    assert said.startswith("Other machines can reach 0.0.0.0")
    assert len(said.splitlines()) == 1


def test_a_port_in_use_is_a_clear_error(server, store):
    command = [sys.executable, "-m", "oriel", "serve", "--home", store, "--http", str(server.port)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 1
    assert done.stderr == f"oriel: Port {server.port} is in use on 127.0.0.1. Give another, or 0 for a free one.\n"


def test_a_client_that_disconnects_cancels_its_wait(store, monkeypatch):
    waiting, cancelled = threading.Event(), threading.Event()

    def sleep(call: Call, seconds: float) -> None:
        waiting.set()
        if call.cancelled.wait(PATIENCE_S):
            cancelled.set()
        raise OrielError("ended")

    async def ask_and_leave(app) -> None:
        body = [{"type": "http.request", "body": tool_call("look", wait=50).encode()}]
        headers = {"host": "localhost", "authorization": "Bearer token", **JSON}
        scope = {"type": "http", "method": "POST", "path": "/mcp", "query_string": b"", "server": ("::1", 1)}
        scope["headers"] = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        started, done = anyio.Event(), anyio.Event()

        async def receive():
            if body:
                return body.pop()
            await anyio.to_thread.run_sync(waiting.wait, PATIENCE_S)
            return {"type": "http.disconnect"}

        async def life():
            if started.is_set():
                await done.wait()
            return {}

        async def send(message):
            started.set()

        with anyio.fail_after(2 * PATIENCE_S):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(app, {"type": "lifespan"}, life, send)
                await started.wait()
                await app(scope, receive, send)
                assert await anyio.to_thread.run_sync(cancelled.wait, PATIENCE_S)  # While the server still runs.
                done.set()

    monkeypatch.setattr(Call, "sleep", sleep)
    with Eyes(store) as eyes:
        anyio.run(ask_and_leave, http_app(Workers(lambda: eyes), "token", []))


def test_servers_that_start_together_agree_on_one_private_token(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(store_token, [tmp_path] * 8))) == 1
    assert sys.platform == "win32" or (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    (tmp_path / "token").write_text("1234")
    with pytest.raises(OrielError, match="Delete it"):
        store_token(tmp_path)


def test_addresses():
    assert parse_address("8765") == parse_address(":8765") == ("127.0.0.1", 8765)
    assert parse_address("[::1]:80") == ("::1", 80)
    for address in ("", "localhost", "65536", "::1:80", "http://localhost:80", "-1"):
        with pytest.raises(OrielError, match="Write it like 8765"):
            Listener(address)


def test_a_host_setting_with_a_port_or_a_wildcard_is_refused(tmp_path):
    for name in ("desk:8765", "*", "http://desk"):
        with pytest.raises(OrielError, match="name or address alone"):
            load_settings(tmp_path, http_hosts=[name])
