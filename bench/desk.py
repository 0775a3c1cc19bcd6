"""Seeded desk work on a real X screen: typing, terminal output, some scrolling and some switching."""

import argparse
import inspect
import itertools
import random
import re
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.rigs import eventually, need, running

WINDOWS = {
    "pager": ("170x54", (200, 60), "#fdf6e3", "#30343a"),
    "editor": ("112x58", (10, 20), "#1e2230", "#d8dee9"),
    "terminal": ("108x44", (1030, 200), "#101014", "#c0c0c0"),
}
SOURCE = [line[:100] for line in inspect.getsource(argparse).splitlines()]


def _coloured(line):
    words = re.sub(r"\b(def|class|if|for|return|in|not|else)\b", "\033[35m\\1\033[0m", line)
    return re.sub(r"('[^']*'|#.*)", "\033[32m\\1\033[0m", words)


class Desk:
    def __init__(self, display, terminals, seed):
        self._env, self._terminals, self._rng = {"DISPLAY": display}, terminals, random.Random(seed)
        self._lines = itertools.cycle(SOURCE[self._rng.randrange(1000) :])
        self._done = threading.Event()
        for name, rows in (("pager", 54), ("editor", 35), ("terminal", 30)):
            self._print(name, rows)

    def working(self):
        return self._doing(self._work)

    def typing(self):
        return self._doing(self._keep_typing)

    @contextmanager
    def _doing(self, work):
        worker = threading.Thread(target=work)
        self._done.clear()
        worker.start()
        try:
            yield
        finally:
            self._done.set()
            worker.join()

    def _work(self):
        for step in itertools.cycle([self._type, self._build, self._type, self._read]):
            step()
            if self._done.wait(self._rng.uniform(0.5, 2.5)):
                return

    def _keep_typing(self):
        while not self._done.is_set():
            self._type()

    def _type(self):
        for letter in next(line for line in self._lines if len(line.strip()) > 25).strip()[:40] + "\n":
            self._terminals["editor"].write(letter.encode())
            self._done.wait(self._rng.uniform(0.06, 0.25))

    def _build(self):
        for _ in range(8):
            self._print("terminal", self._rng.randint(1, 4))
            self._done.wait(self._rng.uniform(0.1, 0.6))

    def _read(self):
        self._raise("pager")
        for _ in range(2):
            self._done.wait(1.5)
            for _ in range(6):
                self._print("pager", 3)
                self._done.wait(0.08)
        self._done.wait(1.5)
        self._raise("editor")
        self._raise("terminal")

    def _print(self, name, rows):
        lines = (f"{_coloured(line)}\n".encode() for line in itertools.islice(self._lines, rows))
        self._terminals[name].write(b"".join(lines))

    def _raise(self, name):
        subprocess.run([need("xdotool"), "search", "--name", f"^{name}$", "windowraise"], env=self._env, check=True)


@contextmanager
def desk(display, seed=1, scale=1):
    """Three terminals with text in them, which stay still until `working` is entered."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        subprocess.run([need("xsetroot"), "-display", display, "-solid", "#3a5a80"], check=True)
        terminals = {}
        for name, (cells, (x, y), background, ink) in WINDOWS.items():
            named, font = Path(folder, name), ("-fa", "Monospace", "-fs", 10 * scale)
            looks = ("-T", name, "-geometry", f"{cells}+{scale * x}+{scale * y}", "-bg", background, "-fg", ink, *font)
            stack.enter_context(running("xterm", *looks, "-e", f"tty > {named}; sleep inf", env={"DISPLAY": display}))
            device = eventually(lambda named=named: named.exists() and named.read_text().strip())
            terminals[name] = stack.enter_context(Path(device).open("wb", buffering=0))
        yield Desk(display, terminals, seed)
