"""Tries the queries of a run. If that fails, finds the column at fault."""

from nsexport.config import Export
from nsexport.model.columns import withheld_note
from nsexport.model.errors import ColumnNameError, NsexportError, RefusedError, ServerFailedError
from nsexport.model.source import Host
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import custom_fields_of, schema_types
from nsexport.operations.doctor.rehearsal import published_columns, rehearse
from nsexport.operations.doctor.report import Finding, failed, passed, warned
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.selectables import selectable_for

_NAMES_SHOWN = 30


def check_columns(netsuite: NetSuite, runtime: Runtime, export: Export, host: Host) -> Finding:
    try:
        if export.record:
            _select(netsuite, record_type(export.record).table, required_columns(export) or ["1"])
        reading = rehearse(runtime, export, host)
    except ServerFailedError as error:
        return _blame_for_500(netsuite, export, error)
    except RefusedError as error:
        return _blame_for_refusal(netsuite, export, error)
    try:
        published = published_columns(runtime, export, reading.columns)
    except ColumnNameError as error:
        return failed("column_name", "The columns cannot be published under their names.", str(error))
    if export.key and not reading.key:
        summary = "`key` repeats or is null, so every row is exported under a hash of its values."
        return warned("key_unusable", summary, "Name the columns that identify a row, or remove `key`.")
    withheld = f" {withheld_note(reading.withheld)}" if reading.withheld else ""
    if untyped := [column.name for column in reading.columns if not column.type_known]:
        shown = ", ".join(untyped[:_NAMES_SHOWN]) + (", ..." if len(untyped) > _NAMES_SHOWN else "")
        summary = f"Of {len(published):,} columns, {len(untyped):,} will be text for want of a type: {shown}.{withheld}"
        return warned("untyped_columns", summary, "Give each its type in `column_types`.")
    return passed(f"NetSuite answers each query that a run will send. Columns: {len(published):,}.{withheld}")


def _blame_for_refusal(netsuite: NetSuite, export: Export, error: RefusedError) -> Finding:
    if export.record and (
        missing := _failing(netsuite, record_type(export.record).table, required_columns(export), RefusedError)
    ):
        remedy = (
            f"`nsexport discover {export.record}` and Setup > Records Catalog list the columns. For a custom field, "
            "check its tabs Applies To and Access."
        )
        return failed("column_missing", f"NetSuite has no column {', '.join(missing)} for this role.", remedy, error)
    setting = "query" if export.query else "where"
    remedy = f"Check the syntax of `{setting}`, and its names against Setup > Records Catalog."
    return failed("query_refused", f"NetSuite refuses the export's `{setting}`.", remedy, error)


def _blame_for_500(netsuite: NetSuite, export: Export, error: ServerFailedError) -> Finding:
    poisoned = [
        f"{table}.{name}"
        for table, names in _suspects(netsuite, export).items()
        if not _failing(netsuite, table, ["1"], ServerFailedError)
        for name in _failing(netsuite, table, names, ServerFailedError)
    ]
    where = "in `columns`" if export.record else "in the query's SELECT list"
    if not poisoned:
        remedy = f"Try again. If it lasts, simplify the query, or list fewer columns {where}."
        return failed("server_error", "NetSuite answers 500, though to no known column alone.", remedy, error)
    remedy = f"List the columns that you need {where}, and leave that out."
    return failed("column_poisoned", f"NetSuite answers 500 to a query that reads {', '.join(poisoned)}.", remedy)


def required_columns(export: Export) -> list[str]:
    relation = selectable_for(export).relation
    timestamps = relation.timestamps if export.mode == "delta" or export.date_field else ()
    checkbox = [export.exported_field] if export.exported_field else []
    key = relation.key if export.key or relation.key_is_sure else ()
    return list(dict.fromkeys([*key, *(export.columns or ()), *timestamps, *checkbox]))


def _suspects(netsuite: NetSuite, export: Export) -> dict[str, list[str]]:
    if export.record:
        others = [] if export.columns else _possible_columns(netsuite, export.record)
        return {record_type(export.record).table: list(dict.fromkeys([*required_columns(export), *others]))}
    # sqlglot takes longer to import than all the rest.
    from nsexport.sources.select_list import read_select_list

    select_list = read_select_list(export.query or "")
    suspects = {table: _possible_columns(netsuite, table) for table in select_list.starred_tables}
    for tables, column in select_list.origins.values():
        for table in tables:
            suspects.setdefault(table, []).append(column)
    return {
        table: list(filter(sql.is_identifier, dict.fromkeys(names)))
        for table, names in suspects.items()
        if sql.is_identifier(table)
    }


def _possible_columns(netsuite: NetSuite, name: str) -> list[str]:
    type_ = record_type(name)
    custom = custom_fields_of(netsuite, [type_])
    schema = schema_types(netsuite, name) if sql.is_identifier(name) and type_.has_schema else None
    names = [*type_.column_types, *(schema or {}), *(custom.candidates if custom else ())]
    return list(filter(sql.is_identifier, names))


def _failing(netsuite: NetSuite, table: str, names: list[str], kind: type[NsexportError]) -> list[str]:
    """Returns those that draw this kind of error when selected alone, found by halving."""
    try:
        _select(netsuite, table, names)
    except (RefusedError, ServerFailedError) as error:
        if len(names) <= 1:
            return names if isinstance(error, kind) else []
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        return [name for half in halves for name in _failing(netsuite, table, half, kind)]
    return []


def _select(netsuite: NetSuite, table: str, names: list[str]) -> None:
    columns = [f"{table}.{name}" if sql.is_identifier(name) else name for name in names]
    netsuite.suiteql(sql.select(columns, table, ["ROWNUM <= 1000"]))
