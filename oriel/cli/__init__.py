"""The `oriel` command. Each command's module has `configure(parser, command)` and `run(options)`."""

import argparse
import gc
import logging
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from oriel import __version__
from oriel.base.errors import OrielError
from oriel.base.home import find_home, require_store
from oriel.base.memory import defer_collection

# Only the module of the command that is run gets imported.
COMMANDS = {
    "record": ("record", "record screens, cameras, streams or videos until stopped"),
    "status": ("status", "show what is being recorded"),
    "pause": ("control", "capture nothing until resumed"),
    "resume": ("control", "end a pause, and let servers record again"),
    "stop": ("control", "stop every recorder"),
    "import": ("import_", "make a session of each video or still"),
    "serve": ("serve", "run the MCP server"),
    "look": ("tools", "see the live decks now"),
    "replay": ("tools", "see the moments of a window on one sheet"),
    "crop": ("tools", "see a region at full resolution"),
    "frame": ("tools", "see the exact frame at a time"),
    "sessions": ("tools", "list the sessions"),
    "watch": ("tools", "get notes of what was shown and said, or search them"),
    "read": ("read", "read the text and speech of footage ahead of time, for watch and search"),
    "keep": ("keep", "save a session or a look from rolling over"),
    "forget": ("forget", "remove footage or a look for good"),
    "check": ("check", "verify the store, and rebuild a lost index"),
    "audit": ("audit", "show what a model was given"),
    "view": ("view", "serve a local page of the decks, sessions and looks"),
    "export": ("export", "write a range of a deck as an mp4"),
    "install": ("install", "mount the server in an MCP client"),
    "doctor": ("doctor", "list this machine's sources, and check the set-up"),
}


def command() -> NoReturn:
    """The program. Collecting garbage among its imports, and again at its exit, would add a fifth to a short run."""
    if sys.argv[1:2] and COMMANDS.get(sys.argv[1], [""])[0] in ("tools", "serve"):
        defer_collection()
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    # Oriel does no linear algebra worth a thread pool, and starting one delays every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # It would search every package for them.
    logging.basicConfig(format="oriel: %(message)s")
    if os.environ.get("ORIEL_TRACE"):
        logging.getLogger("oriel.change").setLevel(logging.DEBUG)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    words = joined_words(sys.argv[1:] if argv is None else argv)
    try:
        options = build_parser(words).parse_args(words)
        options.home = find_home(getattr(options, "home", None))
        _run(options)
    except OrielError as error:
        print(f"oriel: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more at exit.
        return 141
    return 0


def _run(options: argparse.Namespace) -> None:
    if options.command in ("status", "keep", "forget", "audit", "export", "read", "view"):
        require_store(options.home)
    # Opening a store expires its footage, but some commands may never open it.
    if options.command in ("serve", "view"):
        from oriel.ingest.opening import keep_expiring

        keep_expiring(options.home)
    import_module(f"oriel.cli.{COMMANDS[options.command][0]}").run(options)
    if options.command in ("pause", "resume", "stop", "doctor"):
        from oriel.ingest.opening import expire_once

        expire_once(options.home)


def build_parser(words: Sequence[str]) -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    about_home = "the store (default: ORIEL_HOME, else the user's data folder)"
    shared.add_argument("--home", metavar="DIR", default=argparse.SUPPRESS, help=about_home)
    parser = argparse.ArgumentParser("oriel", description="Budgeted eyes for any model.", parents=[shared])
    parser.add_argument("--version", action="version", version=f"oriel {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=summary, parents=[shared], allow_abbrev=False)
        if name in words:
            import_module(f"oriel.cli.{module}").configure(own, name)
    return parser


def joined_words(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--at -1:07` for an option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[a-z]+", joined[-1]) and re.match(r"-[0-9.]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
