"""The phrases that a caller waits for, as OCR may spell them."""

import re
from collections.abc import Sequence

from oriel.recognize.glyphs import UNKNOWN

_LOOKALIKES = ("il1|", "o0")


class Phrases:
    """Letter case and spaces do not matter. A phrase begins a word, and a number in it does not run on."""

    def __init__(self, phrases: Sequence[str]) -> None:
        spelled = [[_class_of(letter) for letter in "".join(phrase.lower().split())] for phrase in phrases]
        plain = [r"\s*".join(f"[{letter}]" for letter in letters) for letters in spelled]
        bounded = [_bounded(phrase, pattern) for phrase, pattern in zip(phrases, plain, strict=True)]
        self._pattern = re.compile("|".join(bounded), re.IGNORECASE)
        self._spelled = [[re.compile(f"[{letter}]") for letter in letters] for letters in spelled]
        given = [rf"\buntil\b[\"'\s]*[:=][\"'\s]*{plain[0]}", rf"--until\s*[\"']?{plain[0]}"]
        if len(plain) > 1:
            given.append(rf"{plain[0]}\s*[|il1]\s*{plain[1]}")
        self._echo = re.compile("|".join(given), re.IGNORECASE)

    def found_in(self, text: str) -> re.Match[str] | None:
        """A client shows the call itself on the screen, and that does not count."""
        return None if self._echo.search(text) else self._pattern.search(text)

    def may_be_in(self, skim: str) -> bool:
        return any(_may_hold(skim, letters) for letters in self._spelled)


def _class_of(letter: str) -> str:
    return re.escape(next((group for group in _LOOKALIKES if letter in group), letter))


def _bounded(phrase: str, pattern: str) -> str:
    start = "(?<![a-z0-9])" if phrase[0].isascii() and phrase[0].isalnum() else ""
    return start + pattern + ("(?![0-9])" if phrase[-1].isdigit() else "")


def _may_hold(skim: str, letters: list[re.Pattern[str]]) -> bool:
    """Bit n of `reached` says that the skim so far may end in the phrase's first n letters."""
    masks = {
        seen: sum(2 << number for number, letter in enumerate(letters) if letter.match(seen)) for seen in set(skim)
    }
    reached = 1
    for seen in skim:
        reached = reached | reached << 1 if seen == UNKNOWN else reached << 1 & masks[seen] | 1
        if reached >> len(letters):
            return True
    return False
