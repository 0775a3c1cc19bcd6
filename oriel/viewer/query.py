"""What the page may ask. Times are in seconds."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from starlette.requests import Request

from oriel.base.clock import to_us
from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.store.audit import FOREVER_US

Id = Annotated[int, Field(ge=1, lt=2**53)]
Count = Annotated[int, Field(ge=0, le=100_000)]
Seconds = Annotated[float, Field(ge=0, le=1e11)]
Words = Annotated[str, Field(max_length=4096)]
Edge = Annotated[int, Field(ge=0, le=2**20)]
Corners = Annotated[tuple[Edge, Edge, Edge, Edge], BeforeValidator(lambda text: text.split(","))]

LONGEST_SIDE = 32_767  # Of a picture that every browser shows. Only a still can be longer.


class Query(BaseModel):
    """The parameters of the page's requests."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    session: Id | None = None
    deck: Words = ""
    look: Id | None = None
    at: Seconds = 0
    start: Seconds | None = None
    end: Seconds | None = None
    text: Words = ""
    """Words to search for, or a time as the user wrote it."""
    side: Annotated[int, Field(ge=1, le=LONGEST_SIDE)] = LONGEST_SIDE
    """The longest side of a picture."""
    box: Corners | None = None
    before: Id | None = None
    newer: Count = 0
    older: Count = 40
    client: Words | None = None
    tool: Words | None = None
    step: Annotated[int, Field(ge=60, le=10**8)] = 60
    same_picture: bool = False
    """Forget the looks that hold the same picture too."""
    undo: bool = False
    ticket: Words = ""
    """Names a preview that the user has agreed to, or an export that is under way."""

    @classmethod
    def of(cls, request: Request) -> Self:
        try:
            return cls.model_validate(dict(request.query_params))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            given = quoted(f"{error['loc'][0]}={error['input']}")
            raise OrielError(f"{given} is refused: {error['msg']}. Mend the address.") from None

    @property
    def span_us(self) -> tuple[int, int]:
        """From `start` to `end`. One that is left out sets no limit."""
        return to_us(self.start or 0), FOREVER_US if self.end is None else to_us(self.end)
