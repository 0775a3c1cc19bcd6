"""Price profiles: the shapes that image prices take, and a row for each family of models. See docs/prices.md."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache

from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.base.text import quoted


@dataclass(frozen=True)
class Grid:
    """A token for each patch that the picture touches. Users write their own profiles in these terms."""

    patch: int
    multiplier: float = 1
    per_row: int = 0
    extra: int = 0
    minimum: int = 0

    def __call__(self, size: Size) -> int:
        columns, rows = (math.ceil(side / self.patch) for side in size)
        patches = (columns + self.per_row) * rows
        numerator, denominator = _ratio(self.multiplier)
        return max(self.minimum, -(-patches * numerator // denominator) + self.extra)


@cache
def _ratio(multiplier: float) -> tuple[int, int]:
    """As it is written: in floating point, 1.1 times 50 would round up to 56."""
    return Fraction(str(multiplier)).as_integer_ratio()


@dataclass(frozen=True)
class Flat:
    """One price for a picture of any size."""

    tokens: int

    def __call__(self, size: Size) -> int:
        return self.tokens


@dataclass(frozen=True)
class Qwen:
    """Sides are rounded to whole patches, and a picture of too few is enlarged."""

    patch: int
    fewest: int

    def __call__(self, size: Size) -> int:
        patches = math.prod(max(1, round(side / self.patch)) for side in size)
        if patches < self.fewest or min(size) * 2 <= self.patch:
            scale = math.sqrt(self.fewest / size.area)
            patches = max(patches, math.prod(math.ceil(side * scale) for side in size))
        return patches + 2


@dataclass(frozen=True)
class Gemma4:
    """The picture is stretched to fill a budget of patches."""

    budget: int

    def __call__(self, size: Size) -> int:
        scale = math.sqrt(self.budget / size.area)
        return min(self.budget, math.prod(max(1, math.floor(side * scale + 1e-9)) for side in size)) + 2


@dataclass(frozen=True)
class OpenAITiles:
    """A base price, and one for each 512-pixel tile."""

    base: int
    tile: int

    def __call__(self, size: Size) -> int:
        short = max(768, min(size))
        return self.base + self.tile * math.prod(-(-side * 768 // (short * 512)) for side in size)


def llama4(size: Size) -> int:
    """Tiles of 336 px, at most 16, on the canvas that needs the least enlarging or else the least shrinking."""

    def misfit(grid: tuple[int, int]) -> tuple[bool, float, int]:
        scale = min(336 * grid[0] / size.width, 336 * grid[1] / size.height)
        return scale < 1, abs(scale - 1), grid[0] * grid[1]

    grids = ((columns, rows) for columns in range(1, 17) for rows in range(1, 16 // columns + 1))
    tiles = math.prod(min(grids, key=misfit))
    return 147 if tiles == 1 else 145 * tiles + 147


def pixtral(size: Size) -> int:
    scale = min(Fraction(1), Fraction(1024, max(size)))
    return (math.ceil(size.width * scale / 16) + 1) * math.ceil(size.height * scale / 16)


def deepseek(size: Size) -> int:
    scale = max(1, 544 / math.sqrt(size.area))
    columns, rows = (math.ceil(int(side * scale) / 42) for side in size)
    return min(1024, rows * (columns + 1) + 2)


Formula = Callable[[Size], int]


@dataclass(frozen=True)
class Profile:
    """How a family of models prices pictures and text."""

    models: str
    image_tokens: Formula
    vocabulary: str | None = None
    """The tiktoken encoding that counts its text exactly."""


_CURRENT = {
    "claude": Profile("Claude, both resolution tiers", Grid(28, extra=3)),
    "openai": Profile("GPT-5.2 to GPT-6 Astra", Grid(32, multiplier=1.2, extra=1), "o200k_base"),
    "gpt-4o": Profile("GPT-4o, 4.1 and 5.1", OpenAITiles(85, 170), "o200k_base"),
    "gemini": Profile("Gemini 3 at default or high resolution", Flat(1120)),
    "qwen": Profile("Qwen3-VL and later", Qwen(32, fewest=64)),
    "qwen-ollama": Profile("Qwen3-VL and later in Ollama", Qwen(32, fewest=1024)),
    "qwen2": Profile("Qwen2-VL and 2.5-VL, GLM-4.6V and 5.3, Kimi K2.5, Muse", Grid(28, extra=2, minimum=12)),
    "gemma3": Profile("Gemma 3 without pan and scan", Flat(258)),
    **{f"gemma4-{n}": Profile(f"Gemma 4 with a budget of {n}", Gemma4(n)) for n in (70, 140, 280, 560, 1120)},
    "mistral": Profile("Mistral Small 3, Medium 3, Large 3 and Ministral 3", Grid(28, per_row=1)),
    "deepseek": Profile("DeepSeek V4.1", deepseek),
}
_ENVELOPE = Grid(28, per_row=1, extra=3, minimum=1122)


@lru_cache(maxsize=4096)
def _dearest(size: Size) -> int:
    return max(_ENVELOPE(size), *(profile.image_tokens(size) for profile in _CURRENT.values()))


PROFILES = {
    "any": Profile(f"the dearest of `claude` to `{[*_CURRENT][-1]}` below, as of 2027-01-02", _dearest),
    **_CURRENT,
    "gemini-medium": Profile("Gemini 3 at medium resolution", Flat(560)),
    "gemini-low": Profile("Gemini 3 at low resolution", Flat(280)),
    "gpt-4.1-mini": Profile("GPT-4.1 mini", Grid(32, multiplier=1.62, extra=1), "o200k_base"),
    "llama4": Profile("Llama 4", llama4),
    "pixtral": Profile("Pixtral 12B and Large", pixtral),
}


def profile_named(name: str, own: Mapping[str, Grid]) -> Profile:
    if name in own:
        return Profile("the user's own", own[name])
    if name not in PROFILES:
        raise OrielError(f"There is no price profile {quoted(name)}. Use one of: {', '.join([*PROFILES, *own])}.")
    return PROFILES[name]
