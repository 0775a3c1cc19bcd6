"""`oriel check`."""

from argparse import ArgumentParser, Namespace

from oriel.base.errors import OrielError
from oriel.base.home import require_store
from oriel.ingest.rebuild import check_store


def configure(parser: ArgumentParser, command: str) -> None:
    pass


def run(options: Namespace) -> None:
    require_store(options.home)
    problems = check_store(options.home, lambda line: print(line, flush=True))
    for problem in problems:
        print(problem)
    if problems:
        raise OrielError(
            f"{len(problems)} part(s) of the store are lost. The rest is sound; `oriel forget` clears them."
        )
    print(f"The store at {options.home} is sound.")
