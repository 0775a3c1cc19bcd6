"""Claude Code, Codex, Gemini CLI and opencode, each taken through install, look, replay, crop and undo."""

import json
import re
import shlex

import pytest

from oriel.store import locks
from tests.interop.sandbox import URL, sandbox, strings
from tests.support.helpers import writers

PROMPT = "What is on my screen?"
HEADLESS = {
    "claude-code": ["claude", "-p", PROMPT],
    "codex": ["codex", "exec", "--skip-git-repo-check", PROMPT],
    "gemini-cli": ["gemini", "-m", "gemini-3.1-pro-preview", "-p", PROMPT],
    "opencode": ["opencode", "run", "--pure", "--title", "test", PROMPT],
}
CODEX = f"""\
model_provider = "stand-in"  # Mine.
check_for_update_on_startup = false
analytics.enabled = false
model_providers.stand-in = {{name = "stand-in", base_url = "{URL}/v1", env_key = "STAND_IN_KEY"}}
"""
GEMINI = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "telemetry": {"enabled": False},
}
OPENCODE = {"share": "disabled", "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1", "apiKey": "made-up"}}}}
SETTINGS = {
    ".codex/config.toml": CODEX,
    ".gemini/settings.json": json.dumps(GEMINI, indent=2),
    ".config/opencode/opencode.jsonc": "// Mine.\n" + json.dumps(OPENCODE, indent=2),
}


@pytest.mark.parametrize("client", HEADLESS)
def test_a_real_client_gives_its_model_what_was_audited(client, tmp_path):
    with sandbox(tmp_path) as user:
        for name, text in SETTINGS.items():
            (user.home / name).parent.mkdir(parents=True)
            (user.home / name).write_text(text)
        said = user.oriel("install", client)
        assert "Warning" not in said
        needed = shlex.split("".join(re.findall(r"so give it `(.*)`", said)))
        with locks.want_recording(user.store):  # As another client's server does.
            user.run(*HEADLESS[client], *needed)
            assert [writer.session for writer in writers(user.store)] == [1], "The recorder ended with the client."
        user.assert_model_got_what_was_audited()
        assert "is removed" in user.oriel("install", client, "--undo")
        user.run(*HEADLESS[client])
        assert not re.search(r"oriel_+look|Oriel shows", "\n".join(strings(user.requests())))
