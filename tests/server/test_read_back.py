"""What a client may learn of earlier looks: by reading them back, and by giving their ids to a tool."""

import json

import pytest
from mcp.shared.exceptions import MCPError

from oriel import Eyes, OrielError
from oriel.store.events import Event, log_events
from oriel.store.store import Store
from tests.support.helpers import mounted, number_in, numbered, oriel
from tests.support.http import site


def refusal(mount, look_id):
    with pytest.raises(MCPError) as refused:
        mount.read_resource(f"oriel://look/{look_id}")
    return str(refused.value).replace(f"look {look_id}", "look N")


def test_a_client_reads_back_only_what_it_was_given_and_may_still_see(home, recorder, eyes):
    recorder.push("screen", numbered(1), at=0)
    recorder.push("screen", numbered(2), at=10)
    with Store(home) as store:
        log_events(store, [Event(1, "said", 1000, 2000, "early words")])
    with mounted(home, "--history", "1m") as mount, Eyes(home, client="test-client") as namesake:
        others = namesake.frame().look_id
        early, quoting = mount.call("frame", at=5).look_id, mount.call("watch", query="early").look_id
        record, _ = mount.read_resource(f"oriel://look/{early}").contents
        assert json.loads(record.text) == eyes.audit(early).meta
        reading = eyes.audit(quoting + 1).meta
        assert (reading["action"], reading["client"]) == ("resource", "test-client")
        assert reading["arguments"] == {"look_id": early}
        assert mount.read_resource(f"oriel://look/{quoting}").contents
        assert number_in(mount.call("frame", ref=others)) == 2
        recorder.push("screen", numbered(3), at=500)
        forgotten, kept = (mount.call("frame").look_id for _ in range(2))
        oriel("forget", "--look", forgotten, "--yes")
        assert {refusal(mount, look_id) for look_id in (others, early, quoting, forgotten)} == {refusal(mount, 999)}
        assert mount.read_resource(f"oriel://look/{kept}").contents


def test_the_id_of_a_hidden_look_tells_nothing_of_it(home, recorder, eyes):
    recorder.push("screen", numbered(1), at=0)
    hidden = eyes.look().look_id
    for number, at in ((2, 123), (3, 200), (3, 500)):
        recorder.push("screen", numbered(number), at=at)
    with Eyes(home, history="1m") as model:
        for arguments in ({}, {"session": 9}, {"deck": "other"}, {"at": -1}, {"box": "0,0,9000,9000"}):
            with pytest.raises(OrielError, match=f"^Ref {hidden} shows nothing from the last 60 s"):
                model.crop(ref=hidden, **arguments)
        answer = model.look(since=hidden)
        assert number_in(answer) == 3
        assert "changed" not in answer.text
        assert number_in(model.audit(hidden)) == 1  # Python is the user.


def test_a_holder_of_the_token_reads_every_look(home, recorder, eyes):
    recorder.push("screen", numbered(1), at=0)
    hidden = eyes.frame()
    for at in (10, 500):
        recorder.push("screen", numbered(at), at=at)
    recent = eyes.frame()
    with site(home, "-m", "oriel", "serve", "--http", "0", "--history", "1m") as server:

        def read(look):
            params = {"uri": f"oriel://look/{look.look_id}"}
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": params})
            return server.request("POST", "/mcp", body).json()

        assert server.request("GET", f"/looks/{hidden.look_id}.jpg").body == hidden.jpeg
        assert "result" in read(recent)
        assert "as far back" in read(hidden)["error"]["message"]  # A model may be the one who asks.
        assert {server.request("GET", f"/looks/{'9' * 5000}{end}").status for end in ("", ".jpg")} == {404}
