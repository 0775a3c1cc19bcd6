"""Oriel's interfaces as users reach them, and frames that say which they are."""

import base64
import io
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp_types import Implementation
from PIL import Image

from oriel import Answer, OrielError
from oriel.capture.source import Grab, SourceUnavailable
from oriel.store.store import Store
from oriel.store.writers import live_writers
from tests.support.rigs import PATIENCE_S, eventually, killed_if_stuck

ORIEL = [sys.executable, "-m", "oriel"]
BITS = 16
# Unset, each would default to the real one.
NO_BUSES = dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), "unix:path=/dev/null")
COMMAND_SECONDS = 600  # A first run may download a model, and benchmarks use these too.


def numbered(number, size=(320, 180)):
    """An RGB frame with its number painted across it, one bar a bit."""
    bars = np.array([230 if number >> bit & 1 else 30 for bit in range(BITS)], np.uint8)
    row = bars[np.arange(size[0]) * BITS // size[0]]
    return np.broadcast_to(row[None, :, None], (size[1], size[0], 3)).copy()


def pixels(answer):
    return np.asarray(Image.open(io.BytesIO(answer.jpeg)).convert("RGB"))


def number_in(shown):
    """The number painted in an answer's picture, or in an array."""
    image = pixels(shown) if isinstance(shown, Answer) else shown
    row = image[image.shape[0] // 2, :, 1]
    return sum(int(row[(2 * bit + 1) * len(row) // (2 * BITS)] > 128) << bit for bit in range(BITS))


def oriel(*words, env=None, check=True, **options):
    """Run a command. With `check`, it must succeed."""
    environment = os.environ | (env or {})
    options.setdefault("timeout", COMMAND_SECONDS)
    done = subprocess.run([*ORIEL, *map(str, words)], env=environment, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not (check and done.returncode), done.stderr
    return done


def writers(home):
    with Store(home) as store:
        return live_writers(store)


@contextmanager
def recording(home, *words, env=None):
    """`oriel record` in a process of its own, from its first frame on."""
    command = [*ORIEL, "record", "--home", str(home), *map(str, words)]
    with subprocess.Popen(command, env=os.environ | (env or {}), stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: process.poll() or any(w.pid == process.pid and w.frames for w in writers(home)))
            assert process.poll() is None or not process.returncode, process.stderr.read()
            yield process
        finally:
            process.terminate()
            with killed_if_stuck(process):
                process.wait()


@dataclass
class Mount:
    """A real MCP client, called without `await`."""

    portal: object
    client: Client

    def result(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def call(self, tool, **arguments):
        """The answer as it crossed the wire; a failed call raises `OrielError`."""
        result = self.result(tool, **arguments)
        text, *images = result.content
        if result.is_error:
            raise OrielError(text.text)
        assert result.structured_content is None
        assert [image.mime_type for image in images] in ([], ["image/jpeg"])
        return Answer(text.text, base64.b64decode(images[0].data) if images else None, result.meta["oriel"])

    def __getattr__(self, method):
        return partial(self.portal.call, getattr(self.client, method))


@contextmanager
def mounted(home, *words, era="auto", env=None, name="test-client", **callbacks):
    """`oriel serve` on stdio. `era` is "auto" for the newest protocol, or "legacy"."""
    passed = (
        {name: value for name, value in os.environ.items() if name in ("TIKTOKEN_CACHE_DIR", "HF_HUB_OFFLINE")}
        | NO_BUSES
        | (env or {})
    )
    arguments = [*ORIEL[1:], "serve", "--home", str(home), *map(str, words)]
    server = StdioServerParameters(command=ORIEL[0], args=arguments, env=passed)
    client = Client(
        server,
        mode=era,
        read_timeout_seconds=COMMAND_SECONDS,
        client_info=Implementation(name=name, version="1"),
        **callbacks,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Mount(portal, client)


@dataclass
class Device:
    """A stand-in for hardware, which a test can unplug, stall and draw on. Its source is `camera:NAME`."""

    rgb: np.ndarray
    plugged: bool = True
    windows_shown: list | None = field(default_factory=list)
    flowing: threading.Event = field(default_factory=threading.Event)
    opened: int = 0
    closed: int = 0

    def __post_init__(self):
        self.flowing.set()

    def open(self):
        self.read()
        self.opened += 1
        return self

    def read(self):
        time.sleep(0.02)
        self.flowing.wait(2 * PATIENCE_S)  # Longer than a test waits for the source to be reopened.
        if not self.plugged:
            raise SourceUnavailable("The device is unplugged.")
        return Grab(np.dstack([self.rgb[..., ::-1], self.rgb[..., 0]]))

    def windows(self):
        return self.windows_shown

    def close(self):
        self.closed += 1


def attach(monkeypatch, **devices):
    monkeypatch.setattr("oriel.record.pictures.open_source", lambda spec, *_: devices[spec.target].open())
