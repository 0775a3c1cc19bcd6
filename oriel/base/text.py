"""Text from outside Oriel: what it can cost, and how it is shown so that it stays text."""

import json
import string
import unicodedata

from oriel.base.credentials import redacted

UNREAD_WRITING = "⍰"
"""In a line that OCR read, stands for words that no network at hand could read."""
_MARKERS = 4
_BEYOND = 1000  # Characters past the cut, which may show that what is before it begins a credential.
_CAPITALS = string.ascii_uppercase.encode()


def token_bound(text: str) -> int:
    """No fewer tokens than any known tokenizer makes of `text`; see docs/prices.md."""
    return max(_weight(text), _weight(unicodedata.normalize("NFC", text))) + _MARKERS


def shortened(text: str, tokens: int) -> str:
    """`text` on one line, cut with `...` to about this many tokens by the bound."""
    if not (line := text[: tokens + 1]).isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    if _weight(line) <= tokens:
        return line
    while line and _weight(line) > tokens - 3:
        line = line[:-1]
    return line + "..."


def quoted(text: str, tokens: int = 60) -> str:
    """`text` in double quotes that it cannot break out of, and with no credential in it."""
    return json.dumps(shortened(redacted(text[: tokens + _BEYOND]), tokens), ensure_ascii=False)


def quoted_whole(text: str) -> str:
    """As `quoted`, with nothing else left out: what cannot be printed is escaped."""
    line = json.dumps(redacted(text), ensure_ascii=False)
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in line)


def _weight(text: str) -> int:
    # Claude's tokenizers spend a marker on capitals and on the edges of other scripts.
    plain = text.encode("ascii", "ignore")
    capitals = len(plain) - len(plain.translate(None, _CAPITALS))
    return len(text.encode(errors="replace")) + capitals + len(text) - len(plain)
