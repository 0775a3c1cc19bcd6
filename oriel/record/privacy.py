"""What must never be recorded: a deck's masks, and windows that are excluded by title or program."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region, Size
from oriel.base.text import quoted
from oriel.capture.browsers import shows_passwords
from oriel.capture.source import SourceUnavailable, Window
from oriel.capture.spec import SourceSpec, plan_decks
from oriel.settings import FILE_NAME, Exclusions, Settings

# Matched anywhere in a program's name or a window's title, in any letter case.
PROGRAMS = (
    *("1password", "bitwarden", "dashlane", "enpass", "keepass", "keeperpassword", "keeper password", "lastpass"),
    *("nordpass", "proton pass", "protonpass", "proton-pass", "roboform", "passwords", "keychain access"),
    *("seahorse", "kwalletmanager", "gnome.world.secrets", "pinentry", "gcr-prompter", "tor browser"),
)
TITLES = (
    *("private browsing", "incognito", "inprivate", "(private)", "privater modus", "inkognito", "navigation privée"),
    *("navegación privada", "incógnito", "navegação privativa", "anônima", "navigazione anonima"),
    *("приватный просмотр", "инкогнито", "사생활 보호", "시크릿", "プライベートブラウジング", "シークレット"),
    *("隐私浏览", "无痕", "隱私瀏覽", "無痕"),
    *("bitwarden web vault", "lastpass vault", "google password manager"),
)


@dataclass(frozen=True)
class Privacy:
    """Finds the boxes to black out in one source's frames."""

    masks: Sequence[Region]
    exclude: Exclusions

    @classmethod
    def of(cls, settings: Settings, *names: str) -> "Privacy":
        """A mask for `screen` holds for that screen under any deck name, so each of its names is given."""
        folded = {name.casefold() for name in names}
        return cls([mask for name in sorted(folded) for mask in settings.masks.get(name, [])], settings.exclude)

    def hidden(self, size: Size, windows: Sequence[Window] | None) -> list[Box]:
        boxes = self.masked(size)
        if windows is None:
            self.check_unlisted()
        boxes += [window.box.overlap(size.box) for window in windows or () if self.excludes(window)]
        return [box for box in boxes if box.area]

    def check_unlisted(self) -> None:
        if not self.exclude.accept_unlisted and self._excludes_any():
            answered = "accept_unlisted" in self.exclude.model_fields_set
            how = "put" if answered else "answer yes to `oriel record` in a terminal, or put"
            raise SourceUnavailable(
                "This desktop does not list its windows, so password managers and private windows cannot be blacked "
                f"out. To record it all the same, {how} `accept_unlisted = true` under [exclude] in {FILE_NAME}."
            )

    def masked(self, size: Size) -> list[Box]:
        return [self._mask(region, size) for region in self.masks]

    def _mask(self, region: Region, size: Size) -> Box:
        box = region.box(size.box).overlap(size.box)
        if not box.area:
            raise OrielError(f"The mask {region} lies outside the {size} picture. Correct it in {FILE_NAME}.")
        return box

    def _excludes_any(self) -> bool:
        return bool(self.exclude.defaults or self.exclude.titles or self.exclude.programs)

    def excludes(self, window: Window) -> bool:
        if self.exclude.defaults and (window.private or shows_passwords(window.title, window.program)):
            return True
        titles = (*self.exclude.titles, *(TITLES if self.exclude.defaults else ()))
        return _holds(window.title, titles) or self.excludes_program(window.program)

    def excludes_program(self, program: str) -> bool:
        return _holds(program, (*self.exclude.programs, *(PROGRAMS if self.exclude.defaults else ())))


def check_masks(settings: Settings, decks: dict[str, list[SourceSpec]]) -> None:
    """A mask under a misspelt name would leave its deck bare."""

    def names_of(name: str, specs: list[SourceSpec]) -> set[str]:
        return {name.casefold(), *(spec.default_deck for spec in specs)}

    known = {"screen", "camera"}.union(
        *(names_of(*deck) for deck in (*decks.items(), *plan_decks(settings.decks).items()))
    )
    strays = [name for name in settings.masks if name not in known]
    bare = [name for name, specs in decks.items() if not names_of(name, specs) & settings.masks.keys()]
    if strays and bare:
        raise OrielError(
            f"{FILE_NAME} has masks for {quoted(strays[0])}, which is not a deck here, and none for {bare[0]}. "
            f"Correct the name; or, if it is right, add `{bare[0]} = []` under [masks]."
        )


@lru_cache(maxsize=256)
def _holds(text: str, parts: tuple[str, ...]) -> bool:
    whole = _folded(text)
    return any(_folded(part) in whole for part in parts)


def _folded(text: str) -> str:
    """An accent may be part of its letter or follow it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
