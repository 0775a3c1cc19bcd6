"""The phrases that a caller waits for, as OCR may spell them and a window may wrap them."""

import re
from collections.abc import Sequence
from itertools import accumulate

from oriel.base.words import folded
from oriel.recognize.glyphs import UNKNOWN

_LOOKALIKES = ("il1|", "o0", "'`\u2018\u2019", '"\u201c\u201d', "-\u2010\u2013\u2014")
SHORTEST_TAIL = 2  # Letters of a word that a terminal has cut in two.


class Phrases:
    """Case, accents and spaces do not matter. A phrase begins a word, and a number in it does not run on."""

    def __init__(self, phrases: Sequence[str]) -> None:
        words = [folded(phrase).split() or [phrase] for phrase in phrases]
        spelled = [[f"[{_class_of(letter)}]" for letter in "".join(phrase)] for phrase in words]
        plain = [r"\s*".join(letters) for letters in spelled]
        bounded = [_bounded("".join(phrase), pattern) for phrase, pattern in zip(words, plain, strict=True)]
        self._pattern = re.compile("|".join(bounded))
        self._spelled = [[*map(re.compile, letters)] for letters in spelled]
        self._breaks = [_breaks_in(phrase) for phrase in words]
        given = [rf"\buntil\b[\"'\s]*[:=][\"'\s]*{plain[0]}", rf"--until\s*[\"']?{plain[0]}"]
        if len(plain) > 1:
            given.append(rf"{plain[0]}\s*[|il1]\s*{plain[1]}")
        self._echo = re.compile("|".join(given))

    def found_in(self, text: str) -> re.Match[str] | None:
        """In the text as it is folded. A client shows the call itself on the screen, and that does not count."""
        text = folded(text)
        return None if self._echo.search(text) else self._pattern.search(text)

    def may_be_in(self, skim: str) -> bool:
        """Whole, or its end at the start of the line."""
        return any(_may_hold(skim, *phrase) for phrase in zip(self._spelled, self._breaks, strict=True))

    def may_end_in(self, text: str) -> bool:
        """Whether the line begins with the rest of a phrase, so that the line above it has to be read."""
        seen = "".join(folded(text).split())
        return any(
            len(seen) >= len(letters) - at and all(map(re.Pattern.match, letters[at:], seen))
            for letters, breaks in zip(self._spelled, self._breaks, strict=True)
            for at in breaks
        )


def _class_of(letter: str) -> str:
    return re.escape(next((group for group in _LOOKALIKES if letter in group), letter))


def _bounded(phrase: str, pattern: str) -> str:
    start = "(?<![a-z0-9])" if phrase[0].isascii() and phrase[0].isalnum() else ""
    return start + pattern + ("(?![0-9])" if phrase[-1].isdigit() else "")


def _breaks_in(words: Sequence[str]) -> set[int]:
    """After how many of its letters a phrase may go on in the next line."""
    letters = "".join(words)
    shortest = SHORTEST_TAIL if letters.isascii() else 1
    return {*accumulate(map(len, words[:-1])), *range(1, len(letters) - shortest + 1)}


def _may_hold(skim: str, letters: list[re.Pattern[str]], breaks: set[int]) -> bool:
    """Bit n of `reached` says that the skim so far may end in the phrase's first n letters."""
    masks = {
        seen: sum(2 << number for number, letter in enumerate(letters) if letter.match(seen)) for seen in set(skim)
    }
    reached = sum(1 << at for at in {0, *breaks})
    for seen in skim:
        reached = reached | reached << 1 if seen == UNKNOWN else reached << 1 & masks[seen] | 1
        if reached >> len(letters):
            return True
    return False
