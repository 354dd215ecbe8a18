"""Decides what a delta does with a record, from what the index knows of its key. Nothing here has a side effect."""

from typing import NamedTuple

from nsexport.keyindex.entries import HASH_LENGTH, Entry, KeyState, index_key
from nsexport.model.fingerprint import fingerprint
from nsexport.model.records import Change, Record
from nsexport.model.request import Backfill, Full, Incremental, Reconcile, Refetch, Request
from nsexport.model.rows import timestamp_text


class Decision(NamedTuple):
    publish: bool
    change: Change | None = None
    # The index notes this, unless the transform drops or rejects the record.
    entry: Entry | None = None


def classify(before: Entry | None, record: Record, request: Request) -> Decision:
    was_deleted = before is not None and before.state is KeyState.DELETED
    if before and was_deleted and (request.resends or before.timestamp < request.seen_from):
        before = None
    if record.listed_until is not None:
        return _logged_deletion(before, record, request, is_resent=was_deleted and request.resends)
    state, change = state_in(before, request), record.change
    if before and _is_created_again(before, record, request):
        state = None
    is_asked_for = isinstance(request, Backfill) or (isinstance(request, Refetch) and not record.is_deletion)
    if not (is_asked_for or _meets(record, state)):
        return Decision(False)
    if record.is_deletion:
        return Decision(True, change, Entry(KeyState.DELETED if change else KeyState.FORMER, "", record.timestamp))

    entry = Entry(KeyState.CURRENT, _content_of(record), record.timestamp)
    if change == "created" and state:
        change = None if record.only_if == "absent" else "updated"
    is_new_version = before is None or not _is_same_version(before, entry, record, request)
    if isinstance(request, Backfill) and (before is None or is_new_version or before.is_held):
        # A backfill sends no events, so the next poll still has to announce what it finds changed.
        owed = Entry(KeyState.CURRENT, "", before.timestamp if before and state else "")
        has_drifted = before and not _is_bound(record) and _is_unsaved(before, record, request)
        return Decision(True, entry=entry if has_drifted else owed)
    if before is None or is_new_version:
        return _new_version(before, entry, record, change, request)
    return _same_version(before, entry, record, change, request, state)


def change_of(before: Entry | None, record: Record, change: Change | None, request: Request) -> Change | None:
    """Returns the event that a delta's record gets, given the `change` of its decision."""
    if isinstance(request, Refetch) and not record.is_deletion:
        change = request.repair.events.get(index_key(record.key, record.parent), change)
    timestamp = record.timestamp
    if isinstance(request, Reconcile) and "" < timestamp < request.events_from and not record.is_deletion:
        return None
    if record.parent is not None and change == "snapshot":
        # A child row need not have a timestamp, so where there is an index, that alone tells what is new.
        if not request.has_index:
            timestamp = record.row["_changed_at"] or ""
        elif not (before and before.content and isinstance(request, Full) and not request.has_same_columns):
            return "updated" if state_in(before, request) else "created"
    if isinstance(request, Full) and timestamp < request.events_from:
        return None
    return "updated" if change == "snapshot" else change


def held(before: Entry | None, decided: Entry, *, stays_current: bool) -> Entry:
    """Returns the entry of a version that was dropped or rejected.

    No poll reads it again, and a repair announces it.
    """
    if before is None or before.state in (KeyState.DELETED, KeyState.UNPUBLISHED):
        state = KeyState.UNPUBLISHED
    else:
        state = before.state if stays_current else KeyState.FORMER
    return decided._replace(state=state, is_held=bool(decided.content))


def state_in(before: Entry | None, request: Request) -> KeyState | None:
    """Returns None unless the key was published. A full load starts the current state again."""
    if before is None or before.state in (KeyState.DELETED, KeyState.UNPUBLISHED):
        return None
    return KeyState.FORMER if isinstance(request, Full) else before.state


