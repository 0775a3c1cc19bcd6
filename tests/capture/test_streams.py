import itertools
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

import pytest

from oriel import Recorder
from oriel.capture import feed
from oriel.capture.ffmpeg import LiveEdge
from oriel.capture.source import SourceUnavailable
from oriel.store.store import Store
from oriel.store.writers import live_writers
from tests.support import rigs
from tests.support.capture import GREEN, RED, filmed, jpeg_of, opened, read_until, where


@pytest.fixture
def server() -> Iterator[rigs.MediaServer]:
    with rigs.mediamtx() as server:
        yield server


def failure(action, capfd=None) -> str:
    """The message, once it is sure that no secret came with it."""
    with pytest.raises(SourceUnavailable) as caught:
        action()
    assert caught.value.__context__ is None
    assert "s3cret" not in "".join(traceback.format_exception_only(caught.value))
    assert not capfd or capfd.readouterr() == ("", "")
    return str(caught.value)


def read_all(source) -> None:
    rigs.eventually(lambda: source.read() is None)


def files_in(folder: Path):
    def answer(request):
        body = (folder / request.path.lstrip("/")).read_bytes()
        request.send_response(200)
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        request.wfile.write(body)

    return answer


def green_segment(folder: Path) -> Path:
    picture = ["-f", "lavfi", "-i", f"color={GREEN:#08x}:s=320x240:d=0.3", "-c:v", "libx264"]
    subprocess.run(
        [rigs.need("ffmpeg"), "-v", "error", *picture, folder / "green.ts"], check=True, timeout=rigs.PATIENCE_S
    )
    return folder / "green.ts"


