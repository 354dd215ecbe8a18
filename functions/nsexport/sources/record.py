"""The `record` source: a record type's table."""

from collections.abc import Mapping, Sequence

from nsexport.config import Export
from nsexport.model.errors import UsageError
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import RecordType, record_type
from nsexport.netsuite.metadata import CustomFields, Types
from nsexport.sources.once import check_once_of_record
from nsexport.sources.suiteql.motion import ids_of
from nsexport.sources.suiteql.planning import no_key_error
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.suiteql.schema_notes import Expectation, merge_types
from nsexport.sources.tracking import tracking_for

# Every schema of the Record API has these, and no table has.
_ONLY_IN_SCHEMAS = ("links", "refname")
# A link or a line is made with the transaction that these name, so new rows lie together in their order.
_LEADS = ("nextdoc", "transaction")


class RecordSelectable:
    def __init__(self, export: Export, record: str) -> None:
        self._export = export
        self._type = type_ = record_type(record)
        if export.exported_field:
            check_once_of_record(export, record)
        self.tracking = tracking = tracking_for(export, type_)
        timestamp = type_.created if tracking.new_by == "window" else type_.modified
        timestamps = (None if tracking.enters_late else export.date_field) or ((timestamp,) if timestamp else ())
        key = export.key or type_.likely_key
        if tracking.is_whole:
            timestamps = ()
            if export.start_date:
                raise UsageError(
                    f"exports.{export.name}.start_date: nsexport cannot follow {record!r} by a timestamp, and reads it "
                    "whole. Remove `start_date`, or name a `date_field` and a `key`."
                )
        elif export.mode == "delta" and not key:
            raise no_key_error(export)
        self.takes_every_column = export.columns is None
        self.is_all_named = not self.takes_every_column
        self.named = export.columns or ()
        tells_new = tracking.enters_late or (tracking.new_by == "timestamp" and export.sends_events)
        self.relation = Relation(
            table=type_.table,
            qualifier=type_.table,
            key=key,
            key_is_sure=type_.key_is_sure and key == type_.key,
            timestamps=timestamps,
            created=type_.created if tells_new else None,
            scope=(f"{type_.table}.{type_.member[0]} = {sql.quoted(type_.member[1])}",) if type_.member else (),
            where=_where(export, type_.table),
            named_tables=_tables_in(export.where or ""),
            motions=(ids := ids_of(type_)),
            lead=min(ids, key=lambda name: (name not in _LEADS, name), default=None) if tracking.is_whole else None,
        )

    @property
    def custom_field_owners(self) -> list[RecordType]:
        prefix = self._type.custom_prefix
        is_needed = prefix and (self.takes_every_column or any(name.startswith(prefix) for name in self._spelt_out))
        return [self._type] if is_needed else []

    def schemas_needed(self, custom_fields: CustomFields | None) -> list[str]:
        typed = merge_types((custom_fields or CustomFields()).types, self._type.column_types, self._export.column_types)
        is_needed = self.takes_every_column or any(name not in typed for name in self._spelt_out)
        return [self._type.name] if is_needed and self._type.has_schema else []

    def expect(self, custom_fields: CustomFields | None, schemas: Mapping[str, Types | None]) -> Expectation:
        type_, schema = self._type, schemas.get(self._type.name)
        in_schema = [name for name in schema or {} if name not in _ONLY_IN_SCHEMAS]
        custom = [name for name in in_schema if name.startswith("cust") and name not in type_.column_types]
        if custom_fields and custom_fields.candidates:
            # All entities share one list of fields, as all activities do. Only the schema tells which are this type's.
            is_shared = schema is not None and type_.custom_prefix in ("custentity", "custevent")
            custom = [name for name in custom_fields.candidates if not is_shared or name in custom]
        return Expectation(
            defined=merge_types((custom_fields or CustomFields()).types),
            listed=type_.column_types,
            hinted=merge_types(schema),
            unstarred=type_.unstarred,
            custom=[name for name in custom if type_.custom_prefix and name.startswith(type_.custom_prefix)],
            # Most of a standard record's schema cannot be selected, so it is a guide only where there is no other.
            standard=[*type_.column_types, *(() if type_.is_listed else in_schema)],
        )

    @property
    def _spelt_out(self) -> Sequence[str]:
        return [*self.relation.key, *self.named, *(self._export.date_field or ())]


def _where(export: Export, table: str) -> str | None:
    if export.exported_field is None:
        return export.where
    unchecked = f"NVL({table}.{export.exported_field}, 'F') = 'F'"
    return f"({export.where}) AND {unchecked}" if export.where else unchecked


def _tables_in(condition: str) -> tuple[str, ...]:
    if "select" not in condition.lower():
        return ()
    # sqlglot takes longer to import than all the rest.
    from nsexport.sources.select_list import tables_named

    return tables_named(f"SELECT 1 FROM dual WHERE {condition}")
