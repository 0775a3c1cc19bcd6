"""`oriel export`."""

import signal
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.cli.options import parse_id
from oriel.export import export_clip
from oriel.ingest.opening import open_store
from oriel.looks.arguments import NOW, When, parse_names, parse_when
from oriel.looks.context import user_context
from oriel.looks.select import select_decks, select_instant
from oriel.store.sessions import Deck
from oriel.store.store import Store

TO_THE_END_US = 2**62


def configure(parser: ArgumentParser, command: str) -> None:
    times = "47.3 or 1:07.5 into the session, -30 back from its end, or an ISO date-time"
    parser.add_argument(
        "--session", type=parse_id, metavar="ID", help="default: the one being recorded, else the newest"
    )
    parser.add_argument("--deck", type=parse_names, default=(), metavar="NAME", help="default: the first")
    parser.add_argument("--from", dest="start", type=parse_when, metavar="TIME", help=f"{times} (default: the start)")
    parser.add_argument("--to", dest="end", type=parse_when, metavar="TIME", help="likewise (default: the end)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: oriel-SESSION-DECK.mp4")


def run(options: Namespace) -> None:
    if options.out and options.out.suffix.lower() not in (".mp4", ".m4v"):
        raise OrielError(f"{options.out} would hold an mp4. End --out in .mp4, so that players know it.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the unfinished file is removed.
    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with open_store(options.home) as store, bar:
        deck, start_us, end_us = _range(store, options)
        path = options.out or Path(f"oriel-{deck.session}-{deck.name}.mp4")
        task = bar.add_task("Exporting", total=1)
        clip = export_clip(store, deck, start_us, end_us, path, lambda done: bar.update(task, completed=done))
    gaps = f", with {clip.gaps} gap{'s' if clip.gaps > 1 else ''} shown as black" if clip.gaps else ""
    print(
        f"Wrote {path}: {deck.name} of session {deck.session} from {stamp(clip.start_us)} to {stamp(clip.end_us)}, "
        f"{clip.size}{gaps}."
    )


def _range(store: Store, options: Namespace) -> tuple[Deck, int, int]:
    call, session = user_context(store), options.session
    if not session and options.end and options.end.base == "wall":
        session = select_instant(call, None, options.end).session.id
    start = select_instant(call, session, options.start or When(0, "start"))
    end = select_instant(call, start.session.id, options.end)
    deck = select_decks(end, options.deck, most=1)[0]  # At the start, the first deck may not have begun yet.
    if options.end in (None, NOW):
        return deck, start.at_us, TO_THE_END_US
    if end.at_us <= start.at_us:
        raise OrielError(f"--to ({stamp(end.at_us)}) is not after --from ({stamp(start.at_us)}). Give a later --to.")
    return deck, start.at_us, end.at_us
