"""Pricing one answer: counting its text, and finding the largest picture that its budget leaves room for."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import platformdirs

from oriel.base.errors import SetupError
from oriel.base.extras import how_to_add
from oriel.base.geometry import Size
from oriel.base.text import quoted, token_bound
from oriel.budget.profiles import Formula

Counter = Callable[[str], int]
log = logging.getLogger(__name__)


@cache
def text_counter(vocabulary: str | None, tokenizer: Path | None) -> Counter:
    if tokenizer:
        return _from_file(tokenizer)
    return _from_tiktoken(vocabulary) if vocabulary else token_bound


def _from_file(path: Path) -> Counter:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise SetupError(f"A tokenizer.json cannot be read without an extra; {how_to_add('tokenizer')}.") from None
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # noqa: BLE001  The library raises nothing narrower.
        raise SetupError(f"{quoted(str(path), 200)} is not a readable tokenizer.json: {error}.") from None
    # A file may come set up for training, where these would hide how long a text is.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return lambda text: len(tokenizer.encode(text).ids)


def _from_tiktoken(vocabulary: str) -> Counter:
    try:
        import tiktoken
    except ImportError:  # It has no wheel for Windows on ARM64.
        log.warning("tiktoken is not installed, so text is priced by the upper bound.")
        return token_bound

    # tiktoken's own default is the temporary folder, which would make the download recur.
    folder = Path(os.environ.setdefault("TIKTOKEN_CACHE_DIR", platformdirs.user_cache_dir("oriel-tiktoken", False)))
    if not any(folder.glob("*")):
        log.warning("Downloading OpenAI's %s vocabulary (4 MB), once, into %s.", vocabulary, folder)
    try:
        encoding = tiktoken.get_encoding(vocabulary)
    except OSError:
        log.warning("The %s vocabulary could not be fetched, so text is priced by the upper bound.", vocabulary)
        return token_bound
    return lambda text: len(encoding.encode_ordinary(text))


SMALLEST_LONG_SIDE = 112  # Below four patches a picture shows nothing worth its tokens.


@dataclass(frozen=True)
class Priced:
    """An answer's text and what it costs."""

    text: str
    """With the cost as its last line."""
    image_tokens: int
    total_tokens: int


@dataclass(frozen=True)
class Pricing:
    """One model's prices for pictures and text."""

    model: str
    image_tokens: Formula
    text_tokens: Counter

    def price(self, body: str, picture: Size | None, budget: int) -> Priced:
        """Add the cost line, whose total includes the line itself."""
        image = self.image_tokens(picture) if picture else 0
        total = image
        while True:
            text = f"{body}\ncost: at most {total} of {budget} tokens (image {image})"
            needed = image + self.text_tokens(text)
            if needed <= total:
                return Priced(text, image, total)
            total = needed

    def sizes_within(self, natural: Size, tokens: int) -> Iterator[Size]:
        """Sizes of the same shape that cost at most `tokens`, largest first."""
        return (size for size, price in _ladder(self.image_tokens, natural) if price <= tokens)

    def cheapest(self, natural: Size) -> Size:
        return min(_ladder(self.image_tokens, natural), key=lambda rung: rung[1])[0]


@lru_cache(maxsize=64)
def _ladder(formula: Formula, natural: Size) -> list[tuple[Size, int]]:
    """Every size worth trying. Some prices rise as a picture shrinks, so bisection would not do."""
    longest = max(natural)
    # 28 and 32 px patches share edges at multiples of 4.
    sides = [longest, *range((longest - 1) // 4 * 4, SMALLEST_LONG_SIDE - 1, -4)]
    return [(size, formula(size)) for size in (natural.scaled(side / longest) for side in sides)]
