from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from nsexport.config import Export
from nsexport.model.columns import Column
from nsexport.model.errors import IncompleteError, ServerFailedError, UsageError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.repairs import Repair
from nsexport.model.source import Memory, Moment, Output, Reading, RowOutput, SourcePlan, Window
from nsexport.netsuite import deletion_log
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.moment import read_moment
from nsexport.netsuite.sight import joined, read_sight
from nsexport.sources.suiteql.changes import Changes
from nsexport.sources.suiteql.counts import Count, Tally, count
from nsexport.sources.suiteql.foresight import AtOnce, Foresight
from nsexport.sources.suiteql.keys import Key
from nsexport.sources.suiteql.knowledge import Knowledge, Subject
from nsexport.sources.suiteql.partitions import KeyRange, Partition, cut, is_cut_by_pages, page_ends
from nsexport.sources.suiteql.projection import MarkNew, Projection
from nsexport.sources.suiteql.reader import RangeReader
from nsexport.sources.suiteql.relation import MOST_NAMED_COLUMNS
from nsexport.sources.suiteql.removal_reader import RemovalReader, removals_in_hand
from nsexport.sources.suiteql.removals import log_turned_empty_error
from nsexport.sources.suiteql.repairs import read_repair, repair_partitions

_COLUMNS_KEPT_FOR = timedelta(days=1)


