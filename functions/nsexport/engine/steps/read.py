from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import timedelta
from typing import Any

from nsexport.config import Export
from nsexport.engine.attempt import Attempt
from nsexport.engine.once import ids_to_skip, ticks_for
from nsexport.engine.rejections import staged_line, store_rejections, too_many_rejected
from nsexport.engine.row_events import RowEvents
from nsexport.engine.shaping import Shaper, merge_columns
from nsexport.engine.slices import Ledger, SliceIndex, SliceWriter
from nsexport.engine.steps.plan import Plan, plan_of
from nsexport.engine.versions import load_published, sift, withdrawal
from nsexport.model import documents
from nsexport.model.columns import Column
from nsexport.model.errors import NsexportError
from nsexport.model.problems import Rejection
from nsexport.model.rows import EVENT, Row
from nsexport.model.source import OutOfTurn

# A death costs at most this much work for each open job.
_CHECKPOINTS_PER_SLICE = 10
_LONGEST_SLICE = timedelta(seconds=15)
# A loader may checkpoint after every row.
_ROWS_PER_SLICE_OF_LOADER = 10_000


class _TooManyRejected(Exception):
    pass


def read(attempt: Attempt) -> None:
    source, plan = attempt.runtime.source_for(attempt.export, attempt), plan_of(attempt)
    output = SliceOutput(attempt, plan)
    try:
        if not output.ledger.is_whole:
            source.read(plan.reading, attempt.job.partition_info, output)
    except _TooManyRejected:
        output.ledger.is_spoilt = True
        output.finish()
    except (OutOfTurn, NsexportError):
        output.save()
        raise
    else:
        output.finish()
    finally:
        output.close()
    store_rejections(attempt, output.ledger)
    if output.ledger.is_spoilt:
        raise too_many_rejected(attempt.export)


def _record_of(row: Row) -> str | None:
    """Only of a row that may be one of its record's several."""
    hint = row.get(EVENT, {})
    record: str | None = hint.get("record_id") if "line" in hint else None
    return record


