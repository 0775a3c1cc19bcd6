"""Conversations in both shapes: one picture, a settled prefix, and tool results that each API accepts."""

import base64
import json

import pytest

from oriel import OrielError
from oriel.agent import Conversation
from tests.support.helpers import numbered

both_shapes = pytest.mark.parametrize("shape", ["anthropic", "openai"])


def calling(shape, *calls):
    """A model's message with these calls, each an id, a name and arguments."""
    if shape == "anthropic":
        uses = [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in calls]
        return {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, *uses]}
    spelled = [(id, name, given if isinstance(given, str) else json.dumps(given)) for id, name, given in calls]
    functions = [{"id": id, "function": {"name": name, "arguments": given}} for id, name, given in spelled]
    return {"role": "assistant", "content": None, "tool_calls": functions}


def blocks(request):
    """What follows the system prompt, flattened: content blocks, and the messages that have none."""
    messages = [message for message in request["messages"] if message["role"] != "system"]
    return [block for one in messages for block in (one["content"] if isinstance(one["content"], list) else [one])]


def assert_only_picture(request, answer):
    assert ["image" in block.get("type", "") for block in blocks(request)].count(True) == 1
    assert request["messages"][-1]["role"] == "user"
    assert base64.b64encode(answer.jpeg).decode() in json.dumps(blocks(request)[-1])


@both_shapes
def test_older_looks_become_digests_and_what_precedes_the_previous_look_never_changes(recorder, eyes, shape):
    talk, looks, settled = Conversation(shape), [], ""
    for turn in range(1, 9):
        recorder.push("screen", numbered(turn))
        talk.say(f"Turn {turn}.")
        if turn % 2:
            talk.see(look := eyes.look())
        else:
            (call,) = talk.reply(calling(shape, (f"id{turn}", "look", {})))
            talk.result(call, look := call.run(eyes))
        request = talk.request("Be brief.", talk.tools(), model="m")
        sent = json.dumps(request)
        assert_only_picture(request, look)
        assert sent.startswith(settled)
        assert all(json.dumps(old.meta["digest"]) in sent and json.dumps(old.text) not in sent for old in looks)
        settled = sent[: sent.index(json.dumps(look.text))]
        looks.append(look)
        talk.reply("Seen.")
    assert talk.prefix.first_break is None
    assert 0.8 < talk.prefix.reuse < 1


@both_shapes
def test_a_look_without_a_picture_keeps_the_last_one_with_its_notes_and_guard(recorder, eyes, shape):
    recorder.push("screen", numbered(1))
    talk = Conversation(shape)
    talk.see(look := eyes.look())
    talk.request()
    talk.reply("Seen.")
    talk.see(eyes.look(since=look.look_id))
    request = talk.request()
    assert_only_picture(request, look)
    assert [message["role"] for message in request["messages"]] == ["user", "assistant", "user"]
    assert look.text in blocks(request)[-2]["text"]


@both_shapes
def test_every_call_is_answered_in_order_before_anything_else(recorder, eyes, shape):
    recorder.push("screen", numbered(1))
    talk = Conversation(shape)
    talk.say("Go.")
    calls = talk.reply(calling(shape, ("a", "look", {}), ("b", "crop", {"box": "left"}), ("c", "nope", {})))
    talk.say("Meanwhile.")
    with pytest.raises(OrielError, match='"look" has no result'):
        talk.request()
    outcomes = [call.run(eyes) for call in calls]
    for index in (2, 0, 1):
        talk.result(calls[index], outcomes[index])
    with pytest.raises(OrielError, match="awaits no result"):
        talk.result(calls[0], "again")
    request = talk.request()
    *results, words, _, _ = blocks(request)[-6:]
    assert [result.get("tool_use_id") or result["tool_call_id"] for result in results] == ["a", "b", "c"]
    assert [result["content"] for result in results[:2]] == [outcomes[0].text, outcomes[1].text]
    assert "no tool" in results[2]["content"]
    assert results[2].get("is_error") or results[2]["content"].startswith("error")
    assert words["text"] == "Meanwhile."
    assert_only_picture(request, outcomes[1])
    roles = {"anthropic": ["user"], "openai": ["tool", "tool", "tool", "user"]}[shape]
    assert [message["role"] for message in request["messages"]] == ["user", "assistant", *roles]


