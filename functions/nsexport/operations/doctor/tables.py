"""The tables that an export reads, and the checkbox of `once`."""

from collections.abc import Sequence

from nsexport.config import Export
from nsexport.model.errors import RefusedError
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import LINE_TABLES, RecordType, record_type
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import custom_field_types, schema_types
from nsexport.operations.doctor.access import access_to
from nsexport.operations.doctor.logins import ROLE
from nsexport.operations.doctor.report import Finding, failed, passed, warned
from nsexport.operations.doctor.role import METADATA_REMEDY
from nsexport.sources.lines import PARENT, follows_transactions
from nsexport.sources.selectables import selectable_for


def scope_of(type_: RecordType) -> list[str]:
    return [f"{type_.table}.{type_.member[0]} = {sql.quoted(type_.member[1])}"] if type_.member else []


def shows_rows(netsuite: NetSuite, table: str, conditions: Sequence[str] = ()) -> bool:
    return bool(netsuite.suiteql(sql.select(["1 AS nsx_found"], table, [*conditions, "ROWNUM <= 1"])).items)


def own_types(export: Export) -> list[RecordType]:
    own = [export.record] if export.record else []
    if export.record and follows_transactions(export):
        own = [PARENT, *LINE_TABLES[: LINE_TABLES.index(export.record) + 1]]
    return [record_type(name) for name in own]


def types_read_by(export: Export) -> list[RecordType]:
    names = [*(type_.name for type_ in own_types(export)), *selectable_for(export).relation.named_tables]
    return [record_type(name) for name in dict.fromkeys(names)]


def check_tables(netsuite: NetSuite, export: Export) -> Finding:
    types, empty = types_read_by(export), []
    for type_ in types:
        try:
            if not shows_rows(netsuite, type_.table, scope_of(type_)):
                empty.append(type_)
        except RefusedError as error:
            feature = f"the feature {name}" if (name := access_to(type_.name).feature) else "its feature"
            remedy = f"Check its spelling, and {feature} under Setup > Company > Enable Features. {_grant(type_)}"
            return failed("table_refused", f"NetSuite has no table {type_.table!r} for this role.", remedy, error)
    if not empty or export.allow_empty:
        return passed(f"The role may read {', '.join(type_.name for type_ in types) or 'what the query names'}.")
    is_source = empty[0].name in (export.record, PARENT) or len(empty) == len(types)
    if export.query and not is_source:
        is_source = not shows_rows(netsuite, selectable_for(export).relation.table)
    return (failed if is_source else warned)(
        "table_empty",
        f"NetSuite shows no row of {empty[0].name!r}, which is also how it answers a role that lacks a permission.",
        f"{_grant(empty[0])} If there really is none, set `allow_empty = true`.",
    )


def check_checkbox(netsuite: NetSuite, export: Export, field: str) -> Finding:
    listed, own = custom_field_types(netsuite, field), export.record or export.search_type
    types = listed or {}
    if field not in types and own:
        types = schema_types(netsuite, own) or {}
    if field not in types and listed is None:
        return failed("metadata_refused", f"The role may not look up {field!r}.", METADATA_REMEDY)
    remedy = "Under Customization > Lists, Records, & Fields, make a Check Box with Store Value, and name its ID."
    if field not in types:
        return failed("checkbox_missing", f"NetSuite shows no custom field {field!r}.", remedy)
    if types[field] != "boolean":
        return failed("not_a_checkbox", f"{field!r} is not a checkbox.", remedy)
    return passed(f"{field!r} is a checkbox. Whether the role may tick it shows only in a run.")


def _grant(type_: RecordType) -> str:
    return f"Under {ROLE}, give the role View on {access_to(type_.name).permission}."
