"""`sessions`: what there is to look at, newest first."""

import re
from collections.abc import Iterator
from itertools import islice

from oriel.base import clock
from oriel.base.credentials import redacted
from oriel.base.text import quoted
from oriel.looks.arguments import SessionsArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.select import shown_name
from oriel.store.sessions import Session, newest_sessions

MOST_ROWS = 40  # More than fit under any tokenizer's count.


def sessions(call: Call, arguments: SessionsArguments) -> Draft:
    found = [*islice(filter(call.within_history, _newest_first(call, arguments.before)), MOST_ROWS + 1)]
    if not found:
        advice = (
            f"below {arguments.before}" if arguments.before else "yet; the user can `oriel record` or `oriel import`"
        )
        return Draft(f"no sessions {advice}", guarded=False, extras={"sessions": []})
    rows, entries = (
        [_row(session) for session in found],
        [session.entry() | {"name": redacted(session.name)} for session in found],
    )

    def draft_of(count: int) -> Draft:
        return Draft(
            "sessions, newest first",
            lines=["id started seconds decks name", *rows[:count]],
            notes=[f"older ones left out; ask with before={found[count - 1].id}"] if count < len(rows) else [],
            guarded=False,
            summary=f"{found[0].id} to {found[count - 1].id}",
            extras={"sessions": entries[:count]},
        )

    return draft_of(most_that_fit(call, draft_of, min(MOST_ROWS, len(rows)), fewest=1))


def _newest_first(call: Call, before: int | None) -> Iterator[Session]:
    writers = call.writers()
    while page := newest_sessions(call.store, writers, MOST_ROWS + 1, before):
        yield from page
        before = page[-1].id


def _row(session: Session) -> str:
    # Rounded up, so that the printed time lies inside the session.
    started = re.sub(r"\.000", "", clock.iso(-(-session.started_us // clock.SECOND_US) * clock.SECOND_US))
    decks = ",".join(shown_name(deck.name) for deck in session.decks)
    name = "" if session.name == decks else f" {quoted(session.name)}"
    remark = "live" if session.live else session.note
    return f"{session.id} {started} {clock.stamp(session.end_us)} {decks}{name}{f' ({remark})' if remark else ''}"
