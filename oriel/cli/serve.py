"""`oriel serve`."""

import signal
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import get_args

from oriel.base.errors import OrielError
from oriel.base.memory import share_heap
from oriel.cli.options import add_answering_options, answering_settings, open_eyes
from oriel.server.recording import CHECK_SECONDS, keep_recording
from oriel.settings import Mode, Settings, load_settings
from oriel.store.store import storage_errors

SWITCH_SECONDS = 0.0005  # After each short call into a library, a thread may wait this long for a busy one.


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("--mode", choices=get_args(Mode), help="what answers hold unless a call says otherwise")
    transport = parser.add_mutually_exclusive_group()
    transport.add_argument("--http", metavar="[HOST:]PORT", help="serve over HTTP, on loopback unless HOST is given")
    about = "report a mistake in the settings in each call, for a client that would not start without this server"
    transport.add_argument("--stay-up", action="store_true", help=about)
    parser.add_argument("--record", action="store_true", help="record the configured decks while this server runs")
    parser.add_argument("--history", metavar="DURATION", help="how far back a model may see, such as 10m")
    add_answering_options(parser)


def run(options: Namespace) -> None:
    own = {"mode": options.mode, "history": options.history}
    prepare = partial(_prepare, options, own)
    try:
        settings = prepare()  # First, so that the recorder starts while the SDK loads.
    except OrielError as error:
        if not options.stay_up:
            raise  # Now, where the user will see it.
        print(f"oriel: {error}", file=sys.stderr)
        threading.Thread(target=_retry, args=[prepare], name="oriel retry", daemon=True).start()

    from oriel.server.stdio import serve_stdio
    from oriel.server.tools import build_server
    from oriel.server.workers import Workers

    # Every answer is on disk before it leaves, so there is nothing to tidy; and a thread reading stdin would not end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    share_heap()
    sys.setswitchinterval(SWITCH_SECONDS)
    workers = Workers(lambda: open_eyes(options, client="mcp", **own))
    if options.http is None:
        serve_stdio(build_server(workers))
    else:
        from oriel.server.http import serve_http

        serve_http(workers, options.http, options.home, settings.http_hosts)


def _prepare(options: Namespace, own: dict[str, object]) -> Settings:
    settings = load_settings(options.home, **own, **answering_settings(options))
    settings.profile()
    if options.record:
        with storage_errors(options.home):
            keep_recording(options.home, settings.decks)
        print(f"oriel: Recording while this server runs. {settings.limits()}", file=sys.stderr)
    return settings


def _retry(prepare: Callable[[], object]) -> None:
    while True:
        time.sleep(CHECK_SECONDS)
        with suppress(OrielError):
            prepare()
            return
