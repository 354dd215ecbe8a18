"""A record's address."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import orjson

from nsexport.config import Export
from nsexport.config.families import FAMILIES
from nsexport.config.links import LINK_FIELD
from nsexport.config.netsuite import host_label
from nsexport.model.errors import UsageError
from nsexport.netsuite.catalog import ENTITIES, LINE_TABLES, record_type

_LONGEST = 8000
# The keys are SuiteQL tables. The first three pages lead on to that of the record's own type.
_PAGES = {
    **dict.fromkeys(ENTITIES, "common/entity/entity.nl?id={{id}}"),
    "item": "common/item/item.nl?id={{id}}",
    "transaction": "accounting/transactions/transaction.nl?id={{id}}",
    "account": "accounting/account/account.nl?id={{id}}",
    "classification": "common/otherlists/classtype.nl?id={{id}}",
    "currency": "common/multicurrency/currency.nl?id={{id}}",
    "department": "common/otherlists/departmenttype.nl?id={{id}}",
    "location": "common/otherlists/locationtype.nl?id={{id}}",
    "subsidiary": "common/otherlists/subsidiarytype.nl?id={{id}}",
    **dict.fromkeys(LINE_TABLES, "accounting/transactions/transaction.nl?id={{transaction}}"),
}


@lru_cache(maxsize=256)
def netsuite_page(account: str, record: str) -> str | None:
    # SuiteScript tells apart some types that share a table and a page.
    family = next((family for family in ("customer", "item") if record in FAMILIES[family]), record)
    page = _PAGES.get(record_type(family).table)
    if record.startswith("customrecord"):
        page = f"common/custom/custrecordentry.nl?rectype={quote(record, safe='')}&id={{{{id}}}}"
    return page and f"https://{host_label(account)}.app.netsuite.com/app/{page}"


def fill(template: str, fields: Mapping[str, Any]) -> str | None:
    """Returns None where the address would lead nowhere: a field has no value, or it is too long for a browser."""
    parts = LINK_FIELD.split(template)
    for place in range(1, len(parts), 2):
        if (value := _field(fields, parts[place])) is None:
            return None
        parts[place] = quote(value if isinstance(value, str) else orjson.dumps(value), safe="")
    link = "".join(parts)
    return link if len(link) <= _LONGEST else None


def _field(fields: Mapping[str, Any], name: str) -> Any:
    """A template has its names in lower case, and a loader or `rename` may not."""
    if name in fields:
        return fields[name]
    return next((value for label, value in fields.items() if label.lower() == name), None)


def check_link(export: Export) -> None:
    """Only an export with `columns` can be checked offline."""
    if export.link is None or export.record is None or not export.columns or export.transform:
        return
    known = {*export.columns, *(export.key or record_type(export.record).key or ("id",))}
    known |= {name.lower() for name in export.rename.values()}
    for field in LINK_FIELD.findall(export.link):
        if field not in known:
            raise UsageError(
                f"exports.{export.name}.link: {field!r} is not one of the export's columns. "
                "Correct it, or add it to `columns`."
            )
