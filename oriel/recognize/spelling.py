"""Reading one line with one network, and checking what it says against the ink."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.text import UNREAD_WRITING
from oriel.base.words import folded
from oriel.picture.planes import Pixels
from oriel.recognize.ink import INKED, Glyph, Ink
from oriel.recognize.networks import LINE_HEIGHT, STEP, Letter, Recognizer

WIDEST_LINE = 8000  # The network's output takes 9 kB for each pixel of width.
LONGEST_GAP = 2  # In ascents. Blank paper costs as much to read as letters do.
LEGIBLE, FOREIGN = 0.6, 0.7  # The least that is right of a line; and the most of a word in another script.
HOLLOW, DOTTED = 0.15, 0.35  # The ink in the middle of an O, and of a zero.
SURE = 0.8  # For every letter of a line.
_IN_PIECES = re.compile('["%«»“”„…‰=ыЫюЮ\u2e80-\U0003ffff]')  # These may be up to three glyphs side by side.
_NOT_ALPHABETIC = re.compile("[\u0590-\u1cff\u2e80-\ufeff\U00020000-\U0003ffff]")
_MIXED = re.compile("[A-Za-z]{2}[\u0391-\u044f∏]|[\u0391-\u044f∏][A-Za-z]{2}")  # A word in two alphabets.
_NARROW = re.compile(r"""[Iijlrt1!"'`(),.:;\[\]{|}*-]""")
_SPACE_BESIDE = {"|": 0.45, "`": 0.33}  # The gap that is a space, in ascents.
_ZERO_IN_NAME = re.compile(r"(?<=[G-WYZ])0\w|(?<![\dx])0_?[A-Z]")
_ONE_SHAPE = "cosuvwxz"  # In both cases.


class Scale(NamedTuple):
    """How large a line is shown to the network."""

    height: int
    ascent: float
    """Its width is as if its tall letters had this height,"""
    narrowest: float
    """but is no less than this share of its true shape."""


NARROWED, TRUE_SHAPE = Scale(44, 23, 0.72), Scale(38, 23, 1)
"""A network's time goes by width. The default one reads as well when lines are narrowed."""


class Spelling(NamedTuple):
    """The letters of a line, and what speaks against them."""

    letters: list[Letter]
    missed: list[Glyph]
    """Ink that no letter accounts for."""
    disputed: bool = False
    """The letters do not fit the cells of a font of fixed width."""

    @property
    def text(self) -> str:
        seen = " ".join("".join(letter.text for letter in self.letters).split())
        if not re.search("[\u0600-\u06ff]", seen):
            return seen
        # Arabic is written from the right, but for the numbers and Latin words in it.
        return "".join(re.findall(r"[A-Za-z\d]+(?:[ -/:_]+[A-Za-z\d]+)*|.", seen)[::-1])

    @property
    def weakest(self) -> float:
        return min((letter.chance for letter in self.letters), default=0)

    @property
    def sureness(self) -> float:
        """The share of the line that is likely to be right."""
        chances = [letter.chance for letter in self.letters if letter.text != " "]
        return sum(chances) / max(1, len(chances) + len(self.missed))

    @property
    def doubtful(self) -> bool:
        return self.disputed or bool(self.missed) or self.weakest < SURE or bool(_MIXED.search(self.text))


def spell(recognizer: Recognizer, rgb: Pixels, ink: Ink | None, scale: Scale) -> Spelling:
    if not ink:
        return _spell_on_picture(recognizer, rgb)
    letters = _letters(recognizer, rgb, ink, scale)
    text = "".join(letter.text for letter in letters)
    missed = _missed(ink, [glyph for glyph in ink.glyphs if not glyph.symbol], letters)
    if _NOT_ALPHABETIC.search(text) or 4 * len(missed) > len(ink.glyphs):  # Strokes of those pass for symbols.
        return Spelling(letters, missed)
    fitted = _in_cells(ink, letters)
    symbols = [glyph for glyph in ink.glyphs if glyph.symbol in ("|", "`")]
    if not fitted and any(text.count(kind) < sum(glyph.symbol == kind for glyph in symbols) for kind in "|`"):
        letters = _with_symbols(ink, _letters(recognizer, _erased(rgb, ink, symbols), ink, scale), symbols)
        fitted = _in_cells(ink, letters)
    if fitted and ink.cells:
        return Spelling(
            _with_true_ones(ink, _with_true_zeros(ink, _in_context(_in_true_case(ink, ink.cells, fitted)))), []
        )
    letters = _in_context(_in_true_case(ink, ink.glyphs, _with_double_underscores(ink, letters)))
    missed = _missed(ink, ink.glyphs, letters) or _missed_accents(ink, letters) or _missed_in_words(ink, letters)
    missed = missed or _missed_in_signs(ink, letters)
    disputed = bool(ink.cells) and not any(glyph.optional for glyph in ink.glyphs)
    return Spelling(_with_spaces(ink, letters), missed, disputed)


