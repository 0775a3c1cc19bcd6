"""`oriel view`."""

import hashlib
import os
import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import psutil

from oriel.base.errors import OrielError
from oriel.server.access import store_token
from oriel.server.listener import Listener
from oriel.settings import load_settings
from oriel.viewer.app import viewer_app

PORTS = range(20_000, 30_000)  # Below those that systems hand out to connections.
TRIES = 8


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("--http", metavar="[HOST:]PORT", help="default: the store's usual port on loopback")


def run(options: Namespace) -> None:
    settings, token = load_settings(options.home), store_token(options.home)
    listener = Listener(options.http) if options.http else _at_usual_port(token)
    app = viewer_app(options.home, settings, token, [listener.host, *settings.http_hosts], _scratch(options.home))
    # Printed and not opened: a browser's command line is visible to the machine's other users.
    print(f"Open {listener.url}/#token={token}", flush=True)
    print(listener.warning or "The link holds the store's token, so keep it to yourself.", file=sys.stderr)
    listener.serve(app)


def _at_usual_port(token: str) -> Listener:
    """The same each time for one store, so that a page that is open finds the viewer again."""
    usual = int.from_bytes(hashlib.sha256(token.encode()).digest()) % len(PORTS)
    for port in PORTS[usual : usual + TRIES]:
        with suppress(OrielError):
            return Listener(str(port))
    return Listener("0")


def _scratch(home: Path) -> Path:
    """A folder for exports under way. `forget` does not reach it, so this process or the next removes it."""
    for folder in home.glob("exporting/*"):
        if folder.name.isdecimal() and not psutil.pid_exists(int(folder.name)):
            shutil.rmtree(folder, ignore_errors=True)
    scratch = home / "exporting" / str(os.getpid())

    def leave(number: int, frame: object) -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)
    return scratch