def test_mangled_calls_and_empty_replies_leave_a_valid_history(eyes):
    talk = Conversation("openai")
    talk.say("Go.")
    assert talk.reply({"role": "assistant", "content": None}) == []
    calls = talk.reply(calling("openai", ("", "look", '{"since": '), ("x", "look", "[1]"), ("x", "sessions", "")))
    for call in calls:
        talk.result(call, call.run(eyes))
    _, asked, *results = talk.request()["messages"]
    assert [call["function"]["arguments"] for call in asked["tool_calls"]] == ["{}"] * 3
    assert [call["id"] for call in asked["tool_calls"]] == [result["tool_call_id"] for result in results]
    assert len({result["tool_call_id"] for result in results} - {""}) == 3
    assert ["not a JSON object" in result["content"] for result in results] == [True, True, False]


@both_shapes
def test_a_stray_timestamp_is_named_once_and_shows_in_the_reuse_rate(shape, caplog):
    talk = Conversation(shape)
    for second in (1, 1, 2, 3):
        talk.say("Some words. " * 50)
        talk.request(f"It is 12:00:0{second}.")
        talk.reply("Yes.")
    broke = talk.prefix.first_break
    assert (broke.request, broke.place) == (3, "system")
    assert "12:00:01" in broke.was
    assert "12:00:02" in broke.now
    assert [str(broke) in message for message in caplog.messages] == [True]
    assert talk.prefix.reuse < 0.2


@both_shapes
def test_a_changed_tool_list_is_named(shape):
    talk = Conversation(shape)
    talk.say("Go.")
    first, second, *rest = talk.tools()
    talk.request(tools=[first, second, *rest])
    talk.request(tools=[first, *rest, second])
    assert talk.prefix.first_break.place == "tools[1]"


def test_the_cache_mark_sits_on_the_last_settled_block_alone(recorder, eyes):
    recorder.push("screen", numbered(1))
    talk = Conversation("anthropic", cache=True)
    for turn in range(3):
        talk.say(f"Turn {turn}.")
        talk.see(eyes.look())
        marked = [block["text"] for block in blocks(talk.request()) if "cache_control" in block]
        assert marked == [f"Turn {turn}."]
        talk.reply("Seen.")
    assert talk.prefix.first_break is None


@both_shapes
def test_what_the_model_said_of_a_picture_stays_beside_its_digest(recorder, eyes, shape):
    talk, looks = Conversation(shape), []
    for turn in range(3):
        recorder.push("screen", numbered(turn + 1))
        looks.append(eyes.look())
        talk.see(looks[-1])
        request = talk.request()
        talk.reply(f"A red\n{turn}.")
    recalled = [
        [look.meta["digest"], f'of the picture of look_id {look.look_id} you said "A red {turn}."']
        for turn, look in enumerate(looks)
    ]
    assert [block["text"] for block in request["messages"][0]["content"]] == recalled[0]
    talk.trim(4)
    (message,) = talk.request()["messages"]
    assert [block["text"] for block in message["content"][:4]] == [*recalled[1], *recalled[2]]
    assert talk.prefix.first_break is None


@pytest.mark.parametrize(
    ("shape", "usage", "reuse"),
    [
        ("anthropic", {"input_tokens": 100, "cache_creation_input_tokens": 400, "cache_read_input_tokens": 1500}, 0.75),
        ("openai", {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 0}}, 0),
        ("openai", {"prompt_tokens": 2000}, None),
    ],
)
def test_the_server_s_reuse_is_only_what_it_reports(shape, usage, reuse):
    talk = Conversation(shape)
    talk.say("Go.")
    talk.request(tools=talk.tools())
    said = {"content": "Yes."}
    talk.reply({"usage": usage, **(said if shape == "anthropic" else {"choices": [{"message": said}]})})
    assert talk.prefix.server_reuse == reuse
    assert not talk.tools_dropped
