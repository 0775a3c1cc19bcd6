"""`check`, and indexing footage that the index does not know from the files alone. Nothing here deletes footage."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import av

from oriel.base.errors import OrielError
from oriel.ingest.importer import reindex_import
from oriel.ingest.indexer import Indexer
from oriel.picture.video import picture_of
from oriel.store import flags, imports, locks
from oriel.store.audit import removals_of
from oriel.store.maintenance.check import check_contents, check_databases
from oriel.store.maintenance.erasure import erase, finish_removals
from oriel.store.maintenance.old_text import redact_index
from oriel.store.maintenance.retention import expire
from oriel.store.maintenance.salvage import discard_if_empty, settle_segments
from oriel.store.moments import has_undetected
from oriel.store.packets import is_import
from oriel.store.segment_file import NUT_SUFFIX, SegmentReader
from oriel.store.segments import segments_of
from oriel.store.sessions import session_exists, set_session_note
from oriel.store.store import Store
from oriel.store.transcripts import SUFFIX, restore_transcript


def check_store(home: Path, report: Callable[[str], None]) -> list[str]:
    """Verify a store and rebuild what can be rebuilt. Reports each repair, and returns what is still wrong."""
    lost = check_databases(home, report)
    with Store(home) as store, locks.hold(store.maintenance_lock()):
        settle_segments(store)
        problems = index_strays(store, report)
        finish_removals(store)
        expire(store)
        if redact_index(store):
            report("Credentials in the index's text were redacted. The audit log stays as it was given.")
        return lost + problems + check_contents(store)


def index_strays(store: Store, report: Callable[[str], None]) -> list[str]:
    """Index every file that has no rows. Returns what could not be read."""
    problems = []
    folders = [folder for folder in (store.home / "footage").glob("*") if folder.name.isdecimal()]
    for folder in sorted(folders, key=lambda folder: int(folder.name)):
        session = int(folder.name)
        if strays := _strays(store, session, folder):
            problems += _reindex(store, session, strays)
            for removal in removals_of(store, session):
                erase(store, removal)
            discard_if_empty(store, session)
            report(f"Indexed session {session} again." if folder.exists() else f"Nothing is left of session {session}.")
    flags.set_flag(store.home, "unindexed", on=False)
    return problems


def _strays(store: Store, session: int, folder: Path) -> list[Path]:
    """Deck by deck, in time order. An import is named by its folder."""
    if is_import(folder):
        return [] if session_exists(store, session) else [folder]
    # Listed before the rows are read, since a row comes before its file.
    files = sorted([*folder.glob(f"*{NUT_SUFFIX}"), *folder.glob(f"*{SUFFIX}")])
    known = {segment.path for segment in segments_of(store, session)}
    return [path for path in files if path not in known]


def _reindex(store: Store, session: int, strays: list[Path]) -> list[str]:
    problems = []
    with closing(_RecordedFootage(store)) as recorded:
        for path in strays:
            try:
                if path.is_dir():
                    _reindex_import(store, session)
                elif path.suffix == SUFFIX:
                    restore_transcript(store, path)
                else:
                    recorded.add(SegmentReader(store, path))
            except (av.FFmpegError, OrielError, LookupError, ValueError):
                problems.append(f"{path} cannot be read, and was left as it is.")
    return problems


def _reindex_import(store: Store, session: int) -> None:
    reindex_import(store, session)
    # Times that come from stamps alone, or from an original, are as they were.
    may_have_slipped = not (has_undetected(store, session) or imports.original_of(store, session))
    for removal in removals_of(store, session) if session_exists(store, session) else ():
        if may_have_slipped:
            imports.restore_times(store, removal)
        imports.detach_original(store, session)
        set_session_note(store, session, None)  # Forgotten frames are not damage.


class _RecordedFootage:
    """Indexes segments in order. As when they were recorded, detection runs on across those with no gap between."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: tuple[SegmentReader, Indexer] | None = None

    def add(self, segment: SegmentReader) -> None:
        if self._last and segment.continues(self._last[0]):
            indexer = self._last[1]
        else:
            self.close()
            # However exact the source was, decoded frames carry the codec's noise.
            indexer = Indexer(self._store, segment.deck, exact=False)
        self._last = segment, indexer
        see = indexer.see_chart if segment.provenance.source == "world" else indexer.see
        for frame, at_us in segment.frames():
            see(picture_of(frame), at_us)
        segment.restore()

    def close(self) -> None:
        if self._last:
            segment, indexer = self._last
            indexer.finish(segment.end_us)
        self._last = None