@dataclass(frozen=True)
class SuiteQLSource:
    netsuite: NetSuite
    export: Export
    subject: Subject
    concurrency: int
    new_executor: Callable[[int], Executor]
    at_once: AtOnce | None = None

    def moment(self) -> Moment:
        return read_moment(self.netsuite)

    def plan(self, window: Window, news: Window | None, memory: Memory, now: datetime) -> SourcePlan:
        relation, guesses = self.subject.relation, self.subject.first_questions
        if not (self.at_once and window.full and relation.key_is_sure and self.export.mode != "limit"):
            return self._plan(window, news, memory, now)
        netsuite = Foresight(self.netsuite)
        key = Key(relation, [Column(name=name, type="integer") for name in relation.key])
        changes = Changes(self.export, self.subject.tracking, key, window, news)
        asks = [changes.count, *guesses, *([read_sight] if self._is_comparable else [])]
        rows_before = Knowledge.model_validate(memory.notes or {}).rows
        if rows_before is None or is_cut_by_pages(rows_before, self.export.page_size):
            asks.insert(1, lambda netsuite: page_ends(netsuite, key, changes.conditions, self.export.page_size))
        netsuite.foresee(self.at_once, [partial(ask, netsuite) for ask in asks])
        return replace(self, netsuite=netsuite)._plan(window, news, memory, now)

    @property
    def _is_comparable(self) -> bool:
        return "files" in self.export.to and self.export.mode in ("all", "delta")

    def _plan(self, window: Window, news: Window | None, memory: Memory, now: datetime) -> SourcePlan:
        relation, export = self.subject.relation, self.export
        known = Knowledge.model_validate(memory.notes or {})
        before, tracking = known, self.subject.tracking
        had_rows = (
            [] if export.allow_empty else [name for name in known.tables_with_rows if name in relation.named_tables]
        )
        # A poll starts from the columns of the last one, and asks about them only when it has rows to read.
        if window.full or known.settings_fingerprint != self._settings:
            known = self._learn(known, memory, now, afresh=True)
        counted = Changes(export, tracking, self._key(self._columns(known)), window, news).count(self.netsuite)
        if not counted.shows_rows and relation.named_columns > MOST_NAMED_COLUMNS:
            raise IncompleteError(
                f"The query shows no rows, which is how some accounts answer a list of over {MOST_NAMED_COLUMNS} "
                "columns. Select fewer, or use a star."
            )
        counted.check_still_shows(had_rows)
        log_has_rows = deletion_log.TABLE in counted.tables_with_rows
        if tracking.deletions_of and before.log_had_rows and not log_has_rows:
            raise log_turned_empty_error()
        if counted.rows and not window.full:
            if not relation.key_is_sure:
                # A row that shares its key with one outside the window would replace it in the current state.
                everything = relation.conditions(Window(start=export.starts_at, full=True))
                count(self.netsuite, self._key(self._columns(known)), everything, check_key=True)
            known = self._learn(known, memory, now, afresh=False)

        known.tables_with_rows = sorted(counted.tables_with_rows.intersection(relation.named_tables))
        known.rows = counted.rows if window.full else before.rows
        known.sight = joined(before.sight, read_sight(self.netsuite) if window.full and self._is_comparable else {})
        known.had_index = before.keeps_index or not window.full
        known.keeps_index, known.log_had_rows = tracking.needs_index, log_has_rows
        columns = self._columns(known)
        rows = min(counted.rows, export.limit) if export.mode == "limit" else counted.rows
        notes = known.model_dump(mode="json")
        return SourcePlan(
            Reading(window=window, news=news, columns=columns, key=list(relation.key), notes=notes),
            self._partitions(Changes(export, tracking, self._key(columns), window, news), counted, rows),
            rows + sum(tally.rows for tally in counted.others.values()),
            counted.shows_rows,
            tracking.needs_index,
        )

    def describe(self, window: Window, memory: Memory, now: datetime, *, may_be_stale: bool = False) -> Reading:
        """For `read_where`."""
        known = Knowledge.model_validate(memory.notes or {})
        afresh = window.full or known.settings_fingerprint != self._settings
        if afresh or not may_be_stale:
            known = self._learn(known, memory, now, afresh=afresh)
        key, notes = list(self.subject.relation.key), known.model_dump(mode="json")
        return Reading(window=window, columns=self._columns(known), key=key, notes=notes)

    def plan_repair(self, repair: Repair, memory: Memory, now: datetime) -> SourcePlan:
        reading = self.describe(Window(full=False), memory, now)
        return SourcePlan(reading, repair_partitions(repair, now), None, shows_rows=True)

    def read_where(self, reading: Reading, conditions: Sequence[str], output: RowOutput) -> None:
        """Whatever their stamps."""
        conditions = [*self.subject.relation.conditions(Window(full=True)), *conditions]
        self._read_rows(reading, conditions, KeyRange(after=None, through=None), None, output)

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        if "repair" in partition_info:
            read_repair(partial(self.read_where, reading), self._key(reading.columns), reading, partition_info, output)
            return
        changes = Changes(self.export, self.subject.tracking, self._key(reading.columns), reading.window, reading.news)
        parts = {name: Tally(*tally) if tally else None for name, tally in partition_info["parts"].items()}
        to_read = [removals for removals in changes.removals if removals.name in parts]
        if in_hand := removals_in_hand(output):
            to_read = to_read[[removals.name for removals in to_read].index(in_hand) :]
        elif "rows" in parts:
            mark_new = partial(changes.mark_new, has_index=Knowledge.model_validate(reading.notes).had_index)
            self._read_rows(reading, changes.conditions, partition_info, parts["rows"], output, mark_new)
        for removals in to_read:
            reader = RemovalReader(self.netsuite, removals, reading, partition_info, parts[removals.name], output)
            reader.read(partition_info.get("previews", {}).get(removals.name))

    def _read_rows(
        self,
        reading: Reading,
        conditions: Sequence[str],
        key_range: KeyRange,
        planned: Tally | None,
        output: RowOutput,
        mark_new: MarkNew | None = None,
    ) -> None:
        relation, export = self.subject.relation, self.export
        known = Knowledge.model_validate(reading.notes)
        other_types = known.types | export.column_types if self.subject.takes_every_column else None
        with self._blaming_columns(), self.new_executor(1) as executor:
            RangeReader(
                self.netsuite,
                self._key(reading.columns),
                Projection(relation, reading.columns, known.stamps, other_types=other_types, mark_new=mark_new),
                conditions,
                key_range,
                planned,
                export.page_size,
                export.limit if export.mode == "limit" else None,
                [] if export.allow_empty else known.tables_with_rows,
                output,
                executor,
            ).read()

    def _partitions(self, changes: Changes, counted: Count, rows: int) -> list[Partition]:
        found = {name: tally for name, tally in {"rows": counted.tally, **counted.others}.items() if tally.rows}
        if not found:
            return []
        export, key, conditions = self.export, changes.key, changes.conditions
        concurrency = 1 if export.mode == "limit" else self.concurrency
        ranges = cut(self.netsuite, key, conditions, rows=rows, page_size=export.page_size, concurrency=concurrency)
        is_proof = len(ranges) == 1 and changes.count_is_proof
        parts = {name: list(tally) if is_proof else None for name, tally in found.items()}
        previews = {name: listed for name, listed in counted.previews.items() if is_proof and listed}
        return [Partition(**key_range, parts=parts, previews=previews) for key_range in ranges]

    @property
    def _settings(self) -> str:
        settings = self.export.model_dump(include={"mode", "on", "columns", "key", "date_field", "column_types"})
        return fingerprint(settings | {"created": self.subject.relation.created})

    @contextmanager
    def _blaming_columns(self) -> Iterator[None]:
        try:
            yield
        except ServerFailedError as error:
            where = "in `columns`" if self.export.record else "in the query's SELECT list"
            raise ServerFailedError(
                f"{error} NetSuite does not say which column it fails on: list only those that you need {where}, "
                "and halve the list until it works."
            ) from error

    def _learn(self, known: Knowledge, memory: Memory, now: datetime, *, afresh: bool) -> Knowledge:
        custom_fields = self.subject.custom_fields(self.netsuite)
        listing = fingerprint({"fields": custom_fields})
        met_since = [column.name for column in memory.columns if column.name not in known.names]
        is_current = known.learnt_at is not None and now - known.learnt_at < _COLUMNS_KEPT_FOR
        # Without the list of custom fields, a dropped one would show only as a refused query.
        unchanged = custom_fields is not None and listing == known.custom_fields_fingerprint
        if is_current and unchanged and not met_since and not afresh:
            return known
        known = known.model_copy(update={"names": [*known.names, *met_since]})
        with self._blaming_columns():
            known = self.subject.describe(self.netsuite, known, custom_fields)
        return known.model_copy(
            update={"custom_fields_fingerprint": listing, "settings_fingerprint": self._settings, "learnt_at": now}
        )

    def _columns(self, known: Knowledge) -> list[Column]:
        types = known.types | self.export.column_types
        for name in known.stamps:
            if types.get(name) == "date":
                raise UsageError(
                    f"date_field {name!r} is a day with no time, so it cannot show what changed since the last run. "
                    'Name a timestamp, or use mode = "all".'
                )
            types.setdefault(name, "timestamp")
        if any(types.get(name) == "json" for name in self.subject.relation.key):
            raise UsageError('A `key` column cannot be of type json. Make it "text" in `column_types`.')
        return [Column(name=name, type=types.get(name, "text"), type_known=name in types) for name in known.names]

    def _key(self, columns: list[Column]) -> Key:
        by_name = {column.name: column for column in columns}
        return Key(self.subject.relation, [by_name[name] for name in self.subject.relation.key])
