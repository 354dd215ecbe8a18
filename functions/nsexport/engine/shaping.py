"""`rename` and then `transform`: from a record as it was read to the rows that are published."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from nsexport.config import Export, Feed
from nsexport.engine.parquet.schema import settle_columns
from nsexport.engine.parquet.transformed import typed_value
from nsexport.engine.parquet.values import Check, checks_for, misfit
from nsexport.model.columns import Column, Kind, untyped
from nsexport.model.events import DetailBuilder
from nsexport.model.parquet import ColumnNameError, exact, safe_name
from nsexport.model.problems import Rejection
from nsexport.model.rows import ADDED_FIELDS, ADDED_TO_SAVES, EVENT, EventHint, Row, check_label
from nsexport.usercode.failures import last_line, place_of
from nsexport.usercode.fitting import fitter
from nsexport.usercode.functions import import_function
from nsexport.usercode.guest import Guest
from nsexport.usercode.values import as_python, kind_of, publishable, retry_data

_LONGEST_EXCEPTION = 500
_COMES_AGAIN = "Then run `nsexport retry`."


def new_name(feed: Feed, name: str) -> str:
    """The name under which a source's column is published."""
    renamed = feed.rename.get(name.lower(), name)
    return safe_name(renamed) if feed.writes_parquet else renamed


def renamed_columns(feed: Feed, columns: Iterable[Column]) -> list[Column]:
    outer = [column for column in columns if not column.nested]
    renamed = [column.model_copy(update={"name": new_name(feed, column.name)}) for column in outer]
    if not feed.writes_parquet:
        return renamed
    if isinstance(feed, Export):
        _check_distinct(feed, {column.name: new_name(feed, column.name) for column in outer})
    return list({column.name: exact(column) for column in renamed}.values())


def nameable(feed: Feed, column: Column) -> bool:
    try:
        new_name(feed, column.name)
    except ColumnNameError:
        return False
    return True


def _check_distinct(feed: Feed, new_names: Mapping[str, str]) -> None:
    first: dict[str, str] = {}
    for old, new in new_names.items():
        if (other := first.setdefault(new, old)) != old:
            raise ColumnNameError(
                f"The columns {other!r} and {old!r} would both be named {new!r} in Parquet. Name one in `rename`."
                if feed.writes_parquet
                else f"`rename` leaves two columns named {new!r}. Rename the other one too."
            )


