"""Which columns a query selects, and how its reply becomes rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import repeat
from typing import Any

from nsexport.model.columns import Column
from nsexport.model.errors import IncompleteError, NsexportError
from nsexport.model.rows import Row, key_text
from nsexport.netsuite import sql
from nsexport.netsuite.values import convert_all
from nsexport.sources.suiteql.relation import MOST_NAMED_COLUMNS, Relation

MarkNew = Callable[[Sequence[Row], Sequence[str | None]], None]

_DATED = ("date", "timestamp")


class Projection:
    def __init__(
        self,
        relation: Relation,
        columns: Sequence[Column],
        stamps: Sequence[str],
        *,
        other_types: Mapping[str, str] | None,
        mark_new: MarkNew | None = None,
    ) -> None:
        """With `other_types`, a column that is met and not in `columns` is taken too, and typed by that mapping.

        `mark_new` is shown the rows and, if the relation has them, their creation stamps.
        """
        self._mark_new = mark_new
        self._relation, self._other_types = relation, other_types
        self._columns = list(columns)
        stamp_columns = [Column(name=name, type="timestamp") for name in stamps]
        created = [Column(name=relation.created, type="timestamp")] if relation.created and mark_new else []
        self._dated = {
            (column.name, column.kind): f"nsx_{number}"
            for number, column in enumerate([*columns, *stamp_columns, *created])
            if column.kind in _DATED
        }
        self._stamp_fields = [self._field(column) for column in stamp_columns]
        self._created_fields = [self._field(column) for column in created]
        self.key_fields = [self._field(column) for name in relation.key for column in columns if column.name == name]
        # The reader may add a column of its own.
        self._is_starred = other_types is not None or len(columns) + len(stamps) + len(created) >= MOST_NAMED_COLUMNS
        # Naming a column that is foreign to an item's type can drop that item's row, which a star does not.
        self.may_star = self._is_starred or relation.table == "item"

    def selected(self, only_dated: Collection[str] | None = None) -> list[str]:
        """`only_dated` names only the dates and timestamps with these SQL names, and leaves the rest to a star."""
        relation = self._relation
        plain = [relation.star]
        if not self._is_starred and only_dated is None:
            plain = [relation.column(column.name) for column in self._columns if column.kind not in _DATED]
        return plain + [
            f"{sql.readable(relation.column(name), kind)} AS {field}"
            for (name, kind), field in self._dated.items()
            if only_dated is None or relation.sql_name(name) in only_dated
        ]

    def widen(self, items: Sequence[dict[str, str]]) -> bool:
        """Select from now on any date that a star has brought in display format. If so, fetch these rows again."""
        if self._other_types is None:
            return False
        met = (Column(name=name, type=self._other_types.get(name, "text")) for name in set().union(*items))
        unselected = sorted({(column.name, column.kind) for column in met if column.kind in _DATED} - set(self._dated))
        # Replaced, not changed: another thread may be converting the page before.
        self._dated = self._dated | {dated: f"nsx_met{n}" for n, dated in enumerate(unselected, len(self._dated))}
        return bool(unselected)

    def dated_in(self, item: Mapping[str, str]) -> frozenset[str]:
        return frozenset(self._relation.sql_name(name) for name, _ in self._dated) & frozenset(item)

    def rows(self, items: Sequence[dict[str, str]], on_new_column: Callable[[Column], None]) -> list[Row]:
        self._meet_columns(items, on_new_column)
        values = {column.name: self._converted(items, column) for column in self._columns}
        parts = [map(str, values[name]) for name in self._relation.key]
        values["_key"] = list(parts[0] if len(parts) == 1 else map(key_text, zip(*parts, strict=True)))
        values["_op"], values["_changed_at"] = ["upsert"] * len(items), _latest_stamps(items, self._stamp_fields)
        rows: list[Row] = list(map(dict, map(zip, repeat(list(values)), zip(*values.values(), strict=True))))
        if self._mark_new:
            self._mark_new(rows, _latest_stamps(items, self._created_fields) if self._created_fields else [])
        return rows

    def _field(self, column: Column) -> str:
        return self._dated.get((column.name, column.kind)) or self._relation.sql_name(column.name)

    def _meet_columns(self, items: Sequence[dict[str, str]], on_new_column: Callable[[Column], None]) -> None:
        present: set[str] = set().union(*items)
        for (name, _), field in self._dated.items():
            if field not in present and self.may_star and self._relation.sql_name(name) in present:
                raise _renamed_error()
        known = {self._relation.sql_name(column.name) for column in self._columns} | set(self._dated.values())
        for name in sorted(present - known):
            if self._other_types is not None:
                type_ = self._other_types.get(name)
                self._columns.append(Column(name=name, type=type_ or "text", type_known=type_ is not None))
                on_new_column(self._columns[-1])
            elif not self.may_star:
                raise _renamed_error()

    def _converted(self, items: Sequence[dict[str, str]], column: Column) -> Sequence[Any]:
        texts = _column_of(items, self._field(column))
        try:
            return convert_all(column.kind, texts)
        except ValueError:
            item = next(item for item, text in zip(items, texts, strict=True) if not _is_of(column, text))
        key = key_text([str(item.get(field)) for field in self.key_fields])
        # Any key but NetSuite's own id may be record data.
        which = f"the row with key {key!r}" if self._relation.key_is_sure else "a row"
        raise NsexportError(
            f"Column {column.name!r} of {which} holds a value that is no {column.type}. "
            f'Give its true type in `column_types`, such as {{ {column.name} = "text" }}.'
        )


def _column_of(items: Sequence[dict[str, str]], field: str) -> list[str | None]:
    return list(map(dict.get, items, repeat(field)))


def _is_of(column: Column, text: str | None) -> bool:
    try:
        convert_all(column.kind, [text])
    except ValueError:
        return False
    return True


def _latest_stamps(items: Sequence[dict[str, str]], fields: Sequence[str]) -> Sequence[Any]:
    if len(fields) == 1:
        return convert_all("timestamp", [text or None for text in _column_of(items, fields[0])])
    latest = [max(filter(None, map(item.get, fields)), default=None) for item in items]
    return convert_all("timestamp", latest)


def _renamed_error() -> IncompleteError:
    return IncompleteError("NetSuite's reply does not name its columns as the query did, so values could be misplaced.")
