"""Names of tables, columns and fields. They go into SuiteQL unquoted, so only plain identifiers pass."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from nsexport.config.section import ONE_OR_MANY
from nsexport.model.columns import parse_column_type
from nsexport.model.rows import check_label

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,127}")


def _record(text: str) -> str:
    name = text.strip().replace(" ", "")
    if not _IDENTIFIER.fullmatch(name):
        raise ValueError(
            f'{text!r} is not a record type. Name one, such as "salesorder" or "customrecord_rate", '
            "or write SuiteQL in `query`."
        )
    return name.lower()


def _column(text: str, info: ValidationInfo) -> str:
    # A source that was itself refused is not in the data.
    if info.data.get("loader", True) or info.data.get("saved_search", True):
        return check_label(text.strip().lower())
    if not _IDENTIFIER.fullmatch(text.strip()):
        raise ValueError(
            f'{text!r} is not a plain column name. List names one by one, such as ["id", "email"]; '
            "for an expression or a join, select it under an alias in `query`."
        )
    return text.strip().lower()


def _field_id(text: str) -> str:
    if not _IDENTIFIER.fullmatch(text.strip()):
        raise ValueError(
            f'{text!r} is not an id in NetSuite. Give each id by itself, such as "custbody_skip" or "item".'
        )
    return text.strip().lower()


def _refuse_repeats(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"names {', '.join(map(repr, repeated))} more than once. Name each column once.")


def _some_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError("is empty. Name at least one column, or remove the key.")
    _refuse_repeats(names)
    return names


def _column_type(text: str) -> str:
    try:
        return parse_column_type(text)
    except ValueError as error:
        raise ValueError(f"{error}.") from error


def _one_type_each(value: dict[str, object], validate: ValidatorFunctionWrapHandler) -> object:
    types = validate(value)
    _refuse_repeats(name.strip().lower() for name in value)
    return types


_ColumnName = Annotated[str, AfterValidator(_column)]
FieldId = Annotated[str, AfterValidator(_field_id)]
RecordType = Annotated[str, AfterValidator(_record)]
ColumnNames = Annotated[tuple[_ColumnName, ...], ONE_OR_MANY, AfterValidator(_some_distinct)]
ColumnTypes = Annotated[dict[_ColumnName, Annotated[str, AfterValidator(_column_type)]], WrapValidator(_one_type_each)]
