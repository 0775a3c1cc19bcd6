"""`oriel audit`."""

from argparse import ArgumentParser, Namespace

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.cli.options import add_json_option, add_out_option, print_json, save_picture
from oriel.ingest.opening import open_store
from oriel.looks.answer import Answer
from oriel.looks.arguments import parse_look_id
from oriel.looks.audit import audited, record_of
from oriel.settings import Settings, load_settings
from oriel.store import reserve
from oriel.store.audit import recent_looks, total_spend
from oriel.store.store import Store

RECENT = 20


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument(
        "look_id", nargs="?", type=parse_look_id, metavar="LOOK_ID", help="without one, list the recent looks"
    )
    parser.add_argument("--detect", action="store_true", help="search its picture for a person (the extra `people`)")
    add_out_option(parser)
    add_json_option(parser)


def run(options: Namespace) -> None:
    settings = load_settings(options.home).model_copy(update={"history": None})  # That binds models, not the user.
    with reserve.released(options.home), open_store(options.home) as store:
        if options.look_id is None:
            _list(store, settings, options)
        else:
            _show(audited(store, settings, options.look_id, detect=options.detect), options)


def _show(answer: Answer, options: Namespace) -> None:
    if options.json:
        print_json(answer.meta)
    else:
        print(answer.text)
        if options.detect:
            print(f"\nShows a person: {answer.meta['shows_person']}; {answer.meta['shows_person_reason']}.")
    if options.out and answer.jpeg:
        save_picture(answer.jpeg, options.out)
    elif options.out and answer.meta.get("picture_damaged"):
        raise OrielError(f"The picture of look {answer.look_id} is damaged: it fails its hash. Run `oriel check`.")
    elif options.out:
        fate = "has been removed; its hash remains" if answer.meta["sha256"] else "does not exist: it was text alone"
        raise OrielError(f"The picture of look {answer.look_id} {fate}. Leave out --out.")


def _list(store: Store, settings: Settings, options: Namespace) -> None:
    if options.out:
        raise OrielError("--out saves the picture of one look. Give its LOOK_ID.")
    if options.detect:
        raise OrielError("--detect examines the picture of one look. Give its LOOK_ID.")
    records = [record_of(look, settings) for look in recent_looks(store, RECENT)]
    count, tokens = total_spend(store)
    if options.json:
        print_json({"looks": records, "total_looks": count, "total_tokens": tokens})
        return
    for record in reversed(records):
        print(f"{record['asked']}  {record['cost']['total_tokens']:>5}  {quoted(record['client'])}  {record['digest']}")
    print(f"{count:,} looks, at most {tokens:,} tokens in all")
