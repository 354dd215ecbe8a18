"""The Parquet columns of a row that a transform returned."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from nsexport.model.columns import Column
from nsexport.model.parquet import exact
from nsexport.usercode.fitting import fitter
from nsexport.usercode.values import kind_of, publishable


def typed_value(
    name: str, value: Any, inferred: Column, read: Column | None, pins: Mapping[str, str]
) -> tuple[Any, Column]:
    """`inferred` is the column that JSON Lines would note, and `read` is the source's."""
    if name in pins:
        column = _column(name, pins[name])
    elif value is None:
        return None, _nulls_of(inferred)
    elif read and read.kind == "decimal" and type(value) in (int, Decimal):
        column = read
    elif isinstance(value, Decimal | date) and inferred.kind == "text":
        column = _column(name, kind_of(value))
    else:
        return publishable(value), _exact(inferred)
    return publishable(value) if value is None or column.kind == "json" else fitter(column)(value), column


@lru_cache(maxsize=4096)
def _nulls_of(column: Column) -> Column:
    return column.model_copy(update={"only_nulls": True})


@lru_cache(maxsize=4096)
def _column(name: str, type_: str) -> Column:
    return exact(Column(name=name, type=type_))


_exact = lru_cache(maxsize=4096)(exact)
