"""No answer exceeds its ceiling or understates its cost. All arithmetic here is the test's own."""

import io
import math
import re
from contextlib import ExitStack

import numpy as np
import pytest
import tiktoken
from PIL import Image

from oriel import Eyes, OrielError, Recorder
from oriel.base.geometry import Box, Size
from oriel.budget.profiles import PROFILES
from oriel.recognize.page import Page
from oriel.store.events import Event, log_events
from oriel.store.lines import Line
from oriel.store.sessions import create_session, ensure_deck, find_session
from oriel.store.store import Store
from tests.support.clock import ManualClock
from tests.support.helpers import mounted, numbered

CEILINGS = {"look": 1600, "replay": 2100, "crop": 1600, "frame": 1600, "sessions": 1200}
CEILINGS |= {"watch": 9000, "play_look": 2100}
AREAS = {"look": 1536 * 648, "replay": 1536 * 864, "crop": 1024 * 1024, "frame": 1536 * 648}
AREAS["play_look"] = AREAS["look"]
KOREAN, SHOUTED = "가나다라마바사아자차카타파하거너더러머버서어저처커터퍼허고노도로", "W" * 32
SIZES = {KOREAN: (7680, 4320), SHOUTED: (1080, 1920), "wide": (5120, 1440), "sliver": (4000, 16), "dark": (640, 360)}


def up(side, patch):
    return -(-side // patch)


def qwen(w, h, fewest):
    columns, rows = max(1, round(w / 32)), max(1, round(h / 32))
    if columns * rows < fewest:
        columns, rows = (math.ceil(side * math.sqrt(fewest / (w * h))) for side in (w, h))
    return columns * rows + 2


def gemma4(w, h, budget):
    scale = math.sqrt(2304 * budget / (w * h))
    return int(scale * w / 48) * int(scale * h / 48) + 2


def llama4(w, h):
    scales = {(c, r): min(c * 336 / w, r * 336 / h) for c in range(1, 17) for r in range(1, 17) if c * r <= 16}
    best = min((scale for scale in scales.values() if scale >= 1), default=max(scales.values()))
    tiles = min(c * r for (c, r), scale in scales.items() if scale == best)
    return 147 + 145 * tiles if tiles > 1 else 147


def scaled_grid(w, h, scale, patch, row_break):
    return (up(int(w * scale), patch) + row_break) * up(int(h * scale), patch)


IMAGE_PRICES = {
    "claude": lambda w, h: up(w, 28) * up(h, 28) + 3,
    "openai": lambda w, h: up(12 * up(w, 32) * up(h, 32), 10),
    "gpt-4o": lambda w, h: 85 + 170 * scaled_grid(w, h, min(1, 768 / min(w, h)), 512, 0),
    "gemini": lambda w, h: 1120,
    "qwen": lambda w, h: qwen(w, h, 64),
    "qwen-ollama": lambda w, h: qwen(w, h, 1024),
    "qwen2": lambda w, h: up(w, 28) * up(h, 28) + 2,
    "gemma3": lambda w, h: 258,
    **{f"gemma4-{n}": lambda w, h, n=n: gemma4(w, h, n) for n in (70, 140, 280, 560, 1120)},
    "mistral": lambda w, h: (up(w, 28) + 1) * up(h, 28),
    "deepseek": lambda w, h: min(1024, scaled_grid(w, h, max(1, 544 / math.sqrt(w * h)), 42, 1) + 2),
}
CURRENT = list(IMAGE_PRICES.values())
IMAGE_PRICES |= {
    "any": lambda w, h: max(1122, *(price(w, h) for price in CURRENT)),
    "gemini-medium": lambda w, h: 560,
    "gemini-low": lambda w, h: 280,
    "gpt-4.1-mini": lambda w, h: up(162 * up(w, 32) * up(h, 32), 100),
    "llama4": llama4,
    "pixtral": lambda w, h: scaled_grid(w, h, min(1, 1024 / max(w, h)), 16, 1),
}


def text_price(text, model):
    if model.startswith(("openai", "gpt")):
        return len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))
    return len(text.encode()) + sum(letter.isupper() or ord(letter) > 127 for letter in text) + 4


