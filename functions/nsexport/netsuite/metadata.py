"""What NetSuite will say about columns. A role may be refused any of it, which each function reports as None."""

from collections.abc import Callable, Sequence
from typing import Any

from nsexport.model.errors import IncompleteError, RefusedError
from nsexport.model.stored import Part
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import RecordType
from nsexport.netsuite.client import NetSuite

# A column's type is None where the column is known to exist and its type is not known.
Types = dict[str, str | None]

_CUSTOM_FIELD_TYPES = {
    "check box": "boolean",
    "currency": "decimal",
    "date": "date",
    "date/time": "timestamp",
    "decimal number": "decimal",
    "percent": "decimal",
    "document": "integer",
    "image": "integer",
    "integer number": "integer",
    "list/record": "integer",
    "email address": "text",
    "free-form text": "text",
    "hyperlink": "text",
    "long text": "text",
    "multiple select": "text",
    "phone number": "text",
    "rich text": "text",
    "text area": "text",
}
_SCHEMA_FORMATS = {"date": "date", "date-time": "timestamp"}
_SCHEMA_TYPES = {"boolean": "boolean", "integer": "integer", "number": "decimal", "string": "text"}


class CustomFields(Part):
    types: Types = {}
    # These are those that may be columns. A field that stores no value is none, nor is one of another custom record.
    candidates: list[str] = []


def custom_fields_of(
    netsuite: NetSuite,
    types: Sequence[RecordType],
    shared: Callable[[str, Callable[[], Any]], Any] = lambda _, ask: ask(),
) -> CustomFields | None:
    """An account can have thousands of fields of custom records, so only those of these records are asked for.

    `shared` may answer with what another caller got for the same topic.
    """
    if not (prefixes := sorted({type_.custom_prefix for type_ in types if type_.custom_prefix})):
        return CustomFields()
    records = sorted({type_.table for type_ in types if type_.is_custom_record})
    owners = {type_.table for type_ in types if type_.custom_prefix == "custrecord"}
    topic = " ".join(["custom fields", *prefixes, *records, str(len(owners))])
    listed = shared(topic, lambda: (found := _fields_of(netsuite, types, prefixes)) and found.model_dump())
    return None if listed is None else CustomFields.model_validate(listed)


def _fields_of(netsuite: NetSuite, types: Sequence[RecordType], prefixes: Sequence[str]) -> CustomFields | None:
    if (own := _own_fields(netsuite, types)) is not None:
        return own
    # A role may list the fields and not the custom records.
    if (fields := _list_fields(netsuite, sql.any_of(map(_starts_with, prefixes)))) is None:
        return None
    listed = _types_of(fields)
    return CustomFields(types=listed, candidates=[name for name in listed if not name.startswith("custrecord")])


def custom_field_types(netsuite: NetSuite, prefix: str) -> Types | None:
    """Covers every custom field whose script id starts with `prefix`, whichever records it applies to."""
    fields = _list_fields(netsuite, _starts_with(prefix))
    return None if fields is None else _types_of(fields)


def schema_types(netsuite: NetSuite, record_type: str) -> Types | None:
    """These are the Record API's fields, many of which SuiteQL does not have."""
    try:
        properties = netsuite.record_schema(record_type)
    except RefusedError:
        return None
    return {name.lower(): _type_of(entry) for name, entry in properties.items() if not _is_sublist(entry)}


def _own_fields(netsuite: NetSuite, types: Sequence[RecordType]) -> CustomFields | None:
    prefixes = {type_.custom_prefix for type_ in types if type_.custom_prefix}
    owned = [_starts_with(prefix) for prefix in sorted(prefixes - {"custrecord"})]
    if records := sorted({type_.table for type_ in types if type_.is_custom_record}):
        named = f"LOWER(customrecordtype.scriptid) IN ({', '.join(map(sql.quoted, records))})"
        owned.append(f"recordtype IN ({_custom_record_ids(named)})")
    fields = _list_fields(netsuite, sql.any_of(owned), ["isstored", "recordtype"]) if owned else []
    if fields is None:
        return None
    # A standard table's `custrecord` fields belong to no custom record, and so seem those of one that the role cannot
    # see. Nothing tells whose each is, so they give types and no candidates.
    met = {field.get("recordtype") for field in fields if field["scriptid"].lower().startswith("custrecord")}
    is_whole = len(met) >= len({type_.table for type_ in types if type_.custom_prefix == "custrecord"})
    ownerless = sql.any_of(["recordtype IS NULL", f"recordtype NOT IN ({_custom_record_ids()})"])
    others = [] if is_whole else _list_fields(netsuite, f"{_starts_with('custrecord')} AND {ownerless}")
    if others is None:
        return None
    candidates = [field["scriptid"].lower() for field in fields if field.get("isstored") != "F"]
    return CustomFields(types=_types_of([*others, *fields]), candidates=candidates)


def _custom_record_ids(*conditions: str) -> str:
    return sql.select(["customrecordtype.internalid"], "customrecordtype", conditions)


def _starts_with(prefix: str) -> str:
    return f"LOWER(scriptid) LIKE {sql.quoted(prefix + '%')}"


def _list_fields(netsuite: NetSuite, condition: str, more: Sequence[str] = ()) -> list[dict[str, str]] | None:
    fields: dict[str, dict[str, str]] = {}
    after: list[str] = []
    while True:
        query = sql.select(["scriptid", "fieldvaluetype", *more], "customfield", [condition, *after], ["scriptid"])
        try:
            page = netsuite.suiteql(query)
        except RefusedError:
            return None
        if not all("scriptid" in field for field in page.items):
            raise IncompleteError("NetSuite answered a query for its custom fields with other rows. Try again.")
        known = len(fields)
        fields |= {field["scriptid"]: field for field in page.items}
        if not page.has_more or len(fields) == known:
            return list(fields.values())
        after = [f"scriptid > {sql.quoted(page.items[-1]['scriptid'])}"]


def _types_of(fields: Sequence[dict[str, str]]) -> Types:
    return {
        field["scriptid"].lower(): _CUSTOM_FIELD_TYPES.get(field.get("fieldvaluetype", "").lower()) for field in fields
    }


def _type_of(entry: dict[str, Any]) -> str | None:
    # A reference is left open: most are numeric ids, and some, like a status or a country, are codes.
    return _SCHEMA_FORMATS.get(str(entry.get("format"))) or _SCHEMA_TYPES.get(str(entry.get("type")))


def _is_sublist(entry: dict[str, Any]) -> bool:
    is_collection = str(entry.get("$ref", "")).endswith("Collection")
    # A multiple select is a collection too, and is a column; the list of custom fields names it.
    return is_collection or entry.get("type") == "array" or "items" in (entry.get("properties") or {})
