"""A stand-in for Hugging Face that serves reading networks in PaddlePaddle's format. They do not really read."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


def _field(number, value):
    """In protobuf's wire format."""
    if isinstance(value, int):
        return bytes([number << 3]) + _varint(value)
    value = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2]) + _varint(len(value)) + value


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def model_files(text, *, on_dark=False):
    """A network that sees this text, from left to right, in any picture that is light (or dark), and else nothing."""
    alphabet = sorted(set(text) - {" "})
    kinds = ["", *alphabet, " "]
    logits = np.zeros((1, 2 * len(text) + 1, len(kinds)), np.float32)
    for at, letter in enumerate(text):
        logits[0, 2 * at + 1, [0, kinds.index(letter)]] = (100, -100) if on_dark else (-100, 100)
    blank = np.zeros_like(logits)
    blank[..., 0] = 20

    def tensor(name, array):
        dims = b"".join(_field(1, side) for side in array.shape)
        return _field(5, dims + _field(2, 1) + _field(8, name) + _field(9, array.tobytes()))

    def node(kind, inputs, output, attributes=b""):
        return _field(
            1, b"".join(_field(1, name) for name in inputs) + _field(2, output) + _field(4, kind) + attributes
        )

    floats = _field(2, _field(1, _field(1, 1)))
    graph = [
        node("ReduceMean", ["x"], "shade", _field(5, _field(1, "keepdims") + _field(3, 0) + b"\xa0\x01\x02")),
        node("Mul", ["shade", "logits"], "seen"),
        node("Add", ["seen", "blank"], "sum"),
        node("Softmax", ["sum"], "y"),
        tensor("logits", logits),
        tensor("blank", blank),
        _field(11, _field(1, "x") + floats),
        _field(12, _field(1, "y") + floats),
    ]
    return {
        "inference.onnx": _field(1, 8) + _field(7, b"".join(graph)) + _field(8, _field(2, 13)),
        "inference.yml": json.dumps({"PostProcess": {"character_dict": alphabet}}, ensure_ascii=False).encode(),
    }


@contextmanager
def serving(models):
    """Gives its address, and the list of the files that have been downloaded. `models` has each one's files."""
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            model, _, name = self.path[1:].partition("/resolve/main/")
            body = models.get(model, {}).get(name, b"")
            self.send_response(200 if body else 403)
            self.send_header("X-Repo-Commit", "c" * 40)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            if body := self.do_HEAD():
                fetched.append(self.path)
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", fetched
        finally:
            server.shutdown()
