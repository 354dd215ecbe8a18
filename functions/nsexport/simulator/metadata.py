"""The Record API's JSON Schema of a record type, which only resembles the type's SuiteQL table."""

from typing import Any

from nsexport.simulator.database import Database
from nsexport.simulator.kinds import Kind
from nsexport.simulator.standard.properties import (
    UNEXPOSED_TRANSACTION_PROPERTIES,
    UNKNOWN_TRANSACTION_PROPERTIES,
    UNSELECTABLE_PROPERTIES,
    spelled_out,
)
from nsexport.simulator.tables import ITEM_TYPES, STOCK_COLUMNS, STOCKED_ITEM_TYPES, Column

_TYPES = {
    Kind.TEXT: {"type": "string"},
    Kind.INTEGER: {"type": "integer", "format": "int64"},
    Kind.DECIMAL: {"type": "number", "format": "double"},
    Kind.BOOLEAN: {"type": "boolean"},
    Kind.DATE: {"type": "string", "format": "date"},
    Kind.TIMESTAMP: {"type": "string", "format": "date-time"},
    Kind.UNZONED: {"type": "string", "format": "date-time"},
}
_STRING = _TYPES[Kind.TEXT]
_LINKS = {"type": "array", "readOnly": True, "items": {"$ref": "/services/rest/record/v1/metadata-catalog/nsLink"}}
_REFERENCE = {"type": "object", "properties": {"id": _STRING, "refName": _STRING, "links": _LINKS}}
_SUBLIST = {"type": "object", "properties": {"items": {"type": "array", "items": {"type": "object"}}, "links": _LINKS}}
_SUBLIST_NAMES = {"customer": "addressBook", "vendor": "addressBook", "transaction": "item", "item": "price"}
# Every integer among a transaction's properties that are not columns is a reference.
_TRANSACTION_EXTRAS = {
    name: {**(_REFERENCE if kind is Kind.INTEGER else _TYPES[kind]), "nullable": True}
    for names in (UNEXPOSED_TRANSACTION_PROPERTIES, UNKNOWN_TRANSACTION_PROPERTIES)
    for name, kind in spelled_out(names).items()
}


def record_schema(database: Database, record_type: str) -> dict[str, Any]:
    with database.lock:
        table = database.record_table(record_type)
        foreign = () if ITEM_TYPES.get(record_type.lower()) in STOCKED_ITEM_TYPES else STOCK_COLUMNS
        properties = {
            column.property_name: _describe(column)
            for column_name, column in (table.columns | table.unstored).items()
            if column.property_name and column_name not in foreign
        }
    if table.name == "transaction":
        properties |= _TRANSACTION_EXTRAS
    properties |= {name: _TYPES[kind] for name, kind in UNSELECTABLE_PROPERTIES.items()}
    # The Record API's ids are strings, though the table's are numbers.
    properties |= {"id": _STRING, "links": _LINKS, _SUBLIST_NAMES.get(table.name, "translations"): _SUBLIST}
    return {"type": "object", "properties": properties}


def _describe(column: Column) -> dict[str, Any]:
    shape = _REFERENCE if column.refers_to else _TYPES[column.kind]
    return {**shape, "nullable": True, **({"x-ns-custom-field": True} if column.custom else {})}