def check(answer, action, model, budget=None):
    limit = min(budget or math.inf, CEILINGS[action])
    stated = re.fullmatch(r"cost: at most (\d+) of (\d+) tokens \(image (\d+)\)", answer.text.splitlines()[-1])
    total, of, stated_image = map(int, stated.groups())
    image = 0
    if answer.jpeg:
        picture = Image.open(io.BytesIO(answer.jpeg))
        assert picture.format == "JPEG"
        assert len(answer.jpeg) < 500_000
        assert max(picture.size) <= 1536
        assert picture.width * picture.height <= AREAS[action]
        assert f"{picture.width}x{picture.height}" in answer.text.splitlines()[0]
        image = IMAGE_PRICES[model](*picture.size)
    assert image <= stated_image
    assert image + text_price(answer.text, model) <= total <= of == limit
    assert answer.meta["cost"]["total_tokens"] == total
    assert text_price(answer.meta["digest"], "any") <= 100


@pytest.fixture(scope="module")
def clock():
    return ManualClock()


@pytest.fixture(scope="module")
def worst(tmp_path_factory, clock):
    """Thousands of sessions, then a live one of noise, on which every note is true at once."""
    home = tmp_path_factory.mktemp("worst")
    rng = np.random.default_rng(1)
    with Store(home) as store, store._index.transaction(), store._audit.transaction():
        store._audit.run("UPDATE counters SET value = 99000000")
        for _ in range(3000):
            session = create_session(store, "\N{PARTY POPPER}녹화\n" * 60, "recorded", 1_800_000_000_000_000)
            for deck in range(8):
                ensure_deck(store, session, f"{KOREAN[1:]}{deck}")
    with ExitStack() as stack:
        recorder = stack.enter_context(Recorder(home=home, clock=clock))
        for name, (width, height) in SIZES.items():
            for second in range(1 if name == KOREAN else 12):
                noise = rng.integers(0, 256, (height, width, 3), np.uint8) if name != "dark" or second < 11 else None
                recorder.push(name, np.zeros((height, width), np.uint8) if noise is None else noise, 9000 + second)
        recorder.push("late", np.zeros((9, 9), np.uint8), at=9019)
        with Store(home) as store:
            store._index.run("UPDATE segments SET fallback = 1")
            store._index.run("INSERT INTO drops SELECT DISTINCT deck, 9005000000, 123456 FROM segments")
        yield home


def calls():
    yield "look", {}
    yield "look", {"deck": f"{KOREAN},dark"}
    yield "frame", {"deck": f"wide,{SHOUTED}", "at": 9018}
    yield "crop", {"deck": KOREAN, "box": "native:0,0,1024,1024"}
    yield "sessions", {}
    for deck in (SHOUTED, "wide", "sliver"):
        yield "look", {"deck": deck}
        yield "crop", {"deck": deck}
        yield "replay", {"deck": deck, "seconds": 120}


def test_every_profile_has_its_own_arithmetic_here():
    assert set(IMAGE_PRICES) == set(PROFILES)


@pytest.mark.parametrize("model", PROFILES)
def test_worst_cases_keep_their_picture_within_the_ceiling(worst, model):
    with Eyes(worst, model) as eyes:
        for action, arguments in calls():
            answer = eyes.ask(action, arguments)
            check(answer, action, model)
            assert answer.jpeg or action == "sessions", answer.text


@pytest.mark.parametrize("model", ["any", "openai"])
def test_what_crosses_the_wire_is_within_the_ceiling(worst, model):
    with mounted(worst, "--model", model) as mount:
        for action, arguments in calls():
            answer = mount.call(action, **arguments)
            check(answer, action, model)
            assert answer.meta["text"] == answer.text


@pytest.mark.parametrize("model", ["any", "claude", "gemma4-140", "llama4", "openai"])
def test_a_budget_lowers_the_ceiling_and_never_raises_it(worst, clock, model):
    with Eyes(worst, model, clock=clock) as eyes:
        for budget in (450, 700, 1450, 99_999):
            for action in ("look", "crop", "replay"):
                check(eyes.ask(action, {"deck": "sliver", "budget": budget}), action, model, budget)


def test_notes_and_guard_survive_when_the_picture_does_not(worst, clock):
    with Eyes(worst, clock=clock) as eyes:
        whole, tight = eyes.look(deck="wide"), eyes.look(deck="wide", budget=500)
        assert tight.jpeg is None
        assert set(whole.meta["notes"]) < set(tight.meta["notes"])
        assert "avoid spoilers" in tight.text
        advised = int(re.search(r"budget (\d+)", tight.text)[1])
        assert eyes.look(deck="wide", budget=advised).jpeg
        assert not eyes.look(deck="wide", budget=advised - 1).jpeg


