"""Builds oriel.mcpb for Claude Desktop, and a marketplace with the plugin for Claude Code. Usage: build.py FOLDER

Each is a uv project that holds Oriel's own source, so nothing is ever asked of the package index by Oriel's name.
"""

import json
import re
import shutil
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from oriel import __version__
from oriel.looks.arguments import ACTIONS

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
FIRST_PYTHON_WITHOUT_OCR = "3.15"  # onnxruntime has no wheels for it. uv finds or fetches an older one.
ABOUT = {
    "name": "oriel",
    "version": __version__,
    "description": "Lets Claude see your screen, and what just happened on it. Records the screen while it is enabled.",
    "author": {"name": "Oriel"},
}


def details(host: str, kind: str) -> str:
    return (
        f"Your screen is recorded whenever {host} is running with this {kind} enabled, and Claude can look at the "
        f"recording. Disable the {kind} to stop. Footage stays on this computer, for 24 hours. What Claude looks at "
        "becomes part of the conversation, and Oriel keeps a copy. The first start downloads Oriel's libraries with uv."
    )


def write_project(folder: Path) -> None:
    """Reading text is a plain dependency here, since a host installs no extras. Versions are those that were tested."""
    shutil.copytree(ROOT / "oriel", folder / "oriel", ignore=shutil.ignore_patterns("__pycache__", ".*"))
    shutil.copy(ROOT / "bundles" / "server.py", folder)
    pins = re.findall(r"^(\S+==.*?) \\$", (ROOT / "requirements.lock").read_text(encoding="utf-8"), re.MULTILINE)
    tables = {
        "project": {
            "name": PROJECT["name"],
            "version": __version__,
            "requires-python": f"{PROJECT['requires-python']},<{FIRST_PYTHON_WITHOUT_OCR}",
            "dependencies": PROJECT["dependencies"] + PROJECT["optional-dependencies"]["text"],
        },
        "project.optional-dependencies": PROJECT["optional-dependencies"],
        "project.scripts": PROJECT["scripts"],
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "tool.hatch.build.targets.wheel": {"packages": ["oriel"]},
        "tool.uv": {"constraint-dependencies": pins},
    }
    with (folder / "pyproject.toml").open("w", encoding="utf-8") as file:
        for name, table in tables.items():
            lines = (f"{key} = {json.dumps(value, indent=4)}" for key, value in table.items())
            print(f"[{name}]", *lines, "", sep="\n", file=file)


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def started_in(folder: str, *options: str) -> dict[str, object]:
    return {"command": "uv", "args": ["run", "--project", folder, f"{folder}/server.py", *options]}


def build_bundle(path: Path) -> None:
    manifest = {
        "manifest_version": "0.4",
        **ABOUT,
        "display_name": "Oriel",
        "long_description": details("Claude Desktop", "extension"),
        "server": {"type": "uv", "entry_point": "server.py", "mcp_config": started_in("${__dirname}")},
        "compatibility": {"platforms": ["darwin", "win32"]},  # On Linux it does not pass the display's variables on.
        "tools": [{"name": name, "description": action.description} for name, action in ACTIONS.items()],
    }
    with TemporaryDirectory() as name, ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as bundle:
        write_project(folder := Path(name))
        write_json(folder / "manifest.json", manifest)
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            bundle.write(file, file.relative_to(folder))


def build_marketplace(folder: Path) -> None:
    if (folder / ".claude-plugin").exists():
        shutil.rmtree(folder)
    write_project(folder / "oriel")
    (folder / "oriel" / "README.md").write_text(f"# Oriel\n\n{details('Claude Code', 'plugin')}\n", encoding="utf-8")
    write_json(folder / "oriel" / ".claude-plugin" / "plugin.json", ABOUT)
    server = started_in("${CLAUDE_PLUGIN_ROOT}", "--guard", "off")
    write_json(folder / "oriel" / ".mcp.json", {"mcpServers": {"oriel": server}})
    listing = {"name": "oriel", "description": PROJECT["description"], "owner": ABOUT["author"]}
    write_json(folder / ".claude-plugin" / "marketplace.json", listing | {"plugins": [ABOUT | {"source": "./oriel"}]})


if __name__ == "__main__":
    (out := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    build_bundle(out / "oriel.mcpb")
    build_marketplace(out / "plugin")
    print(f"Built {out / 'oriel.mcpb'} and {out / 'plugin'}.")