def _spell_on_picture(recognizer: Recognizer, rgb: Pixels) -> Spelling:
    """Only a long silence tells of letters that were missed."""
    height, width = rgb.shape[:2]
    wide = min(WIDEST_LINE, max(2 * STEP, round(LINE_HEIGHT * width / height)))
    seen = recognizer.letters(np.asarray(cv2.resize(rgb, (wide, LINE_HEIGHT), interpolation=cv2.INTER_CUBIC), np.uint8))
    letters = [letter._replace(x=letter.x * width / wide) for letter in seen]
    xs = [0, *(round(letter.x) for letter in letters if letter.text != " "), width]
    return Spelling(letters, [Glyph(x0, x1) for x0, x1 in pairwise(xs) if x1 - x0 > 2 * height])


def _letters(recognizer: Recognizer, rgb: Pixels, ink: Ink, scale: Scale) -> list[Letter]:
    near = cv2.dilate(ink.columns.view(np.uint8)[None], np.ones((1, LONGEST_GAP * ink.ascent | 1), np.uint8))[0]
    xs = np.flatnonzero(near)
    xs = xs[(xs >= ink.box.x0 - 1) & (xs <= ink.box.x1)]
    line = ink.bordered(rgb, 1, 0)[ink.box.y0 : ink.box.y1 + 2, xs]
    tall = min(scale.height, round(len(line) * scale.height / ink.ascent))
    zoom = tall / len(line)
    stretch = min(max(scale.ascent / ink.ascent, scale.narrowest * zoom), 1.5 * zoom)  # Icons have no true ascent.
    wide = min(WIDEST_LINE, max(STEP, round(len(xs) * stretch)))
    shown = cv2.resize(line, (wide, tall), interpolation=cv2.INTER_CUBIC if tall > len(line) else cv2.INTER_AREA)
    seen = recognizer.letters(ink.bordered(shown, (LINE_HEIGHT - tall + 1) // 2, STEP)[:LINE_HEIGHT])
    places = np.interp([(letter.x - STEP) * len(xs) / wide for letter in seen], np.arange(len(xs)), xs)
    return [letter._replace(x=x) for letter, x in zip(seen, places.tolist(), strict=True)]


def _erased(rgb: Pixels, ink: Ink, glyphs: Sequence[Glyph]) -> Pixels:
    erased = rgb.copy()
    for glyph in glyphs:
        erased[:, glyph.x0 : glyph.x1] = ink.paper
        for x in (glyph.x0 - 1, glyph.x1):  # Its blurred edges.
            if 0 <= x < erased.shape[1]:
                erased[ink.level[:, x] <= INKED, x] = ink.paper
    return erased


def _in_cells(ink: Ink, letters: Sequence[Letter]) -> list[Letter] | None:
    """In a font of fixed width the ink tells each space and symbol, and the other letters have to fill the rest."""
    if not (cells := ink.cells):
        return None
    for known in (" |`_", " |`", " "):
        rest = [letter for letter in letters if letter.text not in known]
        if len(rest) == sum(not cell.symbol or cell.symbol not in known for cell in cells):
            fitted = []
            for cell in cells:
                letter = Letter(cell.symbol, cell.x) if cell.symbol and cell.symbol in known else rest.pop(0)
                if cell.symbol not in ("", letter.text) or abs(letter.x - cell.x) > 1.5 * (cell.x1 - cell.x0):
                    break
                fitted.append(letter._replace(x=cell.x))
            else:
                return fitted
    return None


def _with_symbols(ink: Ink, letters: Sequence[Letter], symbols: Sequence[Glyph]) -> list[Letter]:
    """The letters were read with the symbols erased, so their spaces there are taken from the ink."""
    kept, added = list(letters), []
    for symbol in symbols:
        index = ink.glyphs.index(symbol)
        before, after = ink.glyphs[max(0, index - 1)], ink.glyphs[min(index + 1, len(ink.glyphs) - 1)]
        xs = [letter.x for letter in letters if letter.text != " "]
        left, right = max((x for x in xs if x < symbol.x), default=0), min((x for x in xs if x > symbol.x), default=1e9)
        kept = [letter for letter in kept if letter.text != " " or not left < letter.x < right]
        added.append(Letter(symbol.symbol, symbol.x))
        for gap, side in ((symbol.x0 - before.x1, -0.1), (after.x0 - symbol.x1, 0.1)):
            if gap > (ink.cells[0].x1 - ink.cells[0].x0 if ink.cells else _SPACE_BESIDE[symbol.symbol] * ink.ascent):
                added.append(Letter(" ", symbol.x + side))
    return sorted([*kept, *added], key=lambda letter: letter.x)


def _with_double_underscores(ink: Ink, letters: Sequence[Letter]) -> list[Letter]:
    """Two of them touch, and are read as one."""
    whole = list(letters)
    for glyph in ink.glyphs:
        if glyph.symbol == "_" and 1.1 < (glyph.x1 - glyph.x0) / ink.ascent < 1.8:
            reach = (glyph.x1 - glyph.x0 + ink.ascent) / 2
            near = [at for at, letter in enumerate(whole) if letter.text == "_" and abs(letter.x - glyph.x) < reach]
            if len(near) == 1:
                whole.insert(near[0], whole[near[0]])
    return whole


def _with_spaces(ink: Ink, letters: Sequence[Letter]) -> list[Letter]:
    """The network misses some. Narrow letters and signs have room around them anyway."""
    gaps = [Glyph(one.x1, other.x0) for one, other in pairwise(ink.glyphs)]
    widths = [gap.x1 - gap.x0 for gap in gaps]
    closest, usual = np.percentile(widths or [0], [0, 40])
    least = max(2, 0.28 * ink.ascent, min(2.5 * usual, max(2 * closest, 0.42 * ink.ascent)))
    spaced = list(letters)
    for gap, width in zip(gaps, widths, strict=True):
        if width <= min(least, ink.ascent):
            continue
        at = sum(letter.x < gap.x for letter in spaced)
        pair = "".join(letter.text for letter in spaced[max(0, at - 1) : at + 1])
        is_broad = not (ink.cells or _NARROW.search(pair)) and (pair.isalpha() or width > 0.4 * ink.ascent)
        is_read = any(one.text == " " and abs(one.x - gap.x) < width / 2 + ink.ascent for one in letters)
        if len(pair) == 2 and " " not in pair and not is_read and (is_broad or width > ink.ascent):
            spaced.insert(at, Letter(" ", gap.x))
    return spaced


def _in_true_case(ink: Ink, glyphs: Sequence[Glyph], letters: Sequence[Letter]) -> list[Letter]:
    """Where each glyph has its letter, heights tell o from O and 0, and v from V."""
    glyphs, places = (
        [one for one in glyphs if one.symbol != " "],
        [at for at, one in enumerate(letters) if one.text != " "],
    )
    cased = list(letters)
    if len(glyphs) != len(places):
        return cased
    shorts = [ink.height_of(glyph) for glyph, at in zip(glyphs, places, strict=True) if letters[at].text in "aemnr"]
    if len(shorts) < 2 or max(shorts) > 1.15 * min(shorts):
        return cased
    for glyph, at in zip(glyphs, places, strict=True):
        letter = letters[at]
        if (small := letter.text.lower().replace("0", "o")) in _ONE_SHAPE and letter.chance < 0.95:
            height = ink.height_of(glyph) / np.median(shorts)
            if height < 1.08:
                cased[at] = letter._replace(text=small, chance=max(letter.chance, SURE))
            elif height > 1.18 and small != "o":
                cased[at] = letter._replace(text=small.upper(), chance=max(letter.chance, SURE))
            elif height > 1.18 and letter.text == "o":
                cased[at] = letter._replace(text="O", chance=min(letter.chance, 0.5))  # Or it is a zero.
    return cased


def _with_true_zeros(ink: Ink, letters: Sequence[Letter]) -> list[Letter]:
    """Most fonts of fixed width put a dot or a slash in a zero."""
    cells, settled = ink.cells or [], list(letters)
    cores = {at: ink.core_of(cells[at]) for at, letter in enumerate(letters) if letter.text in "O0"}
    is_dotted = any(core > DOTTED and letters[at].text == "0" for at, core in cores.items())
    for at, core in cores.items():
        letter, is_in_number = letters[at], any(one.text in "123456789." for one in letters[max(0, at - 1) : at + 2])
        if letter.text == "O" and core > DOTTED:
            settled[at] = letter._replace(text="0", chance=0.5)
        elif letter.text == "0" and core < HOLLOW and is_dotted:
            settled[at] = letter._replace(text="O", chance=max(letter.chance, SURE))
        elif letter.text == "0" and core < HOLLOW and not is_in_number:
            settled[at] = letter._replace(chance=0.5)
    return settled


def _with_true_ones(ink: Ink, letters: Sequence[Letter]) -> list[Letter]:
    """In a typewriter font only its height tells l from 1: it is as tall as d, and a digit is as tall as a capital."""
    cells, settled, text = ink.cells or [], list(letters), "".join(letter.text[0] for letter in letters)
    for one in re.finditer(r"(?<=[a-z-])1(?![\d.])|(?<![\d.])1(?=[a-z\d]?[a-z]{2})", text):
        tall, capital = (
            [ink.height_of(cells[other.start()]) for other in re.finditer(kind, text)]
            for kind in ("[bdhkl]", "[A-Z2-9]")
        )
        at, height = one.start(), ink.height_of(cells[one.start()])
        if capital and height > np.median(capital) + 0.6:
            settled[at] = letters[at]._replace(text="l", chance=min(letters[at].chance, 0.5))
        elif not capital and height > np.median(tall or [0]) - 0.4:
            settled[at] = letters[at]._replace(chance=min(letters[at].chance, 0.5))
    return settled


def _in_context(letters: Sequence[Letter]) -> list[Letter]:
    """The network wavers between O and 0, but their neighbours can settle it."""
    text, settled = "".join(letter.text[0] for letter in letters), list(letters)
    for word in re.finditer(r"\w{3,}", text):
        for at in range(*word.span()):
            if text[at] == "O" and not re.search(r"\d", word[0]):
                settled[at] = letters[at]._replace(chance=max(letters[at].chance, SURE))
            elif _ZERO_IN_NAME.match(text, at) and letters[at].chance < 0.995:
                settled[at] = letters[at]._replace(chance=min(letters[at].chance, 0.5))
    return settled


def _missed_accents(ink: Ink, letters: Sequence[Letter]) -> list[Glyph]:
    """A letter that the network lacks, as in Vietnamese, is dropped or loses its accents."""
    marks = [
        letter.x
        for letter in letters
        for part in unicodedata.normalize("NFD", letter.text)
        if part in "ij\u0456\u0458" or not (part.isalnum() or part in " \u031b")
        for _ in range(1 + (part in '"\u0308\u030b“”'))
    ]
    return _unmatched(ink.accents, marks, ink.ascent)


def _missed_in_words(ink: Ink, letters: Sequence[Letter]) -> list[Glyph]:
    """Where letters touch, one that was dropped leaves its neighbours too far apart."""
    return [
        Glyph(round(one.x), round(other.x))
        for one, other in pairwise(letters)
        if (pair := one.text + other.text).isalpha() and pair.islower() and not re.search("[mwæœжмфшщыю]", pair)
        if other.x - one.x > 1.45 * ink.ascent
    ]


def _missed_in_signs(ink: Ink, letters: Sequence[Letter]) -> list[Glyph]:
    """The network takes ≠ for =, and a ligature such as == or !== for a single sign."""
    missed = []
    for sign in (letter for letter in letters if letter.text in "=≠"):
        glyph = min(ink.glyphs, key=lambda glyph: max(glyph.x0 - sign.x, sign.x - glyph.x1))
        is_alone = sum(one.text != " " and glyph.x0 <= one.x <= glyph.x1 for one in letters) <= 1
        near = (blot.size for blot in ink.blots if blot.x0 - ink.ascent / 2 < sign.x < blot.x1 + ink.ascent / 2)
        is_struck = sign.text == "=" and not any(height < 0.6 * ink.ascent for _, height in near)
        if is_alone and (is_struck or glyph.x1 - glyph.x0 > ink.ascent):
            missed.append(glyph)
    return missed


def _missed(ink: Ink, glyphs: Sequence[Glyph], letters: Sequence[Letter]) -> list[Glyph]:
    """Each glyph takes a letter near it, and a wide one takes several."""
    xs = [
        letter.x for letter in letters if letter.text != " " for _ in range(3 if _IN_PIECES.match(letter.text) else 1)
    ]
    needs = [
        glyph
        for glyph in glyphs
        if not glyph.optional
        for _ in range(1 + int((glyph.x1 - glyph.x0) / (1.8 * ink.ascent)))
    ]
    return _unmatched(needs, xs, 0.9 * ink.ascent)


def _unmatched(glyphs: Sequence[Glyph], xs: Sequence[float], reach: float) -> list[Glyph]:
    unmatched, at = [], 0
    for glyph in glyphs:
        while at < len(xs) and xs[at] < glyph.x0 - reach:
            at += 1
        if at < len(xs) and xs[at] <= glyph.x1 + reach:
            at += 1
        else:
            unmatched.append(glyph)
    return unmatched


def unread_words(ink: Ink, spelling: Spelling) -> list[Glyph]:
    """If the line seems to hold writing of another script, each word that was not read well."""
    if not spelling.doubtful:
        return []
    words = {word: _within(word, spelling) for word in ink.words}
    foreign = [word for word, read in words.items() if _seems_foreign(read, spelling) and ink.is_writing(word)]
    return [word for word, read in words.items() if word in foreign or read.sureness < SURE] if foreign else []


def _seems_foreign(word: Spelling, line: Spelling) -> bool:
    """The default network gives little or nothing, or else the nearest ideographs or Greek letters."""
    letters = "".join(filter(str.isalpha, word.text))
    if folded(letters).isascii():  # Letters that are blurred or cut are read badly, but they are read.
        return len(word.missed) >= max(2 * len(word.text), 3 if line.sureness > 0.25 else 1)
    return word.sureness < FOREIGN or (len(letters) > 5 and bool(_MIXED.search(letters)))


def with_gaps(recognizer: Recognizer, rgb: Pixels, spelling: Spelling, unread: Sequence[Glyph]) -> str:
    """The text, with a sign in place of each run of these words.

    Among letters that it lacks, the network drops Latin words too, so each is tried alone. It takes Cyrillic ones for
    a jumble of capitals and small letters.
    """
    kept = [one for one in spelling.letters if not any(word.x0 - 2 <= one.x <= word.x1 + 2 for word in unread)]
    gaps = []
    for word in unread:
        picture = rgb[:, max(0, word.x0 - 2) : word.x1 + 2]
        alone = spell(recognizer, picture, Ink.of(picture), TRUE_SHAPE)
        is_latin = not alone.doubtful and re.fullmatch(r"(?=.{3})[A-Z]?[!-@\[-~]+", alone.text)
        gaps.append(Letter(f" {alone.text if is_latin else UNREAD_WRITING} ", word.x))
    text = Spelling(sorted([*kept, *gaps], key=lambda letter: letter.x), []).text
    return re.sub(rf"{UNREAD_WRITING}(\W*{UNREAD_WRITING})+", UNREAD_WRITING, text)


def _within(word: Glyph, spelling: Spelling) -> Spelling:
    letters = [letter for letter in spelling.letters if word.x0 - 2 <= letter.x <= word.x1 + 2]
    return Spelling(letters, [glyph for glyph in spelling.missed if word.x0 <= glyph.x <= word.x1])
