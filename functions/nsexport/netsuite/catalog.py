"""Where each record type lives in SuiteQL. No call describes a SuiteQL table, so this is written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any

import orjson

from nsexport.config.record_types import CUSTOM_TRANSACTIONS, ITEM_TYPES, TRANSACTIONS


def types_by_name(**names_by_type: str) -> dict[str, str]:
    return {name: type_ for type_, names in names_by_type.items() for name in names.split()}


@dataclass(frozen=True)
class RecordType:
    name: str
    table: str
    # Types that share a table are told apart by this column and value.
    member: tuple[str, str] | None = None
    key: tuple[str, ...] | None = None
    # A declared key can repeat, so NetSuite is asked to prove any but those of its records.
    key_is_sure: bool = False
    created: str | None = None
    modified: str | None = None
    custom_prefix: str | None = None
    # Columns vary with an account's features, so none is sure to exist.
    column_types: Mapping[str, str] = field(default_factory=dict)
    unstarred: tuple[str, ...] = ()
    # `column_types` comes from a listing of the whole table.
    is_listed: bool = False
    is_custom_record: bool = False

    @property
    def likely_key(self) -> tuple[str, ...]:
        """NetSuite still has to show that such a key exists and is unique."""
        return self.key or (("id",) if "id" in self.column_types or not self.is_listed else ())

    @property
    def has_schema(self) -> bool:
        return self.name not in ("transaction", "item", "entity", *LINE_TABLES)


ENTITIES = ("customer", "vendor", "employee", "contact", "job", "partner", "entity")
SETUP_TABLES = ("account", "accountingperiod", "classification", "currency", "department", "location", "subsidiary")
# Each depends on those before it.
LINE_TABLES = ("transactionline", "transactionaccountingline")
MAIN_TABLES = (*ENTITIES, "transaction", "item", *SETUP_TABLES, *LINE_TABLES)

# The custom fields of any other table start with "custrecord", as those of a custom record do.
_CUSTOM_PREFIXES: dict[str, str | None] = {
    **dict.fromkeys(ENTITIES, "custentity"),
    "transaction": "custbody",
    "transactionline": "custcol",
    "item": "custitem",
    "transactionaccountingline": None,
    "inventorynumber": "custitemnumber",
    **dict.fromkeys(("task", "calendarevent", "phonecall", "supportcase", "campaign", "projecttask"), "custevent"),
}
_CUSTOM_COLUMNS = types_by_name(integer="id owner", text="name", boolean="isinactive", timestamp="created lastmodified")


def record_type(name: str) -> RecordType:
    """A name that is not in the catalog is taken for a table, of which nothing is known."""
    if name in _standard_tables():
        return _standard(name)
    if name in TRANSACTIONS or name.startswith(CUSTOM_TRANSACTIONS):
        return replace(_standard("transaction"), name=name, member=("recordtype", name))
    if name in ITEM_TYPES:
        return replace(_standard("item"), name=name, member=("itemtype", ITEM_TYPES[name]))
    if name.startswith(("customrecord", "customlist")):
        prefix = "custrecord" if name.startswith("customrecord") else None
        custom = RecordType(name, name, None, ("id",), True, "created", "lastmodified", prefix, _CUSTOM_COLUMNS)
        return replace(custom, is_custom_record=prefix is not None)
    return RecordType(name, name, custom_prefix=_CUSTOM_PREFIXES.get(name, "custrecord"))


def logged_tables() -> list[str]:
    return [name for name, entry in _standard_tables().items() if entry.get("logged")]


@cache
def _standard(table: str) -> RecordType:
    entry = _standard_tables()[table]
    return RecordType(
        name=table,
        table=table,
        key=tuple(entry.get("key", "").split()) or None,
        key_is_sure=table in MAIN_TABLES or (entry.get("logged", False) and entry.get("key") == "id"),
        created=entry.get("created"),
        modified=entry.get("modified"),
        custom_prefix=_CUSTOM_PREFIXES.get(table, "custrecord"),
        column_types=types_by_name(**entry["types"]),
        unstarred=tuple(entry.get("unstarred", "").split()),
        is_listed=not entry.get("partial", False),
    )


@cache
def _standard_tables() -> dict[str, dict[str, Any]]:
    return dict(orjson.loads(files(__package__).joinpath("standard_tables.json").read_bytes())["tables"])
