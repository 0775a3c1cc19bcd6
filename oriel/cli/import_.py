"""`oriel import`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.sound import can_transcribe
from oriel.base.text import quoted, shortened
from oriel.cli.options import add_json_option, print_json
from oriel.ingest.importer import import_file
from oriel.ingest.opening import open_store
from oriel.store.events import unread_of
from oriel.store.sessions import find_session
from oriel.store.store import Store


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a video, a still or a sound file")
    add_json_option(parser)


def run(options: Namespace) -> None:
    """A file that is refused does not stop the others."""
    refused = 0
    with open_store(options.home) as store:
        for path in options.files:
            try:
                _import(store, path, options.json)
            except OrielError as error:
                if len(options.files) == 1:
                    raise
                print(f"oriel: {error}", file=sys.stderr)
                refused += 1
    if refused:
        raise OrielError(f"{refused} of {len(options.files)} files were not imported.")


def _import(store: Store, path: Path, as_json: bool) -> None:
    with _progress_bar(shortened(path.name, 40)) as progress:
        number = import_file(store, path, progress)
    session = find_session(store, number, [])
    if not session:
        raise OrielError(f"Session {number} was removed as soon as it was made. Import the file again.")
    if as_json:
        print_json(session.entry())
    else:
        print(f"session {session.id}: {quoted(session.name, 200)}, {stamp(session.end_us)} s")
    sys.stdout.flush()
    if can_transcribe() and any(part.sound for deck in session.decks for part in unread_of(store, deck.id)):
        print(f"Its speech is transcribed by the first `watch`, or now by `oriel read {session.id}`.", file=sys.stderr)
    if session.note:
        print(f"note: {session.note}", file=sys.stderr)


@contextmanager
def _progress_bar(name: str) -> Iterator[Callable[[float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(name, total=1)
        yield lambda share: bar.update(task, completed=share)
