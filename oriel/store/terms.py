"""The terms of the search index, and the words of a query: folded, and with names taken apart."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from typing import NamedTuple

from oriel.base.text import UNREAD_WRITING
from oriel.base.words import folded, unaccented

TOKENIZER = "porter ascii tokenchars '_'"
"""For FTS5. It is given words that are folded and parted already, and only takes off English endings."""
PIECE = 8  # The most letters that are indexed from each place inside a name.
SHORTEST_COMPOUND = 10

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
"""Scripts whose words are not parted by spaces, or which join particles to them. Each letter counts as a word."""
_LETTERS = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"  # Indic vowel signs are no letters to `re`.
_NAME = re.compile(rf"[{UNSPACED}]|{_LETTERS}(?:[-_'\u2010\u2011\u2019]+{_LETTERS})*")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:(?:,\d{3})+|(?:\.\d{3}){2}(?!\.\d))(?!\d)")
_PART = re.compile(r"\d+|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^-_'\u2010\u2011\u2019\dA-Z]+|[A-Z]")
_NO_LETTERS = re.compile(rf"(?:[^\w{UNSPACED}\u0900-\u0963\u0966-\u0dff]|_)+")
_HASH = re.compile(r"(?=(?:\d*[a-f]+\d){2})[\da-f]{7,}", re.IGNORECASE)
_PLAIN = re.compile(r"[\"'(]*[A-Z]?[a-z\x80-\U0010ffff]*(?:'[a-z]+)?[\"').,:;!?]*")


class Name(NamedTuple):
    """A word, a number, or several that are written as one, such as `maxRetry_count`."""

    whole: str
    parts: tuple[str, ...]
    is_code: bool = False
    """It is more than a plain word, or stands in a path or the like. A few letters from inside it find it."""

    def holds(self, piece: str, *, first: bool = True, last: bool = True) -> bool:
        """Only the first name of a query's word may begin inside a name, and only its last may end there."""
        if piece == self.whole:
            return True
        if len(piece) < (3 + piece.isdigit() if self.is_code else 5):
            return False
        if first and (self.is_code or len(self.whole) >= SHORTEST_COMPOUND):
            return piece in self.whole if last else self.whole.endswith(piece)
        return last and self.whole.startswith(piece)


@lru_cache(maxsize=8192)
def _names_of(chunk: str) -> tuple[Name, ...]:
    """It has no spaces."""
    chunk = unaccented(chunk)
    is_code, names = not _PLAIN.fullmatch(chunk), []
    for found in _NAME.findall(_THOUSANDS.sub(lambda number: re.sub("[,.]", "", number[0]), chunk)):
        parts = tuple(part.casefold() for part in ([found] if _HASH.fullmatch(found) else _PART.findall(found)))
        names.append(Name("".join(parts), parts, is_code))
    return tuple(names)


def names_in(text: str) -> list[Name]:
    return [name for chunk in text.split() for name in _names_of(chunk)]


def search_terms(text: str) -> str:
    """What is indexed for a line: its parts in order, each name whole, and what follows each letter of a name."""
    names = names_in(text)
    wholes = [name.whole for name in names if len(name.parts) > 1]
    wholes += [group for number in _THOUSANDS.finditer(text) for group in re.split("[,.]", number[0])]
    wholes += re.findall(UNREAD_WRITING, text)
    pieces = [
        name.whole[at : at + PIECE] + "_"
        for name in names
        if name.is_code or len(name.whole) >= SHORTEST_COMPOUND
        for at in range(1, len(name.whole) - (2 if name.is_code else 4))
    ]
    return " ".join([*(part for name in names for part in name.parts), *dict.fromkeys([*wholes, *pieces])])


