"""`oriel keep`."""

from argparse import ArgumentParser, Namespace

from oriel.base.errors import OrielError
from oriel.cli.options import parse_id
from oriel.ingest.opening import open_store
from oriel.looks.context import user_context
from oriel.looks.select import select_session
from oriel.store import locks
from oriel.store.audit import find_look, set_picture_kept
from oriel.store.maintenance.retention import set_kept


def configure(parser: ArgumentParser, command: str) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--session", type=parse_id, metavar="ID", help="keep its footage")
    what.add_argument("--look", type=parse_id, metavar="LOOK_ID", help="keep its audited picture")
    parser.add_argument("--undo", action="store_true", help="let it roll over again")


def run(options: Namespace) -> None:
    with open_store(options.home) as store:
        if options.look is None:
            with locks.hold(store.lock_path("upkeep")):  # A round that is under way would not see it.
                session = select_session(user_context(store), options.session)
                set_kept(store, session.id, kept=not options.undo)
            what = f"Session {session.id}"
        else:
            if not set_picture_kept(store, find_look(store, options.look).sha256, kept=not options.undo):
                raise OrielError(f"Look {options.look} has no stored picture. Its text is always kept.")
            what = f"The picture of look {options.look}"
    print(f"{what} is {'no longer kept' if options.undo else 'kept: it will not roll over'}.")
