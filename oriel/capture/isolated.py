"""Reading a camera or a microphone in a process of its own, so that it cannot take the recorder down.

macOS aborts a process that opens one under a program which has not declared that it might, and on Windows the makers'
drivers run inside the process. The child reads an item each time it is asked, and ends when its input closes.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import IO, TypeVar

from oriel.base.errors import OrielError
from oriel.capture.source import SourceDeclined, SourceUnavailable

NEEDED = sys.platform in ("darwin", "win32")
PATIENCE_SECONDS = 60  # Readers have shorter limits of their own. This is for one that is stuck in a driver.
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)

T = TypeVar("T")


def isolated(read: Callable[[], Iterator[T]], device: str, remedy: str) -> Generator[T, None, None]:
    """What `read` yields in another process. It must be picklable, and end only by raising `OrielError`."""
    command = [sys.executable, "-P", "-m", __name__]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    # In a session of its own, since Ctrl-C is for the recorder.
    child = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True, creationflags=_NO_WINDOW
    )
    assert child.stdin and child.stdout
    answers = queue.SimpleQueue[T | OrielError | None]()
    threading.Thread(target=_collect, args=(child.stdout, answers), name="oriel device", daemon=True).start()
    question, delivered = pickle.dumps(read), False
    try:
        while True:
            with suppress(OSError):  # The child has ended, which its output tells too.
                child.stdin.write(question)
                child.stdin.flush()
            if (answer := answers.get(timeout=PATIENCE_SECONDS)) is None:
                break
            if isinstance(answer, OrielError):
                raise answer
            question, delivered = b".", True
            yield answer
        if child.wait() == -signal.SIGABRT and not delivered:
            raise SourceDeclined(
                f"The system ended the process that opened the {device}. Check {remedy}; if it cannot be, "
                "run `oriel record` in a terminal."
            )
        raise SourceUnavailable(f"The process that read the {device} has crashed. Check the device and its driver.")
    except queue.Empty:
        raise SourceUnavailable(f"The {device} has hung. Plug it in again.") from None
    finally:
        child.kill()
        child.wait()
        with suppress(OSError):
            child.stdin.close()


def _collect(output: IO[bytes], answers: "queue.SimpleQueue[T | OrielError | None]") -> None:
    with output, suppress(EOFError, pickle.UnpicklingError):
        while True:
            answers.put(pickle.load(output))
    answers.put(None)


def _serve() -> None:
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Drivers print.

    def send(answer: object) -> None:
        pickle.dump(answer, output, pickle.HIGHEST_PROTOCOL)
        output.flush()

    try:
        for item in pickle.load(sys.stdin.buffer)():
            send(item)
            if not sys.stdin.buffer.read(1):
                return
    except OrielError as error:
        send(error)


if __name__ == "__main__":
    _serve()
