"""`oriel forget`."""

import sys
from argparse import ArgumentParser, Namespace
from itertools import groupby

from oriel.base import clock
from oriel.base.errors import OrielError
from oriel.base.units import parse_duration
from oriel.cli.options import parse_id
from oriel.forgetting import scope_of_all, scope_of_last, scope_of_looks, scope_of_range
from oriel.ingest.opening import open_store
from oriel.looks.arguments import parse_when
from oriel.store import locks, reserve
from oriel.store.audit import FOREVER_US, Removal
from oriel.store.maintenance.forget import Plan, Scope, forget, plan_forgetting
from oriel.store.maintenance.leftovers import remove_leftovers
from oriel.store.store import Store


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("--session", type=parse_id, metavar="ID", help="all of it, or the part from --from to --to")
    parser.add_argument("--from", dest="start", type=parse_when, metavar="TIME", help="as `at` takes it")
    parser.add_argument("--to", dest="end", type=parse_when, metavar="TIME", help="as `at` takes it")
    parser.add_argument("--last", type=_minutes, metavar="DURATION", help="all recorded or asked in the last 5m or 2h")
    parser.add_argument("--look", type=_id_ranges, metavar="LOOK_ID", help="an answer's picture and text; or 4,7-9")
    parser.add_argument("--all", action="store_true", help="every session and look that is not kept")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(options: Namespace) -> None:
    ways = [options.session or options.start or options.end, options.last, options.look, options.all or None]
    if sum(way is not None for way in ways) != 1:
        raise OrielError(
            "Say what to forget, in one way: --session (with --from and --to for a part), --last, --look or --all."
        )
    with reserve.released(options.home), open_store(options.home) as store:
        plan = plan_forgetting(store, _scope(store, options))
        if not (going := _going(plan)):
            with locks.hold(store.maintenance_lock()):
                remove_leftovers(store)  # Of an earlier `forget`, which this may be the second try of.
            print("There is nothing to forget there.", *_staying(plan), sep="\n")
            return
        print("This removes for good:", *(f"  {line}" for line in going), *_staying(plan), sep="\n", flush=True)
        if not (options.yes or _agreed()):
            raise OrielError("Nothing was removed. Answer yes, or give --yes.")
        later = forget(store, plan)
    print(f"Forgotten, with {_named(later)}, which showed that footage meanwhile." if later else "Forgotten.")


def _scope(store: Store, options: Namespace) -> Scope:
    if options.look:
        return scope_of_looks(store, options.look)
    if options.all:
        return scope_of_all(store)
    if options.last:
        return scope_of_last(store, clock.to_us(options.last))
    return scope_of_range(store, options.session, options.start, options.end)


def _going(plan: Plan) -> list[str]:
    lines = [_footage(part) for part in plan.removals]
    if plan.looks:
        lines.append(f"the picture and text of {_named(plan.looks)}; cost and hash stay in the log")
    if plan.searches:
        lines.append(f"the text of {_named(plan.searches)}: a search whose query may hold a word of this")
    lines += [f"the damaged audit log {path}, which may hold any look" for path in plan.damaged_logs]
    if lines and plan.scope.looks:
        lines.append("no footage: for that, give --session, --from and --to, or --last")
    return lines


def _staying(plan: Plan) -> list[str]:
    lines = []
    if plan.same_picture:
        lines.append(f"The same picture stays in {_named(plan.same_picture)}. To remove it there too:")
        lines.append(f"  oriel forget --look {_runs(plan.same_picture)}")
    if plan.kept_looks or plan.kept_sessions:
        lines.append("Kept, so spared unless you name them:")
        lines += [f"  oriel forget --session {session}" for session in sorted(plan.kept_sessions)]
    if plan.kept_looks:
        lines.append(f"  oriel forget --look {','.join(map(str, sorted(plan.kept_looks)))}")
    return lines


def _footage(part: Removal) -> str:
    if not part.deck:
        return f"session {part.session}: files that are not in the index"
    end = "the end" if part.end_us == FOREVER_US else clock.stamp(part.end_us)
    span = f"from {clock.stamp(part.start_us)} to {end}"
    return f"session {part.session}, deck {part.deck}: footage {span}, with all that was read from it"


def _named(looks: set[int]) -> str:
    return f"look {min(looks)}" if len(looks) == 1 else f"{len(looks):,} looks ({_runs(looks)})"


def _runs(ids: set[int]) -> str:
    """As --look takes them: `4,7-9`."""
    runs = ([one for _, one in run] for _, run in groupby(enumerate(sorted(ids)), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _id_ranges(text: str) -> list[tuple[int, int]]:
    ranges = [[parse_id(end.strip()) for end in part.split("-", 1)] for part in text.split(",")]
    return [(min(ends), max(ends)) for ends in ranges]


def _agreed() -> bool:
    print("Go on? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _minutes(text: str) -> float:
    """A bare number is minutes here, as people say it."""
    return parse_duration(f"{text}m" if text.replace(".", "", 1).isdecimal() else text)
