"""`oriel install`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from typing import get_args

from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.capture.spec import plan_decks
from oriel.install.clients import ANY_OTHER, CLIENTS, NAME, Client, client_named
from oriel.install.config import as_toml
from oriel.install.entry import entry_for, screen_trouble
from oriel.install.mounting import is_mounted, mount, unmount
from oriel.record.unlisted import ask_about_unlisted
from oriel.settings import Mode, Settings, load_settings


def configure(parser: ArgumentParser, command: str) -> None:
    about = f"{', '.join(CLIENTS)} (default: offer each that is found)"
    parser.add_argument("client", nargs="?", metavar="CLIENT", help=about)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--print", action="store_true", help="change nothing, and print the entry as JSON")
    instead.add_argument("--undo", action="store_true", help="take Oriel out of the client")
    parser.add_argument("--model", metavar="PROFILE", help="the price profile (default: the one that fits the client)")
    parser.add_argument("--mode", choices=get_args(Mode), help="what answers hold (default: what the client can show)")


def run(options: Namespace) -> None:
    if options.print:
        _print(client_named(options.client) if options.client else ANY_OTHER, options)
    elif options.client is None:
        _offer_each(options)
    elif options.undo:
        _undo(client_named(options.client))
    else:
        _install([client_named(options.client)], options)


def _print(client: Client, options: Namespace) -> None:
    settings = _settings(client, options)
    entry = entry_for(client, options.home, settings)
    toml = [file for file in client.files() if file.suffix == ".toml"]
    print(json.dumps({ANY_OTHER.table if toml else client.table: {NAME: entry}}, indent=2))
    if toml:
        print(f"In {toml[0]}, that is written:\n\n{as_toml(client.table, entry)}", file=sys.stderr)
    print(*_advice(client, settings), *_notice([client], settings), sep="\n", file=sys.stderr)


def _offer_each(options: Namespace) -> None:
    found = {key: client for key, client in CLIENTS.items() if client.is_found()}
    if not found:
        raise OrielError(f"No client was found. Name one: {', '.join(CLIENTS)}. For any other, use --print.")
    print("These clients were found:")
    offered = [client for key, client in found.items() if _listed(key, client, undo=options.undo)]
    if not offered or not (sys.stdin and sys.stdin.isatty()):
        print("Nothing was changed. To change one, run the command beside it.")
    elif options.undo:
        for client in offered:
            if _agrees(f"Take Oriel out of {client.title}?"):
                _undo(client)
    else:
        print(f"{_recorded(_settings(offered[0], options))} will be recorded whenever a client that has Oriel runs.")
        _install([client for client in offered if _agrees(f"Mount Oriel in {client.title}?")], options)


def _listed(key: str, client: Client, *, undo: bool) -> bool:
    """Print its line, and say whether there is anything to offer."""
    try:
        mounted = is_mounted(client)
    except OrielError as error:
        print(f"  {client.title:16}{error}")
        return False
    command = f"oriel install {key} --undo" if mounted else f"oriel install {key}"
    print(f"  {client.title:16}{'mounted' if mounted else 'not mounted':14}{command}")
    return mounted == undo


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _install(clients: list[Client], options: Namespace) -> None:
    if not clients:
        print("Nothing was changed.")
        return
    settings = _settings(clients[0], options)
    refusal = ask_about_unlisted(options.home, settings.decks)
    mounted: list[Client] = []
    try:
        for client in clients:
            own = _settings(client, options)
            how = mount(client, entry_for(client, options.home, own))
            mounted.append(client)
            print(f"Oriel is mounted {how}, with profile {own.model} and mode {own.mode}.")
            print(f"Restart {client.title} to load it. To take it out, run this again with --undo.")
            for line in _advice(client, own):
                print(line)
    finally:  # One that fails must not keep the user from hearing of the others' recording.
        if mounted:
            print(*_notice(mounted, settings, refusal), sep="\n")


def _undo(client: Client) -> None:
    done = f"Oriel is removed from {client.title}. Restart it, or run `oriel stop` to end the recording now."
    print(done if unmount(client) else f"Oriel was not mounted in {client.title}.")


def _settings(client: Client, options: Namespace) -> Settings:
    settings = load_settings(options.home, model=options.model or client.model, mode=options.mode or client.mode)
    settings.profile()
    plan_decks(settings.decks)
    return settings


def _recorded(settings: Settings) -> str:
    return "Your screen" if settings.decks == ["screen"] else f"Your decks ({', '.join(plan_decks(settings.decks))})"


def _advice(client: Client, settings: Settings) -> Iterator[str]:
    if client.advice:
        yield client.advice
    if settings.mode != "picture" and not find_spec("rapidocr"):
        yield f"Warning: mode {settings.mode} needs the extra `text`, which is not installed; {how_to_add('text')}."


def _notice(clients: list[Client], settings: Settings, refusal: str | None = None) -> Iterator[str]:
    what, titles = _recorded(settings), " or ".join(client.title for client in clients)
    yield f"{what} will be recorded whenever {titles} is running, and its model can look at the recording."
    yield f"`oriel pause` and `oriel stop` halt that, until `oriel resume`. {settings.limits()}"
    kinds = {spec.kind for specs in plan_decks(settings.decks).values() for spec in specs}
    if kinds & {"screen", "window"} and (trouble := screen_trouble()):
        yield f"Warning: {trouble} Then install again, so that the client gets the display's variables."
    if refusal:
        yield f"Warning: for now the screen will not be recorded. {refusal}"
