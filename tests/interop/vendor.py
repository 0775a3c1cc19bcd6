"""Runs a command beside a stand-in for the vendors' APIs, whose model looks, replays, crops and then says "done".

Usage, in a network namespace of its own: vendor.py LOG COMMAND... The requests are saved in LOG, as a JSON list.
"""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8080
MOST_REQUESTS = 40


def next_call(request):
    """A tool's own name and its arguments, judged by the answers so far. None when there is no more to ask."""
    seen = re.findall(r"look_id (\d+):", json.dumps(request))
    steps = [("look", {}), ("replay", {"seconds": 10}), ("crop", {"ref": "".join(seen[:1]), "box": "0,0,400,200"})]
    return dict(enumerate(steps)).get(len(set(seen)))


def named(tool, declarations):
    return next((each for each in declarations if re.search(f"oriel_+{tool}$", each.get("name", ""))), None)


def messages(request, call, number):
    """Anthropic's. Claude Code offers some tools only after a search for them."""
    tools = request.get("tools", [])
    if call and (found := named(call[0], tools)):
        call = found["name"], call[1]
    elif call and "oriel" in json.dumps(request) and any(tool["name"] == "ToolSearch" for tool in tools):
        if call[0] == "look":
            time.sleep(2)  # It does not wait for a server that is slow to start.
        call = "ToolSearch", {"query": f"oriel {call[0]}"}
    else:
        call = None
    if call:
        opened = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        filled = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        opened, filled = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    spent = {"input_tokens": 10, "output_tokens": 10}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"], "usage": spent}
    events = {
        "message_start": {"message": head | {"content": []}},
        "content_block_start": {"index": 0, "content_block": opened},
        "content_block_delta": {"index": 0, "delta": filled},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": spent},
        "message_stop": {},
    }
    return [{"type": kind} | fields for kind, fields in events.items()]


def responses(request, call, number):
    """OpenAI's. It calls a tool only if that is offered directly, and never from a script."""
    offers = [offer for part in (request, *request["input"]) for offer in part.get("tools") or []]
    group = next((offer for offer in offers if offer.get("name", "").endswith("oriel")), None)
    if call and group:
        item = {"type": "function_call", "call_id": f"call_{number}", "namespace": group["name"], "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    response = {"response": {"id": f"resp_{number}"}}
    return [
        {"type": "response.created"} | response,
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed"} | response,
    ]


def generate_content(request, call, number):
    """Google's. It sets the argument that Gemini CLI adds to every tool."""
    declarations = [each for tool in request.get("tools", []) for each in tool.get("functionDeclarations", [])]
    part = {"text": "done"}
    if call and (found := named(call[0], declarations)):
        part = {"functionCall": {"name": found["name"], "args": call[1] | {"wait_for_previous": True}}}
    return [{"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}]


APIS = {"messages": messages, "responses": responses, "streamGenerateContent": generate_content}


class Vendor(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not (api := APIS.get(re.split("[/:]", self.path.split("?")[0])[-1])):
            self.send_error(404)
            return
        request, requests = json.loads(body), self.server.requests
        requests.append(request)
        call = next_call(request) if len(requests) < MOST_REQUESTS else None
        if call and call[0] == "replay":
            time.sleep(1)  # For something to happen.
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(request, call, len(requests)):
            if "type" in event:
                self.wfile.write(f"event: {event['type']}\n".encode())
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def main(log, *command):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("A real client is run only where loopback is the whole network.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ThreadingHTTPServer(("127.0.0.1", PORT), Vendor) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        status = subprocess.call(command)
        Path(log).write_text(json.dumps(server.requests))
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
