"""Search rows in XML: fields in the schema's order, and the empty ones left out."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import cache, partial
from typing import Any
from xml.sax.saxutils import quoteattr
from zoneinfo import ZoneInfo

from nsexport.simulator.clock import SERVER_ZONE
from nsexport.simulator.kinds import Kind, decode_timestamp
from nsexport.simulator.searches.fields import Field
from nsexport.simulator.searches.results import Results, Row
from nsexport.simulator.soap.envelopes import tag
from nsexport.simulator.soap.schema import SearchType
from nsexport.simulator.tables import enumeration_words

_VALUE = "platformCore:searchValue"
_JOIN_NAMES = {"salesrep": "salesRep", "postingperiod": "accountingPeriod"}
_CUSTOM_KINDS = {
    "checkbox": "Boolean",
    "integer": "Long",
    "select": "Select",
    "multiselect": "MultiSelect",
    **dict.fromkeys(("float", "currency", "percent"), "Double"),
    **dict.fromkeys(("date", "datetime"), "Date"),
}


class RowWriter:
    def __init__(
        self, results: Results, type_: SearchType, record_type_id: int | None, zone: ZoneInfo, hidden: set[str]
    ) -> None:
        self._opening = f'<platformCore:searchRow xmlns:row="{type_.namespace}" xsi:type="row:{type_.name}SearchRow">'
        self._record_type = "" if record_type_id is None else f'<platformCommon:recType internalId="{record_type_id}"/>'
        self._parts: dict[str, list[tuple[int, bool, Callable[[Any], str]]]] = defaultdict(list)
        columns = enumerate(zip(results.search.columns, results.columns, strict=True))
        for index, (column, field) in sorted(columns, key=lambda entry: (entry[1][1].element or "").lower()):
            if field.element and column.name.lower() not in hidden:
                join = (column.join or "").lower()
                part = f"{_JOIN_NAMES.get(join, join)}Join" if join else "basic"
                write = cache(partial(_element, field, column.label, zone))
                self._parts[part].append((index, field.custom_id is not None, write))
        self._order = sorted(self._parts, key=lambda part: (part != "basic", part))

    def write(self, row: Row) -> str:
        parts = []
        for part in self._order:
            members = self._parts[part]
            standard = "".join(write(row.cells[index]) for index, is_custom, write in members if not is_custom)
            custom = "".join(write(row.cells[index]) for index, is_custom, write in members if is_custom)
            first = self._record_type if part == "basic" else ""
            parts.append(_around(f"row:{part}", first + standard + _around("platformCommon:customFieldList", custom)))
        return f"{self._opening}{''.join(parts)}</platformCore:searchRow>"


def pacific(moment: datetime) -> str:
    return moment.astimezone(SERVER_ZONE).isoformat(timespec="milliseconds")


def _around(name: str, content: str) -> str:
    return f"<{name}>{content}</{name}>" if content else ""


def _element(field: Field, label: str | None, zone: ZoneInfo, cell: Any) -> str:
    if cell is None and field.kind is not Kind.BOOLEAN:
        return ""
    content = _value(field, zone, cell) + (tag("platformCore:customLabel", label) if label else "")
    if field.custom_id is None:
        return _around(f"platformCommon:{field.element}", content)
    kind = f"platformCore:SearchColumn{_CUSTOM_KINDS.get(field.type, 'String')}CustomField"
    names = f'xsi:type="{kind}" internalId="{field.custom_id}" scriptId="{field.element}"'
    return f"<platformCore:customField {names}>{content}</platformCore:customField>"


def _value(field: Field, zone: ZoneInfo, cell: Any) -> str:
    if field.is_enumeration:
        first, *rest = enumeration_words(cell)
        return tag(_VALUE, f"_{first.lower()}{''.join(rest)}")
    if field.type in ("select", "multiselect"):
        list_id = "" if field.custom_id is None else f' typeId="{field.custom_id}"'
        return "".join(f"<{_VALUE} internalId={quoteattr(one.strip())}{list_id}/>" for one in str(cell).split(","))
    if field.element == "externalId":
        return f"<{_VALUE} externalId={quoteattr(cell)}/>"
    return tag(_VALUE, _scalar(field.kind, zone, cell))


def _scalar(kind: Kind, zone: ZoneInfo, cell: Any) -> str:
    match kind:
        case Kind.BOOLEAN:
            return "true" if cell == "T" else "false"
        case Kind.DATE:
            return pacific(datetime.fromisoformat(cell).replace(tzinfo=zone))
        case Kind.TIMESTAMP:
            return pacific(decode_timestamp(cell))
        case Kind.DECIMAL:
            digits = cell if "E" in cell else f"{Decimal(cell):f}"
            return str(digits if "." in digits or "E" in digits else f"{digits}.0")
    return str(cell)