def _is_created_again(before: Entry, record: Record, request: Request) -> bool:
    """That is so after a rewind, and after a backfill, which announces nothing and notes no timestamp."""
    if record.is_newly_created:
        # A version that went out as an update has to do so again, since it keeps its event's id.
        is_same = before.content == _content_of(record)
        was_update = is_same and not (before.is_creation or before.is_held or record.only_if)
        return (request.resends and not was_update) or not (before.timestamp or before.content)
    if not (before.is_creation and request.resends and request.window.start and record.change == "created"):
        return False
    is_same = record.only_if == "absent" or before.content == _content_of(record)
    return is_same and before.timestamp >= timestamp_text(request.window.start)


def _content_of(record: Record) -> str:
    return (record.content or fingerprint(record.row))[:HASH_LENGTH]


def _logged_deletion(before: Entry | None, record: Record, request: Request, *, is_resent: bool) -> Decision:
    """An id is never used again, so a deletion is known by its key, whichever time the log's entry is taken for."""
    entry = Entry(KeyState.DELETED, "", record.listed_until or "")
    if before and before.state is KeyState.DELETED:
        return Decision(record.is_history, entry=entry if entry.timestamp > before.timestamp else None)
    is_new = _meets(record, KeyState.FORMER if is_resent else state_in(before, request))
    # An entry that counts only for a current key is an old one, which a later window must not take for a new one.
    return Decision(is_new, record.change, entry if is_new or record.only_if == "current" else None)


def _meets(record: Record, state: KeyState | None) -> bool:
    match record.only_if:
        case "absent":
            return state is not KeyState.CURRENT
        case "current":
            return state is KeyState.CURRENT
        case "ever_published":
            return state is not None
    return True


def _is_same_version(before: Entry, now: Entry, record: Record, request: Request) -> bool:
    # A child row is read again whenever its parent or a sibling changes, so only its content counts.
    if record.parent is not None:
        return before.content == now.content
    if request.resends:
        return False
    if isinstance(request, Full) and not request.has_same_columns and (now.timestamp or not request.follows_polls):
        # The hashes cannot be compared, and within the overlap one timestamp may stand for a second save.
        is_settled = not "" < request.seen_from <= now.timestamp
        return bool(before.content) and before.timestamp == now.timestamp and is_settled
    if _is_bound(record):
        is_met_again = isinstance(request, Full | Reconcile) or before.timestamp >= request.seen_from
        return before.content == now.content and is_met_again
    return (before.content, before.timestamp) == (now.content, now.timestamp)


def _new_version(before: Entry | None, now: Entry, record: Record, change: Change | None, request: Request) -> Decision:
    if before and isinstance(request, Reconcile) and _is_unsaved(before, record, request):
        return Decision(True, entry=now._replace(timestamp=before.timestamp) if _is_bound(record) else now)
    return Decision(True, change, now)


def _same_version(
    before: Entry, now: Entry, record: Record, change: Change | None, request: Request, state: KeyState | None
) -> Decision:
    if isinstance(request, Incremental | Reconcile) and (state is KeyState.CURRENT or before.is_held):
        moves_on = _is_bound(record) and isinstance(request, Incremental)
        return Decision(False, entry=before._replace(timestamp=now.timestamp) if moves_on else None)
    if isinstance(request, Backfill) and _is_bound(record):
        # The period's end may lie before the next window, whose poll would then take this version for a new one.
        now = now._replace(timestamp=max(now.timestamp, before.timestamp))
    return Decision(True, change if before.is_held else None, now)


def _is_unsaved(before: Entry, record: Record, request: Request) -> bool:
    """Tells whether a row that differs has drifted with no save. One that a poll could still meet gets its event."""
    if before.is_held or not before.timestamp or before.state is KeyState.DELETED:
        return False
    if _is_bound(record):
        # Its entry keeps its timestamp, so a poll that meets the row still takes it for a new version.
        return before.timestamp < request.seen_from
    if record.timestamp >= request.seen_from:
        return False
    if before.state is not KeyState.CURRENT:
        return record.timestamp <= before.timestamp
    if record.parent is not None:
        return bool(before.content) and (record.row["_changed_at"] or "") <= before.timestamp
    return bool(before.content) and record.timestamp == before.timestamp


def _is_bound(record: Record) -> bool:
    """A mere bound on a timestamp moves with each run, and tells nothing of the version."""
    return record.parent is None and bool(record.changed_by) and not record.row["_changed_at"]
