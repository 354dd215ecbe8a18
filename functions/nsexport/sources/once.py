"""What `once` makes sure of before it reads: a box that cannot be ticked would be found only after the export."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nsexport.config import Export
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.source import Memory, Moment, Output, Reading, Source, SourcePlan, Window
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import custom_field_types, schema_types

_FAMILIES = ("transaction", "item", "entity", "customrecord")


@dataclass(frozen=True)
class OnceSource:
    """Another source, which itself leaves out the ticked records."""

    source: Source
    netsuite: NetSuite
    field: str
    record_type: str | None

    def moment(self) -> Moment:
        return self.source.moment()

    def plan(self, window: Window, news: Window | None, memory: Memory, now: datetime) -> SourcePlan:
        types = custom_field_types(self.netsuite, self.field) or {}
        if self.field not in types and self.record_type and self.record_type not in _FAMILIES:
            types = schema_types(self.netsuite, self.record_type) or {}
        if self.field not in types:
            raise NsexportError(
                f"exported_field: NetSuite shows this role no custom field {self.field!r}. "
                "Check its ID, and give the role View on custom fields."
            )
        if types[self.field] != "boolean":
            raise NsexportError(f"exported_field: {self.field!r} is not a checkbox. Name one that is.")
        return self.source.plan(window, news, memory, now)

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        self.source.read(reading, partition_info, output)


def check_tickable(name: str, remedy: str) -> None:
    if name in _FAMILIES:
        raise NsexportError(f"To tick a record, nsexport needs its own type, and {name!r} stands for several. {remedy}")


def check_once_of_record(export: Export, record: str) -> None:
    """Calls nothing."""
    at = f"exports.{export.name}"
    if record_type(record).key != ("id",) or export.key not in (None, ("id",)):
        raise UsageError(f'{at}: mode "once" ticks whole records by `id`. Name a record type, and remove `key`.')
    if record == "transaction":
        if export.columns and "recordtype" not in export.columns:
            raise UsageError(f'{at}.columns: to tick a transaction, nsexport needs its type. Add "recordtype".')
    elif record in _FAMILIES:
        raise UsageError(f'{at}.record: {record!r} stands for several types. For mode "once", name one of them.')
