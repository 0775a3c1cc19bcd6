"""`oriel install`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from typing import get_args

from oriel.base.errors import OrielError
from oriel.capture.spec import plan_decks
from oriel.install.clients import CLIENTS, NAME, Client, client_named, entry_for, screen_trouble
from oriel.install.mounting import mount, unmount
from oriel.settings import Mode, Settings, load_settings


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("client", nargs="?", metavar="CLIENT", help=", ".join(CLIENTS))
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--print", action="store_true", help="change nothing, and print the mcpServers JSON")
    instead.add_argument("--undo", action="store_true", help="take Oriel out of the client")
    parser.add_argument("--model", metavar="PROFILE", help="the price profile (default: the one that fits the client)")
    parser.add_argument("--mode", choices=get_args(Mode), help="what answers hold (default: what the client can show)")


def run(options: Namespace) -> None:
    client = client_named(options.client) if options.client else None
    if options.print:
        settings = _settings(options, client)
        print(json.dumps({"mcpServers": {NAME: entry_for(client, options.home, settings)}}, indent=2))
        print(_notice(client.title if client else "the client", settings), file=sys.stderr)
    elif not client:
        raise OrielError(f"Name a client: {', '.join(CLIENTS)}. For any other, use --print.")
    elif options.undo:
        done = f"Oriel is removed from {client.title}. Restart it, or run `oriel stop` to end the recording now."
        print(done if unmount(client) else f"Oriel was not mounted in {client.title}.")
    else:
        settings = _settings(options, client)
        notice = _notice(client.title, settings)
        how = mount(client, entry_for(client, options.home, settings))
        print(f"Oriel is mounted {how}, with profile {settings.model} and mode {settings.mode}.")
        print(f"Restart {client.title} to load it. To take it out, run this again with --undo.")
        print(notice)


def _settings(options: Namespace, client: Client | None) -> Settings:
    model, mode = (client.model, client.mode) if client else (None, None)
    settings = load_settings(options.home, model=options.model or model, mode=options.mode or mode)
    settings.profile()
    return settings


def _notice(title: str, settings: Settings) -> str:
    decks = plan_decks(settings.decks)
    kinds = {spec.kind for specs in decks.values() for spec in specs}
    what = "Your screen" if settings.decks == ["screen"] else f"Your decks ({', '.join(decks)})"
    lines = [
        f"{what} will be recorded whenever {title} is running, and its model can look at the recording.",
        f"`oriel pause` and `oriel stop` halt that. {settings.limits()}",
    ]
    if kinds & {"screen", "window"} and (trouble := screen_trouble()):
        lines.append(f"Warning: {trouble} Then install again, so that the client gets the display's variables.")
    if settings.mode != "picture" and not find_spec("rapidocr"):
        lines.append(f"Warning: mode {settings.mode} needs the extra `text`, which is not installed. Install it.")
    return "\n".join(lines)
