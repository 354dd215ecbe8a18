"""After a mass update, a poll's overlap holds many rows that are already published.

So a run that leaves many rows in the next overlap has NetSuite sum them before it reads them. The next poll has them
summed again, and leaves out each bucket whose sum is the same. A late commit, a second save within one timestamp, a
later save and a deletion each change their bucket's sum.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from nsexport.model.request import Incremental, Request, Window
from nsexport.model.rows import timestamp_text
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.buckets import Skipped, Summed, sum_buckets
from nsexport.sources.suiteql.changes import Changes
from nsexport.sources.suiteql.counts import Count
from nsexport.sources.suiteql.ordering import Ordering
from nsexport.sources.suiteql.rounds import optional
from nsexport.sources.suiteql.schema_notes import BucketSums, OverlapSums

# Summing and comparing take four requests between them, and are slower than pages.
_FEWEST_PAGES = 6


@dataclass
class Overlap:
    changes: Changes
    ordering: Ordering
    # These are the sums that the last run left, if this poll is to compare them.
    earlier: OverlapSums | None
    # This is the part of this run that the next poll will overlap, if it is to be summed.
    following: Window | None
    # `take_sums` sets these two, unless NetSuite refuses.
    skipped: Skipped | None = None
    _sums: Summed | None = None

    @classmethod
    def of(
        cls, changes: Changes, ordering: Ordering, request: Request, earlier: OverlapSums | None, counted: Count
    ) -> "Overlap | None":
        """Returns None where sums would save nothing, or would not show every change."""
        has_every_column = set(changes.known.names) <= ordering.types.keys()
        if not (changes.next_overlap and has_every_column):
            return None
        many = _FEWEST_PAGES * changes.export.page_size
        earlier = earlier if earlier and counted.rows >= many and _were_published(earlier, request) else None
        following = changes.next_overlap if counted.recent >= many else None
        # The timestamps tell a row's version even where they are none of its columns.
        ordering = replace(ordering, types={**ordering.types, **dict.fromkeys(changes.known.timestamps, "timestamp")})
        return cls(changes, ordering, earlier, following) if earlier or following else None

    def take_sums(self, netsuite: NetSuite, give_up: Callable[[], None]) -> None:
        windows = filter(None, [self.earlier.window if self.earlier else None, self.following])
        sets = [replace(self.changes, window=window, change_window=None).conditions for window in windows]
        call = partial(sum_buckets, key=self.changes.key, ordering=self.ordering, sets=sets)
        if taken := optional(netsuite, call, give_up):
            self._sums = taken[-1] if self.following else None
            self.skipped = _skipped(self.earlier, taken[0].buckets) if self.earlier else None

    def for_next_poll(self, counted: Count) -> OverlapSums | None:
        """A row that was summed and that the count lacks is not read, so the sums would pass it off as published."""
        if self.following is None or self._sums is None or self._sums.rows != counted.recent:
            return None
        return OverlapSums(window=self.following, buckets=self._sums.buckets, rows_to_read=counted.rows)


def _were_published(sums: OverlapSums, request: Request) -> bool:
    """The last run must have taken the sums and then read the rows that it counted, and none may have come between."""
    if not isinstance(request, Incremental) or request.resends or request.was_reread or request.is_doubted:
        return False
    is_of_last_run = sums.window.start is not None and timestamp_text(sums.window.start) == request.seen_from
    return is_of_last_run and request.rows_last_read == sums.rows_to_read


def _skipped(earlier: OverlapSums, now: BucketSums) -> Skipped | None:
    assert earlier.window.end is not None
    differing = sorted(bucket for bucket, sums in now.items() if sums is None or sums != earlier.buckets.get(bucket))
    if len(differing) == len(now):
        return None
    return Skipped(before=timestamp_text(earlier.window.end), except_buckets=differing)
