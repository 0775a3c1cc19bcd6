"""`oriel keep`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.cli.options import parse_id
from oriel.ingest.opening import open_store
from oriel.looks.context import user_context
from oriel.looks.select import select_session
from oriel.store import locks
from oriel.store.audit import set_looks_kept
from oriel.store.imports import original_of
from oriel.store.maintenance.retention import set_kept
from oriel.store.originals import OriginalGone
from oriel.store.store import Store

KEPT = "kept: it will not roll over, and `oriel forget` takes it only by its id"


def configure(parser: ArgumentParser, command: str) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--session", type=parse_id, metavar="ID", help="keep its footage")
    what.add_argument("--look", type=_parse_ids, metavar="LOOK_ID", help="keep its audited picture; or 4,7 for two")
    parser.add_argument("--undo", action="store_true", help="let it roll over again")


def run(options: Namespace) -> None:
    with open_store(options.home) as store:
        if options.look is None:
            number = options.session if options.undo else _with_own_copy(store, options.session)
            with locks.hold(store.maintenance_lock()):  # A round that is under way would not see it.
                session = select_session(user_context(store), number)
                set_kept(store, session.id, kept=not options.undo)
            what = f"Session {session.id}"
        else:
            set_looks_kept(store, options.look, kept=not options.undo)
            what = f"The picture of look {', '.join(map(str, options.look))}"
    print(f"{what} is {'no longer kept' if options.undo else KEPT}.")
    if options.look is None and not options.undo:
        print("Backup tools are asked to skip footage. `oriel export` makes a copy that they will take.")


def _with_own_copy(store: Store, session: int) -> int:
    """A session that is read in place would last only as long as its file."""
    if not (original := original_of(store, session)):
        return session
    from oriel.ingest.importer import import_file, session_in_place  # It loads FFmpeg.

    path = Path(original.path)
    if not original.is_unchanged():
        raise OriginalGone(path)
    if session_in_place(store, path, original.identity) != session:
        raise OrielError(f"Session {session} has no copy of its file, and part was forgotten. Use `oriel export`.")
    return import_file(store, path, kind="cached")


def _parse_ids(text: str) -> list[int]:
    return [parse_id(part.strip()) for part in text.split(",")]
