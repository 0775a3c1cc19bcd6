"""What commands share: their common options, and how they give their results."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.store.files import private_file

if TYPE_CHECKING:
    from oriel.looks.eyes import Eyes

_SETTINGS = {
    "model": ("PROFILE", "the price profile (default: any)"),
    "tokenizer": ("FILE", "count text with this tokenizer.json"),
    "guard": ("TEXT", "reword the spoiler guard, or `off`"),
}


def add_answering_options(parser: ArgumentParser) -> None:
    for name, (metavar, about) in _SETTINGS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=about)
    parser.add_argument("--allow", action="append", metavar="DIR", help="let session be a path under this folder")


def answering_settings(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in (*_SETTINGS, "allow")}


def open_eyes(options: Namespace, client: str, **settings: Any) -> "Eyes":
    from oriel.looks.eyes import Eyes

    return Eyes(options.home, client=client, **answering_settings(options), **settings)


def parse_id(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 15 and int(text)):
        raise OrielError(f"{quoted(text)} is not an id. Give one that `oriel sessions` or `oriel audit` lists.")
    return int(text)


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_out_option(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the picture, a JPEG, here")


def print_json(value: object) -> None:
    print(json.dumps(value))


def save_picture(jpeg: bytes, path: Path) -> None:
    try:
        with private_file(path, "wb") as file:
            file.write(jpeg)
    except OSError as error:
        raise OrielError(f"The picture cannot be saved as {path}: {error.strerror}. Give another --out.") from None
