"""Polling with `since` on a desktop with a caret, a pointer and a clock, where one poll in ten follows a change."""

import tempfile
from random import Random

from oriel import Eyes, Recorder
from oriel.base.geometry import Size
from tests.support.planted.backgrounds import Desk
from tests.support.planted.drawing import SANS, font, lettering, paste

POLLS = 200
WARM_UP_S = 5  # A clock is news until it has ticked a few times.


def run() -> None:
    rng = Random(200)
    desk, face = Desk(rng, Size(1920, 1080), 1, 0), font(SANS[0], 13)
    changes = {first + rng.randrange(10) for first in range(0, POLLS, 10)}
    typed, count, answers = "", 40, []
    with tempfile.TemporaryDirectory() as home, Recorder(home=home) as recorder, Eyes(home) as eyes:
        last = None
        for poll in range(-WARM_UP_S, POLLS):
            if poll in changes:
                typed, count = (typed + rng.choice("aeilt.,7"), count) if rng.random() < 0.5 else (typed, count + 1)
            for tenth in range(10):
                at_s = WARM_UP_S + poll + tenth / 10
                frame = desk(at_s)
                frame[1000:1040, 1500:1900] = 235  # Clear of the pointer, which nothing covers on a real screen.
                paste(frame, lettering(f"{count} unread   > {typed}", face, (30, 30, 30)), 1510, 1010)
                recorder.push("screen", frame, at=at_s)
            last = eyes.look(since=last.look_id) if poll >= 0 else eyes.look()
            answers.append(last)
        plain = eyes.look().meta["cost"]["total_tokens"]
    answers = answers[WARM_UP_S:]
    tokens = [answer.meta["cost"]["total_tokens"] for answer in answers]
    pictured = {poll for poll, answer in enumerate(answers) if answer.jpeg}
    dearest = max(cost for poll, cost in enumerate(tokens) if poll not in pictured)
    print(
        f"polling: {sum(tokens) / POLLS:.0f} tokens a poll, and {plain} for a plain "
        f"look; {len(changes - pictured)} of {len(changes)} changes missed, {len(pictured - changes)} needless "
        f"pictures; unchanged costs at most {dearest}"
    )