class Word:
    """One word of a query. Its FTS5 expressions hold only letters and digits in quotes, so no query is ever syntax."""

    def __init__(self, text: str) -> None:
        self.names = names_in(text)
        self.parts = [part for name in self.names for part in name.parts]

    @property
    def exact(self) -> str:
        """Finds it as a whole word, or as whole parts of a name."""
        return _any_of([_phrase(self.parts), _phrase([name.whole for name in self.names])])

    @property
    def loose(self) -> str:
        """Finds each line that `is_in` is true of, and some more."""
        each = []
        for whole in (name.whole for name in self.names):
            inside = " AND ".join(
                f'"{piece}"*' for piece in dict.fromkeys(map(_unstemmed, (whole[:PIECE], whole[-PIECE:])))
            )
            each.append(f'("{whole}" OR "{_unstemmed(whole)}"* OR ({inside}))' if len(whole) > 2 else f'"{whole}"')
        return _any_of([self.exact, f"({' AND '.join(each)})"])

    @property
    def halves(self) -> str:
        """As `loose`, and also finds the longer piece of it where a line's end has cut it in two."""
        whole, middle = "".join(self.parts), len(self.parts) // 2
        if len(whole) < 6 and whole.isascii():
            return self.loose
        if middle:
            return _any_of([self.loose, _phrase(self.parts[:middle]), _phrase(self.parts[middle:])])
        cuts = (max(whole[:at], whole[at:], key=len) for at in range(1, len(whole)))
        return _any_of([self.loose, *(f'"{piece}"' for piece in cuts)])

    def may_be_in(self, lines: str) -> bool:
        """A quick test of lines as `letters_of` gives them, in any order. One may end with its head."""
        if all(trace in lines for trace in self._traces):
            return True
        return any(head in lines and tail in lines for head, tail in self._cuts)

    def may_begin_or_end(self, line: str) -> bool:
        """Whether a line, as `letters_of` gives it, has more than a letter or two of the word at one of its ends."""
        heads, tails = (
            [piece for piece in side if len(piece.encode()) > 3] for side in zip(*self._cuts, ("", ""), strict=True)
        )
        return line.endswith(tuple(heads)) or line.startswith(tuple(tails))

    @cached_property
    def _traces(self) -> list[str]:
        return [_stem(part)[: max(2, len(_stem(part)) - 1)] for part in self.parts]

    @cached_property
    def _cuts(self) -> list[tuple[str, str]]:
        whole = "".join(self.parts)
        return [(f"{whole[:at]}\n", f"\n{whole[at:]}") for at in range(1, len(whole))]

    def is_in(self, names: Sequence[Name]) -> bool:
        count, parts = len(self.names), [part for name in names for part in name.parts]
        for start in range(len(names) - count + 1):
            if all(
                names[start + at].holds(mine.whole, first=at == 0, last=at == count - 1)
                for at, mine in enumerate(self.names)
            ):
                return True
        count = len(self.parts)
        return any(
            all(map(_is_same, self.parts, parts[start : start + count])) for start in range(len(parts) - count + 1)
        )


@lru_cache(maxsize=16)
def words_of(query: str) -> list[Word]:
    return [word for word in map(Word, dict.fromkeys(query.split())) if word.parts]


def letters_of(line: str) -> str:
    """Its letters and digits alone, between line breaks."""
    return f"\n{_NO_LETTERS.sub('', folded(line))}\n"


def holds_all(words: Sequence[Word], text: str, *, in_order: bool = False) -> bool:
    names = names_in(text)
    if not all(word.is_in(names) for word in words):
        return False
    for word in words if in_order else ():
        if not (end := next((end for end in range(1, len(names) + 1) if word.is_in(names[:end])), 0)):
            return False
        names = names[end - 1 :]  # The next word may be another part of the same name.
    return True


def _phrase(words: Sequence[str]) -> str:
    return f'"{" ".join(words)}"'


def _any_of(expressions: Sequence[str]) -> str:
    return f"({' OR '.join(dict.fromkeys(expressions))})"


def _unstemmed(prefix: str) -> str:
    """FTS5 stems a prefix too, and may respell its end. This much of it stays as it is."""
    while len(prefix) > 2 and not prefix.startswith(_stem(prefix)):
        prefix = prefix[:-1]
    return prefix


def _is_same(one: str, other: str) -> bool:
    return one == other or (one[:2] == other[:2] and _stem(one) == _stem(other))


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """As the index has it."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f'CREATE VIRTUAL TABLE one USING fts5 (word, tokenize = "{TOKENIZER}")')
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (one, row)")
        scratch.execute("INSERT INTO one VALUES (?)", [word])
        return str(scratch.execute("SELECT coalesce(min(term), ?) FROM stems", [word]).fetchone()[0])
