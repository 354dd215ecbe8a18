"""`rename` and then `transform`: from a record as it was read to the rows that are published."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from nsexport.config import Export, Feed
from nsexport.model.columns import Column, Kind, untyped
from nsexport.model.errors import NsexportError
from nsexport.model.events import DetailBuilder
from nsexport.model.problems import Rejection
from nsexport.model.rows import ADDED_FIELDS, ADDED_TO_SAVES, EVENT, EventHint, Row, check_label
from nsexport.usercode.failures import last_line, place_of
from nsexport.usercode.fitting import fitter
from nsexport.usercode.functions import import_function
from nsexport.usercode.guest import Guest
from nsexport.usercode.values import as_python, kind_of, publishable, retry_data

_LONGEST_EXCEPTION = 500
_REMEDY = "Mend the transform. If the run succeeded, only a change of the record, or a full load, brings it again."


def new_name(feed: Feed, name: str) -> str:
    return feed.rename.get(name.lower(), name)


def renamed_columns(feed: Feed, columns: Iterable[Column]) -> list[Column]:
    return [column.model_copy(update={"name": new_name(feed, column.name)}) for column in columns if not column.nested]


def merge_columns(into: dict[str, Column], columns: Iterable[Column]) -> None:
    """Of a transform's rows. A column of nulls takes any type, and one with values of two types has none."""
    for column in columns:
        known = into.setdefault(column.name, column)
        if known is not column and known != column and column != _of_nulls(column.name):
            into[column.name] = column if known == _of_nulls(column.name) else untyped(column.name)


class Shaper:
    def __init__(
        self, feed: Feed, folder: Path, run: str, describe: DetailBuilder, is_overdue: Callable[[], bool]
    ) -> None:
        self._feed, self._folder, self._run, self._describe, self._is_overdue = feed, folder, run, describe, is_overdue
        self._added = ADDED_FIELDS if isinstance(feed, Export) else ADDED_TO_SAVES
        # Of the rows that the transform has returned.
        self.columns: dict[str, Column] = {}

    def shape(self, rows: Sequence[Row], columns: Iterable[Column]) -> list[list[Row] | Rejection]:
        """What each row becomes."""
        renamed = [self.rename(row) for row in rows]
        if (name := self._feed.transform) is None or not rows:
            return [[row] for row in renamed]
        typed = {column.name: column for column in renamed_columns(self._feed, columns)}

        def transform_all() -> list[list[Row] | Rejection]:
            transform = import_function(self._folder, name)
            return [self._transform(transform, row, typed) for row in renamed]

        return Guest(name, self._is_overdue).run(transform_all)

    def rename(self, row: Row) -> Row:
        renamed = self._renamed(row)
        if isinstance(self._feed, Export) and self._feed.group_rows and row.get("rows"):
            renamed[new_name(self._feed, "rows")] = [self._renamed(line) for line in row["rows"]]
        hint = row.get(EVENT, {})
        renamed[EVENT] = hint | {"read_as": row} | ({"data": self._renamed(hint["data"])} if "data" in hint else {})
        return renamed

    def _renamed(self, row: Row) -> Row:
        renamed = {name if name in self._added else new_name(self._feed, name): value for name, value in row.items()}
        if len(renamed) < len(row):
            names = [new_name(self._feed, name) for name in row]
            shared = max(names, key=names.count)
            raise NsexportError(f"`rename` leaves two columns named {shared!r}. Rename the other one too.")
        return renamed

    def _transform(
        self, transform: Callable[[Row], object], row: Row, typed: Mapping[str, Column]
    ) -> list[Row] | Rejection:
        # An export's deletion has a key and no values, and a transform that dropped it would leave the record behind.
        if row["_op"] == "delete" and isinstance(self._feed, Export):
            return [row]
        try:
            returned = transform(self._record(row))
        except Exception as error:
            told = last_line(error)[:_LONGEST_EXCEPTION] if self._feed.keep_retry_data else type(error).__name__
            return self._rejection(row, f"raised {told}{place_of(error)}")
        records = [] if returned is None else returned if isinstance(returned, list) else [returned]
        try:
            shaped = [self._row(record, row, part, typed) for part, record in enumerate(records)]
        except ValueError as error:
            return self._rejection(row, f"returned {error}")
        for _, columns in shaped:
            merge_columns(self.columns, columns)
        return [shaped_row for shaped_row, _ in shaped]

    def _record(self, row: Row) -> Row:
        return {name: as_python(value) for name, value in row.items() if name != EVENT} | {"_run": self._run}

    def _row(self, record: object, read: Row, part: int, typed: Mapping[str, Column]) -> tuple[Row, list[Column]]:
        if not isinstance(record, Mapping):
            raise ValueError(f"a {type(record).__name__}, and not a dict, a list of dicts or None")
        row, columns = {}, []
        for name, value in record.items():
            if name in self._added:
                continue
            if name not in read:
                _check_new_name(name)
            try:
                row[name] = publishable(value)
            except ValueError as error:
                raise ValueError(f"a row whose column {name!r} {error}") from None
            is_kept = value is None or (name in read and type(read[name]) is type(value) and read[name] == value)
            columns.append(typed[name] if is_kept and name in typed else _column(name, value, typed.get(name)))
        row |= {name: value for name, value in read.items() if name in self._added}
        if part:
            row[EVENT] = row[EVENT] | {"part": part}
        return row, columns

    def _rejection(self, row: Row, what: str) -> Rejection:
        rejection = Rejection(
            f"{self._feed.transform} {what.rstrip('.')}. {_REMEDY}",
            retry_data(self._record(row)),
        )
        detail = orjson.loads(self._describe(row, EventHint(change=None) | row[EVENT], None))
        return replace(rejection, **{name: detail[name] for name in ("record_type", "record_id", "link")})


def _check_new_name(name: object) -> None:
    try:
        check_label(name)
    except ValueError as error:
        raise ValueError(f"a column that cannot be published: {error}") from None


@lru_cache(maxsize=4096)
def _of_kind(name: str, kind: Kind) -> Column:
    return untyped(name) if kind == "json" else Column(name=name, type=kind)


@lru_cache(maxsize=4096)
def _of_nulls(name: str) -> Column:
    return Column(name=name, type_known=False)


def _column(name: str, value: Any, before: Column | None) -> Column:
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
