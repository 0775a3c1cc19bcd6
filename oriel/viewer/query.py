"""What the page may ask. Times are in seconds."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import Request

from oriel.base.errors import OrielError
from oriel.base.geometry import MAX_SIDE
from oriel.base.text import quoted

Id = Annotated[int, Field(ge=1, lt=2**53)]
Seconds = Annotated[float, Field(ge=0, le=1e11)]


class Query(BaseModel):
    """The parameters of the page's requests."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    session: Id | None = None
    deck: str = ""
    before: Id | None = None
    at: Seconds = 0
    start: Seconds = 0
    end: Seconds = 0
    step: Annotated[int, Field(ge=1, le=10**8)] = 60
    side: Annotated[int, Field(ge=1, le=MAX_SIDE)] = 1920
    """The longest side of a picture."""

    @classmethod
    def of(cls, request: Request) -> Self:
        try:
            return cls.model_validate(dict(request.query_params))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            given = quoted(f"{error['loc'][0]}={error['input']}")
            raise OrielError(f"{given} is refused: {error['msg']}. Mend the address.") from None
