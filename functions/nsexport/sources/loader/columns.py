"""The columns that a loader has declared, and whether a row fits them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from nsexport.config import Export
from nsexport.model.columns import Column, parse_column_type
from nsexport.model.rows import Row, check_label, key_text
from nsexport.usercode.fitting import fit_xml, fitter

_MOST_COLUMNS = 2000
_LONGEST_NAME_SHOWN = 100


class Misfit(Exception):
    """Why a row is rejected, and what to do. It quotes no value."""


@dataclass(frozen=True)
class _Declared:
    column: Column
    max_length: int | None
    fit: Callable[[Any], Any]


class DeclaredColumns:
    def __init__(self, export: Export) -> None:
        self._export = export
        self._declared: dict[str, _Declared] = {}
        # Each label is found by its lower-case form, which is how the configuration file names it.
        self._labels: dict[str, str] = {}

    def add(self, label: str, max_length: int | None, type_: str, *, is_xml: bool = False) -> Column:
        name = check_label(label).lower()
        if max_length is not None and (type(max_length) is not int or max_length < 1):
            raise ValueError(f"the max_length of {label!r} is neither None nor a whole number from 1 up.")
        is_timestamp = name in (self._export.date_field or ())
        type_ = self._export.column_types.get(name) or parse_column_type(type_)
        if is_timestamp and type_ != "timestamp":
            raise ValueError(f'{label!r} is the export\'s date_field, so declare it with type="timestamp".')
        if type_ == "json" and name in (self._export.key or ()):
            raise ValueError(f"{label!r} is part of the export's key, so it cannot be JSON.")
        column = Column(name=label, type=type_)
        if name in self._labels and (earlier := self._declared[self._labels[name]].column) != column:
            raise ValueError(f"{earlier.name!r} is already a column of type {earlier.type}. Declare each one once.")
        if name not in self._labels and len(self._labels) >= _MOST_COLUMNS:
            raise ValueError(f"a loader has at most {_MOST_COLUMNS:,} columns. Put the rest in a JSON column.")
        self._labels[name] = label
        self._declared[label] = _Declared(column, max_length, fit_xml if is_xml else fitter(column))
        return column

    def check_named_in_config(self) -> None:
        for setting, names in (("key", self._export.key), ("date_field", self._export.date_field)):
            if missing := [name for name in names or () if name not in self._labels]:
                raise ValueError(f"`{setting}` names {missing[0]!r}. Declare that column before the first insert.")

    def fit(self, given: object) -> tuple[Row, int]:
        """Returns the row, and the characters that its values take. Raises Misfit."""
        if not isinstance(given, Mapping):
            raise Misfit(f"The row is a {type(given).__name__}. Insert a dict of labels and values.")
        row: Row = dict.fromkeys(self._declared)
        size = 0
        for label, value in given.items():
            if (declared := self._declared.get(label)) is None:
                shown = repr(label)[:_LONGEST_NAME_SHOWN]
                raise Misfit(f"The column {shown} is not declared. Declare it in that spelling, or leave it out.")
            if value is not None:
                try:
                    row[label] = fitted = declared.fit(value)
                except ValueError as error:
                    raise Misfit(f"The column {label!r} {error}. Fix the value, or the column's type.") from None
                size += (length := _length(fitted))
                if declared.max_length is not None and length > declared.max_length:
                    raise Misfit(
                        f"The column {label!r} holds {length:,} characters, and its max_length is "
                        f"{declared.max_length:,}. Shorten the value, or raise that."
                    )
        return row, size

    def key_of(self, row: object) -> str | None:
        """Returns None if the export has no key, or the row lacks a part of it."""
        if not self._export.key or not isinstance(row, Mapping):
            return None
        parts = [row.get(self._labels[name]) for name in self._export.key]
        return None if any(part is None or part == "" for part in parts) else key_text([str(part) for part in parts])

    def fitted_key_of(self, row: object) -> str | None:
        """Returns the `_key` that a rejected row would have had."""
        if not isinstance(row, Mapping):
            return None
        labels = [self._labels[name] for name in self._export.key or ()]
        try:
            return self.key_of(self.fit({label: row.get(label) for label in labels})[0])
        except Misfit:
            return None

    def timestamp_of(self, row: Row) -> str | None:
        return max(filter(None, (row[self._labels[name]] for name in self._export.date_field or ())), default=None)


def _length(value: Any) -> int:
    if value is None:
        return 0
    return len(value if isinstance(value, str) else orjson.dumps(value).decode())
