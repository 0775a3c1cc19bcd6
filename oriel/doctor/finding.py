"""A finding, and taking out of it what a user would not want to paste into a public report."""

import getpass
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from oriel.base.credentials import redacted
from oriel.capture.spec import SourceSpec

_HIDDEN, _USER = "...", "USER"
_STRING = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NAME = re.compile(rf"{_STRING}(?:, {_STRING})*|\w+://\S+|(?<=\bmasks\.).+?(?= = | is refused)")
_SETTING_VALUE = re.compile(rf"(?<= = ){_STRING}(?= is refused)")


class Finding(NamedTuple):
    """The result of one check."""

    state: Literal["ok", "note", "fail"]
    subject: str
    detail: str


def without_names(finding: Finding, specs: Iterable[SourceSpec] = ()) -> Finding:
    """Less the targets of these sources, all that is quoted, addresses, and the user's own name."""

    stand_ins: dict[str, str] = {}
    for spec in specs:
        if spec.kind == "file":  # Messages give the path as the system writes it.
            stand_ins |= dict.fromkeys((spec.label, str(Path(os.path.expanduser(spec.label)))), _HIDDEN)  # noqa: PTH111
        elif spec.target and spec.kind != "screen":
            stand_ins[spec.label] = f"{spec.kind}:{_HIDDEN}"
    host, _, number = os.environ.get("DISPLAY", "").rpartition(":")
    if host:
        stand_ins[f"{host}:{number}"] = f"{_HIDDEN}:{number}"

    def cleaned(text: str) -> str:
        for name in sorted(stand_ins, key=len, reverse=True):
            text = text.replace(name, stand_ins[name])
        return _NAME.sub(_HIDDEN, text)

    return without_user(finding._replace(subject=cleaned(finding.subject), detail=cleaned(finding.detail)))


def without_user(finding: Finding) -> Finding:
    """Less the user's folder and name, the values of settings, and anything like a credential."""

    def cleaned(text: str) -> str:
        text = _SETTING_VALUE.sub(_HIDDEN, text)
        with suppress(OSError, KeyError, RuntimeError):  # In a container, the user may have no name or folder.
            if len(Path.home().parts) > 1:
                text = re.sub(rf"(?<![\w/]){re.escape(str(Path.home()))}\b", "~", text)
                text = text.replace("'~/", "~/'")  # So that a shell still expands it.
            text = re.sub(rf"(?i)(?<=[/\\]){re.escape(getpass.getuser())}(?=[/\\]|$)", _USER, text)
        return redacted(text)

    return finding._replace(subject=cleaned(finding.subject), detail=cleaned(finding.detail))


def still_runs(command: str) -> bool:
    """Whether a shell can make out the paths that `without_user` has left in it."""
    return _USER not in command and "~\\" not in command and "[redacted]" not in command