def test_too_low_a_budget_names_one_that_is_enough(worst, clock):
    with Eyes(worst, clock=clock) as eyes:
        with pytest.raises(OrielError, match=r"budget of 20 is too low") as refusal:
            eyes.look(deck="wide", budget=20)
        needed = int(re.search(r"needs (\d+)", str(refusal.value))[1])
        check(eyes.look(deck="wide", budget=needed), "look", "any", needed)


def test_a_named_profile_makes_a_300_token_look_possible(home, recorder):
    recorder.push("screen", np.random.default_rng(2).integers(0, 256, (1080, 1920, 3), np.uint8))
    with Eyes(home, "claude") as eyes:
        answer = eyes.look(budget=300)
    check(answer, "look", "claude", 300)
    assert answer.jpeg
    assert "shrunk" in answer.text


def test_sessions_are_cut_and_continue_where_they_left_off(worst):
    with Eyes(worst) as eyes:
        first = eyes.sessions()
        second = eyes.sessions(before=re.search(r"before=(\d+)", first.text)[1])
    ids = [session["id"] for answer in (first, second) for session in answer.meta["sessions"]]
    assert ids == list(range(ids[0], ids[0] - len(ids), -1))
    assert len(first.text.splitlines()) == len(first.meta["sessions"]) + 4


DENSE = {
    "korean": [chr(code) for code in range(0xAC00, 0xD7A3, 7)],
    "emoji": [chr(code) for code in range(0x1F300, 0x1F5FF)],
    "symbols": [*map(chr, range(0x2500, 0x28FF)), *'"\\'],
}


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    """A live session with a deck of each script. Its text is made up, as no OCR reads it all."""
    home, rng, size = tmp_path_factory.mktemp("wordy"), np.random.default_rng(3), Size(1280, 720)
    with Recorder(home=home) as recorder, Store(home) as store:
        for second in range(4):
            for name in DENSE:
                recorder.push(name, numbered(0x5555 << second % 2, size), at=3 * second)
        for deck in find_session(store, recorder.session, []).decks:
            for at_us in range(0, 12_000_000, 3_000_000):
                texts = ["word " + "".join(rng.choice(DENSE[deck.name], 40)) for _ in range(44)]
                log_events(store, [Event(deck.id, "said", at_us, at_us + 1, text) for text in texts])
        yield home


@pytest.mark.parametrize("model", ["any", "openai", "claude", "gemma4-140"])
@pytest.mark.parametrize("deck", DENSE)
def test_dense_text_stays_within_the_ceiling(wordy, model, deck, monkeypatch):
    texts = ("word " + "".join(letters) for letters in np.random.default_rng(3).choice(DENSE[deck], (44, 40)))
    lines = [Line(Box(0, 16 * row, 1280, 16 * row + 16), text, True) for row, text in enumerate(texts)]
    monkeypatch.setattr(Page, "read", lambda *_: (lines, None))
    monkeypatch.setattr(Page, "murky_in", lambda _, box: [box])
    with Eyes(wordy, model, read_seconds=600) as eyes:
        answers = [eyes.watch(), eyes.watch(at=0), eyes.watch(query="word"), eyes.watch(at=3, budget=900)]
        for mode in ("text", "both"):
            shown = [eyes.ask(action, {"deck": deck, "mode": mode}) for action in ("look", "frame", "crop", "replay")]
            shown += [
                eyes.look(deck="korean,emoji", mode=mode),
                eyes.play_look(DENSE[deck][0] * 9, deck=deck, mode=mode),
            ]
            assert all(bool(answer.jpeg) == (mode == "both") for answer in shown)
            assert mode == "both" or all('"word ' in answer.text for answer in shown)
            answers += shown
    for answer in answers:
        cost = answer.meta["cost"]
        check(answer, answer.meta["action"], model, cost["budget"])
        for name in ["o200k_base"] if model == "openai" else ["o200k_base", "cl100k_base"]:
            assert len(tiktoken.get_encoding(name).encode_ordinary(answer.text)) <= cost["text_tokens"]


def test_words_push_the_picture_out_and_are_never_cut(wordy):
    words = "take the left door " * 90
    with Eyes(wordy) as eyes:
        answer = eyes.play_look(words)
        check(answer, "play_look", "any")
        assert f'"{words.strip()}"' in answer.text
        assert answer.jpeg is None
        with pytest.raises(OrielError, match=r"words this needs \d+ tokens, and the budget is 2100"):
            eyes.play_look(words * 2)
