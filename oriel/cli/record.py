"""`oriel record`."""

import math
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from oriel.base.memory import share_heap
from oriel.base.units import parse_duration
from oriel.record.indicator import Indicator
from oriel.record.recorder import Recorder
from oriel.record.unlisted import ask_about_unlisted
from oriel.settings import load_settings
from oriel.store import flags


def configure(parser: ArgumentParser, command: str) -> None:
    about = "screen, screen:N, window:TITLE, camera[:NAME], mic[:NAME], a stream URL, a video file, demo or demo-world"
    parser.add_argument("sources", nargs="*", metavar="[NAME=]SOURCE", help=f"{about}; repeat a NAME for a fallback")
    parser.add_argument("--fps", metavar="N", help="frames a second, at most 60 (default: 10)")
    parser.add_argument("--read-text", action="store_true", default=None, help="read text in the background, for watch")
    parser.add_argument("--seconds", type=parse_duration, metavar="N", help="stop after this long")


def run(options: Namespace) -> None:
    sources = options.sources or load_settings(options.home).decks
    ask_about_unlisted(options.home, sources)  # After a no, the recorder refuses the screen and takes the other decks.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    share_heap()
    recorder = Recorder(sources, home=options.home, fps=options.fps, read_text=options.read_text)
    flags.set_flag(options.home, "stopped", on=False)
    started = time.monotonic()
    decks = [deck.name for deck in recorder.status()]
    with recorder, closing(Indicator(options.home, decks)) as indicator, suppress(KeyboardInterrupt):
        _say(f"Recording into {options.home}. Stop with Ctrl-C or `oriel stop`.\n{recorder.settings.limits()}")
        indicator.show(recorder.pause_reason())
        _follow(recorder, indicator, started, options.seconds or math.inf)
    _say(f"Stopped. {_status_line(recorder, time.monotonic() - started)}")


def _follow(recorder: Recorder, indicator: Indicator, started: float, seconds: float) -> None:
    troubles: dict[str, str | None] = {}
    with _live_line() as show:
        while (elapsed := time.monotonic() - started) < seconds and not recorder.wait(min(1, seconds - elapsed)):
            indicator.show(recorder.pause_reason())
            for deck in recorder.status():
                if deck.trouble != troubles.get(deck.name):
                    _say(f"{deck.name}: {deck.trouble or 'recording again'}")
                troubles[deck.name] = deck.trouble
            show(_status_line(recorder, time.monotonic() - started))


@contextmanager
def _live_line() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda line: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        yield lambda line: live.update(Text(line), refresh=True)


def _status_line(recorder: Recorder, seconds: float) -> str:
    decks = "; ".join(f"{deck.name}: {deck.frames} {deck.unit}, {deck.dropped} dropped" for deck in recorder.status())
    minutes, rest = divmod(int(seconds), 60)
    return f"Session {recorder.session or 'not begun'}, {minutes}:{rest:02}; {decks}"


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
