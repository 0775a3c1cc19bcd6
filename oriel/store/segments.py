"""The rows of segments and of their frames. A segment is unbroken footage in one file, and all are added here."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from oriel.store.store import Store

SegmentState = Literal["open", "closed", "going"]


@dataclass(frozen=True)
class Provenance:
    """Where a segment's frames come from."""

    source: str
    fallback: bool = False
    brief: bool = False

    @classmethod
    def read_from(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["source"], bool(fields["fallback"]), bool(fields["brief"]))


@dataclass(frozen=True)
class Segment:
    """A segment's row, with its deck's session and name."""

    id: int
    deck: int
    session: int
    deck_name: str
    start_us: int
    end_us: int
    wall_us: int | None
    """None for an imported file."""
    path: Path
    codec: str
    provenance: Provenance
    state: SegmentState


class FrameRow(NamedTuple):
    """Where a packet lies in its segment's file, and when its picture is shown."""

    number: int
    at_us: int | None
    """None if it shows no picture."""
    keyframe: int
    offset: int
    size: int
    crc: int


def add_segment(
    store: Store,
    deck: int,
    path: Path,
    codec: str,
    provenance: Provenance,
    *,
    start_us: int,
    end_us: int,
    wall_us: int | None = None,
    size: int = 0,
    state: SegmentState = "closed",
) -> int:
    return store._index.insert(
        "segments",
        deck=deck,
        start_us=start_us,
        end_us=end_us,
        wall_us=wall_us,
        path=path.relative_to(store.home).as_posix(),
        bytes=size,
        codec=codec,
        state=state,
        **asdict(provenance),
    )


def open_segment(
    store: Store, deck: int, start_us: int, wall_us: int, provenance: Provenance, codec: str, suffix: str
) -> tuple[int, Path, dict[str, Any]]:
    """Begin a recorded segment. Its row is durable before its file is made, so that no file is unaccounted for.

    Returns its id, its file's path, and what that file must say of its deck for `restore_deck`.
    """
    sql = """SELECT session, sessions.name AS session_name, started_us, decks.name AS deck, position
        FROM decks JOIN sessions ON sessions.id = session WHERE decks.id = ?"""
    about = dict(store._index.rows(sql, deck)[0])
    path = store.session_folder(about["session"]) / f"{about['position']}-{start_us // 1000:010}{suffix}"
    with store.transaction(durable=True):
        segment = add_segment(
            store, deck, path, codec, provenance, start_us=start_us, end_us=start_us, wall_us=wall_us, state="open"
        )
    return segment, path, about


def add_frames(store: Store, segment: int, rows: Iterable[FrameRow]) -> None:
    store._index.run_many("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?)", ((segment, *row) for row in rows))


def find_segment(store: Store, segment: int) -> Segment | None:
    return next(iter(segments_where(store, "segments.id = ?", segment)), None)


def segments_of(store: Store, session: int) -> list[Segment]:
    return segments_where(store, "session = ?", session)


def segments_where(store: Store, condition: str, *values: object) -> list[Segment]:
    """For the store's own modules, as `condition` is SQL."""
    sql = f"SELECT segments.*, session, name FROM segments JOIN decks ON decks.id = deck WHERE {condition}"
    return [
        Segment(
            id=row["id"],
            deck=row["deck"],
            session=row["session"],
            deck_name=row["name"],
            start_us=row["start_us"],
            end_us=row["end_us"],
            wall_us=row["wall_us"],
            path=store.home / row["path"],
            codec=row["codec"],
            provenance=Provenance.read_from(dict(row)),
            state=row["state"],
        )
        for row in store._index.rows(sql, *values)
    ]


def frames_where(store: Store, segment: int, condition: str, *values: object) -> list[FrameRow]:
    """For the store's own modules, as `condition` is SQL."""
    sql = f"SELECT {', '.join(FrameRow._fields)} FROM frames WHERE segment = ? AND {condition}"
    return [FrameRow(*row) for row in store._index.rows(sql, segment, *values)]
