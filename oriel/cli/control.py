"""`oriel pause`, `resume` and `stop`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.home import default_home, find_home, require_store
from oriel.store import flags, locks, reserve
from oriel.store.store import Store, storage_errors
from oriel.store.writers import stop_writers


def configure(parser: ArgumentParser, command: str) -> None:
    pass


def run(options: Namespace) -> None:
    require_store(options.home)
    # The switches are plain files, so they work whatever state the databases are in.
    with storage_errors(options.home), reserve.released(options.home):
        if options.command == "pause":
            flags.set_flag(options.home, "paused", on=True)
            print("Paused. Nothing is captured until `oriel resume`.")
        elif options.command == "resume":
            flags.resume(options.home)
            print("Resumed.")
        else:
            flags.set_flag(options.home, "stopped", on=True)
            names = ", ".join(_stop(options.home))
            print(f"Stopped {names}." if names else "Nothing was being recorded.", end=" ")
            print("No server will record until `oriel record` or `oriel resume`.")
    if options.command != "resume":
        for other in {default_home(), find_home()}:
            if other.resolve() != options.home.resolve() and _is_capturing(other):
                print(f"But the store at {other} is still being recorded. Run this again with that as --home.")


def _is_capturing(home: Path) -> bool:
    return not flags.is_on(home, "paused") and any(map(locks.is_held, home.glob("locks/writer-*")))


def _stop(home: Path) -> list[str]:
    try:
        with Store(home) as store:
            return [writer.name for writer in stop_writers(store)]
    except OrielError as error:
        raise OrielError(f"{error} Recording may go on; `oriel pause` holds it even now.") from error
