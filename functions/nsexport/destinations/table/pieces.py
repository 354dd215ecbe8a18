"""A slice's rows become typed Parquet while the run reads on, so that its merge has only to sort them into files."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from nsexport.destinations.files.parquet import values
from nsexport.destinations.table.columns import (
    LARGEST_IN_DOUBLE,
    PLAIN_DECIMAL,
    SYNCED_AT,
    added_types,
    size_of,
    sized,
    type_of,
    widest,
)
from nsexport.destinations.table.ordering import order_of
from nsexport.model.columns import Column
from nsexport.model.ports import Blobs
from nsexport.model.records import Record
from nsexport.model.rows import Row
from nsexport.model.stored import Part
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import spool, stage, write_lines

# A loader's slice may be all of its rows.
_JSON_BYTES_PER_PIECE = 8 * 2**20
_MARKS = 8


class Piece(Part):
    key: str
    sha256: str
    rows: int
    weight: int
    # These are the type of each column that has a value, by label. The file names each by its place in this list.
    types: dict[str, str]
    # This is the `order_of` its first key, and then of the last key in each equal share of its rows.
    marks: list[str]
    has_deletions: bool
    has_upserts: bool


def source_columns(schema: Schema) -> list[Column]:
    """Parquet files have rules of their own for these, which do not bind a table."""
    return Schema.renamed(schema)


class TableValues:
    """A row is rejected if the table could hold one of its values only by cutting it."""

    def misfit(self, row: Row, columns: Iterable[Column]) -> Column | None:
        return values.misfit(row, self._decimals(columns))

    def all_fit(self, rows: Sequence[Row], columns: Iterable[Column]) -> bool:
        return values.all_fit(rows, self._decimals(columns))

    def _decimals(self, columns: Iterable[Column]) -> list[Column]:
        return [
            _plain_decimal(column.name) if column.rounds or column.type == "decimal" else column
            for column in columns
            if column.kind == "decimal"
        ]


@dataclass
class _Stretch:
    """Holds rows whose columns each have one type."""

    start: int
    types: dict[str, str]


class PieceWriter:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._spool, self._stretches = schema, spool(), [_Stretch(0, {})]
        self._saved_bytes = self._saved_rounded = self._rounded = 0

    def add(self, records: Sequence[Record]) -> None:
        """Only these copies of the rows are rounded or made text."""
        # A deletion passes the transform by, so the columns of its key may be of other types than the rows have.
        rows = [_bare(one.row) if one.is_deletion and not self._schema.is_log else one.row for one in records]
        # Most columns of a NetSuite table are null, and leaving those out makes every later step several times as fast.
        rows = [{name: value for name, value in row.items() if value is not None} for row in rows]
        types, as_text = self._types(rows, used := set().union(*rows))
        if used - types.keys() - self._schema.added_fields:
            raise AssertionError("a column has a type before a row has a value in it")
        if as_text:
            for row in rows:
                row |= {name: _text(row[name], types[name]) for name in as_text if name in row}
        # A declared size has been checked, so this changes only the values of a plain `decimal`.
        for name, size in ((name, size_of(type_)) for name, type_ in types.items() if type_.startswith("decimal")):
            self._rounded += values.round_to(rows, [name], size[1])
        if any(self._stretches[-1].types.get(name, type_) != type_ for name, type_ in types.items()):
            self._stretches.append(_Stretch(self._spool.tell(), {}))
        self._stretches[-1].types |= types
        write_lines(self._spool, map(orjson.dumps, rows))

    def _types(self, rows: Sequence[Row], used: set[str]) -> tuple[dict[str, str], list[str]]:
        """Returns the type of each column, and the columns whose values have to be made text."""
        schema, feed = self._schema, self._schema.feed
        if not feed.transform:
            columns = [column for column in source_columns(schema) if column.name in used]
            return {one.name: type_of(one, feed) for one in columns}, [o.name for o in columns if o.kind == "json"]
        types: dict[str, str] = {}
        for name, columns_met in schema.columns_met.items():
            if name in used:
                are_floats = _are_floats([row[name] for row in rows if name in row]) and not schema.is_log
                types[name] = "double" if are_floats else widest(type_of(one, feed) for one in columns_met)
        return types, [name for name, type_ in types.items() if type_ in ("text", "json")]

    def checkpoint(self) -> None:
        self._saved_bytes, self._saved_rounded = self._spool.tell(), self._rounded

    def store(self, blobs: Blobs, stem: str) -> Any:
        added = added_types(of_listener=self._schema.is_log) | {"_op": "text"}
        del added[SYNCED_AT]
        pieces: list[dict[str, Any]] = []
        # The last stretch goes first, since cutting the file is what ends each.
        end = self._saved_bytes
        for stretch in reversed([one for one in self._stretches if one.start < end]):
            self._spool.truncate(end)
            self._spool.seek(end := stretch.start)
            stored = []
            while lines := self._spool.readlines(_JSON_BYTES_PER_PIECE):
                stored.append(_store(blobs, f"{stem}-{self._spool.tell()}.piece", lines, stretch.types | added))
            pieces = [*stored, *pieces]
        return {"pieces": pieces, "rounded": self._saved_rounded} if pieces else None

    def close(self) -> None:
        self._spool.close()


def _store(blobs: Blobs, key: str, lines: list[bytes], types: dict[str, str]) -> dict[str, Any]:
    from nsexport.destinations.table.arrow import encode_piece

    encoded = encode_piece(b"".join(lines), {name: sized(type_) for name, type_ in types.items()}, file := io.BytesIO())
    orders, staged = sorted(map(order_of, encoded.keys)), stage(blobs, key, file, len(lines))
    assert staged.sha256 is not None, "a file is hashed as it is staged"
    return Piece(
        key=key,
        sha256=staged.sha256,
        rows=len(lines),
        weight=encoded.weight,
        types={name: types[name] for name in encoded.labels},
        marks=[orders[(len(orders) - 1) * share // _MARKS] for share in range(_MARKS + 1)],
        has_deletions="delete" in encoded.operations,
        has_upserts="upsert" in encoded.operations,
    ).model_dump()


@lru_cache(maxsize=4096)
def _plain_decimal(name: str) -> Column:
    return Column(name=name, type=PLAIN_DECIMAL, rounds=True)


def _are_floats(found: Sequence[Any]) -> bool:
    are_exact = all(type(one) is float or (type(one) is int and abs(one) <= LARGEST_IN_DOUBLE) for one in found)
    return are_exact and float in map(type, found)


def _text(value: Any, type_: str) -> str:
    return value if isinstance(value, str) and type_ == "text" else orjson.dumps(value).decode()


def _bare(deletion: Row) -> Row:
    return {name: deletion[name] for name in ("_key", "_op", "_changed_at", "_run")}
