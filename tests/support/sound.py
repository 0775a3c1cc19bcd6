"""Speech from espeak-ng, and a sound server of its own whose only microphone plays it."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.rigs import PATIENCE_S, eventually, killed_if_stuck


def spoken(words, path, language="en"):
    subprocess.run(["espeak-ng", "-v", language, "-s", "150", "-w", path, words], check=True, timeout=PATIENCE_S)
    return path


@contextmanager
def virtual_microphone():
    """Yields the environment in which it is the default source. What `paplay` plays there, it hears."""
    with tempfile.TemporaryDirectory(prefix="pulse") as folder:  # A socket's path must be short.
        socket = Path(folder, "socket")
        env = {"PULSE_SERVER": f"unix:{socket}"}
        modules = (
            f"module-native-protocol-unix socket={socket} auth-anonymous=1",
            "module-null-sink sink_name=room norewinds=1",
            "module-remap-source master=room.monitor source_name=virtual_mic",
        )
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", "--log-level=0"]
        own = os.environ | dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), folder)
        with subprocess.Popen([*command, *(f"--load={one}" for one in modules)], env=own) as server:
            try:
                eventually(lambda: socket.exists() and not pactl(env, "set-default-source", "virtual_mic").returncode)
                yield env
            finally:
                server.terminate()
                with killed_if_stuck(server):
                    server.wait()


def pactl(env, *words):
    return subprocess.run(["pactl", *words], env=os.environ | env, capture_output=True, text=True, timeout=PATIENCE_S)


def play(env, path):
    subprocess.run(["paplay", "--latency-msec=100", path], env=os.environ | env, check=True, timeout=PATIENCE_S)
