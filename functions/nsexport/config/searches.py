"""The keys of a saved search, and of export-once."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from nsexport.config.identifiers import FieldId


def _search_id(value: object) -> str:
    text = str(value).strip().lower() if type(value) in (str, int) else ""
    if not re.fullmatch(r"customsearch\w{1,100}|-?\d{1,12}", text, re.ASCII):
        raise ValueError(
            'is not the id of a saved search. Give its ID, such as "customsearch_open_orders", '
            "or the number after searchid= or id= in its address. Its title will not do."
        )
    return text


def _custom(field: str) -> str:
    if not field.startswith("cust") or ("_" not in field and not field[-1].isdigit()):
        raise ValueError(f'{field!r} is not a custom field. Name a checkbox of your own, such as "custbody_exported".')
    if field.startswith("custcol"):
        raise ValueError(f'{field!r} is a field of lines, and only a whole record is ticked. Name a "custbody" field.')
    return field


SearchId = Annotated[str, BeforeValidator(_search_id)]
ExportedField = Annotated[FieldId, AfterValidator(_custom)]