class SliceOutput:
    """The `Output` that a source reads into."""

    def __init__(self, attempt: Attempt, plan: Plan) -> None:
        self._attempt, self._blobs, self._carry_from = attempt, attempt.runtime.blobs, plan.carry_from
        self._published = load_published(self._blobs, plan.carried, plan.members)
        self._events = RowEvents(attempt, plan, self._published.versions) if attempt.run.sends_events else None
        self.ledger = documents.load(self._blobs, attempt.job.ledger, Ledger) if attempt.job.ledger else Ledger()
        self._added_columns = set(self.ledger.added_columns)
        self._feed, self._reading = (feed := attempt.export), plan.reading
        self._rejected = attempt.run.round.rejected + self.ledger.rejected
        field = feed.exported_field if isinstance(feed, Export) else None
        self._unticked = ids_to_skip(self._blobs, tuple(plan.unticked), field) if field else frozenset()
        self._shaper = None
        if feed.rename or feed.transform:
            describe = attempt.runtime.detail_builder_for(feed)
            self._shaper = Shaper(feed, attempt.runtime.config.folder, attempt.run.id, describe, attempt.is_overdue)
            merge_columns(self._shaper.columns, self.ledger.shaped_columns)
        self.cursor = attempt.cursor
        self._save_failed = False
        self._start_slice()

    def emit(self, rows: Sequence[Row]) -> None:
        # A loader is never asked for a missing key, and its slice may be all of its rows.
        fresh, index = rows, SliceIndex(keys=[] if self._attempt.run.is_of_loader else [row["_key"] for row in rows])
        self._writer.count(read=len(rows))
        if self._carry_from is not None:
            fresh, index.versions = sift(rows, self._published, self._carry_from)
        met_again = [row for row in fresh if int(row["id"]) in self._unticked] if self._unticked else []
        fresh = [row for row in fresh if int(row["id"]) not in self._unticked] if met_again else fresh
        if self._shaper:
            fresh = self._shape(self._shaper, fresh, index)
        if isinstance(self._feed, Export) and self._feed.exported_field:
            index.ticks = ticks_for(self._feed, self._feed.exported_field, [*met_again, *fresh])
        if self._carry_from is not None and self._published.members:
            index.members = [row["_key"] for row in fresh if row["_key"] not in index.versions]
        run_id = self._attempt.run.id
        details = self._events.details(fresh) if self._events else []
        for row in fresh:
            row.pop(EVENT, None)
            row["_run"] = run_id
        self._writer.add(index, fresh, details)

    def _shape(self, shaper: Shaper, fresh: Sequence[Row], index: SliceIndex) -> list[Row]:
        shaped: list[Row] = []
        outcomes = shaper.shape(fresh, [*self._reading.columns, *self.ledger.added_columns])
        # A key leaves the current state only with the last of its rows.
        settled = {row["_key"] for row, outcome in zip(fresh, outcomes, strict=True) if outcome}
        # Some of a record's lines would pass for all of them.
        withheld = {_record_of(row) for row, one in zip(fresh, outcomes, strict=True) if isinstance(one, Rejection)}
        for row, outcome in zip(fresh, outcomes, strict=True):
            if isinstance(outcome, Rejection):
                self.reject(outcome)
            elif (record := _record_of(row)) is not None and record in withheld:
                continue
            elif outcome:
                shaped += outcome
            elif self._carry_from and row["_key"] not in settled:
                settled.add(row["_key"])
                if gone := withdrawal(row, self._reading.key, self._published, index.versions):
                    shaped.append(shaper.rename(gone))
        self._writer.count(dropped=outcomes.count([]), surplus=len(shaped) - len(fresh))
        self.ledger.shaped_columns = list(shaper.columns.values())
        return shaped

    def reject(self, rejection: Rejection) -> None:
        self._writer.reject(staged_line(rejection, self._feed))
        self._rejected += 1
        if self._rejected > self._feed.most_rejected:
            raise _TooManyRejected

    def holds_news(self, rows: Sequence[Row]) -> bool:
        if self._carry_from is None:
            return bool(rows)
        fresh, _ = sift(deepcopy(rows), self._published, self._carry_from)
        return bool(fresh)

    def add_column(self, column: Column) -> None:
        if column not in self._added_columns:
            self._added_columns.add(column)
            self.ledger.added_columns.append(column)

    def keys_read(self) -> Iterator[str]:
        yield from self.ledger.keys_read(self._blobs)
        yield from self._writer.index.keys
        yield from self._writer.provisional.keys

    def checkpoint(self, cursor: Any) -> None:
        self._writer.vouch()
        self.cursor = cursor
        self._checkpoints += 1
        is_full = self._checkpoints >= _CHECKPOINTS_PER_SLICE
        if self._attempt.run.is_of_loader:
            is_full = self._writer.counts["read"] >= _ROWS_PER_SLICE_OF_LOADER
        if is_full or self._attempt.runtime.clock.now() >= self._slice_ends:
            self.save()

    def may_continue(self) -> bool:
        return self._attempt.may_continue()

    def finish(self) -> None:
        self._writer.vouch()
        self.ledger.is_whole = True
        self.save()

    def save(self) -> None:
        """Make the last checkpoint durable, if it is progress."""
        job, rows_read = self._attempt.job, self._writer.counts["read"]
        has_rows = rows_read or self._writer.counts["rejected"]
        only_columns = self.ledger.is_whole and self.ledger.added_columns and job.ledger is None
        if self._save_failed or not (has_rows or only_columns or self.cursor != job.cursor):
            return
        # After a failure part-way, the ledger in memory may not match the stored one.
        self._save_failed = True
        stem = self._attempt.work_key(f"{job.checkpoints:05}")
        if has_rows:
            self.ledger.slices.append(self._writer.store(self._blobs, stem))
        ledger = documents.save(self._blobs, f"{stem}.ledger.json", self.ledger)
        self._attempt.checkpoint(self.cursor, ledger=ledger, rows_read=job.rows_read + rows_read)
        self._save_failed = False
        self._writer.close()
        self._start_slice()

    def close(self) -> None:
        self._writer.close()

    def _start_slice(self) -> None:
        self._writer, self._checkpoints = SliceWriter(), 0
        self._slice_ends = self._attempt.runtime.clock.now() + min(
            _LONGEST_SLICE, self._attempt.run.policy.stuck_after / 4
        )
