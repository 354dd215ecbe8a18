"""A delta of transaction lines. It follows the transactions, and reads all the lines of each that has changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from nsexport.config import Export
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.records import Record
from nsexport.model.request import Reconcile, Refetch, Request, Window
from nsexport.model.samples import Relay
from nsexport.model.source import Host, Moment, Output, Reading, SchemaCache, SourcePlan, in_steps
from nsexport.netsuite.catalog import LINE_TABLES, record_type
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.record import RecordSelectable
from nsexport.sources.suiteql.source import SuiteQLSource

PARENT = "transaction"
# This is the most that an IN list may hold.
_PARENTS_AT_ONCE = 1000
_LINES_OF_A_USUAL_TRANSACTION = 5


def follows_transactions(export: Export) -> bool:
    """With a `date_field` or a `key` of its own, a table of lines is read like any other."""
    return (
        export.mode == "delta"
        and export.record in LINE_TABLES
        and export.date_field is None
        and export.key in (None, record_type(export.record).key)
    )


def selectables_of(export: Export) -> tuple[RecordSelectable, RecordSelectable]:
    """Returns the selectable of the transactions, and then that of the lines."""
    assert export.record is not None
    if export.on and not {"created", "updated"} <= set(export.on):
        raise UsageError(f'exports.{export.name}.on: lines are followed only with both "created" and "updated".')
    parents = RecordSelectable(_of_parents(export), PARENT)
    tables = LINE_TABLES[: LINE_TABLES.index(export.record) + 1]
    with_timestamp = tuple((table, PARENT, record_type(table).modified or "") for table in tables)
    parents.relation = replace(parents.relation, lines=with_timestamp)
    return parents, RecordSelectable(_of_lines(export), export.record)


@dataclass(frozen=True)
class LinesSource:
    runtime: Runtime
    export: Export
    host: Host

    @cached_property
    def parents(self) -> SuiteQLSource:
        # Lines are read while a page of their parents is in hand, so the next page must not be asked for ahead.
        return SuiteQLSource(
            self.runtime, _of_parents(self.export), selectables_of(self.export)[0], self.host, lambda _: _Inline()
        )

    @cached_property
    def lines(self) -> SuiteQLSource:
        export, selectable = _of_lines(self.export), selectables_of(self.export)[1]
        return SuiteQLSource(self.runtime, export, selectable, self.host, self.runtime.new_executor)

    def moment(self) -> Moment:
        return self.parents.moment()

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan:
        if isinstance(request, Refetch):
            parents = request.repair.parents
            request = request.model_copy(update={"window": Window(end=now, full=False)})
            partitions = [
                {"repair": parents[at : at + _PARENTS_AT_ONCE]} for at in range(0, len(parents), _PARENTS_AT_ONCE)
            ]
            return SourcePlan(self._reading(request, cache, now, is_needed=True), partitions)
        earlier = (cache.notes or {}).get("parents", {})
        of_parents = self.parents.plan(request, SchemaCache(notes=earlier.get("notes")), now)
        try:
            is_compared = isinstance(request, Reconcile)
            reading = self._reading(request, cache, now, is_needed=is_compared or bool(of_parents.partitions))
        except NsexportError as error:
            self.lines.check_is_there(error)
            raise
        reading.is_unfiltered = of_parents.reading.is_unfiltered and self.export.where is None
        reading.notes["parents"] = of_parents.reading.model_dump(mode="json")
        # The lines are counted under the same subsidiaries and books as their transactions were.
        reading.notes["sight"] = of_parents.reading.notes["sight"]
        guess = of_parents.size * _LINES_OF_A_USUAL_TRANSACTION
        return SourcePlan(reading, of_parents.partitions, None, of_parents.shows_rows, guessed_rows=guess)

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        if "repair" in partition_info:
            for parents in in_steps(partition_info["repair"], self.export.page_size, output):
                self._read_lines(reading, dict.fromkeys(parents, ""), output)
            return

        def take(records: Sequence[Record]) -> None:
            self._read_lines(reading, {one.row["id"]: one.timestamp for one in records if not one.is_deletion}, output)
            output.close_parents([one.row["id"] for one in records if one.is_deletion])

        self.parents.read(Reading(**reading.notes["parents"]), partition_info, _Parents(take, output))

    def of(self, parents: Sequence[int]) -> str:
        return f"{self.lines.selectable.relation.column(PARENT)} IN ({', '.join(f'{parent:d}' for parent in parents)})"

    def _reading(self, request: Request, cache: SchemaCache, now: datetime, *, is_needed: bool) -> Reading:
        reading = self.lines.planner(request, cache, now).describe(may_be_stale=not is_needed)
        return reading.model_copy(update={"parent": PARENT})

    def _read_lines(self, reading: Reading, saved_at: Mapping[int, str], output: Output) -> None:
        def emit(records: Sequence[Record]) -> None:
            for record in records:
                record.parent = parent = record.row[PARENT]
                record.changed_by = max(saved_at[parent], record.timestamp)
            output.emit(records)

        if parents := list(saved_at):
            self.lines.read_where(reading, [self.of(parents)], Relay(emit, output.add_column))
            output.close_parents(parents)


def _of_parents(export: Export) -> Export:
    only_ids: dict[str, Any] = {"columns": ("id",), "where": None, "key": None, "column_types": {}, "to": ("files",)}
    return export.model_copy(update={"record": PARENT, **only_ids})


def _of_lines(export: Export) -> Export:
    columns = export.columns and tuple(dict.fromkeys((*export.columns, PARENT)))
    types = export.column_types | {PARENT: "integer"}
    return export.model_copy(update={"mode": "all", "on": None, "columns": columns, "column_types": types})


class _Inline(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(fn(*args, **kwargs))
        return done


class _Parents(Relay):
    """Hands each page of transactions to `take`, and leaves the job's progress to `output`."""

    def __init__(self, take: Callable[[Sequence[Record]], None], output: Output) -> None:
        super().__init__(take)
        self._output, self.cursor = output, output.cursor

    def would_publish(self, records: Sequence[Record]) -> bool:
        """Of a deleted transaction only the id is needed, so the log need not be listed for more."""
        return False

    def unread(self, after: int | None, through: int | None, since: str = "") -> Iterator[Record]:
        return self._output.unread(after, through, since)

    def checkpoint(self, cursor: Any) -> None:
        self.cursor = cursor
        self._output.checkpoint(cursor)

    def may_continue(self) -> bool:
        return self._output.may_continue()

    def keys_read(self) -> Iterator[str]:
        return self._output.keys_read()
