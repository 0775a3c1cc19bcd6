"""The threads that answer calls, and the `Eyes` that they share, which is loaded only after the tools are listed."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from oriel.base.memory import resume_collection

if TYPE_CHECKING:
    from oriel.looks.eyes import Eyes

Result = TypeVar("Result")
MOST_THREADS = 256  # Calls that wait each hold one, asleep.


class Workers:
    """Runs calls off the event loop, on one shared `Eyes`."""

    def __init__(self, open_eyes: Callable[[], "Eyes"]) -> None:
        self._open_eyes = open_eyes
        self._eyes: Eyes | None = None
        self._lock = threading.Lock()
        # Not AnyIO's pool, which stdio uses too: here calls in sequence share one thread and its warm scalers.
        self._pool = ThreadPoolExecutor(MOST_THREADS, "oriel call")

    async def run(self, work: Callable[["Eyes"], Result]) -> Result:
        return await asyncio.wrap_future(self._pool.submit(lambda: work(self._ready())))

    def warm_up_soon(self) -> None:
        """After a moment, so that the reply now being written does not share the interpreter with the imports."""
        asyncio.get_running_loop().call_later(0.01, self._pool.submit, self._ready)

    def _ready(self) -> "Eyes":
        with self._lock:
            if not self._eyes:
                self._eyes = self._open_eyes()
                self._eyes.warm_up()
                resume_collection()
            return self._eyes
