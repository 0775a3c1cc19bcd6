"""Real parts for tests, each started on this machine alone and stopped on leaving its `with` block."""

import json
import os
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import pytest

T = TypeVar("T")

PATIENCE_S = 30


def need(program: str) -> str:
    """The program's path. Without it the test is skipped, or fails if ORIEL_NO_SKIPS=1."""
    if path := shutil.which(program):
        return path
    reason = f"needs the program {program}; .ci/install installs it on Debian"
    if os.environ.get("ORIEL_NO_SKIPS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def eventually(attempt: Callable[[], T | None]) -> T:
    """The first true result of `attempt`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"{attempt} never came true"
        time.sleep(0.01)
    return result


@contextmanager
def killed_if_stuck(process: subprocess.Popen) -> Iterator[None]:
    """A deadline for reading a process's output, or waiting for its end."""
    timer = threading.Timer(PATIENCE_S, process.kill)
    timer.start()
    try:
        yield
        assert not timer.finished.is_set(), f"{process.args} was stuck"
    finally:
        timer.cancel()
        timer.join(PATIENCE_S)


def next_line(process: subprocess.Popen) -> str | bytes:
    with killed_if_stuck(process):
        return process.stdout.readline()


@contextmanager
def running(
    program: str, *arguments: object, env: dict[str, str] | None = None, **options
) -> Iterator[subprocess.Popen]:
    """A program that is stopped, with its children, at the end. `env` adds to the environment."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [need(program), *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | (env or {}), start_new_session=True, **quiet | options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
                os.killpg(process.pid, signal.SIGCONT)
            try:
                process.wait(2)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def xvfb(size: tuple[int, int] = (1920, 1080), *options: str) -> Iterator[str]:
    """An X server's DISPLAY. `options` go to Xvfb; one such as ":7" picks the display."""
    screen = ("-screen", 0, f"{size[0]}x{size[1]}x24")
    private = ("-displayfd", 1, "-nolisten", "tcp", "-noreset")
    with running("Xvfb", *screen, *private, *options, stdout=subprocess.PIPE) as server:
        number = next_line(server).decode().strip()
        assert number, "Xvfb did not start"
        yield f":{number}"


@contextmanager
def window_manager(display: str) -> Iterator[None]:
    """Openbox, which puts each window in a frame with a title bar."""
    with tempfile.TemporaryDirectory() as folder:
        ready = Path(folder, "ready")
        home = {"DISPLAY": display, "HOME": folder, "XDG_CONFIG_HOME": folder, "XDG_CACHE_HOME": folder}
        with running("openbox", "--sm-disable", "--startup", shlex.join(["touch", str(ready)]), env=home):
            eventually(ready.exists)
            yield


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def certificate(folder: Path, host: str = "localhost") -> tuple[Path, Path]:
    """A self-signed certificate and its key."""
    public, key = folder / f"{host}.crt", folder / f"{host}.key"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2"]
    names = ["-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}"]
    command = [need("openssl"), *request, *names, "-out", public, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE_S)
    return public, key


@dataclass(frozen=True)
class MediaServer:
    process: subprocess.Popen
    port: int
    tls_port: int
    certificate: Path
    log: Path
    password: str = "s3cret@pw"

    def url(self, path: str, password: str | None = None) -> str:
        return f"rtsp://oriel:{quote(password or self.password, safe='')}@127.0.0.1:{self.port}/{path}"

    @contextmanager
    def publishing(self, path: str, picture: str = "testsrc2=s=320x240:r=30") -> Iterator[subprocess.Popen]:
        """ffmpeg sending a lavfi picture to `path`."""
        encoding = ("-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-g", 5, "-pix_fmt", "yuv420p")
        sending = ("-f", "rtsp", "-rtsp_transport", "tcp", self.url(path))
        with running("ffmpeg", "-re", "-f", "lavfi", "-i", picture, *encoding, *sending) as publisher:
            eventually(lambda: f"is publishing to path '{path}'" in self.log.read_text())
            yield publisher


@contextmanager
def mediamtx() -> Iterator[MediaServer]:
    """An RTSP and RTSPS server that asks for a login."""
    with tempfile.TemporaryDirectory() as name:
        folder, port, tls_port = Path(name), free_port(), free_port()
        public, key = certificate(folder)
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspsAddress": f"127.0.0.1:{tls_port}",
            "rtspTransports": ["tcp"],
            "rtspEncryption": "optional",
            "rtspServerCert": str(public),
            "rtspServerKey": str(key),
            "authInternalUsers": [{"user": "oriel", "pass": MediaServer.password, "permissions": rights}],
            "paths": {"all_others": {}},
        } | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        log = folder / "log"
        with log.open("w") as output, running("mediamtx", cwd=folder, stdout=output) as process:
            eventually(lambda: "[RTSPS] listener opened" in log.read_text())
            yield MediaServer(process, port, tls_port, public, log)


@contextmanager
def web_server(answer: Callable[[BaseHTTPRequestHandler], None], tls: tuple[Path, Path] | None = None) -> Iterator[str]:
    """The base URL of a server that calls `answer` for each GET. `tls` is a certificate and its key."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            with suppress(OSError):  # The client has gone.
                answer(self)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://localhost:{server.server_port}" if tls else f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def send_mjpeg(request: BaseHTTPRequestHandler, jpegs: Iterable[bytes]) -> None:
    """Answer as a network camera does, with each picture as soon as `jpegs` yields it."""
    request.send_response(200)
    request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
    request.end_headers()
    for jpeg in jpegs:
        request.wfile.write(
            b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
        )


@contextmanager
def session_bus(folder: Path) -> Iterator[str]:
    """The address of a private D-Bus, which starts no service by itself."""
    settings = folder / "bus.conf"
    settings.write_text(
        f"<busconfig><type>session</type><listen>unix:path={folder}/bus</listen><policy context='default'>"
        "<allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>"
    )
    with running("dbus-daemon", "--config-file", settings, "--print-address", stdout=subprocess.PIPE) as daemon:
        yield next_line(daemon).decode().strip()
