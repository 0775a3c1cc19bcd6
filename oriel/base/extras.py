"""Optional extras, and the command that adds one to this very installation.

Oriel is not on the package index, so a command names the place that it was installed from, and never its bare name.
"""

import json
import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packaging.requirements import Requirement

DISTRIBUTION = "oriel-eyes"
FULLY_SERVED_PYTHON = "3.13"  # Every extra has wheels for it, except on Windows for ARM64.


@cache
def how_to_add(extra: str) -> str:
    """A clause for a message, such as "the user can run `pipx install ...`". It reads files, so call it late."""
    if command := install_command(extra):
        return f"the user can run `{command}`"
    python = f"{'x64 ' if sys.platform == 'win32' else ''}Python {FULLY_SERVED_PYTHON}"
    return f"the extra `{extra}` has no wheels for this Python, so the user can install Oriel with it under {python}"


def install_command(extra: str) -> str | None:
    """None if the extra has no wheels for this system and Python."""
    from importlib import metadata

    if not (needs := _requirements(extra)):
        return None
    prefix, installed = Path(sys.prefix), metadata.distribution(DISTRIBUTION)
    # pipx and uv remember the extras that they were last given, so those already here are named again.
    source = _source(installed.read_text("direct_url.json"), [*(one for one in extras() if has_extra(one)), extra])
    packages = source or [f"{need.name}{need.specifier}" for need in needs]
    uv = os.environ.get("UV", "uv")  # A host that runs a bundle may have a uv of its own, which is not on the path.
    if (prefix / "pipx_metadata.json").exists():
        words = ["pipx", "install", "--force", *source] if source else ["pipx", "inject", prefix.name, *packages]
    elif (prefix / "uv-receipt.toml").exists() and source:
        words = [uv, "tool", "install", "--python", "{}.{}".format(*sys.version_info), *source]
    elif (prefix.parent / "uv.lock").exists() and Path(__file__).parents[2] == prefix.parent:
        words = [uv, "sync", "--inexact", "--project", str(prefix.parent), "--extra", extra]
    elif (installed.read_text("INSTALLER") or "").strip() == "uv":
        words = [uv, "pip", "install", "--python", sys.executable, *packages]
    else:
        words = [sys.executable, "-m", "pip", "install", *packages]
    return " ".join(map(_pasteable, words))


def extras() -> list[str]:
    from importlib import metadata

    return metadata.metadata(DISTRIBUTION).get_all("Provides-Extra") or []


def has_extra(extra: str) -> bool:
    from importlib import metadata

    needs = _requirements(extra)
    return bool(needs) and all(any(True for _ in metadata.distributions(name=need.name)) for need in needs)


def _requirements(extra: str) -> "list[Requirement]":
    """What the extra adds here. Its markers leave it empty where it has no wheels."""
    from importlib import metadata

    from packaging.requirements import Requirement

    return [
        need
        for need in map(Requirement, metadata.requires(DISTRIBUTION) or ())
        if need.marker and need.marker.evaluate({"extra": extra}) and not need.marker.evaluate({"extra": ""})
    ]


def _source(direct_url: str | None, wanted: list[str]) -> list[str]:
    """An installer's arguments for Oriel with these extras, from where it came. Empty if that is unknown or gone."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    if not direct_url:
        return []
    origin, names = json.loads(direct_url), f"[{','.join(sorted(set(wanted)))}]"
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if not url.startswith("file:"):
        return [f"{DISTRIBUTION}{names} @ {url}"]
    if not (path := Path(url2pathname(urlsplit(url).path))).exists():
        return []
    return ["-e", f"{path}{names}"] if origin.get("dir_info", {}).get("editable") else [f"{path}{names}"]


def _pasteable(word: str) -> str:
    if sys.platform == "win32":  # Both of its shells take double quotes.
        return word if re.fullmatch(r"[\w.:\\-]+", word) else f'"{word}"'
    return shlex.quote(word)
