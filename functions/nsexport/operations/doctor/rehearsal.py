"""Sends the queries of a first run and of the poll after it, with pages of one row. Nothing is stored."""

from collections.abc import Sequence
from contextlib import suppress

from nsexport.config import Export
from nsexport.model.columns import Column
from nsexport.model.errors import NsexportError, SourceEmptyError
from nsexport.model.records import Record
from nsexport.model.request import Full, Incremental, Request
from nsexport.model.samples import Sample
from nsexport.model.source import Host, Moment, Reading, SchemaCache, Snooze, Source
from nsexport.pipeline.protocols import open_source, schema_of
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.windows import change_window_of_full_load, first_events_from, window_for
from nsexport.sources.selectables import selectable_for
from nsexport.sources.suiteql.keys import KeyValue
from nsexport.sources.suiteql.partitions import Partition
from nsexport.sources.suiteql.removals import DELETIONS, LEAVERS
from nsexport.sources.write_back import check_first_run

_PARTS = ("rows", LEAVERS, DELETIONS, "other deletions")
# All lines of a transaction are read before its page ends, and it may have thousands.
_MOST_ROWS = 20


class _OnePage(Sample):
    def emit(self, records: Sequence[Record]) -> None:
        super().emit(records)
        if len(self.rows) >= _MOST_ROWS:
            raise Snooze

    def may_continue(self) -> bool:
        return False


def first_requests(export: Export, moment: Moment) -> list[Request]:
    first, window = Full(window=window_for(export, None, moment, None)), window_for(export, moment.now, moment, None)
    if export.mode != "delta":
        return [first]
    first.change_window = change_window_of_full_load(export, moment, first_events_from(export, moment, None))
    first.next_start = window.start
    return [first, Incremental(window=window, change_window=window, has_index=True, next_start=window.start)]


def rehearse(runtime: Runtime, export: Export, host: Host) -> Reading:
    """The caller holds a slot. None of the user's code runs."""
    source = open_source(runtime, export, host)
    reader = open_source(runtime, export.model_copy(update={"page_size": 1}), host)
    moment = source.moment()
    full, *polls = first_requests(export, moment)
    first = source.plan(full, SchemaCache(), moment.now)
    if export.mode == "once" and not export.transform:
        check_first_run(runtime, export, moment.revision, first.size)
    _read(reader, export, first.reading)
    if selectable_for(export).tracking.is_whole:
        # A poll compares rows only after a checksum has changed, or a repair has published rows.
        polls += [request.model_copy(update={"was_reread": True}) for request in polls]
    for request in polls:
        poll = source.plan(request, SchemaCache(columns=first.reading.columns, notes=first.reading.notes), moment.now)
        _read(reader, export, poll.reading)
        if poll.reading.parent:
            # A poll names more columns than a first run, and asks for lines only where its window has a transaction.
            notes = poll.reading.notes | {"parents": first.reading.notes["parents"]}
            _read(reader, export, poll.reading.model_copy(update={"notes": notes}))
    return first.reading


def published_columns(runtime: Runtime, export: Export, read: Sequence[Column]) -> list[Column]:
    """Raises ColumnNameError."""
    schema = schema_of(runtime, export)
    schema.add_read(read)
    schema.check_distinct({name: schema.new_name(name) for name in schema.read})
    return schema.renamed()


def check_values(export: Export, records: Sequence[Record]) -> None:
    """Raises if these rows alone would fail a run."""
    if len(faults := [record.fault for record in records if record.fault]) > export.most_rejected:
        raise NsexportError(faults[0])


def _read(source: Source, export: Export, reading: Reading) -> None:
    """Each part is read even if the plan found it empty, since a later run will not."""

    def read(part: str, through: KeyValue | None, output: _OnePage) -> None:
        partition = Partition(after=None, through=through, parts={part: None})
        with suppress(Snooze, SourceEmptyError):
            source.read(reading, partition, output)
        check_values(export, output.rows)

    for part in _PARTS:
        read(part, None, output := _OnePage())
        if output.cursor:
            # A range of one row is read to its end and counted. The next page is the first that has a cursor.
            read(part, output.cursor["after"], _OnePage())
            read(part, None, output)
