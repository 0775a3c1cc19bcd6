"""The server, through a real client and a real subprocess."""

import base64
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiktoken
from mcp.shared.exceptions import MCPError

from oriel import OrielError
from tests.support.helpers import mounted, number_in, numbered, oriel, pixels, recording
from tests.support.rigs import eventually, running, xvfb

ERAS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


@pytest.mark.parametrize("era", ERAS)
def test_a_real_screen_is_recorded_and_answered(home, era):
    def colour_now():
        answer = mount.call("look")
        return answer if np.abs(pixels(answer)[100, 100].astype(int) - (32, 192, 64)).max() <= 3 else None

    with xvfb() as display, recording(home, env={"DISPLAY": display}), mounted(home, era=era) as mount:
        assert mount.client.protocol_version == ERAS[era]
        before = mount.call("look")
        with running("xterm", "-bg", "#20c040", "-geometry", "80x24+0+0", env={"DISPLAY": display}):
            look = eventually(colour_now)
        eventually(lambda: not colour_now())
        assert pixels(look).shape == (720, 1280, 3)
        assert "(now)" in look.text
        past = mount.call("frame", at=look.meta["at"])
        crop = mount.call("crop", ref=str(look.look_id), box="80,80,120,120")
        assert crop.meta["box"] == [120, 120, 180, 180]
        for shown in (pixels(past)[100, 100], pixels(crop)[30, 30]):
            assert np.abs(shown.astype(int) - (32, 192, 64)).max() <= 3
        assert pixels(mount.call("frame", at=before.meta["at"])).max() <= 3
        assert mount.call("replay").meta["tiles"]
        assert mount.call("sessions").meta["sessions"][0]["live"]


def test_the_tool_list_is_small_flat_and_constant(home):
    lists = []
    for seed in "12":
        with mounted(home, env={"PYTHONHASHSEED": seed}) as mount:
            lists.append([tool.model_dump(by_alias=True, exclude_none=True) for tool in mount.list_tools().tools])
            assert 0 < len(mount.client.instructions) <= 247  # Codex cuts them there.
    compact = json.dumps({"tools": lists[0]}, separators=(",", ":"))
    assert compact == json.dumps({"tools": lists[1]}, separators=(",", ":"))
    assert len(tiktoken.get_encoding("o200k_base").encode(compact)) <= 1200
    assert [tool["name"] for tool in lists[0] if tool.get("_meta") == {"anthropic/alwaysLoad": True}] == ["look"]
    for tool in lists[0]:
        assert "outputSchema" not in tool
        assert tool["annotations"]["readOnlyHint"]
        for schema in tool["inputSchema"]["properties"].values():
            assert schema["type"] in ("string", "integer", "number", "boolean")
            assert set(schema) <= {"type", "description", "enum"}


BAD_CALLS = [
    ("look", {"deck": "nope"}, '"nope".*screen'),
    ("look", {"deck": "a,b,c"}, "3 decks.*2"),
    ("look", {"budget": 10}, "budget of 10.*needs"),
    ("look", {"colour": 1}, '"colour".*deck, since'),
    ("look", {"wait": 51}, "51.*50"),
    ("look", {"since": 999}, "no look 999"),
    ("look", {"deck": "x" * 4097}, "4097.*4096"),
    ("frame", {"at": 9999}, "9999.*from 0 to"),
    ("frame", {"at": -9999}, "-9999.*from 0 to"),
    ("frame", {"at": "yesterday"}, '"yesterday".*47.3'),
    ("frame", {"at": "2001-01-01T00:00:00Z"}, "Nothing was recorded"),
    ("frame", {"session": 77}, "77 does not exist.*newest is 1"),
    ("frame", {"ref": "1t3"}, "no 1t3"),
    ("crop", {"box": "native:5,5,5,9"}, "empty"),
    ("crop", {"box": "1,2,30,40"}, "native:1,2,30,40"),
    ("crop", {"box": "native:900,900,990,990"}, "outside the 320x180"),
    ("crop", {"ref": 1, "box": [900, 900, 990, 990]}, "outside the picture.*0,0,320,180"),
    ("replay", {"seconds": "long"}, "not a length of time"),
    ("play_look", {}, "no tool"),
]


def test_bad_calls_are_explained_and_the_server_lives_on(home, recorder):
    with mounted(home) as mount:
        with pytest.raises(OrielError, match=r"oriel record.*frame"):
            mount.call("look")
        recorder.push("screen", numbered(5))
        assert mount.call("look").look_id == 1
        for tool, arguments, explanation in BAD_CALLS:
            with pytest.raises(OrielError, match=explanation) as refusal:
                mount.call(tool, **arguments)
            assert len(str(refusal.value)) < 300
            assert "\n" not in str(refusal.value)
        mangled = {"Deck": "SCREEN", "since": 0, "wait": "", "box": None, "mode": "Picture", "budget": "1600"}
        mangled["wait_for_previous"] = True
        assert number_in(mount.call("look", **mangled)) == 5
        assert mount.call("replay", seconds="20s", at="", session="0", box=[]).meta["tiles"]


def test_every_answer_can_be_audited_through_each_interface(home, recorder, eyes, tmp_path):
    recorder.push("screen", numbered(5))
    with mounted(home) as mount:
        answer = mount.call("crop", box="left")
        record, picture = mount.read_resource(f"oriel://look/{answer.look_id}").contents
        with pytest.raises(MCPError, match="no look 99"):
            mount.read_resource("oriel://look/99")
    printed = json.loads(oriel("audit", answer.look_id, "--json", "--out", tmp_path / "out.jpg").stdout)
    audited = eyes.audit(answer.look_id)
    assert base64.b64decode(picture.blob) == audited.jpeg == (tmp_path / "out.jpg").read_bytes() == answer.jpeg
    assert json.loads(record.text) == audited.meta == printed
    assert printed.items() >= answer.meta.items()
    assert (printed["client"], printed["arguments"]) == ("test-client", {"box": "left"})
    assert printed["sha256"] == hashlib.sha256(answer.jpeg).hexdigest()


def test_servers_share_a_store_and_identical_pictures_are_stored_once(home, recorder, eyes):
    recorder.push("screen", np.random.default_rng(6).integers(0, 256, (360, 640, 3), np.uint8))
    with mounted(home) as first, mounted(home) as second, ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda mount: mount.call("look"), [first, second] * 30))
    assert len({answer.look_id for answer in answers}) == 60
    assert all(eyes.audit(answer.look_id).text == answer.text for answer in answers)
    assert b"".join(path.read_bytes() for path in home.glob("audit.db*")).count(answers[0].jpeg[:700]) <= 2
