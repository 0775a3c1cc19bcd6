"""A real `oriel serve --http` or `oriel view`, and a plain client for it."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.rigs import PATIENCE_S, killed_if_stuck, running


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Site:
    process: subprocess.Popen
    url: str
    """As the command printed it."""
    token: str

    @property
    def port(self) -> int:
        return urlsplit(self.url).port

    @property
    def bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(urlsplit(self.url).hostname, self.port, timeout=PATIENCE_S))

    def request(self, method: str, path: str, body=None, **headers: str | None) -> Reply:
        """With the token, unless `Authorization` is given. A header of None is left out."""
        sent = {name: value for name, value in (self.bearer | JSON | headers).items() if value is not None}
        with self.connect() as connection:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def call(self, tool: str, **arguments: object) -> dict:
        return self.request("POST", "/mcp", tool_call(tool, **arguments)).json()["result"]


JSON = {"Content-Type": "application/json"}


def tool_call(tool: str, **arguments: object) -> str:
    params = {"name": tool, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


@contextmanager
def site(home: Path, *words: object) -> Iterator[Site]:
    """Runs `python WORDS --home HOME`, which must print its address first. Both its outputs go to `process.stdout`."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with running(sys.executable, *words, "--home", home, **output) as process:
        with killed_if_stuck(process):
            line = process.stdout.readline()
            url = re.search(r"http://\S+", line)
            assert url, line + process.stdout.read()
        yield Site(process, url[0], (home / "token").read_text())


def serving(home: Path, address: str = "0"):
    return site(home, "-m", "oriel", "serve", "--http", address)
