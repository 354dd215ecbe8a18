"""Which columns a query selects, and how its reply becomes rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

from nsexport.model.columns import Column
from nsexport.model.errors import IncompleteError, NsexportError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.records import Record
from nsexport.model.rows import Row, key_text
from nsexport.netsuite import sql
from nsexport.netsuite.values import convert_all
from nsexport.sources.suiteql.dates import looks_like_date
from nsexport.sources.suiteql.relation import Relation

MarkNew = Callable[[Sequence[Record], Sequence[str | None]], None]


class Named(NamedTuple):
    sql_name: str
    field: str
    expression: str
    is_formatted: bool

    @property
    def selected(self) -> str:
        return self.expression if self.field == self.sql_name else f"{self.expression} AS {self.field}"


class Star(NamedTuple):
    types: Mapping[str, str]
    # The star is known to bring these columns. None is all.
    brings: Collection[str] | None = None
    withholds: Collection[str] = ()


class Projection:
    def __init__(
        self,
        relation: Relation,
        columns: Sequence[Column],
        timestamps: Sequence[str],
        *,
        star: Star | None = None,
        ask_type: Callable[[str], str | None] | None = None,
        mark_new: MarkNew | None = None,
        marks_faults: bool = False,
    ) -> None:
        """With a `star`, a column that is met and not in `columns` is taken too.

        `ask_type` gives the true type of a text column that looks like a date, or None if it is known to be text.
        `mark_new` is shown the rows and, if the relation has them, their creation timestamps.
        With `marks_faults`, a value that is not of its type gives its row a `fault`. In a key it always raises.
        """
        self._relation, self._star, self._ask_type, self._mark_new = relation, star, ask_type, mark_new
        self._columns, self._marks_faults = list(columns), marks_faults
        timestamp_columns = [Column(name=name, type="timestamp") for name in timestamps]
        created = [Column(name=relation.created, type="timestamp")] if relation.created and mark_new else []
        # These are replaced and never changed, since another thread may be converting the page before.
        self._named: dict[tuple[str, str], Named] = {}
        self._met: dict[str, Column] = {}
        for column in [*columns, *timestamp_columns, *created]:
            if column.kind in sql.DATED:
                self._name(column, column.kind)
            elif column.name in relation.dates_as_text:
                self._name(column, relation.dates_as_text[column.name])
            elif star is None or not (star.brings is None or column.name in star.brings):
                self._name(column, None)
        self.timestamp_fields = [self._field(column) for column in timestamp_columns]
        self._created_fields = [self._field(column) for column in created]
        self._judged = {relation.sql_name(column.name) for column in columns if column.kind != "text"}
        self._judged |= {relation.sql_name(name) for name in (*relation.dates_as_text, *relation.key)}
        self._judged.update(star.withholds if star else ())
        self.key_fields = [self._field(column) for name in relation.key for column in columns if column.name == name]
        self.star = [relation.star] if star else []
        # Naming a column that is foreign to an item's type can drop that item's row, which a star does not.
        self.may_star = star is not None or relation.table == "item"

    @property
    def named(self) -> list[Named]:
        return list(self._named.values())

    def selected(self) -> list[str]:
        return [*self.star, *(named.selected for named in self.named)]

    def widen(self, items: Sequence[dict[str, str]]) -> bool:
        """Select from now on any date that has come in display format. If there is one, fetch these rows again."""
        before, planned = self._named, {self._relation.sql_name(column.name): column for column in self._columns}
        by_field = {named.field: named for named in before.values()}
        for field in sorted(set().union(*items)):
            named = by_field.get(field)
            sql_name = named.sql_name if named else field
            if sql_name in self._judged or (named and named.is_formatted) or not (self._star or sql_name in planned):
                continue
            if named or not field.startswith("nsx_") or sql_name in planned:
                self._judged.add(sql_name)
                self._judge(planned.get(sql_name), sql_name, next(item[field] for item in items if field in item))
        return self._named is not before

    def rows(self, items: Sequence[dict[str, str]], on_new_column: Callable[[Column], None]) -> list[Record]:
        present: set[str] = set().union(*items)
        self._meet_columns(present.difference(self._star.withholds if self._star else ()), on_new_column)
        faults: dict[int, str] = {}
        filled = [column for column in self._columns if self._field(column) in present]
        values = {column.name: self._converted(items, column, faults) for column in filled}
        values["_key"], values["_changed_at"] = (
            self._keys(items, values),
            _latest_timestamps(items, self.timestamp_fields),
        )
        blank = dict.fromkeys(column.name for column in self._columns) | {
            "_key": None,
            "_op": "upsert",
            "_changed_at": None,
        }
        rows = list(map(Record, _filled_in(blank, values, len(items))))
        for place, fault in faults.items():
            rows[place].fault = fault
        if self._mark_new:
            self._mark_new(rows, _latest_timestamps(items, self._created_fields) if self._created_fields else [])
        return rows

    def _keys(self, items: Sequence[dict[str, str]], values: Mapping[str, Sequence[Any]]) -> list[str]:
        if not self._relation.key:
            # Rows are sorted by NetSuite's text, and two texts such as 007 and 7 may give one value.
            fields = {column.name: self._field(column) for column in self._columns}
            return [fingerprint({name: item.get(field) for name, field in fields.items()}) for item in items]
        parts = [map(str, values.get(name) or [None] * len(items)) for name in self._relation.key]
        return list(parts[0] if len(parts) == 1 else map(key_text, zip(*parts, strict=True)))

    def _judge(self, planned: Column | None, sql_name: str, text: str) -> None:
        """A planned column keeps its type for the run, so a date in it goes out as text in ISO format."""
        name = planned.name if planned else sql_name
        type_ = self._star.types.get(name) if self._star and not planned else None
        asked = self._ask_type(name) if self._ask_type and type_ in (None, "text") and looks_like_date(text) else None
        if asked in sql.DATED:
            type_ = asked
        column = planned or Column(name=name, type=published_type(type_), type_known=type_ is not None)
        if not planned:
            self._met = self._met | {name: column}
        if type_ in sql.DATED:
            self._name(column, type_)

    def _name(self, column: Column, form: str | None) -> None:
        relation, named = self._relation, self._named.get((column.name, column.kind))
        if named and named.is_formatted:
            return
        expression, sql_name = relation.column(column.name), relation.sql_name(column.name)
        if form:
            expression = (sql.iso_text if column.kind == "text" else sql.readable)(expression, form)
        # Beside a star, a second column of the same name would be ambiguous.
        alias = f"nsx_{len(self._named)}" if named is None else f"nsx_met_{list(self._named.values()).index(named)}"
        field = alias if form or self._star else sql_name
        self._named = self._named | {(column.name, column.kind): Named(sql_name, field, expression, bool(form))}

    def _field(self, column: Column) -> str:
        named = self._named.get((column.name, column.kind))
        return named.field if named else self._relation.sql_name(column.name)

    def _meet_columns(self, present: set[str], on_new_column: Callable[[Column], None]) -> None:
        for named in self.named:
            if named.field not in present and named.sql_name in present:
                raise _renamed_error()
        known = {self._relation.sql_name(column.name) for column in self._columns}
        for name in sorted(present - known - {named.field for named in self.named}):
            if column := self._met.get(name):
                self._columns.append(column)
                on_new_column(column)
            elif self._star or not self.may_star:
                raise _renamed_error()

    def _converted(self, items: Sequence[dict[str, str]], column: Column, faults: dict[int, str]) -> Sequence[Any]:
        """A value that does not fit stays text, and its row's place is noted in `faults`."""
        texts = _column_of(items, self._field(column))
        with suppress(ValueError):
            return convert_all(column.kind, texts)
        values: list[Any] = []
        for place, text in enumerate(texts):
            try:
                values += convert_all(column.kind, [text])
            except ValueError:
                if not self._marks_faults or column.name in self._relation.key:
                    raise NsexportError(_misfit(column, f" of {self._which(items[place])}")) from None
                faults.setdefault(place, _misfit(column, ""))
                values.append(text)
        return values

    def _which(self, item: dict[str, str]) -> str:
        key = key_text([str(item.get(field)) for field in self.key_fields])
        # Any key but NetSuite's own id may be record data.
        return f"the row with key {key!r}" if self._relation.key_is_sure else "a row"


def published_type(type_: str | None) -> str:
    return "text" if type_ in (None, sql.LOCAL) else str(type_)


def _filled_in(blank: Row, values: Mapping[str, Sequence[Any]], count: int) -> list[Row]:
    """Most columns of a NetSuite table are null, and those cost next to nothing here."""
    rows = list(map(dict.copy, repeat(blank, count)))
    for name, column in values.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def _column_of(items: Sequence[dict[str, str]], field: str) -> list[str | None]:
    return list(map(dict.get, items, repeat(field)))


def _misfit(column: Column, of_row: str) -> str:
    return (
        f"The column {column.name!r}{of_row} holds a value that is no {column.type}. "
        f'Fix the value, or give its true type in `column_types`, such as {{ {column.name} = "text" }}.'
    )


def _latest_timestamps(items: Sequence[dict[str, str]], fields: Sequence[str]) -> Sequence[Any]:
    if len(fields) == 1:
        return convert_all("timestamp", [text or None for text in _column_of(items, fields[0])])
    latest = [max(filter(None, map(item.get, fields)), default=None) for item in items]
    return convert_all("timestamp", latest)


def _renamed_error() -> IncompleteError:
    return IncompleteError("NetSuite's reply does not name its columns as the query did, so values could be misplaced.")
