"""The example and the manual's code, through the official client, against a mock endpoint on loopback."""

import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import openai
import pytest

from examples import orchestrator

MANUAL = Path(__file__).parents[2] / "docs" / "orchestrators.md"


class Endpoint(BaseHTTPRequestHandler):
    """A model that, given tools, first asks for a crop and for something impossible."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request.get("max_tokens") != 1:  # That only asks whether tools arrive.
            self.server.requests.append(request)
        message = {"role": "assistant", "content": "A red square."}
        if "tools" in request and not any(one["role"] == "tool" for one in request["messages"]):
            asked = {"crop": '{"box": "top-left"}', "frame": '{"at": 9999}'}
            functions = [{"name": name, "arguments": arguments} for name, arguments in asked.items()]
            calls = [{"id": one["name"], "type": "function", "function": one} for one in functions]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        body = json.dumps({"choices": choices, **self.server.figures}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(recorder, monkeypatch):
    frame = np.full((360, 640, 3), 240, np.uint8)
    frame[100:140, 200:240] = 255, 0, 0
    recorder.push("screen", frame)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("no_proxy", "*")
    # The first step of a loop begins both tempos, so a run of one step is enough.
    monkeypatch.setattr(orchestrator.Loop, "run", lambda loop, seconds: (loop.step(0), loop.wait()))
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.figures = [], {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def pictures_in(request):
    return json.dumps(request).count("data:image/jpeg")


def test_the_example_answers_tool_calls_and_shows_the_picture_in_a_last_user_message(endpoint, capsys):
    orchestrator.main(["small", "--url", f"http://127.0.0.1:{endpoint.server_port}/v1"])
    assert [pictures_in(request) for request in endpoint.requests] == [1] * 4
    _, _, _, crop, refusal, last = messages = endpoint.requests[-1]["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "tool", "user"]
    assert (crop["tool_call_id"], refusal["tool_call_id"]) == ("crop", "frame")
    assert "native:0,0,320,180" in crop["content"]
    assert "outside session" in refusal["content"]
    assert last["content"][-1]["type"] == "image_url"
    assert len(re.findall(r"(?:tactical|deliberate), look \d: 'A red square.'", capsys.readouterr().out)) == 2


def test_the_example_gives_the_server_s_figures_and_says_that_it_drops_tools(endpoint, capsys, caplog):
    endpoint.figures = {"usage": {"prompt_tokens": 40}, "timings": {"cache_n": 10, "prompt_n": 30}}
    orchestrator.main(["small", "--url", f"http://127.0.0.1:{endpoint.server_port}/v1"])
    assert ["template drops them" in message for message in caplog.messages] == [True]
    assert ["tools" in request for request in endpoint.requests] == [False, False]
    assert "tactical: prefix reuse 25% by the server's count (10 of 40" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "settings", "pictures"),
    [([], "", 0), (["--send-people"], "", 1), ([], 'people_free_decks = ["screen"]', 1)],
)
def test_a_picture_that_may_show_a_person_stays_here_unless_told(
    endpoint, home, monkeypatch, words, settings, pictures
):
    resolve = socket.getaddrinfo  # The mock goes by another machine's name, and nothing leaves loopback.
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **more: resolve("127.0.0.1", *rest, **more))
    (home / "oriel.toml").write_text(settings)
    orchestrator.main(["small", "--url", f"http://elsewhere.invalid:{endpoint.server_port}/v1", *words])
    assert [pictures_in(request) for request in endpoint.requests] == [pictures] * 4
    assert ("picture withheld" in json.dumps(endpoint.requests)) == (not pictures)


def test_the_example_refuses_a_budget_that_fits_no_picture(endpoint):
    with pytest.raises(SystemExit, match="fits no picture"):
        orchestrator.main(["small", "--url", f"http://127.0.0.1:{endpoint.server_port}/v1", "--profile", "any"])
    assert not endpoint.requests


def test_the_code_in_the_manual_runs(endpoint, capsys):
    with openai.OpenAI(base_url=f"http://127.0.0.1:{endpoint.server_port}/v1") as client:
        names = {"client": client, "ask_where": lambda answer: "center"}
        for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
            exec(code, names)
    names["eyes"].close()
    assert [pictures_in(request) for request in endpoint.requests] == [1, 1]
    assert names["found"].centre == (320, 180)
    assert names["loop"].counts == {"readings": 1, "tactical": 1, "deliberate": 1}
    assert "A red square." in capsys.readouterr().out
