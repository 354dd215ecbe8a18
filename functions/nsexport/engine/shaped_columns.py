"""The types of the columns that a transform returns."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from nsexport.config import Feed
from nsexport.engine.parquet.schema import settle_columns
from nsexport.model.columns import Column, Kind, untyped
from nsexport.usercode.fitting import fitter
from nsexport.usercode.values import kind_of, publishable


def merge_columns(feed: Feed, into: dict[str, Column], columns: Iterable[Column]) -> None:
    """Of a transform's rows. A column of nulls takes any type, and one with values of two types has none."""
    if feed.writes_parquet:
        settle_columns(into, columns)
        return
    for column in columns:
        known = into.setdefault(column.name, column)
        if known is not column and known != column and column != _of_nulls(column.name):
            into[column.name] = column if known == _of_nulls(column.name) else untyped(column.name)


@lru_cache(maxsize=4096)
def _of_kind(name: str, kind: Kind) -> Column:
    return untyped(name) if kind == "json" else Column(name=name, type=kind)


@lru_cache(maxsize=4096)
def _of_nulls(name: str) -> Column:
    return Column(name=name, type_known=False)


def column_of(name: str, value: Any, before: Column | None) -> Column:
    """A changed value keeps its column's type if it is still written as that type is. Else Python's type counts."""
    if value is None:
        return _of_nulls(name)
    if before and (before.kind == "json" or _is_written_as(before, publishable(value))):
        return before
    return _of_kind(name, kind_of(value))


def _is_written_as(column: Column, value: Any) -> bool:
    try:
        fitted = fitter(column)(value)
    except ValueError:
        return False
    return type(fitted) is type(value) and bool(fitted == value)
