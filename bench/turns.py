"""What 200 turns cost with `Conversation`, beside the same looks with every screenshot kept; and the sensors' cost."""

import json
import tempfile
from random import Random

from bench.measure import Timings, heading, row
from oriel import Answer, Eyes, Recorder
from oriel.agent import Conversation, Sensors
from oriel.base.geometry import Size
from oriel.base.text import token_bound
from tests.support.planted.backgrounds import Desk

TURNS, SECONDS_A_TURN = 200, 2
SYSTEM, REPLY = "You watch a screen.", "Noted."


def run() -> None:
    looks, timings = _looks()
    heading("every screenshot kept")
    for shape in ("anthropic", "openai"):
        _report(shape, looks)
    for name in timings:
        row(name, timings.summary(name), target="<= 33 ms", met=timings.median(name) <= 33)


def _looks() -> tuple[list[Answer], Timings]:
    """Of 1080p desk work, each since the one before."""
    desk, timings, looks = Desk(Random(1), Size(1920, 1080), 1, TURNS * SECONDS_A_TURN), Timings(), []
    with tempfile.TemporaryDirectory() as home, Recorder(home=home) as recorder, Eyes(home, "claude") as eyes:
        sensors = Sensors(eyes)
        for at_s in range(0, TURNS * SECONDS_A_TURN, SECONDS_A_TURN):
            recorder.push("screen", desk(at_s), at=at_s)
            with timings.of("sensors: read, changed"):
                (reading := sensors.read()).changed("top-left")
            with timings.of("sensors: share of 400x40 px"):
                reading.share("red", "native:0,0,400,40")
            looks.append(eyes.look(since=looks[-1].look_id if looks else None))
    return looks, timings


def _report(shape: str, looks: list[Answer]) -> None:
    talk, contexts, pictures, settled, identical = Conversation(shape), [], [], "", 0
    held = kept = spent = kept_spent = 0
    for look in looks:
        talk.see(look)
        request = talk.request(SYSTEM, talk.tools(), model="any")
        sent = json.dumps(request)
        identical += sent.startswith(settled)
        settled = sent[: sent.index(json.dumps(look.text))]
        blocks = [block for message in request["messages"] if message["role"] == "user" for block in message["content"]]
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        pictures.append(len(blocks) - len(texts))
        held = look.meta["cost"]["image_tokens"] or held
        contexts.append(held + sum(map(token_bound, texts)))
        kept += look.meta["cost"]["total_tokens"]
        spent, kept_spent = spent + contexts[-1], kept_spent + kept
        talk.reply(REPLY)
    # The picture, its caption and the newest look come and go; only the digests stay.
    digests = [token_bound(text) for text in texts[: len(looks) - 1]]
    growth, all_pictures = (contexts[-1] - contexts[0]) / (TURNS - 1), sum(bool(look.jpeg) for look in looks)
    print(f"{shape}, in tokens from looks:")
    row("  pictures resident, at most", str(max(pictures)), str(all_pictures), target="1", met=max(pictures) == 1)
    row("  growth a turn, mean", f"{growth:.0f}", f"{kept / TURNS:.0f}", target="<= 120", met=growth <= 120)
    row("  longest digest", str(max(digests)), target="<= 120", met=max(digests) <= 120)
    row("  context at the last turn", f"{contexts[-1]:,}", f"{kept:,}", f"{kept / contexts[-1]:.1f}x less")
    row("  sent over all turns", f"{spent:,}", f"{kept_spent:,}", f"{kept_spent / spent:.1f}x less")
    row("  turns with the prefix intact", str(identical), target=str(TURNS), met=identical == TURNS)
    row("  prefix reuse", f"{talk.prefix.reuse:.1%}", target="no break", met=not talk.prefix.first_break)
