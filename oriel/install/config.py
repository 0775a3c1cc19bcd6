"""Editing a client's configuration file. Only Oriel's entry changes, or else nothing does."""

import codecs
import errno
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli  # It reads TOML 1.1, as Codex does; tomllib does only from Python 3.15.

from oriel.base.errors import OrielError
from oriel.install import jsonc
from oriel.install.clients import NAME, Entry


@dataclass(frozen=True)
class _Format:
    name: str
    loads: Callable[[str], Any]
    edited: Callable[[str, str, Entry | None], str]


def _edited_json(text: str, table: str, entry: Entry | None) -> str:
    return jsonc.with_member(text, table, NAME, entry) if entry else jsonc.without_member(text, table, NAME)


def _edited_toml(text: str, table: str, entry: Entry | None) -> str:
    """By lines, since a TOML library takes the comments below a table to be part of it."""
    kept: list[str] = []
    header = ""
    for statement in _statements(text):
        opens = statement.lstrip().startswith("[")
        header = statement if opens else header
        placed = tomli.loads(statement if opens else header + statement)
        if not tomli.loads(statement) or NAME not in placed.get(table, {}):
            kept.append(statement)
        elif opens and kept and not kept[-1].strip():
            kept.pop()
    rest = "".join(kept)
    if not entry:
        return rest
    gap = "" if not rest else "\n" if rest.endswith("\n") else "\n\n"
    return f"{rest}{gap}{as_toml(table, entry)}"


def as_toml(table: str, entry: Entry) -> str:
    return f"[{table}.{NAME}]\n" + "".join(f"{key} = {_literal(value)}\n" for key, value in entry.items())


def _statements(text: str) -> Iterator[str]:
    """Each header, comment, blank line or key with its value, however many lines that takes."""
    statement = ""
    for line in re.findall(r".*\n|.+", text):
        statement += line
        with suppress(tomli.TOMLDecodeError):
            tomli.loads(statement)
            yield statement
            statement = ""


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_literal(part)}" for key, part in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers and arrays are TOML's too.


_JSON, _TOML = _Format("JSON", jsonc.loads, _edited_json), _Format("TOML", tomli.loads, _edited_toml)


def has_entry(path: Path, table: str) -> bool:
    with _editing(path) as (data, form):
        return _parted(data.decode("utf-8-sig"), form, table)[1] is not None


def set_entry(path: Path, table: str, entry: Entry | None) -> None:
    """Write Oriel's entry, or with None remove it."""
    with _editing(path) as (before, form):
        after = _edited(before, form, table, entry)
        if after != before:
            _replace(Path(os.path.realpath(path)), after)


@contextmanager
def _editing(path: Path) -> Iterator[tuple[bytes, _Format]]:
    """The file's bytes and format. Whatever goes wrong with it is explained."""
    form = _TOML if path.suffix == ".toml" else _JSON
    try:
        yield path.read_bytes() if path.exists() else b"", form
    except OSError as error:
        raise _untouched(path, f"it cannot be changed ({error.strerror})", "Check its permissions") from None
    except UnicodeDecodeError:
        raise _untouched(path, "it is not UTF-8 text", "Save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise _untouched(path, f"it cannot be edited as {form.name} ({error})", "Mend it") from None


def _untouched(path: Path, why: str, remedy: str) -> OrielError:
    return OrielError(f"{path} was left as it is: {why}. {remedy}, or run this again with --print and edit it by hand.")


def _edited(data: bytes, form: _Format, table: str, entry: Entry | None) -> bytes:
    text = data.decode("utf-8-sig")
    rest, old = _parted(text, form, table)
    if old == entry:
        return data
    crlf = text.count("\n") == text.count("\r\n") > 0
    edited = form.edited(text.replace("\r\n", "\n") if crlf else text, table, entry)
    if not _means(edited, form, table, rest, entry):
        raise ValueError(f"{table} is written in a form that Oriel cannot change safely")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return mark + (edited.replace("\n", "\r\n") if crlf else edited).encode()


def _means(text: str, form: _Format, table: str, rest: dict[str, Any], entry: Entry | None) -> bool:
    try:
        return _parted(text, form, table) == (rest, entry)
    except ValueError:
        return False


def _parted(text: str, form: _Format, table: str) -> tuple[dict[str, Any], object]:
    """What the file means without Oriel's entry, and that entry."""
    document = form.loads(text)
    if not isinstance(document, dict) or not isinstance(document.setdefault(table, {}), dict):
        raise ValueError(f"it needs {table} at its top, with servers by name")
    return document, document[table].pop(NAME, None)


def _replace(path: Path, data: bytes) -> None:
    """All at once, so that neither a crash nor the running client meets half a file."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(name, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
