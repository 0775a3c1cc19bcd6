"""Records numbered frames and looks at them, saying what it has been promised, until it is killed."""

import hashlib
import json
import random
import sys

from oriel import Eyes, Recorder
from tests.support.helpers import numbered


def say(**event):
    print(json.dumps(event), flush=True)


SIZES = (320, 180), (800, 400)  # The larger has patches.

home, rng = sys.argv[1], random.Random(sys.argv[2])
say()
recorder, eyes, size = Recorder(home=home), Eyes(home), rng.choice(SIZES)
for number in range(100_000):  # It is killed within a few hundred.
    if rng.random() < 0.01:  # Which starts a new segment.
        size = rng.choice(SIZES)
    recorder.push("screen", numbered(number, size), at=number / 10)
    say(frame=number, session=recorder.session)
    if rng.random() < 0.1:
        answer = eyes.look()
        say(look_id=answer.look_id, text=answer.text, sha256=hashlib.sha256(answer.jpeg).hexdigest())
