"""Applies an export's `on` to a table or a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from nsexport.config import Export
from nsexport.model.errors import NsexportError, RefusedError
from nsexport.model.records import Record
from nsexport.model.request import Window
from nsexport.model.rows import timestamp_text
from nsexport.netsuite import deletion_log, sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.buckets import Skipped, bucket_of
from nsexport.sources.suiteql.counts import Count, count
from nsexport.sources.suiteql.keys import Key
from nsexport.sources.suiteql.removals import (
    DELETIONS,
    LEAVERS,
    LOG_REMEDY,
    LeftFilter,
    LogWindow,
    Removals,
    named_deletions,
    other_deletions,
)
from nsexport.sources.suiteql.schema_notes import SchemaNotes
from nsexport.sources.tracking import Tracking


@dataclass(frozen=True)
class Changes:
    export: Export
    tracking: Tracking
    key: Key
    window: Window
    # A creation or a deletion counts as a change within this span. It is None outside a delta.
    change_window: Window | None
    known: SchemaNotes
    # The next poll meets again the rows of this span. It is None where their sums could not spare it that.
    next_overlap: Window | None = None
    skipped: Skipped | None = None

    @property
    def removals(self) -> list[Removals]:
        tracking, known = self.tracking, self.known
        lists_left_filter = tracking.left_filter and not self.window.full and self.change_window is not None
        found: list[Removals] = [LeftFilter(self.key, self.window)] if lists_left_filter else []
        if not ((type_ := tracking.deletions_of) and self.change_window):
            return found
        # Where deletions are all that the files hold, a full load is their whole history.
        span = (
            self.change_window if tracking.rows else self.change_window.model_copy(update={"start": self.window.start})
        )
        window = LogWindow(
            span,
            self.change_window.start,
            bool(known.log_has_zone),
            known.log_window_is_exact,
            known.log_is_continued,
            is_history=self.window.full and not tracking.rows,
        )
        # After `start_date`, a record that was never published may still have met `where`.
        only_of_published = tracking.left_filter and known.had_index and self.export.start_date is None
        asks_table = known.index_is_partial or not tracking.rows
        logged = [named_deletions(type_, self.key, window, only_of_published=only_of_published, asks_table=asks_table)]
        if tracking.rows and known.had_index:
            logged.append(other_deletions(type_, self.key, window))
        # A transform never sees a deletion, so it could not take the name out.
        tells_name = not self.export.transform and "name" in (self.export.columns or ["name"])
        return [*found, *(replace(deletions, tells_name=tells_name) for deletions in logged)]

    def lists_deletions(self, counted: Count) -> bool:
        return any(tally.rows for name, tally in counted.others.items() if name != LEAVERS)

    @property
    def conditions(self) -> list[str]:
        """With no change window, as in a backfill, a record's creation does not bring it into the window."""
        relation = self.key.relation if self.change_window else replace(self.key.relation, created=None)
        # A window with no end is a comparison's, which takes the rows with no timestamp as a full load does.
        conditions = relation.conditions(
            self.window.model_copy(update={"full": self.window.full or not self.window.end})
        )
        if self.tracking.enters_late and relation.created and (since := self._all_keys_known_from):
            created = relation.column(relation.created)
            conditions.append(sql.any_of([sql.at_or_after(created, since), f"{created} IS NULL"]))
        if self.skipped:
            buckets = ", ".join(f"{bucket:d}" for bucket in self.skipped["except_buckets"])
            later = relation.changed_since(datetime.fromisoformat(self.skipped["before"]))
            conditions.append(sql.any_of([later, *([f"{bucket_of(self.key)} IN ({buckets})"] if buckets else [])]))
        return conditions

    @property
    def _all_keys_known_from(self) -> datetime | None:
        """An older record may have met `where` all along, and its absence from the index would not make it new."""
        return max(filter(None, (self.export.starts_at, self.known.index_from)), default=None)

    @property
    def count_is_proof(self) -> bool:
        """A read that gives the count's very keys is whole, and what enters a closed window later is the overlap's."""
        is_closed = self.window.end is not None and not self.window.full
        return is_closed and self.key.is_numeric and len(self.key.columns) == 1

    def count(self, netsuite: NetSuite) -> Count:
        relation = self.key.relation
        conditions = self.conditions if self.tracking.rows else ["1 = 0"]
        others = {removals.name: (removals.key, removals.conditions) for removals in self.removals}
        # A preview has no times, and the first window of the log has to tell its old entries by theirs.
        preview = self.count_is_proof and (self.known.log_is_continued or DELETIONS not in others)
        since = self.next_overlap and self.next_overlap.start
        recent, check_key = relation.changed_since(since) if since else None, not relation.key_is_sure
        count_all = partial(count, netsuite, self.key, conditions, check_key=check_key, preview=preview, recent=recent)
        if self.skipped:
            count_all = partial(count_all, recent_among=replace(self, skipped=None).conditions)
        if DELETIONS not in others:
            return count_all(others=others)
        try:
            counted = count_all(others=others, tables=[deletion_log.TABLE])
        except RefusedError as error:
            if self.known.log_window_is_exact:
                raise
            # The refusal may be in any language. If the rest is served, the log is what was refused.
            count(netsuite, self.key, conditions, others={name: others[name] for name in others.keys() & {LEAVERS}})
            raise NsexportError(
                f"NetSuite refuses this role its log of deletions, {deletion_log.TABLE!r}. {LOG_REMEDY} "
                f"NetSuite answered {error.status} {error.code}: {error.detail}"
            ) from error
        if not self.tracking.rows and deletion_log.TABLE in counted.tables_with_rows:
            return replace(counted, shows_rows=True)
        return counted

    def mark_new(self, records: Sequence[Record], created: Sequence[str | None]) -> None:
        tracking, has_index = self.tracking, self.known.had_index
        since = timestamp_text(self.change_window.start) if self.change_window and self.change_window.start else None
        # A first load cannot tell an old record that has just met `where` from one that was merely edited.
        goes_by_window = tracking.new_by == "window"
        if created and since and not (tracking.enters_late and has_index):
            goes_by_window = True
            are_new = [bool(timestamp and timestamp >= since) for timestamp in created]
        elif tracking.only_new or tracking.new_by == "key":
            are_new = [has_index or tracking.new_by != "key"] * len(records)
        else:
            return
        for record, is_new in zip(records, are_new, strict=True):
            record.is_newly_created = is_new and goes_by_window and since is not None
            if tracking.only_new:
                record.change, record.only_if = "created" if is_new else None, "absent"
            elif is_new:
                record.change = "created"
