"""The tools as commands, with their arguments as options."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from oriel.cli.options import (
    add_answering_options,
    add_json_option,
    add_out_option,
    open_eyes,
    print_json,
    save_picture,
)
from oriel.looks.arguments import ACTIONS


def configure(parser: ArgumentParser, command: str) -> None:
    for name, schema in ACTIONS[command].arguments.properties().items():
        about = schema.get("description") or ", ".join(schema.get("enum", ["a name"]))
        parser.add_argument(f"--{name}", help=about.replace("%", "%%"))
    if command == "look":
        about = "a play look, with these words of the user's; with none, those heard since the last"
        parser.add_argument("--words", nargs="?", default=False, metavar="TEXT", help=about)
    add_answering_options(parser)
    add_out_option(parser)
    add_json_option(parser)


def run(options: Namespace) -> None:
    names = ACTIONS[options.command].arguments.names()
    arguments = {name: value for name in names if (value := getattr(options, name)) is not None}
    with open_eyes(options, client="cli") as eyes:
        words: Any = getattr(options, "words", False)
        answer = eyes.ask(options.command, arguments) if words is False else eyes.play_look(words, **arguments)
    if answer.jpeg and options.out:
        save_picture(answer.jpeg, options.out)
    elif options.out:
        print(f"oriel: This answer has no picture, so {options.out} was not written.", file=sys.stderr)
    if options.json:
        print_json(answer.meta)
        return
    print(answer.text, flush=True)
    if answer.jpeg and not options.out and sys.stderr.isatty():
        print(f"To see the picture: oriel audit {answer.look_id} --out look.jpg", file=sys.stderr)