def write_playlist(folder: Path, segment: object) -> None:
    (folder / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.3,\n{segment}\n#EXT-X-ENDLIST\n")


def test_each_refusal_is_named_without_the_password(server, capfd):
    assert "404" in failure(lambda: opened(server.url("nobody")), capfd)
    assert "refused the login" in failure(lambda: opened(server.url("nobody", "s3cret-but-wrong")), capfd)
    server.process.kill()
    server.process.wait(rigs.PATIENCE_S)
    assert "refused the connection" in failure(lambda: opened(server.url("nobody")), capfd)


def test_no_secret_of_a_url_is_in_any_byte_of_the_store(home, eyes):
    with rigs.web_server(lambda request: rigs.send_mjpeg(request, filmed(GREEN))) as url:
        secret = url.replace("://", "://me:s3cret@") + "/s3cret?key=s3cret"
        with Recorder([f"door={secret}", f"broken={secret.replace('http', 'https')}"], home=home), Store(home) as store:
            rigs.eventually(lambda: any(writer.trouble for writer in live_writers(store)))
            eyes.look(deck="door")
            eyes.sessions()
            # By another process: closing a database's file in this one would drop SQLite's locks.
            stored = subprocess.check_output(
                ["find", home, "-type", "f", "-exec", "cat", "{}", "+"], timeout=rigs.PATIENCE_S
            )
    assert url.encode() in stored
    assert b"s3cret" not in stored


def test_a_dropped_publisher_is_a_drop_and_the_stream_opens_again(server, capfd):
    with server.publishing("desk") as publisher, opened(server.url("desk")) as source:
        publisher.kill()
        assert "has ended" in failure(lambda: read_all(source), capfd)
    server.log.write_text("")
    with server.publishing("desk", f"color={RED:#08x}"), opened(server.url("desk")) as source:
        assert where(source.read(), RED).all()


def test_a_frozen_server_does_not_block_a_read_for_ever(server, monkeypatch):
    with server.publishing("desk"), opened(server.url("desk")) as source:
        monkeypatch.setattr(feed, "STALL_S", 0.3)
        server.process.send_signal(signal.SIGSTOP)
        assert "stopped sending" in failure(lambda: read_all(source))
        server.process.kill()


def test_a_server_that_never_answers_does_not_block_opening_for_ever(monkeypatch):
    monkeypatch.setattr(feed, "OPENING_S", 0.2)
    over = threading.Event()
    with rigs.web_server(lambda _: over.wait(2 * rigs.PATIENCE_S)) as url:
        assert "stopped sending" in failure(lambda: opened(f"{url}/?key=s3cret"))
        over.set()


def test_rtsps_needs_a_trusted_certificate(server, monkeypatch):
    url = (
        server.url("desk")
        .replace("rtsp:", "rtsps:")
        .replace(f"127.0.0.1:{server.port}", f"localhost:{server.tls_port}")
    )
    with server.publishing("desk"):
        assert "certificate" in failure(lambda: opened(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        with opened(url) as source:
            assert source.read().pixels.size == (320, 240)


@pytest.mark.parametrize(("name", "trusted"), [("localhost", True), ("localhost", False), ("other.test", True)])
def test_https_needs_a_trusted_certificate_for_that_host(tmp_path, monkeypatch, name, trusted):
    tls = rigs.certificate(tmp_path, name)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(tls[0]))
    with rigs.web_server(lambda request: rigs.send_mjpeg(request, filmed(GREEN)), tls) as url:
        if trusted and name == "localhost":
            with opened(url) as source:
                assert where(source.read(), GREEN).all()
        else:
            assert "certificate" in failure(lambda: opened(url))


@pytest.mark.parametrize("scheme", ["https", "rtsps", "rtmps"])
def test_an_encrypted_stream_is_tried_through_the_proxy_that_the_user_set(monkeypatch, capfd, scheme):
    with rigs.web_server(lambda request: None) as proxy:  # It does not know CONNECT.
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert "5XX" in failure(lambda: opened(proxy.replace("http", scheme) + "/live/s3cret"), capfd)


def test_a_playlist_plays_to_its_end(tmp_path):
    write_playlist(tmp_path, green_segment(tmp_path).name)
    with rigs.web_server(files_in(tmp_path)) as url, opened(f"{url}/list.m3u8") as source:
        assert where(source.read(), GREEN).all()
        read_all(source)


def test_a_playlist_cannot_name_a_local_file(tmp_path):
    write_playlist(tmp_path, green_segment(tmp_path).as_uri())
    with rigs.web_server(files_in(tmp_path)) as url:
        assert "not a video" in failure(lambda: opened(f"{url}/list.m3u8"))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_playlist_cannot_lead_to_an_untrusted_server(tmp_path, monkeypatch, scheme):
    trusted = rigs.certificate(green_segment(tmp_path).parent)
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted[0]))
    with rigs.web_server(files_in(tmp_path), rigs.certificate(tmp_path, "other.test")) as untrusted:
        write_playlist(tmp_path, f"{untrusted}/green.ts")
        with rigs.web_server(files_in(tmp_path), trusted if scheme == "https" else None) as url:
            assert ("through MediaMTX" if scheme == "https" else "not a video") in failure(
                lambda: opened(f"{url}/list.m3u8")
            )


def test_a_web_page_is_not_a_stream(tmp_path):
    (tmp_path / "index.html").write_text("<html>Log in</html>")
    with rigs.web_server(files_in(tmp_path)) as url:
        assert "not that of a web page" in failure(lambda: opened(f"{url}/index.html"))


def test_a_damaged_picture_does_not_end_a_stream():
    def pictures():
        yield from itertools.islice(filmed(RED), 5)
        yield jpeg_of(RED)[:100]
        time.sleep(0.05)
        yield from filmed(GREEN)

    with rigs.web_server(lambda request: rigs.send_mjpeg(request, pictures())) as url, opened(url) as source:
        assert where(read_until(source, GREEN), GREEN).all()


def test_packets_that_sat_in_a_buffer_are_not_current():
    edge = LiveEdge()
    opening = [(0, 3), (0, 2), (0, 1), (0.03, 0.1), (0, 0.1)]
    assert [edge.is_current(*packet) for packet in opening] == [False, False, False, True, True]
    after_suspension = [(30, 30), (0, 20), (0, 10), (0, 0.3)]
    assert [edge.is_current(*packet) for packet in after_suspension] == [False, False, False, True]


def test_a_slow_sender_with_a_wrong_clock_stays_current():
    edge = LiveEdge()
    assert [edge.is_current(2, lag_s) for lag_s in (0, 2, 4, 6)][1:] == [True] * 3
