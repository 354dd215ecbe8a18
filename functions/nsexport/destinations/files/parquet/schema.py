"""A Parquet column has a safe name and one type: in a run, and in all of the export's files where it is not text."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from nsexport.config import Export, Feed
from nsexport.destinations.files.parquet import values
from nsexport.destinations.files.parquet.columns import PublishedTypes, added_columns, exact, published_types, safe_name
from nsexport.model.columns import Column
from nsexport.model.errors import NotResumableError
from nsexport.model.ports import Blobs
from nsexport.model.records import Record
from nsexport.model.remembered import Remembered
from nsexport.model.rows import Row
from nsexport.pipeline.schema import Schema, nulls_of
from nsexport.usercode.fitting import fitter
from nsexport.usercode.values import kind_of, publishable


def columns_kept_as_text(blobs: Blobs, feed: Feed) -> list[str]:
    """A column that older files have as text stays a string wherever a reader must combine them with the new ones."""
    return [name for name, type_ in published_types(blobs, feed.name).types.items() if type_ == "text"]


class ParquetSchema(Schema):
    name_clash = "The columns {other!r} and {old!r} would both be named {new!r} in Parquet. Name one in `rename`."

    def __init__(self, plain: Schema, blobs: Blobs, kept_as_text: Iterable[str]) -> None:
        super().__init__(feed := plain.feed, plain.added_fields, plain.is_log)
        self._blobs, self.kept_as_text = blobs, frozenset(kept_as_text)
        self.value_checks = plain.value_checks
        self.added_columns = added_columns(of_listener=self.is_log)
        types = feed.column_types if isinstance(feed, Export) and feed.transform else {}
        self._pins = {self.new_name(name): type_ for name, type_ in types.items()}

    def safe_name(self, label: str) -> str:
        return safe_name(label)

    def renamed(self) -> list[Column]:
        if not self.is_log:
            self.check_distinct({name: self.new_name(name) for name, one in self.read.items() if not one.nested})
        return list({column.name: exact(column) for column in super().renamed()}.values())

    def columns(self) -> list[Column]:
        return list(self.shaped.values()) if self.feed.transform else self.as_text(self.renamed())

    def as_text(self, columns: Iterable[Column]) -> list[Column]:
        return [_as_text(column) if column.name in self.kept_as_text else column for column in columns]

    def final_columns(self) -> list[Column]:
        """A column of nulls has its earlier type, or else the source's. With neither, it waits for its first value."""
        earlier, read = self._published.types, {column.name for column in self.renamed()}
        return self.as_text(
            column.model_copy(update={"type": earlier.get(column.name, column.type), "only_nulls": False})
            if column.only_nulls
            else column
            for column in self.columns()
            if not column.only_nulls or column.name in earlier or column.name in read
        )

    def check_types(self, *, is_full_load: bool) -> None:
        for column in self.final_columns():
            self._check_type_kept(column, is_full_load=is_full_load)

    def leaves_alone(self, records: Sequence[Record]) -> bool:
        published = [] if self.is_log else self.renamed()
        is_named = not self.is_log and [column.name for column in published] == list(self.read)
        return (
            is_named and values.all_fit([record.row for record in records], published) and super().leaves_alone(records)
        )

    def misfit(self, row: Row, columns: Iterable[Column]) -> Column | None:
        return values.misfit(row, columns) or super().misfit(row, columns)

    def typed_value(self, name: str, value: Any, inferred: Column, read: Column | None) -> tuple[Any, Column]:
        if name in self._pins:
            column = _column(name, self._pins[name])
        elif value is None:
            return None, nulls_of(inferred)
        elif read and read.kind == "decimal" and type(value) in (int, Decimal):
            column = read
        elif isinstance(value, Decimal | date) and inferred.kind == "text":
            column = _column(name, kind_of(value))
        else:
            return publishable(value), _exact(inferred)
        return publishable(value) if value is None or column.kind == "json" else fitter(column)(value), column

    def accept(self, columns: Iterable[Column]) -> str | None:
        columns = self.as_text(columns)
        # No `column_types` can settle a listener's type, and no full load can change it.
        if self.is_log:
            types = self._published.types | {name: one.type for name, one in self.shaped.items() if not one.only_nulls}
            for column in columns:
                if not column.only_nulls and (known := types.setdefault(column.name, column.type)) != column.type:
                    return f"a row whose column {column.name!r} is {column.type}, and {known} in other Parquet rows"
        return super().accept(columns)

    def merge(self, columns: Iterable[Column]) -> None:
        for column in columns:
            known = self.shaped.setdefault(column.name, column)
            if known is column or column.only_nulls:
                continue
            if known.only_nulls:
                self.shaped[column.name] = column
            elif known.type != column.type:
                raise NotResumableError(
                    f"The transform's column {column.name!r} is {known.type} in one row and {column.type} in another, "
                    "and a Parquet column has one type. Return one type or, for an export, pin it in `column_types`."
                )

    def note_deletions(self, records: Sequence[Record]) -> None:
        """A file needs columns for the values of their keys."""
        rows = [one.row for one in records if one.is_deletion] if self.feed.transform and not self.is_log else []
        if rows:
            for read in self.renamed():
                for row in (row for row in rows if row.get(read.name) is not None):
                    row[read.name], column = self.typed_value(read.name, row[read.name], read, None)
                    self.merge(self.as_text([column]))

    def round(self, rows: list[Row], columns: Iterable[Column]) -> int:
        return values.round_decimals(rows, columns)

    @Remembered
    def _published(self) -> PublishedTypes:
        return published_types(self._blobs, self.feed.name)

    def _check_type_kept(self, column: Column, *, is_full_load: bool) -> None:
        """Only a full load changes a type, so that a current state never has two.

        Readers combine any type with a string, so a column may leave text, and one that has left it may return.
        """
        feed, before = self.feed, self._published.types.get(column.name, column.type)
        may_change = before == "text" or (column.type == "text" and column.name in self._published.retyped_by)
        if before == column.type or (may_change and is_full_load):
            return
        pin = f'Pin it to "{before}" in `column_types`' if isinstance(feed, Export) else f"Return {before} again"
        can_reload = may_change and isinstance(feed, Export) and feed.mode == "delta"
        reload = f"reload with `nsexport run {feed.name} --full`, " if can_reload else ""
        raise NotResumableError(
            f"The column {column.name!r} is now {column.type}, and earlier Parquet files have it as {before}. "
            f"Readers could not combine them, so nothing was published. {pin}, {reload}give it a new name in "
            "`rename`, or use a new export name."
        )


@lru_cache(maxsize=4096)
def _as_text(column: Column) -> Column:
    return column.model_copy(update={"type": "text", "rounds": False})


@lru_cache(maxsize=4096)
def _column(name: str, type_: str) -> Column:
    return exact(Column(name=name, type=type_))


_exact = lru_cache(maxsize=4096)(exact)
