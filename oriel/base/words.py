"""Text without its case or accents, as a search or a wait compares it."""

import re
import unicodedata
from contextlib import suppress

_RESPELLED = dict(
    zip(
        "\xe6\xc6\u0153\u0152\xf0\xd0\xfe\xde\u0131\u0259\u018f\u0640\u0629\u0649\u06cc\u06a9",
        ["ae", "Ae", "oe", "Oe", "d", "D", "th", "Th", "i", "e", "E", "", "\u0647", "\u064a", "\u064a", "\u0643"],
        strict=True,
    )
)
"""Latin letters that are typed as others, and Arabic ones that are written in two ways."""


class _Unaccented(dict[int, str]):
    """A table for `str.translate` of decomposed text, filled as letters are met."""

    def __missing__(self, code: int) -> str:
        letter = plain = chr(code)
        category = unicodedata.category(letter)
        is_vowel_or_voicing = 0x900 <= code < 0x1AB0 or 0x3099 <= code <= 0x309A
        if category == "Cf" or (category == "Mn" and not is_vowel_or_voicing) or unicodedata.combining(letter) == 7:
            plain = ""
        elif category == "Nd":
            plain = str(unicodedata.digit(letter))
        elif 0x30A1 <= code <= 0x30F6:  # Katakana, as hiragana.
            plain = chr(code - 0x60)
        elif stroked := re.fullmatch(r"((?:LATIN|CYRILLIC) \w+ LETTER \w+) WITH .*", unicodedata.name(letter, "")):
            with suppress(KeyError):
                plain = unicodedata.lookup(stroked[1])
        self[code] = _RESPELLED.get(plain, plain)
        return self[code]


_UNACCENTED = _Unaccented()


def folded(text: str) -> str:
    return unaccented(text).casefold()


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).translate(_UNACCENTED))
