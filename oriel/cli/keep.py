"""`oriel keep`."""

from argparse import ArgumentParser, Namespace

from oriel.cli.options import parse_id
from oriel.ingest.opening import open_store
from oriel.keeping import keep_session
from oriel.store.audit import set_looks_kept

KEPT = "kept: it will not roll over, and `oriel forget` takes it only by its id"


def configure(parser: ArgumentParser, command: str) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--session", type=parse_id, metavar="ID", help="keep its footage")
    what.add_argument("--look", type=_parse_ids, metavar="LOOK_ID", help="keep its audited picture; or 4,7 for two")
    parser.add_argument("--undo", action="store_true", help="let it roll over again")


def run(options: Namespace) -> None:
    with open_store(options.home) as store:
        if options.look is None:
            what = f"Session {keep_session(store, options.session, kept=not options.undo)}"
        else:
            set_looks_kept(store, options.look, kept=not options.undo)
            what = f"The picture of look {', '.join(map(str, options.look))}"
    print(f"{what} is {'no longer kept' if options.undo else KEPT}.")
    if options.look is None and not options.undo:
        print("Backup tools are asked to skip footage. `oriel export` makes a copy that they will take.")


def _parse_ids(text: str) -> list[int]:
    return [parse_id(part.strip()) for part in text.split(",")]
