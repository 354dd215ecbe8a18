"""One job's use of the key index. Windows overlap, so a delta meets rows again, and publishes each version once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from nsexport.keyindex.classify import change_of, classify, held, state_in
from nsexport.keyindex.entries import Entry, KeyState, index_key
from nsexport.keyindex.lookup import KeyIndex
from nsexport.keyindex.shards import Directory
from nsexport.model import documents
from nsexport.model.records import Record
from nsexport.model.request import Backfill, Full, Incremental, Refetch
from nsexport.model.source import Reading
from nsexport.pipeline.plans import Plan
from nsexport.pipeline.runtime import Step


def directory_of(step: Step, key: str | None) -> Directory:
    return documents.load(step.runtime.blobs, key, Directory) if key else Directory(current=0)


def _is_same_creation(before: Entry | None, now: Entry) -> bool:
    return before is not None and before.is_creation and before.content == now.content


class Deduplicator:
    def __init__(self, step: Step, plan: Plan) -> None:
        self._request, self._is_delta = plan.request, step.run.mode == "delta"
        has_index = self._is_delta and step.run.traits.needs_index
        self._index = KeyIndex(step.runtime.blobs, directory_of(step, plan.index)) if has_index else None
        self._before: dict[str, Entry] = {}
        self._outcomes: dict[str, Entry] = {}
        self._children: dict[int, set[str]] = defaultdict(set)
        self._owed_deletions: dict[str, list[str]] = defaultdict(list)
        if isinstance(self._request, Refetch):
            for key, change in self._request.repair.events.items():
                if change == "deleted":
                    self._owed_deletions[key.partition("/")[0]].append(key.partition("/")[2])

    def select(self, records: Sequence[Record]) -> list[Record]:
        """Returns the records that are to be published, each with its event settled."""
        if not self._is_delta:
            return list(records)
        request, index, selected = self._request, self._index, []
        timestamps_tell = isinstance(request, Full | Incremental)
        for record in records:
            before, change = None, record.change
            if index:
                key = index_key(record.row["_key"], record.parent)
                if before := index.get(key):
                    self._before[key] = before
                publish, change, entry = classify(before, record, request)
                if entry:
                    self._outcomes[key] = entry
                if record.parent is not None:
                    self._children[record.parent].add(record.key)
                if not publish:
                    continue
            record.change = change_of(before, record, change, request)
            if index and entry and (record.change == "created" or _is_same_creation(before, entry)):
                self._outcomes[key] = entry._replace(is_creation=True)
            if record.change and timestamps_tell and record.parent is None and record.row["_changed_at"]:
                record.has_new_timestamp = before is None or request.resends or before.timestamp != record.timestamp
            selected.append(record)
        return selected

    def would_publish(self, records: Sequence[Record]) -> bool:
        index, request = self._index, self._request
        return any(index is None or classify(index.get(one.key), one, request).publish for one in records)

    def note_held(self, record: Record, *, is_dropped: bool) -> bool:
        """The record was dropped or rejected. Returns whether an earlier version of it is in the current state."""
        key = index_key(record.key, record.parent)
        before = self._before.get(key)
        if key in self._outcomes:
            self._outcomes[key] = held(before, self._outcomes[key], stays_current=not is_dropped)
        return state_in(before, self._request) is KeyState.CURRENT

    def close_parent(self, parent: int) -> Iterator[str]:
        """Once all of its child rows have been selected, gives the keys of those that are gone."""
        assert self._index is not None, "child rows are followed only through the index"
        met, children = self._children.pop(parent, set()), self._index.children(parent)
        for key, before in children.items():
            if key not in met and before.state is not KeyState.DELETED:
                # A backfill sends no events, so it leaves the next poll to announce the removal.
                is_owed = before.state is KeyState.CURRENT and isinstance(self._request, Backfill)
                self._before[index_key(key, parent)] = before
                self._outcomes[index_key(key, parent)] = Entry(KeyState.CURRENT if is_owed else KeyState.DELETED)
        current = [key for key, before in children.items() if before.state is KeyState.CURRENT]
        return (key for key in dict.fromkeys([*current, *self._owed_deletions.get(str(parent), ())]) if key not in met)

    def unread(
        self, read: Collection[str], after: int | None, through: int | None, since: str, reading: Reading
    ) -> Iterator[str]:
        """Gives each current key in the range that was not `read`. Of child rows it gives each parent once."""
        assert self._index is not None, "only a delta with an index is compared"
        given = set[str]()

        def own(key: str) -> str:
            return key.partition("/")[0] if reading.parent else key

        is_composite = len(reading.key) > 1 and not reading.parent
        for key, entry in self._index.between(
            after, through, lambda key: own(key) not in read, is_composite=is_composite
        ):
            if entry.state is KeyState.CURRENT and entry.timestamp >= since and own(key) not in given:
                given.add(own(key))
                yield own(key)

    def take_entries(self, counts: Counter[str]) -> dict[str, str]:
        """It adds to `counts` how many keys enter and leave the current state."""
        before = self._before if not isinstance(self._request, Full) else {}
        entries = {key: entry.encode() for key, entry in self._outcomes.items() if entry != before.get(key)}
        for key, entry in self._outcomes.items():
            was_current = key in before and before[key].state is KeyState.CURRENT
            if was_current != (entry.state is KeyState.CURRENT):
                counts["keys_removed" if was_current else "keys_added"] += 1
        self._before, self._outcomes = {}, {}
        return entries
