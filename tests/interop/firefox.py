"""Real Firefox, driven through Marionette, its own remote protocol, since Playwright drives only a patched build."""

import json
import socket
from contextlib import contextmanager
from itertools import count

from tests.support.rigs import PATIENCE_S, eventually, free_port, running

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's name for a reference.
KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011", "Right": "\ue014", "Down": "\ue015"}
FIND = """const [selector, words] = arguments;
    const seen = (part) => part.checkVisibility({ visibilityProperty: true }) && !part.matches(":disabled");
    return [...document.querySelectorAll(selector)].find((part) => seen(part) && part.textContent.includes(words));"""


class Firefox:
    """One tab."""

    def __init__(self, stream):
        self._stream, self._ids = stream, count(1)
        self._receive()  # Its greeting.
        self.send("NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, next(self._ids), f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value", result) if isinstance(result, dict) else result

    def _receive(self):
        digits = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(digits)))

    def run(self, script, *arguments):
        return self.send("ExecuteScript", script=script, args=arguments, sandbox=None)

    def find(self, selector, words=""):
        """Waits for such an element that holds these words to be on show."""
        return eventually(lambda: self.run(FIND, selector, words))

    def click(self, selector, words=""):
        self.send("ElementClick", id=self.find(selector, words)[ELEMENT])

    def press(self, *keys):
        strokes = [{"type": way, "value": KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])


@contextmanager
def firefox(folder):
    """With a new profile in `folder`, where it also saves downloads. It looks up no names."""
    port = free_port()
    preferences = {
        "marionette.port": port,
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "browser.download.alwaysOpenPanel": False,
    }
    (profile := folder / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    with running("firefox-esr", "--headless", "--marionette", "--profile", profile, env={"HOME": str(folder)}):
        eventually((profile / "MarionetteActivePort").exists)
        with socket.create_connection(("127.0.0.1", port), 2 * PATIENCE_S) as link, link.makefile("rwb") as stream:
            yield Firefox(stream)
