"""From a path as someone pasted it to the file that a call may open. No refusal says whether a file exists."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.text import quoted

LONGEST_COMMAND = 500
_QUOTES = "\"'`<>\u2018\u2019\u201c\u201d"


@dataclass(frozen=True)
class Grants:
    """What the user has opened to one client, besides the folders of the `allow` setting."""

    roots: Sequence[Path] = ()
    files: Collection[Path] = ()
    """With their links resolved, so that putting a link in one's place opens nothing else."""
    everything: bool = False
    """The caller is the user."""


class NotAllowed(OrielError):
    """A path that the user could approve."""

    def __init__(self, message: str, file: Path) -> None:
        super().__init__(message)
        self.file = file


def allowed_file(name: str, allow: Sequence[Path], grants: Grants, home: Path) -> Path:
    given = [*allow, *grants.roots]
    folders = [Path(os.path.realpath(folder)) for folder in given]
    bases, spellings = [*folders, Path.cwd()], _spellings(name)
    shares = {folder.drive.casefold() for folder in (*given, *folders)}
    # Merely resolving a Windows share would call on its host.
    spelled = [base / path for path in spellings for base in bases]
    local = [path for path in spelled if not path.drive.startswith("\\") or path.drive.casefold() in shares]
    resolved = [Path(os.path.realpath(path)) for path in local]
    inside = [path for path in resolved if path in grants.files or _is_under(path, folders)]
    if found := next(filter(os.path.lexists, inside), None):
        return found
    if resolved and resolved[0] in inside:
        return resolved[0]
    if not spelled or not (spellings[0].suffix or len(spellings[0].parts) > 1):
        raise OrielError(f"session={quoted(name)} is not a session's id or a local file's path. `sessions` lists ids.")
    refusal = f"session={quoted(name)} is not under an allowed folder"
    remedy = f"Ask the user to run {import_command(spelled[0], home)}, then give the id that it prints."
    if _is_under(Path(os.path.normpath(spelled[0])), [*given, *folders]):
        raise OrielError(f"{refusal}: a link leads out of it. {remedy}")
    if not resolved:
        raise OrielError(f"{refusal}. {remedy}")
    meant = resolved[:: len(bases)]
    raise NotAllowed(f"{refusal}. {remedy}", next(filter(os.path.lexists, meant), meant[0]))


def is_allowed(file: Path, allow: Sequence[Path], grants: Grants) -> bool:
    """Its links must have been resolved."""
    folders = [Path(os.path.realpath(folder)) for folder in (*allow, *grants.roots)]
    return grants.everything or file in grants.files or _is_under(file, folders)


def check_allowed(file: Path, session: int, allow: Sequence[Path], grants: Grants) -> None:
    """Of the file that a session reads in place, whose links were resolved when it was indexed."""
    if not is_allowed(file, allow, grants):
        raise NotAllowed(
            f"Session {session} reads {quoted(file.name)} where it lies, which is not under an allowed folder. "
            f"Ask the user to give its folder with --allow, or to copy it with `oriel keep --session {session}`.",
            file,
        )


def import_command(path: Path, home: Path) -> str:
    """To be pasted into a shell, where the server's folder and environment do not hold."""
    usual = home == platformdirs.user_data_path("oriel", appauthor=False) and not os.environ.get("XDG_DATA_HOME")
    store = "" if usual else f" --home {_shell_word(home.absolute(), 'STORE')}"
    return f"`oriel import {_shell_word(path, 'FILE')}{store}`"


def path_of_url(url: str) -> Path | None:
    """None unless it is a `file:` URL of this machine."""
    from urllib.request import url2pathname

    with suppress(ValueError, OSError):
        parts = urlsplit(url, allow_fragments=False)
        if parts.scheme == "file" and parts.netloc.lower() in ("", "localhost"):
            path = Path(url2pathname(parts.path + (f"?{parts.query}" if parts.query else "")))
            return path if path.is_absolute() and "\0" not in str(path) else None
    return None


def _spellings(name: str) -> list[Path]:
    """What the text may mean, the likeliest first. A file's name may really have quotes or backslashes in it."""
    word = re.sub(r"^(?:@|& )", "", name)  # A mention in a chat, and a file dropped on PowerShell.
    texts = [word.strip(_QUOTES), name]
    if os.name != "nt" and "\\" in word:
        with suppress(ValueError):
            if len(words := shlex.split(word)) == 1:
                texts.insert(0, words[0])
    if re.match(r"file:|[a-z][a-z0-9+.-]+://", texts[0], re.IGNORECASE):
        texts = [str(path)] if (path := path_of_url(texts[0])) else []
    # macOS names its recordings with a narrow space before AM or PM, which models copy as a plain one.
    texts += [re.sub(r"(?<=[0-9]) (?=[AP]M\b)", "\u202f", text) for text in texts]
    texts = [re.sub(r"^(?:\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[/\\])", "~", text) for text in texts]
    usable = [text for text in dict.fromkeys(texts) if text and not re.search("[\0\ud800-\udfff]", text)]
    return [Path(os.path.expanduser(text)) for text in usable]  # noqa: PTH111 - Path's raises for the home of no user.


def _is_under(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _shell_word(path: Path, placeholder: str) -> str:
    """The placeholder stands for a path that cannot be written safely on one line."""
    text = str(path)
    expands = '`$%"' if os.name == "nt" else "`"
    printable = text.replace("\u202f", " ").isprintable()
    if not printable or len(text) > LONGEST_COMMAND or redacted(text) != text or set(text) & set(expands):
        return placeholder
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)
