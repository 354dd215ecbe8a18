from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from http import HTTPStatus
from typing import Any

from nsexport.config import Export
from nsexport.model.errors import NsexportError, RefusedError, SourceEmptyError
from nsexport.model.request import Reconcile, Refetch, Request, Window
from nsexport.model.source import Host, Moment, Output, Reading, RowOutput, SchemaCache, SourceAbsentError, SourcePlan
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.moment import read_moment
from nsexport.netsuite.private_fields import PRIVATE_FIELDS
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.keyset import Prefetcher
from nsexport.sources.suiteql.changes import Changes
from nsexport.sources.suiteql.comparing import bounds_of, mark_unpublished_as_new, tell_apart
from nsexport.sources.suiteql.counts import Tally
from nsexport.sources.suiteql.dates import ask_type
from nsexport.sources.suiteql.keyless import KeylessReader
from nsexport.sources.suiteql.keys import Key, KeyRange
from nsexport.sources.suiteql.ordering import Ordering
from nsexport.sources.suiteql.planning import Planner, blaming_columns, key_of, relation_of
from nsexport.sources.suiteql.probes import try_selecting
from nsexport.sources.suiteql.projection import MarkNew, Projection, Star
from nsexport.sources.suiteql.reader import RangeReader
from nsexport.sources.suiteql.removal_reader import RemovalReader, removals_in_hand
from nsexport.sources.suiteql.repairs import read_repair, repair_partitions
from nsexport.sources.suiteql.schema_notes import SchemaNotes, Selectable
from nsexport.sources.suiteql.whole import plan_whole
from nsexport.sources.vanished import is_range_read, remove_vanished


@dataclass(frozen=True)
class SuiteQLSource:
    runtime: Runtime
    export: Export
    selectable: Selectable
    host: Host
    new_executor: Callable[[int], Executor]
    _asked_types: dict[str, str] = field(default_factory=dict)

    @cached_property
    def netsuite(self) -> NetSuite:
        return self.runtime.netsuite()

    def moment(self) -> Moment:
        return read_moment(self.netsuite)

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan:
        planner = self.planner(request, cache, now)
        if isinstance(request, Refetch):
            return SourcePlan(planner.describe(may_be_stale=False), repair_partitions(request.repair, now))
        try:
            if isinstance(request, Reconcile):
                return planner.plan_comparison()
            return plan_whole(planner) if self.selectable.tracking.is_whole else planner.plan()
        except NsexportError as error:
            self.check_is_there(error)
            raise

    def check_is_there(self, error: NsexportError) -> None:
        """A refusal may be in any language, so the table alone is asked for, to tell whether it is what was refused."""
        if self.export.is_optional and type(error) in (NsexportError, RefusedError):
            try:
                try_selecting(self.netsuite, replace(self.selectable.relation, scope=()), ())
            except RefusedError as refusal:
                if refusal.status != HTTPStatus.BAD_REQUEST:
                    return
                # It raises if NetSuite is refusing every query.
                self.netsuite.suiteql(sql.select(["1 AS nsx_found"], "DUAL"))
                raise SourceAbsentError(str(refusal)) from error

    def planner(self, request: Request, cache: SchemaCache, now: datetime) -> Planner:
        return Planner(self.runtime, self.export, self.selectable, self.host, request, cache, now)

    def read_where(self, reading: Reading, conditions: Sequence[str], output: RowOutput) -> None:
        """Reads the rows that meet the conditions, even if their timestamps lie outside the window."""
        conditions = [*self.selectable.relation.conditions(Window(full=True)), *conditions]
        self._read_rows(reading, conditions, KeyRange(after=None, through=None), None, output)

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        if "repair" in partition_info:
            read_repair(partial(self.read_where, reading), self.key(reading), reading, partition_info, output)
            return
        changes = replace(self.changes(reading), skipped=partition_info.get("skipped"))
        if partition_info.get("is_compared"):
            self._compare(reading, changes, partition_info, output)
            return
        parts = {name: Tally(*tally) if tally else None for name, tally in partition_info["parts"].items()}
        to_read = [removals for removals in changes.removals if removals.name in parts]
        if in_hand := removals_in_hand(output):
            to_read = to_read[[removals.name for removals in to_read].index(in_hand) :]
        elif "rows" in parts:
            self._read_rows(reading, changes.conditions, partition_info, parts["rows"], output, changes.mark_new)
        for removals in to_read:
            planned, size = parts[removals.name], self.export.page_size
            reader = RemovalReader(self.netsuite, removals, reading, partition_info, planned, size, output)
            reader.read(partition_info.get("previews", {}).get(removals.name))

    def _compare(self, reading: Reading, changes: Changes, key_range: KeyRange, output: Output) -> None:
        tracking = self.selectable.tracking
        if tracking.rows and not is_range_read(output):
            with suppress(*[SourceEmptyError] if self.export.allow_empty else []):
                mark_new = partial(mark_unpublished_as_new, tracking)
                self._read_rows(reading, changes.conditions, key_range, None, output, mark_new)
        if tracking.removes_vanished:
            remove_vanished(output, *bounds_of(key_range), partial(tell_apart, self.netsuite, changes))

    def key(self, reading: Reading) -> Key:
        return key_of(
            relation_of(self.export, self.selectable, SchemaNotes.model_validate(reading.notes)), reading.columns
        )

    def changes(self, reading: Reading) -> Changes:
        known = SchemaNotes.model_validate(reading.notes)
        return Changes(
            self.export, self.selectable.tracking, self.key(reading), reading.window, reading.change_window, known
        )

    def _read_rows(
        self,
        reading: Reading,
        conditions: Sequence[str],
        key_range: KeyRange,
        planned: Tally | None,
        output: RowOutput,
        mark_new: MarkNew | None = None,
    ) -> None:
        export, known, key = self.export, SchemaNotes.model_validate(reading.notes), self.key(reading)
        brings = None if key.relation.star_is_whole else set(known.starred)
        star = Star(known.types | export.column_types, brings, PRIVATE_FIELDS.difference(known.names))
        projection = Projection(
            key.relation,
            reading.columns,
            known.timestamps,
            star=star if self.selectable.takes_every_column else None,
            ask_type=partial(self._type_of_suspect, known),
            mark_new=mark_new,
            marks_faults=True,
        )
        limit = export.limit if export.mode == "limit" else None
        tables = [] if export.allow_empty else known.tables_with_rows
        with blaming_columns(export), Prefetcher(self.new_executor(1)) as prefetcher:
            if key.columns:
                RangeReader(
                    self.netsuite, key, projection, conditions, key_range, planned, export.page_size, limit, tables,
                    output, prefetcher,
                ).read()  # fmt: skip
                return
            ordering = Ordering.of(key.relation, known, export.column_types, is_all_named=self.selectable.is_all_named)
            reader = KeylessReader(
                self.netsuite, ordering, projection, conditions, key_range, export.page_size, tables, output
            )
            reader.read_first(limit) if limit else reader.read()

    def _type_of_suspect(self, known: SchemaNotes, name: str) -> str | None:
        if name in known.types:
            return known.types[name]
        if name not in self._asked_types:
            self._asked_types[name] = ask_type(self.netsuite, self.selectable.relation, name)
        return self._asked_types[name]
