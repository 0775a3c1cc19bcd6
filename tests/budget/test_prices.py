"""Profiles against the vendors' published examples, and the text bound against real tokenizers."""

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from oriel import Eyes, OrielError
from oriel.base.geometry import Size
from oriel.base.text import quoted, token_bound
from oriel.budget.profiles import PROFILES
from tests.support.helpers import numbered

# Profile, the tokens that Oriel adds for markers and rounding, and the vendor's own figures.
PUBLISHED = [
    ("claude", 3, {(200, 200): 64, (1000, 1000): 1296, (1092, 1092): 1521, (1920, 1080): 2691, (1075, 1520): 2145}),
    ("openai", 1, {(1024, 1024): 1229, (1600, 1600): 3000, (4096, 512): 2458}),
    ("gpt-4o", 0, {(1024, 1024): 765, (1024, 2048): 1105}),
    ("gemini", 0, {(256, 256): 1120, (1280, 720): 1120}),
    ("deepseek", 0, {(100, 100): 184, (640, 480): 206, (978, 479): 302, (1107, 873): 590}),
    *((f"gemma4-{n}", 2, {(256, 256): k}) for n, k in [(70, 64), (140, 121), (280, 256), (560, 529), (1120, 1089)]),
]
# For vendors that publish code and no examples: that code's result at 1280x720, 1536x648, 1024x1024 and 512x288.
DERIVED = {
    "any": [1225, 1347, 1409, 1122],
    "qwen": [882, 962, 1026, 146],
    "qwen-ollama": [1034, 1052, 1026, 1034],
    "qwen2": [1198, 1322, 1371, 211],
    "gemma3": [258, 258, 258, 258],
    "llama4": [1887, 1597, 2467, 437],
    "mistral": [1222, 1344, 1406, 220],
    "pixtral": [2340, 1755, 4160, 594],
    "gpt-4.1-mini": [1492, 1634, 1660, 235],
}


@pytest.mark.parametrize(("model", "added", "examples"), PUBLISHED)
def test_profiles_match_published_examples(model, added, examples):
    assert {size: PROFILES[model].image_tokens(Size(*size)) - added for size in examples} == examples


@pytest.mark.parametrize("model", DERIVED)
def test_profiles_match_published_code(model):
    sizes = [Size(1280, 720), Size(1536, 648), Size(1024, 1024), Size(512, 288)]
    assert [PROFILES[model].image_tokens(size) for size in sizes] == DERIVED[model]


@given(st.one_of(st.text(), st.text(st.characters(categories=["Lo", "So", "Mn", "Nd", "Zs"])), st.text("0aA .,\n")))
def test_the_text_bound_is_never_below_tiktoken(text):
    for vocabulary in ("o200k_base", "cl100k_base"):
        assert token_bound(text) >= len(tiktoken.get_encoding(vocabulary).encode_ordinary(text))


@given(st.text(st.one_of(st.characters(), st.sampled_from('"\\\n\r\x85\u2028\u202e'))))
def test_quoted_text_is_one_short_line_that_cannot_be_left(text):
    shown = quoted(text, 40)
    assert shown.isprintable()
    assert '"' not in shown[1:-1].replace("\\\\", "").replace('\\"', "")
    assert len(shown.encode()) <= 2 * 40 + 2


def test_a_profile_can_be_added_in_the_settings(home, recorder):
    recorder.push("screen", numbered(1))
    (home / "oriel.toml").write_text('model = "mine"\n[profiles.mine]\npatch = 10\nextra = 7\n')
    with Eyes(home) as eyes:
        assert eyes.look().meta["cost"]["image_tokens"] == 32 * 18 + 7


def test_text_is_counted_by_a_given_tokenizer_even_one_set_to_truncate(home, recorder, tmp_path):
    recorder.push("screen", numbered(1))
    words = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.enable_truncation(5)
    words.save(str(tmp_path / "tokenizer.json"))
    with Eyes(home, tokenizer=tmp_path / "tokenizer.json") as eyes:
        answer = eyes.look()
    assert answer.meta["cost"]["text_tokens"] == len(answer.text.split())


def test_an_unknown_profile_lists_the_known_ones(home):
    with pytest.raises(OrielError, match=r'"clod".*claude, openai'):
        Eyes(home, "clod")
