"""A partition that is compared with what was published: it is read whole, and what it no longer holds is removed."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, pairwise

from nsexport.model.errors import IncompleteError
from nsexport.model.records import Record
from nsexport.model.request import Window
from nsexport.model.rows import key_parts, timestamp_text
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.deletion_log import LONGEST_LISTED
from nsexport.sources.suiteql.changes import Changes
from nsexport.sources.suiteql.counts import count
from nsexport.sources.suiteql.fetching import ask_page
from nsexport.sources.suiteql.keys import Key, KeyRange
from nsexport.sources.suiteql.partitions import Partition
from nsexport.sources.tracking import Tracking


def compared(cuts: Sequence[int]) -> list[Partition]:
    """The cuts are on the integer that leads each `_key`, the only order that the key index shares with NetSuite."""
    bounds = [None, *([str(cut)] for cut, _ in groupby(cuts)), None]
    return [Partition(after=after, through=through, parts={}, is_compared=True) for after, through in pairwise(bounds)]


def bounds_of(key_range: KeyRange) -> tuple[int | None, int | None]:
    after, through = (int(bound[0]) if bound else None for bound in (key_range["after"], key_range["through"]))
    return after, through


def mark_unpublished_as_new(tracking: Tracking, records: Sequence[Record], created: object) -> None:
    """The index turns this into an update where it knows the key."""
    if tracking.new_by:
        for record in records:
            record.change, record.only_if = "created", "absent" if tracking.only_new else None


def tell_apart(netsuite: NetSuite, changes: Changes, deletions: Sequence[Record]) -> list[Record]:
    """A record that is gone gets an event. One that has only left `where` gets none."""
    key, tracking = changes.key, changes.tracking
    if changes.window.start and key.relation.timestamps:
        # A backfill may have published rows from before the window, which were not read.
        staying = _found(netsuite, key, key.relation.conditions(Window(full=True)), deletions)
        deletions = [record for record in deletions if record.key not in staying]
    asks = key.relation.where and tracking.announces_gone
    has_left = _found(netsuite, key, key.relation.scope, deletions) if asks else set()
    for record in deletions:
        # Outside `where`, a row without a key cannot be looked for.
        if tracking.announces_gone and record.key not in has_left and (key.columns or not key.relation.where):
            record.change = "deleted"
            if tracking.deletions_of:
                # The log may yet show the deletion to a poll.
                record.listed_until = timestamp_text(datetime.fromisoformat(record.timestamp) + LONGEST_LISTED)
    return [record for record in deletions if not (tracking.only_new and record.key in has_left)]


def _found(netsuite: NetSuite, key: Key, within: Sequence[str], deletions: Sequence[Record]) -> set[str]:
    found: set[str] = set()
    if key.columns:
        for among in key.among([key_parts(one.key, len(key.columns)) for one in deletions]):
            conditions = [*within, among]
            page = ask_page(netsuite, key.selected, key.relation.table, conditions, key.expressions, 1000, marked=True)
            if len(page.items) < count(netsuite, key, conditions).rows:
                raise IncompleteError("NetSuite counts more rows of some keys than it returns. Try again.")
            found.update(map(key.text, key.values_of(page.items, key.fields)))
    return found
