"""Where each record type lives in SuiteQL. No call describes a SuiteQL table, so this is written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nsexport.config.record_types import CUSTOM_TRANSACTIONS, ITEM_TYPES, TRANSACTIONS


def types_by_name(**names_by_type: str) -> dict[str, str]:
    return {name: type_ for type_, names in names_by_type.items() for name in names.split()}


@dataclass(frozen=True)
class RecordType:
    name: str
    table: str
    # Types that share a table are told apart by this column and value.
    member: tuple[str, str] | None = None
    key: tuple[str, ...] | None = ("id",)
    created: str | None = None
    modified: str | None = None
    # What the script id of each of its custom fields starts with.
    custom_prefix: str | None = None
    # Columns vary with an account's features, so none is sure to exist. Each that does not costs a request, once.
    column_types: Mapping[str, str] = field(default_factory=dict)


_ENTITY_COLUMNS = types_by_name(
    integer="id subsidiary",
    text="entityid externalid email phone comments",
    boolean="isinactive",
    timestamp="datecreated lastmodifieddate",
)
_COMPANY_COLUMNS = types_by_name(
    integer="currency terms", text="companyname", boolean="isperson", decimal="creditlimit"
)
_PERSON_COLUMNS = types_by_name(text="firstname lastname")
ENTITIES = {
    "customer": _COMPANY_COLUMNS | _PERSON_COLUMNS | types_by_name(integer="parent salesrep", date="startdate enddate"),
    "vendor": _COMPANY_COLUMNS,
    "employee": _PERSON_COLUMNS | types_by_name(integer="supervisor department", date="hiredate releasedate birthdate"),
    "contact": _PERSON_COLUMNS | types_by_name(integer="company"),
    "job": types_by_name(integer="parent", text="companyname", date="startdate enddate"),
    "partner": types_by_name(integer="parent", text="companyname", boolean="isperson"),
    "entity": {},
}
_TRANSACTION_COLUMNS = types_by_name(
    integer="id entity currency postingperiod employee terms createdby lastmodifiedby daysopen",
    text="tranid transactionnumber externalid type recordtype status memo otherrefnum",
    boolean="posting voided",
    decimal="foreigntotal exchangerate foreignamountpaid foreignamountunpaid",
    date="trandate duedate closedate shipdate actualshipdate startdate enddate reversaldate",
    timestamp="createddate lastmodifieddate",
)
_ITEM_COLUMNS = types_by_name(
    integer="id parent department location class incomeaccount expenseaccount assetaccount",
    text="itemid itemtype subtype displayname fullname description upccode externalid",
    boolean="isinactive isonline",
    decimal="cost averagecost lastpurchaseprice weight totalquantityonhand totalvalue",
    timestamp="createddate lastmodifieddate",
)
_CUSTOM_COLUMNS = types_by_name(integer="id owner", text="name", boolean="isinactive", timestamp="created lastmodified")
_SETUP_COLUMNS = types_by_name(
    integer="id parent",
    text="name fullname acctnumber accttype periodname symbol",
    boolean="isinactive issummary iselimination closed isadjust isquarter isyear isposting",
    decimal="exchangerate",
    date="startdate enddate",
    timestamp="lastmodifieddate",
)
_LINE_COLUMNS = types_by_name(
    integer="id uniquekey transaction transactionline accountingbook account item entity subsidiary createdfrom",
    boolean="mainline taxline posting",
    decimal="quantity rate foreignamount netamount amount debit credit exchangerate",
    timestamp="linelastmodifieddate lastmodifieddate",
)

_SETUP_TABLES = ("account", "accountingperiod", "classification", "currency", "department", "location", "subsidiary")
# A line's `id` repeats from one transaction to the next.
_LINE_KEYS = {
    "transactionline": ("uniquekey",),
    "transactionaccountingline": ("transaction", "transactionline", "accountingbook"),
}
_LINE_STAMPS = {"transactionline": "linelastmodifieddate", "transactionaccountingline": "lastmodifieddate"}
# Each depends on those before it.
LINE_TABLES = tuple(_LINE_KEYS)
STANDARD_TABLES = (*ENTITIES, "transaction", "item", *_SETUP_TABLES, *LINE_TABLES)


def record_type(name: str) -> RecordType:
    """A name that is not in the catalog is taken for a table, of which nothing is known."""
    if name in ENTITIES:
        columns = _ENTITY_COLUMNS | ENTITIES[name]
        return RecordType(name, name, None, ("id",), "datecreated", "lastmodifieddate", "custentity", columns)
    if name == "transaction" or name in TRANSACTIONS or name.startswith(CUSTOM_TRANSACTIONS):
        member = None if name == "transaction" else ("recordtype", name)
        return RecordType(
            name, "transaction", member, ("id",), "createddate", "lastmodifieddate", "custbody", _TRANSACTION_COLUMNS
        )
    if name == "item" or name in ITEM_TYPES:
        member = None if name == "item" else ("itemtype", ITEM_TYPES[name])
        return RecordType(name, "item", member, ("id",), "createddate", "lastmodifieddate", "custitem", _ITEM_COLUMNS)
    if name.startswith(("customrecord", "customlist")):
        prefix = "custrecord" if name.startswith("customrecord") else None
        return RecordType(name, name, None, ("id",), "created", "lastmodified", prefix, _CUSTOM_COLUMNS)
    if name in _SETUP_TABLES:
        return RecordType(name, name, modified="lastmodifieddate", column_types=_SETUP_COLUMNS)
    if name in _LINE_KEYS:
        prefix = "custcol" if name == "transactionline" else None
        return RecordType(
            name,
            name,
            key=_LINE_KEYS[name],
            modified=_LINE_STAMPS[name],
            custom_prefix=prefix,
            column_types=_LINE_COLUMNS,
        )
    return RecordType(name, name, key=None)
