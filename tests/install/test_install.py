"""`oriel install`, under a scratch home folder and with a PATH that holds only stand-ins for the clients."""

import codecs
import io
import json
import re
import shlex
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import tomli
from anyio.from_thread import start_blocking_portal
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from oriel.cli import main
from oriel.install import jsonc
from oriel.install.clients import CLIENTS
from tests.support.helpers import Mount, oriel, pixels, writers
from tests.support.rigs import eventually, xvfb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, variables cannot move the clients' folders")

DISPLAY_VARIABLES = {
    "XAUTHORITY": "/scratch/xauth",
    "WAYLAND_DISPLAY": "wayland-9",
    "XDG_SESSION_TYPE": "wayland",
    "XDG_RUNTIME_DIR": "/scratch/run",
    "DBUS_SESSION_BUS_ADDRESS": "unix:path=/scratch/run/bus",
}
FILES = {
    "claude-code": ".claude.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini-cli": ".gemini/settings.json",
    "lm-studio": ".lmstudio/mcp.json",
    "opencode": ".config/opencode/opencode.json",
    "vscode": ".config/Code/User/mcp.json",
}
# Claude Code refuses a second add and a second remove.
STAND_IN = """#!{python} -S
import json, pathlib, sys
kept, words = pathlib.Path(sys.argv[0] + ".json"), sys.argv[1:]
if words[1] == "add":
    if kept.exists():
        sys.exit("MCP server oriel already exists in user config")
    kept.write_text(json.dumps(words))
elif kept.exists():
    kept.unlink()
else:
    sys.exit("No user-scoped MCP server found with name: oriel")
"""
COMMENTED_JSON = """// Mine.
{
\t"theme": "därk", /* "mcpServers": {} */
\t"mcpServers": {
\t\t"web": {"url": "http://example.invalid//a,]", "oriel": 1} // The web.
\t\t// "old": {}
\t},
\t"last": [1.50, 2,],
}
"""
COMMENTED_TOML = '''# Mine.
model = "därk"  # The model.
prompt = """
[mcp_servers.oriel]
"""

[mcp_servers.web]
args = [
  ["a"],  # Nested.
]
env = {
  A = "TOML 1.1",
}

# About the project.
[projects."/a b"]
trust_level = "trusted"
'''


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The home folder."""
    folders = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
    for name in ("DISPLAY", *folders, *DISPLAY_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path / "user"
    (folder / "bin").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return folder


@pytest.fixture
def install(user, capsys, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def run(*words, status=0):
        assert main(["install", *map(str, words)]) == status
        return capsys.readouterr()

    return run


def written(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def servers_in(path, table="mcpServers"):
    text = path.read_text(encoding="utf-8-sig")
    return tomli.loads(text).get("mcp_servers", {}) if path.suffix == ".toml" else jsonc.loads(text)[table]


def stand_in(user, name, script=STAND_IN):
    written(user / "bin" / name, script.format(python=sys.executable)).chmod(0o755)
    return user / "bin" / f"{name}.json"


@pytest.mark.parametrize(
    ("client", "options"),
    [
        ("claude-code", "--model claude --mode picture --guard off"),
        ("claude-desktop", "--model claude --mode picture"),
        ("cursor", "--model any --mode picture --guard off"),
        ("lm-studio", "--model any --mode text"),
    ],
)
def test_each_client_gets_what_fits_it_and_is_told_of_the_recording(install, user, monkeypatch, client, options):
    monkeypatch.delenv("ORIEL_HOME")
    path = user / FILES[client]
    assert "was not mounted" in install(client, "--undo").out
    assert not path.exists()
    said = install(CLIENTS[client].title).out
    assert f"Your screen will be recorded whenever {CLIENTS[client].title} is running" in said
    assert "24 hours" in said
    assert "no screen to record" in said
    args = f"-P -m oriel serve --record {options}".split()
    assert servers_in(path) == {"oriel": {"command": sys.executable, "args": args, "env": {}}}
    assert path.stat().st_mode & 0o777 == 0o600
    assert "is removed" in install(client, "--undo").out
    assert servers_in(path) == {}


def test_clients_with_a_shape_of_their_own_get_it_and_none_is_trusted_silently(install, user, monkeypatch):
    monkeypatch.delenv("ORIEL_HOME")
    desktop = {"DISPLAY": ":9"}
    monkeypatch.setenv("DISPLAY", ":9")
    monkeypatch.setenv("XAUTHORITY", "/scratch/renamed-at-each-login")

    def standard(model, *more):
        args = f"-P -m oriel serve --record --model {model} --mode picture --guard off".split()
        return {"command": sys.executable, "args": [*args, *more], "env": desktop}

    codex = {"required": True, "omit_tools_from": ["code_mode", "deferred"]}
    codex |= {"env_vars": ["XAUTHORITY"], "startup_timeout_sec": 60}
    command = [sys.executable, *standard("any")["args"]]
    expected = {
        "codex": ("mcpServers", standard("openai", "--stay-up") | codex, "does not ask"),
        "gemini-cli": ("mcpServers", standard("gemini") | {"env": desktop | {"XAUTHORITY": "$XAUTHORITY"}}, "headless"),
        "opencode": ("mcp", {"type": "local", "command": command, "environment": desktop}, "does not ask"),
        "vscode": ("servers", standard("any") | {"type": "stdio"}, "Restart VS Code"),
    }
    stand_in(user, "codex")  # Its command cannot write that entry.
    for client, (table, entry, said) in expected.items():
        assert json.loads(install(client, "--print").out) == {table: {"oriel": entry}}
        assert said in install(CLIENTS[client].title).out
        assert servers_in(user / FILES[client], table) == {"oriel": entry}
        assert "is removed" in install(client, "--undo").out
        assert servers_in(user / FILES[client], table) == {}
    assert "[mcp_servers.oriel]" in install("codex", "--print").err


def test_of_a_clients_several_files_the_one_in_use_is_edited(install, user):
    mine = written(user / ".config/opencode/opencode.jsonc", '{\n  "mcp": {} // Mine.\n}\n')
    install("opencode")
    assert list(mine.parent.iterdir()) == [mine]
    other = written(user / FILES["opencode"], "{}")
    install("opencode", "--model", "qwen")
    assert "qwen" in servers_in(mine, "mcp")["oriel"]["command"]
    assert other.read_text() == "{}"
    other.write_bytes(mine.read_bytes())
    install("opencode", "--undo")
    assert mine.read_text() == other.read_text() == '{\n  "mcp": {} // Mine.\n}\n'
    (user / ".config/Code - Insiders/User").mkdir(parents=True)
    assert "Insiders" in install("vscode").out


def test_with_no_name_each_client_that_is_found_is_offered(install, user, monkeypatch):
    def typing(answers, *words):
        monkeypatch.setattr("sys.stdin", Mock(isatty=lambda: True, readline=io.StringIO(answers).readline))
        return install(*words).out

    assert "No client was found" in install(status=1).err
    stand_in(user, "gemini")
    (user / ".cursor").mkdir()
    written(user / FILES["vscode"], "")
    written(user / FILES["codex"], "broken")
    listed = install().out
    assert re.findall(r"oriel install ([\w-]+)", listed) == ["cursor", "gemini-cli", "vscode"]
    assert re.search("Codex .*left as it is.*Nothing was changed", listed, re.DOTALL)
    said = typing("\nY\nyes\n")
    assert said.index("Your screen will be recorded") < said.index("Mount Oriel in Cursor?")
    assert "whenever Gemini CLI or VS Code is running" in said
    assert not (user / FILES["cursor"]).exists()
    assert re.findall(r"Mount Oriel in (.*?)\?", typing("")) == ["Cursor"]
    assert "removed from VS Code" in typing("n\ny\n", "--undo")
    assert "oriel" in servers_in(user / FILES["gemini-cli"])
    assert servers_in(user / FILES["vscode"], "servers") == {}


def test_wayland_is_asked_about_once(install, user, home, monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-9")
    monkeypatch.setattr("sys.stdin", Mock(isatty=lambda: True, readline=lambda: "y\n"))
    assert "Wayland does not tell" in install("cursor").err
    assert not install("vscode").err
    assert "accept_unlisted = true" in (home / "oriel.toml").read_text()


def test_print_gives_plain_json_and_wayland_gets_no_variable_that_a_login_changes(install, user, home, monkeypatch):
    for name, value in DISPLAY_VARIABLES.items():
        monkeypatch.setenv(name, value)
    written(home / "oriel.toml", 'model = "qwen"\ndecks = ["screen", "door=rtsp://me:secret@example.invalid/a"]')
    printed = install("--print", "--mode", "both")
    entry = json.loads(printed.out)["mcpServers"]["oriel"]
    assert entry["args"][4:] == ["--record", "--model", "qwen", "--mode", "both", "--home", str(home)]
    assert entry["env"] == {name: value for name, value in DISPLAY_VARIABLES.items() if name != "XAUTHORITY"}
    assert "Your decks (screen, door) will be recorded" in printed.err
    assert "secret" not in printed.out + printed.err
    assert list(user.iterdir()) == [user / "bin"]


def test_claude_codes_own_command_is_used_and_may_be_repeated(install, user, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", ":9")
    client, kept, store = "claude-code", stand_in(user, "claude"), tmp_path / 'a "b" $(c); é'
    install(client)
    assert "mcp add" in install(client, "--model", "qwen", "--home", store).out
    server = f"-P -m oriel serve --record --model qwen --mode picture --guard off --home {shlex.quote(str(store))}"
    added = ["mcp", "add", "--scope", "user", "oriel", "--env", "DISPLAY=:9", "--", sys.executable]
    assert json.loads(kept.read_text()) == [*added, *shlex.split(server)]
    assert "is removed" in install(client, "--undo").out
    assert "was not mounted" in install(client, "--undo").out
    assert not kept.exists()
    assert not (user / FILES[client]).exists()


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("client", "text"), [("cursor", COMMENTED_JSON), ("codex", COMMENTED_TOML)])
def test_a_users_file_keeps_all_else_and_undo_restores_it(install, user, tmp_path, client, text, ending, mark):
    original = mark + text.replace("\n", ending).encode()
    target, link = written(user / "dotfiles" / "mine", original), user / FILES[client]
    target.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(target)
    store = tmp_path / 'a "b" \\ é \N{EYES}'
    install(client)
    with target.open("rb") as reader:
        before = target.read_bytes()
        install(client, "--home", store)
        assert reader.read() == before  # Replaced, not written over.
    assert list(servers_in(link)) == ["web", "oriel"]
    assert servers_in(link)["oriel"]["args"].count(str(store)) == 1
    edited = target.read_bytes()
    assert edited.startswith(original[:20])
    assert set(re.findall(rb"\r?\n", edited)) == {ending.encode()}
    install(client, "--undo")
    assert (target.read_bytes(), target.stat().st_mode & 0o777, link.is_symlink()) == (original, 0o640, True)
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    "entry",
    [
        '[mcp_servers.oriel]\ncommand = "old"\n[mcp_servers."oriel".env]\nA = "b"\n',
        '[mcp_servers]\noriel = {command = "old"}\n',
        'mcp_servers.oriel.command = "old"\n',
    ],
)
def test_an_older_toml_entry_is_replaced_and_the_comment_below_it_stays(install, user, entry):
    path = written(user / FILES["codex"], f"{entry}# About b.\n[b]\nc = 1")
    install("codex")
    assert servers_in(path)["oriel"]["command"] == sys.executable
    assert "# About b.\n[b]\nc = 1\n" in path.read_text()


@given(st.lists(st.sampled_from(["", " ", "\n", "\n  ", " // c\n", " /* c */ "]), min_size=12, max_size=12), st.data())
def test_json_comments_survive_wherever_they_stand(gaps, data):
    names = data.draw(st.permutations(["a", "b", "oriel"]))[: data.draw(st.integers(0, 3))]
    members = [f'{gaps.pop()}"{name}": {{"n": 1}}{gaps.pop()}' for name in names]
    comma = "," if names and data.draw(st.booleans()) else ""
    text = f'{gaps.pop()}{{"mcpServers":{gaps.pop()}{{{",".join(members)}{comma}{gaps.pop()}}}{gaps.pop()}}}'
    others = {name: {"n": 1} for name in names if name != "oriel"}
    added = jsonc.with_member(text, "mcpServers", "oriel", {"n": 2})
    assert jsonc.loads(added) == {"mcpServers": others | {"oriel": {"n": 2}}}
    for edited in (jsonc.without_member(source, "mcpServers", "oriel") for source in (text, added)):
        assert jsonc.loads(edited) == {"mcpServers": others}
        assert re.findall(r"// c|/\* c \*/", edited) == re.findall(r"// c|/\* c \*/", text)


@pytest.mark.parametrize(
    ("client", "data", "why"),
    [
        ("cursor", b'// c\n{"mcpServers": {"a": }}', "as JSON.*line 2 column 22"),
        ("cursor", b'{"mcpServers": []}', "servers by name"),
        ("cursor", b"[]", "servers by name"),
        ("cursor", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", b"a = 1\nb = \n", "as TOML.*line 2"),
        ("codex", b'mcp_servers = {a = {command = "b"}}', "cannot change safely"),
    ],
)
def test_a_file_that_cannot_be_edited_is_left_untouched(install, user, client, data, why):
    path = written(user / FILES[client], data)
    assert re.search(f"{re.escape(str(path))} was left as it is: .*{why}.*--print", install(client, status=1).err)
    assert path.read_bytes() == data


def test_mistakes_and_a_failing_client_are_explained(install, user):
    stand_in(user, "claude", "#!{python} -S\nimport sys; sys.exit('bad\\nconfig')")
    assert 'failed with status 1: "bad config"' in install("claude-code", status=1).err
    assert "cursor, gemini-cli" in install("emacs", status=1).err
    assert "no price profile" in install("cursor", "--model", "nope", status=1).err
    for client, variable in {"cursor": "${HOME}", "gemini": "$HOME", "opencode": "{env:HOME}"}.items():
        assert "would not pass on" in install(client, "--home", user / variable, status=1).err
    assert list(user.iterdir()) == [user / "bin"]


def test_a_text_client_is_warned_when_nothing_can_read_text(install, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    assert re.search("needs the extra `text`.* can run `.* install .*text", install("lm-studio").out)
    assert "needs the extra" not in install("cursor").out


def test_folders_that_clients_have_moved_are_followed(install, user, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(user / "a"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user / "b"))
    written(user / ".lmstudio-home-pointer", f"{user / 'c'}\n")
    monkeypatch.setenv("GEMINI_CLI_HOME", str(user / "d"))
    moved = {"codex": "a/config.toml", "claude-code": "b/.claude.json", "lm-studio": "c/mcp.json"}
    for client, path in (moved | {"gemini-cli": "d/.gemini/settings.json"}).items():
        install(client)
        assert "oriel" in servers_in(user / path)


@pytest.fixture
def display():
    with xvfb() as name:
        yield name


def test_the_server_starts_and_records_from_what_was_written(display, install, user, home, monkeypatch):
    with monkeypatch.context() as desktop:
        desktop.setenv("DISPLAY", display)
        desktop.setenv("XAUTHORITY", str(user / "xauth"))
        assert "Warning" not in install("cursor").out
        assert "XAUTHORITY" not in install("claude-code", "--print").out
    entry = servers_in(user / FILES["cursor"])["oriel"]
    assert entry["env"] == {"DISPLAY": display, "XAUTHORITY": str(user / "xauth")}
    written(user / "project" / "oriel.py", "raise SystemExit('not the real one')")
    client = Client(StdioServerParameters(**entry, cwd=user / "project"))
    try:
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            eventually(lambda: any(writer.session for writer in writers(home)))
            look = Mount(portal, client).call("look")
    finally:
        oriel("stop", check=False)
    assert pixels(look).shape == (720, 1280, 3)
    assert "spoilers" not in look.text


def test_the_commands_in_the_manual_run(install, user):
    (user / ".cursor").mkdir()
    manual = (Path(__file__).parents[2] / "docs" / "clients.md").read_text(encoding="utf-8")
    commands = re.findall(r"^oriel install(.*)", manual, re.MULTILINE)
    assert len(commands) >= 3
    for command in commands:
        assert install(*shlex.split(command, comments=True)).out
    assert all(f"`{name}`" in manual for name in CLIENTS)
