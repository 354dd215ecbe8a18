"""The read loop: a source's records are classified, transformed and written, and only then noted in the index."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from nsexport.model import documents
from nsexport.model.columns import Column
from nsexport.model.problems import Rejection
from nsexport.model.records import Record, deletion_of
from nsexport.model.rows import timestamp_text
from nsexport.pipeline.deduplication import Deduplicator
from nsexport.pipeline.plans import Plan
from nsexport.pipeline.protocols import destinations, schema_of
from nsexport.pipeline.rejections import staged_line
from nsexport.pipeline.repeats import staged_inserts
from nsexport.pipeline.runtime import Step, feed_of
from nsexport.pipeline.shaping import Shaper
from nsexport.pipeline.slices import SliceList, SliceWriter

# A worker's death costs at most this much work for each open job.
_CHECKPOINTS_PER_SLICE = 10
_LONGEST_SLICE = timedelta(seconds=15)
# The user's code may checkpoint after every row.
_ROWS_PER_SLICE_OF_USER_CODE = 10_000


class TooManyRejected(Exception):
    pass


class SliceOutput:
    def __init__(self, step: Step, plan: Plan) -> None:
        runtime, self._traits = step.runtime, step.run.traits
        self._step, self._plan, self._blobs, self._feed = step, plan, runtime.blobs, feed_of(step)
        self.listed = SliceList.load(self._blobs, step.job.slices, plan) if step.job.slices else SliceList()
        self._schema = schema_of(runtime, self._feed, plan)
        self._schema.add_read(self.listed.added_columns)
        self._schema.merge(self.listed.shaped_columns)
        self._schema.note_met(self.listed.columns_met)
        self._shaper = Shaper(runtime, self._schema, step.run.id, step.is_overdue)
        self._versions, self._destinations = Deduplicator(step, plan), destinations(runtime, plan.settings)
        self._rejected = step.run.round.rejected + self.listed.rejected
        self._stages_inserts = self._traits.may_repeat_keys and bool(plan.reading.key)
        self.cursor, self._save_failed = step.cursor, False
        self._start_slice()

    def emit(self, records: Sequence[Record]) -> None:
        notes = self._writer.provisional
        notes.counts.update(read=len(records), deletions_read=sum(record.is_deletion for record in records))
        # The user's code is never asked for a missing key, and its slice may be all of its rows.
        if not (self._traits.runs_user_code or self._plan.reading.parent):
            notes.keys += [record.row["_key"] for record in records]
        if delivered := [record for record in records if record.is_delivered]:
            self._writer.parts[self._destinations[-1].name].add(delivered)
            records = [record for record in records if not record.is_delivered]
        selected = self._versions.select(records)
        self._write(selected if self._shaper.leaves_alone(selected) else self._shape(selected))

    def close_parents(self, parents: Sequence[int]) -> None:
        noticed_at = self._noticed_at
        gone = [self._deletion(key, one, noticed_at) for one in parents for key in self._versions.close_parent(one)]
        for record in gone:
            record.change = "deleted"
        self._writer.provisional.keys += map(str, parents)
        self._writer.provisional.counts.update(read=len(gone), parents=len(parents))
        self._write(gone)

    def unread(self, after: int | None, through: int | None, since: str = "") -> Iterator[Record]:
        reading, columns = self._plan.reading, list(self._schema.read.values())
        names, columns = (["id"], [Column(name="id", type="integer")]) if reading.parent else (reading.key, columns)
        keys = self._versions.unread(set(self.keys_read()), after, through, since, reading)
        return (deletion_of(key, names, columns, self._noticed_at) for key in keys)

    @property
    def _noticed_at(self) -> str:
        plan = self._plan
        return timestamp_text(plan.reading.window.end or plan.as_of or plan.watermark or self._step.started_at)

    def would_publish(self, records: Sequence[Record]) -> bool:
        return self._versions.would_publish(records)

    def _shape(self, records: Sequence[Record]) -> list[Record]:
        shaped: list[Record] = []
        outcomes = list(zip(records, self._shaper.shape(records), strict=True))
        # A key leaves the current state only with the last of its rows.
        settled = {record.key for record, outcome in outcomes if outcome}
        # Some of a record's rows would pass for all of them.
        withheld = {_whole_of(one): set[str]() for one, outcome in outcomes if isinstance(outcome, Rejection)}
        withheld.pop(None, None)
        if withheld:
            for record in records:
                withheld.get(_whole_of(record), set()).add(record.key)
        for record, outcome in outcomes:
            if isinstance(outcome, Rejection) or _whole_of(record) in withheld:
                self._versions.note_held(record, is_dropped=False)
                if isinstance(outcome, Rejection):
                    outcome.siblings = tuple(sorted(withheld.get(_whole_of(record), set()) - {record.key}))
                    self._reject(outcome)
            elif outcome:
                shaped += outcome
            elif self._stages_inserts or record.key not in settled:
                settled.add(record.key)
                # Without an index nothing tells whether the key was published, and a needless `delete` harms nothing.
                if self._versions.note_held(record, is_dropped=True) or self._stages_inserts:
                    shaped.append(self._deletion(record.key, record.parent, record.row["_changed_at"]))
        dropped = sum(outcome == [] for _, outcome in outcomes)
        self._writer.provisional.counts.update(dropped=dropped, surplus=len(shaped) - len(records))
        return shaped

    def _deletion(self, key: str, parent: int | None, at: str | None) -> Record:
        reading = self._plan.reading
        record = deletion_of(key, reading.key, list(self._schema.read.values()), at)
        if reading.parent:
            record.row[reading.parent] = record.parent = parent
        return self._shaper.rename(record)

    def _write(self, records: Sequence[Record]) -> None:
        notes = self._writer.provisional
        self._schema.note_deletions(records)
        if self._stages_inserts and records:
            # A full load needs no `delete`, so there a dropped insert only outdates the others of its key.
            is_full, count = self._plan.reading.window.full, len(records)
            self._writer.inserts.write([staged_inserts(records, self._feed, without_deletions=is_full)])
            records = [record for record in records if not (is_full and record.is_deletion)]
            notes.counts["surplus"] += len(records) - count
        run = self._step.run.id
        for record in records:
            record.row["_run"] = run
        if records:
            for writer in self._writer.parts.values():
                writer.add(records)
        notes.counts["rows"] += len(records)
        notes.entries |= self._versions.take_entries(notes.counts)

    def reject(self, rejection: Rejection) -> None:
        self._writer.provisional.counts.update(read=1, surplus=-1)
        self._reject(rejection)

    def _reject(self, rejection: Rejection) -> None:
        self._writer.rejections.write([staged_line(rejection, self._feed)])
        self._writer.provisional.counts["rejected"] += 1
        self._rejected += 1
        if self._rejected > self._feed.most_rejected:
            raise TooManyRejected

    def add_column(self, column: Column) -> None:
        # A message that has a field with no name to publish it under is rejected.
        if self._schema.read.get(column.name) != column and (
            not self._traits.is_log or self._schema.has_name_for(column)
        ):
            self._schema.add_read([column])
            self.listed.added_columns.append(column)

    def keys_read(self) -> Iterator[str]:
        yield from self.listed.keys_read(self._blobs)
        yield from self._writer.saved.keys
        yield from self._writer.provisional.keys

    def checkpoint(self, cursor: Any) -> None:
        self._writer.checkpoint()
        self.cursor = cursor
        self._checkpoints += 1
        is_full = self._checkpoints >= _CHECKPOINTS_PER_SLICE
        if self._traits.runs_user_code:
            is_full = self._writer.saved.counts["read"] >= _ROWS_PER_SLICE_OF_USER_CODE
        if is_full or self._step.runtime.clock.now() >= self._slice_ends:
            self.save()

    def may_continue(self) -> bool:
        return self._step.may_continue()

    def finish(self) -> None:
        self._writer.checkpoint()
        self.listed.is_whole = True
        self.save()

    def save(self) -> None:
        """Make the last checkpoint durable, if it is progress."""
        job, counts = self._step.job, self._writer.saved.counts
        only_columns = self.listed.is_whole and self.listed.added_columns and job.slices is None
        if self._save_failed or not (any(counts.values()) or only_columns or self.cursor != job.cursor):
            return
        # After a failure part-way, the list in memory may not match the stored one.
        self._save_failed = True
        stem = self._step.work_key(f"{job.checkpoints:05}")
        if any(counts.values()):
            self.listed.slices.append(self._writer.store(self._blobs, stem))
        self.listed.shaped_columns = list(self._schema.shaped.values())
        self.listed.columns_met = [column for met in self._schema.columns_met.values() for column in met]
        stored = documents.save(self._blobs, f"{stem}.slices.json", self.listed)
        self._step.checkpoint(self.cursor, slices=stored, rows_read=job.rows_read + counts["read"])
        self._save_failed = False
        self._writer.close()
        self._start_slice()

    def close(self) -> None:
        self._writer.close()

    def _start_slice(self) -> None:
        step, self._checkpoints = self._step, 0
        self._writer = SliceWriter({one.name: one.writer(step, self._schema) for one in self._destinations})
        self._slice_ends = step.runtime.clock.now() + min(_LONGEST_SLICE, step.run.policy.stuck_after / 4)


def _whole_of(record: Record) -> str | None:
    """Returns the id of the record that this row is one of several rows of, if it may be."""
    return None if record.line is None else record.record_id or record.key
