"""What `once` makes sure of before it reads: a box that cannot be ticked would be found only after the export."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from nsexport.config import Export
from nsexport.model.errors import LostFileError, NsexportError, UsageError
from nsexport.model.records import Record
from nsexport.model.request import Request
from nsexport.model.source import Host, Moment, Output, Reading, SchemaCache, Source, SourcePlan
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.metadata import custom_field_types, schema_types
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.write_back import State, load_pending

_FAMILIES = ("transaction", "item", "entity", "customrecord")


@dataclass(frozen=True)
class OnceSource:
    """Wraps a source that leaves out the records already written back. The receipt lists the pending write-backs."""

    source: Source
    runtime: Runtime
    export: Export
    host: Host

    def moment(self) -> Moment:
        return self.source.moment()

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan:
        netsuite, field = self.runtime.netsuite(), self.export.exported_field or ""
        pending = list(filter(self._is_kept, State.of(self.runtime, self.export.name).pending.values()))
        types, own_type = custom_field_types(netsuite, field) or {}, self.export.record or self.export.search_type
        if field not in types and own_type and own_type not in _FAMILIES:
            types = schema_types(netsuite, own_type) or {}
        if field not in types:
            raise NsexportError(
                f"exported_field: NetSuite shows this role no custom field {field!r}. "
                "Check its ID, and give the role View on custom fields."
            )
        if types[field] != "boolean":
            raise NsexportError(f"exported_field: {field!r} is not a checkbox. Name one that is.")
        planned = self.source.plan(request, cache, now)
        planned.reading.receipt = pending
        return planned

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        writes = load_pending(self.runtime.blobs, reading.receipt or ())
        published = {write.record_id for write in writes if write.field == self.export.exported_field}
        self.source.read(reading, partition_info, cast(Output, _Marking(output, published)) if published else output)

    def _is_kept(self, pending: str) -> bool:
        """A person gives a lost list up by asking for a full load."""
        if not self.host.is_run:
            return False
        try:
            load_pending(self.runtime.blobs, [pending])
        except LostFileError as loss:
            if self.runtime.state_of(self.export.name).full_load_owed:
                return False
            raise NsexportError(
                f"{loss.cause} It lists records that are exported and not yet ticked, which would now go out twice. "
                f"Restore it. Or tick {self.export.exported_field} by hand on the records that have gone out, and run "
                f"`nsexport run {self.export.name} --full`, which gives the list up."
            ) from None
        return True


@dataclass(frozen=True)
class _Marking:
    """Marks the records that an earlier run published, so that they are written back and not published again."""

    output: Output
    published: set[int]

    def emit(self, records: Sequence[Record]) -> None:
        for record in records:
            record.is_delivered = int(record.row["id"]) in self.published
        self.output.emit(records)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.output, name)


def check_can_write_back(name: str, remedy: str) -> None:
    if name in _FAMILIES:
        raise NsexportError(f"To tick a record, nsexport needs its own type, and {name!r} stands for several. {remedy}")


def check_once_of_record(export: Export, record: str) -> None:
    """It makes no request."""
    at = f"exports.{export.name}"
    if record_type(record).key != ("id",) or export.key not in (None, ("id",)):
        raise UsageError(f'{at}: mode "once" ticks whole records by `id`. Name a record type, and remove `key`.')
    if record == "transaction":
        if export.columns and "recordtype" not in export.columns:
            raise UsageError(f'{at}.columns: to tick a transaction, nsexport needs its type. Add "recordtype".')
    elif record in _FAMILIES:
        raise UsageError(f'{at}.record: {record!r} stands for several types. For mode "once", name one of them.')
