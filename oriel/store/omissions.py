"""What was left out of a file when it became a session. Every answer about the session says it.

It is kept beside the packet file, so it outlasts the index.
"""

import json
from contextlib import suppress

from oriel.store.files import replace_file
from oriel.store.store import Store

FILE = "video.left-out.json"


def set_left_out(store: Store, session: int, topic: str, what: str | None) -> None:
    """`what` follows "left out:", and replaces what was said on this topic. Each letter of it costs every answer."""
    if _omissions(store, session).get(topic) != what:
        with store.transaction():  # One writer at a time.
            omissions = {name: text for name, text in (_omissions(store, session) | {topic: what}).items() if text}
            path = store.session_folder(session) / FILE
            if omissions:
                replace_file(path, json.dumps(omissions).encode())
            else:
                path.unlink(missing_ok=True)


def left_out_note(store: Store, session: int) -> str | None:
    omissions = _omissions(store, session)
    return f"left out: {', '.join(omissions.values())}" if omissions else None


def sessions_with_omissions(store: Store) -> list[int]:
    """Newest first."""
    folders = (path.parent.name for path in store.home.glob(f"footage/*/{FILE}"))
    return sorted(map(int, filter(str.isdecimal, folders)), reverse=True)


def _omissions(store: Store, session: int) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((store.session_folder(session) / FILE).read_bytes()))
    return {}