def merge_columns(feed: Feed, into: dict[str, Column], columns: Iterable[Column]) -> None:
    """Of a transform's rows. A column of nulls takes any type, and one with values of two types has none."""
    if feed.writes_parquet:
        settle_columns(into, columns)
        return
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
        self._new_names = lru_cache(maxsize=16)(self._names_for)
        types = feed.column_types if isinstance(feed, Export) and feed.writes_parquet and feed.transform else {}
        self._pins = {new_name(feed, name): type_ for name, type_ in types.items()}

    def shape(self, rows: Sequence[Row], columns: Iterable[Column]) -> list[list[Row] | Rejection]:
        """What each row becomes."""
        if not rows:
            return []
        typed = {column.name: column for column in renamed_columns(self._feed, columns)}
        checks = checks_for(typed.values()) if self._feed.writes_parquet else []
        renamed = [self._rename_or_reject(row) for row in rows]
        if (name := self._feed.transform) is None:
            return [row if isinstance(row, Rejection) else self._misfit(row, row, checks) or [row] for row in renamed]

        def transform_all() -> list[list[Row] | Rejection]:
            transform = import_function(self._folder, name)
            return [row if isinstance(row, Rejection) else self._transform(transform, row, typed) for row in renamed]

        return Guest(name, self._is_overdue).run(transform_all)

    def rename(self, row: Row) -> Row:
        renamed = self._renamed(row)
        if isinstance(self._feed, Export) and self._feed.group_rows and row.get("rows"):
            renamed[new_name(self._feed, "rows")] = [self._renamed(line) for line in row["rows"]]
        hint = row.get(EVENT, {})
        renamed[EVENT] = hint | {"read_as": row} | ({"data": self._renamed(hint["data"])} if "data" in hint else {})
        return renamed

    def _renamed(self, row: Row) -> Row:
        names = self._new_names(tuple(row))
        return dict(zip(names, row.values(), strict=True)) if names else row.copy()

    def _names_for(self, names: Sequence[str]) -> list[str] | None:
        """None if they stay as they are."""
        new_names = {name: name if name in self._added else new_name(self._feed, name) for name in names}
        _check_distinct(self._feed, new_names)
        return None if all(old == new for old, new in new_names.items()) else list(new_names.values())

    def _rename_or_reject(self, row: Row) -> Row | Rejection:
        try:
            return self.rename(row)
        except ColumnNameError as error:
            # Each message has fields of its own, and one must not hold up the rest for good.
            if isinstance(self._feed, Export) or not self._feed.writes_parquet:
                raise
            return self._rejection(row, str(error))

    def _misfit(self, read: Row, row: Row, checks: Sequence[Check]) -> Rejection | None:
        if (column := misfit(row, checks)) is None:
            return None
        return self._rejection(
            read,
            f"The column {column.name!r} holds a value that is no {column.type}. Mend the value, or give the column a "
            f"type that holds it in `column_types`, and a new name if it is already published. {_COMES_AGAIN}",
        )

    def note_deletions(self, rows: Iterable[Row], columns: Iterable[Column]) -> None:
        """They pass the transform by, and a Parquet file needs columns for the values of their keys."""
        if deletions := [row for row in rows if row["_op"] == "delete" and isinstance(self._feed, Export)]:
            typed = {column.name: column for column in renamed_columns(self._feed, columns)}
            for row in deletions:
                for name in (name for name in typed if row.get(name) is not None):
                    row[name], column = typed_value(name, row[name], typed[name], None, self._pins)
                    settle_columns(self.columns, [column])

    def _transform(
        self, transform: Callable[[Row], object], row: Row, typed: Mapping[str, Column]
    ) -> list[Row] | Rejection:
        # An export's deletion has a key and no values, and a transform that dropped it would leave the record behind.
        if row["_op"] == "delete" and isinstance(self._feed, Export):
            return self._misfit(row, row, checks_for(typed.values()) if self._feed.writes_parquet else ()) or [row]
        try:
            returned = transform(self._record(row))
        except Exception as error:
            told = last_line(error)[:_LONGEST_EXCEPTION] if self._feed.keep_retry_data else type(error).__name__
            return self._blame_transform(row, f"raised {told}{place_of(error)}")
        records = [] if returned is None else returned if isinstance(returned, list) else [returned]
        try:
            shaped = [self._row(record, row, part, typed) for part, record in enumerate(records)]
        except ValueError as error:
            return self._blame_transform(row, f"returned {error}")
        for shaped_row, columns in shaped if self._feed.writes_parquet else ():
            if rejection := self._misfit(row, shaped_row, checks_for(columns)):
                return rejection
        for _, columns in shaped:
            merge_columns(self._feed, self.columns, columns)
        return [shaped_row for shaped_row, _ in shaped]

    def _record(self, row: Row) -> Row:
        return {name: as_python(value) for name, value in row.items() if name != EVENT} | {"_run": self._run}

    def _row(self, record: object, read: Row, part: int, typed: Mapping[str, Column]) -> tuple[Row, list[Column]]:
        if not isinstance(record, Mapping):
            raise ValueError(f"a {type(record).__name__}, and not a dict, a list of dicts or None")
        row, columns = {}, []
        for label, value in record.items():
            if label in self._added:
                continue
            name = label if label in read else _checked_name(self._feed, label)
            if name in row:
                raise ValueError(f"two columns that would both be named {name!r} in Parquet")
            try:
                row[name] = publishable(value)
                is_kept = value is None or (name in read and type(read[name]) is type(value) and read[name] == value)
                column = typed[name] if is_kept and name in typed else _column(name, value, typed.get(name))
                if self._feed.writes_parquet:
                    row[name], column = typed_value(name, value, column, typed.get(name), self._pins)
            except ValueError as error:
                raise ValueError(f"a row whose column {name!r} {error}") from None
            columns.append(column)
        row |= {name: value for name, value in read.items() if name in self._added}
        if part:
            row[EVENT] = row[EVENT] | {"part": part}
        return row, columns

    def _blame_transform(self, row: Row, what: str) -> Rejection:
        return self._rejection(row, f"{self._feed.transform} {what.rstrip('.')}. Mend the transform. {_COMES_AGAIN}")

    def _rejection(self, row: Row, cause: str) -> Rejection:
        read = row.get(EVENT, {}).get("read_as", row)
        parent = read.get("transaction") if type(read.get("transaction")) is int else None
        rejection = Rejection(cause, retry_data(self._record(read)), key=row["_key"], parent=parent)
        detail = orjson.loads(self._describe(row, EventHint(change=None) | row[EVENT], None))
        return replace(rejection, **{name: detail[name] for name in ("record_type", "record_id", "link")})


def _checked_name(feed: Feed, label: object) -> str:
    try:
        return safe_name(check_label(label)) if feed.writes_parquet else check_label(label)
    except (ValueError, ColumnNameError) as error:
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
