"""The `record` source: a record type's table."""

from collections.abc import Callable
from functools import partial

from nsexport.config import Export
from nsexport.model.errors import NsexportError, RefusedError, UsageError
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import Types, custom_field_types, schema_types
from nsexport.sources.once import check_once_of_record
from nsexport.sources.suiteql.knowledge import Knowledge, merge_types
from nsexport.sources.suiteql.probes import sampled_names, selectable_among, try_selecting
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.tracking import tracking_for


class RecordSubject:
    def __init__(self, export: Export, record: str) -> None:
        self._export = export
        self._type = type_ = record_type(record)
        if export.exported_field:
            check_once_of_record(export, record)
        self.tracking = tracking = tracking_for(export, type_)
        stamp = type_.created if tracking.new_by == "window" else type_.modified
        stamps = export.date_field or ((stamp,) if stamp else ())
        if export.mode == "delta" and tracking.rows and not stamps:
            raise UsageError(
                f"exports.{export.name}.date_field: nsexport does not know which column of {record!r} tells when a "
                'row changed. Name it in `date_field`, or use mode = "all". Check the spelling of `record` too.'
            )
        key = export.key or type_.key or ("id",)
        self.takes_every_column = export.columns is None
        self.relation = Relation(
            table=type_.table,
            qualifier=type_.table,
            key=key,
            key_is_sure=key == type_.key,
            stamps=stamps,
            created=type_.created if tracking.new_by == "stamp" and "events" in export.to else None,
            scope=(f"{type_.table}.{type_.member[0]} = {sql.quoted(type_.member[1])}",) if type_.member else (),
            where=_where(export, type_.table),
            named_tables=_tables_in(export.where or ""),
        )

    @property
    def first_questions(self) -> list[Callable[[NetSuite], object]]:
        if self.takes_every_column:
            return [self.custom_fields, partial(sampled_names, relation=self.relation)]
        return [self.custom_fields, partial(try_selecting, relation=self.relation, names=self._required())]

    def custom_fields(self, netsuite: NetSuite) -> Types | None:
        prefix, columns = self._type.custom_prefix, self._export.columns
        if prefix is None or (columns and not any(name.startswith(prefix) for name in self._required())):
            return {}
        return custom_field_types(netsuite, prefix)

    def describe(self, netsuite: NetSuite, known: Knowledge, custom_fields: Types | None) -> Knowledge:
        export, type_, relation = self._export, self._type, self.relation
        required = self._required()
        typed = merge_types(custom_fields, type_.column_types, export.column_types)
        needs_schema = self.takes_every_column or any(name not in typed for name in required)
        schema = schema_types(netsuite, type_.name) if needs_schema else None

        sampled: list[str] = []
        candidates = list(relation.stamps)
        if self.takes_every_column:
            sampled = sampled_names(netsuite, relation)
            candidates += [*known.names, *(schema or {}), *type_.column_types, *export.column_types]
            # Custom record fields are listed for all record types at once, so the schema is the better guide.
            if schema is None or type_.custom_prefix != "custrecord":
                candidates += custom_fields or {}
        unselectable = set(known.unselectable) - {*known.names, *sampled, *required, *relation.stamps}
        doubtful = [
            name
            for name in dict.fromkeys(candidates)
            if sql.is_identifier(name) and name not in {*sampled, *required, *unselectable}
        ]
        if not set(required) <= set(sampled):
            self._check_required(netsuite)
        if relation.created and relation.created not in {*sampled, *required}:
            self._check_created(netsuite, relation.created)
        selectable = selectable_among(netsuite, relation, doubtful)

        existing = dict.fromkeys([*relation.key, *sampled, *required, *selectable])
        in_order = dict.fromkeys([*relation.key, *known.names, *existing])
        return Knowledge(
            names=[name for name in in_order if name in existing]
            if self.takes_every_column
            else list(dict.fromkeys([*relation.key, *(export.columns or ())])),
            stamps=[name for name in relation.stamps if name in existing],
            # What was published wins over the schema, which describes the Record API and is only a guide to SuiteQL.
            types=merge_types(schema, known.types, custom_fields, type_.column_types),
            unselectable=sorted(unselectable | (set(doubtful) - set(selectable))),
        )

    def _required(self) -> list[str]:
        export = self._export
        stamps = self.relation.stamps if export.mode == "delta" or export.date_field else ()
        return list(dict.fromkeys([*self.relation.key, *(export.columns or ()), *stamps]))

    def _check_required(self, netsuite: NetSuite) -> None:
        relation = self.relation
        try:
            try_selecting(netsuite, relation, self._required())
        except RefusedError as error:
            try_selecting(netsuite, relation, relation.key)
            stamps = [name for name in relation.stamps if name in self._required()]
            if missing := set(stamps) - set(selectable_among(netsuite, relation, stamps)):
                raise NsexportError(
                    f"NetSuite has no column {min(missing)!r} in {relation.table!r} for this role. Set `date_field` "
                    'to the column that tells when a row changed, or use mode = "all" without it.'
                ) from error
            raise

    def _check_created(self, netsuite: NetSuite, created: str) -> None:
        if not selectable_among(netsuite, self.relation, [created]):
            raise NsexportError(
                f"NetSuite has no column {created!r} in {self.relation.table!r} for this role, so new records cannot "
                'be told from edited ones. Take "created" out of `on`: on = ["updated", "deleted"].'
            )


def _where(export: Export, table: str) -> str | None:
    if export.exported_field is None:
        return export.where
    unticked = f"NVL({table}.{export.exported_field}, 'F') = 'F'"
    return f"({export.where}) AND {unticked}" if export.where else unticked


def _tables_in(condition: str) -> tuple[str, ...]:
    if "select" not in condition.lower():
        return ()
    # sqlglot takes longer to import than all the rest.
    from nsexport.sources.select_list import tables_named

    return tables_named(f"SELECT 1 FROM dual WHERE {condition}")
