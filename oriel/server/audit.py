"""Audit records and their pictures by look_id, over HTTP. Reading one is not a look."""

from collections.abc import Awaitable, Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ExceptionHandler

from oriel.base.errors import NotFound, OrielError
from oriel.base.text import quoted
from oriel.looks.answer import Answer
from oriel.looks.arguments import parse_look_id
from oriel.server.access import refusal

Audit = Callable[[int, bool], Awaitable[Answer]]
"""From a look_id, and whether to run the person detector."""
UNCACHED = {"Cache-Control": "no-store"}  # A copy in a cache would outlive `oriel forget`.


def record_routes(audit: Audit) -> list[Route]:
    async def record(request: Request) -> Response:
        answer = await audit(_look_id(request), "detect" in request.query_params)
        return JSONResponse(answer.meta, headers=UNCACHED)

    async def picture(request: Request) -> Response:
        answer = await audit(_look_id(request), False)
        if not answer.jpeg:
            fate = "has been removed; its hash remains" if answer.meta["sha256"] else "does not exist: it was text"
            raise NotFound(f"The picture of look {answer.look_id} {fate}. Read its record instead.")
        return Response(answer.jpeg, media_type="image/jpeg", headers=UNCACHED)

    return [Route("/looks/{look_id}.jpg", picture), Route("/looks/{look_id}", record)]


def _look_id(request: Request) -> int:
    """Starlette's own `int` fails on thousands of digits."""
    return parse_look_id(request.path_params["look_id"])


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        asked = f"{request.method} {quoted(request.scope['path'])}"
        return refusal(error.status_code, f"{asked}: {error.detail}. See docs/http.md.", dict(error.headers or {}))
    return refusal(404 if isinstance(error, NotFound) else 422, str(error))


EXPLAINED: dict[type[Exception], ExceptionHandler] = {OrielError: _explain, HTTPException: _explain}
