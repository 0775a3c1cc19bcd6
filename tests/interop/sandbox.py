"""Where real clients are run: only the copies in .interop/, with a scratch home, made-up keys and no network."""

import base64
import json
import os
import shutil
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from oriel import Eyes
from oriel.server.tools import INSTRUCTIONS
from tests.interop import vendor
from tests.support.helpers import NO_BUSES, ORIEL, oriel
from tests.support.rigs import need, running, xvfb

INSTALLED = Path(__file__).parents[2] / ".interop"
URL = f"http://127.0.0.1:{vendor.PORT}"
COMMAND_SECONDS = 240
TICKING = "for n in $(seq 3000); do echo Ready to be seen $n; sleep 0.4; done"
PROGRAMS = {
    "claude": "node_modules/@anthropic-ai/claude-code-linux-*/claude",
    "codex": "node_modules/@openai/codex/bin/codex.js",
    "gemini": "node_modules/@google/gemini-cli/bundle/gemini.js",
    "opencode": "node_modules/opencode-linux-*/bin/opencode",
    "node": "node/bin/node",
}
VARIABLES = {
    "ANTHROPIC_API_KEY": "made-up",
    "ANTHROPIC_BASE_URL": URL,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "GEMINI_API_KEY": "made-up",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GOOGLE_GEMINI_BASE_URL": URL,
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "STAND_IN_KEY": "made-up",
    "LANG": "C.UTF-8",
}


@dataclass(frozen=True)
class Sandbox:
    """A user with a desktop and the four clients."""

    home: Path
    env: dict[str, str]

    @property
    def store(self):
        return self.home / ".local" / "share" / "oriel"

    def run(self, *command):
        """What it printed. Each command gets a new network namespace, with the stand-in vendor in it."""
        unshare = [need("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
        words = [*unshare, sys.executable, "-P", vendor.__file__, self.home / "requests.json", *command]
        with (self.home / "said").open("w+") as said:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": said, "stderr": said}
            with subprocess.Popen(words, cwd=self.home / "project", env=self.env, **quiet) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(COMMAND_SECONDS)
                if process.poll() is None:
                    for stuck in psutil.Process(process.pid).children(recursive=True):
                        stuck.kill()
            said.seek(0)
            assert not process.returncode, said.read()
            return said.read()

    def oriel(self, *words):
        return self.run(*ORIEL, *words)

    def requests(self):
        """Those of the last command."""
        return json.loads((self.home / "requests.json").read_text())

    def assert_model_got_what_was_audited(self):
        last = self.requests()[-1]
        texts, pictures = list(strings(last)), [base64.b64decode(data) for data in images(last)]
        assert any(INSTRUCTIONS in text for text in texts)
        with Eyes(self.store) as eyes:
            answers = [eyes.audit(look_id) for look_id in (1, 2, 3)]
        assert [answer.meta["action"] for answer in answers] == ["look", "replay", "crop"]
        assert answers[0].jpeg and answers[2].jpeg  # A replay has none if nothing had changed yet.
        assert pictures == [answer.jpeg for answer in answers if answer.jpeg]
        for answer in answers:
            assert any(answer.text in text for text in texts)
        assert sum("/9j/" in text for text in texts) == len(pictures), "A picture was also sent as text."


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)


def images(value):
    """The base64 of each part that one of the three APIs takes for a JPEG."""
    match value:
        case {"type": "image", "source": {"media_type": "image/jpeg", "data": data}}:
            yield data
        case {"type": "input_image", "image_url": url}:
            yield url.removeprefix("data:image/jpeg;base64,")
        case {"inlineData": {"mimeType": "image/jpeg", "data": data}}:
            yield data
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from images(part)


@contextmanager
def sandbox(folder):
    home, programs, temporary = folder / "home", folder / "bin", folder / "tmp"
    for made in (home / "project", programs, temporary):
        made.mkdir(parents=True)
    for name, pattern in PROGRAMS.items():
        (programs / name).symlink_to(max(path for path in INSTALLED.glob(pattern) if "musl" not in str(path)))
    shutil.copytree(os.environ["TIKTOKEN_CACHE_DIR"], home / ".cache" / "oriel-tiktoken")
    # The display wants a cookie, so a server sees it only if XAUTHORITY gets through the client.
    cookie, fields = folder / "cookie", (b"", b"", b"MIT-MAGIC-COOKIE-1", os.urandom(16))
    cookie.write_bytes(b"\xff\xff" + b"".join(struct.pack(">H", len(field)) + field for field in fields))
    with xvfb((1280, 720), "-auth", str(cookie)) as display:
        desktop = {"DISPLAY": display, "XAUTHORITY": str(cookie)}
        paths = {"HOME": str(home), "TMPDIR": str(temporary), "CLAUDE_CODE_TMPDIR": str(temporary)}
        paths["PATH"] = f"{programs}:{Path(need('ip')).parent}:/usr/bin:/bin"
        made = Sandbox(home, VARIABLES | NO_BUSES | desktop | paths)
        with running("xterm", "-fa", "Monospace", "-fs", 18, "-e", TICKING, env=desktop):
            try:
                yield made
            finally:
                oriel("stop", "--home", made.store, check=False)
