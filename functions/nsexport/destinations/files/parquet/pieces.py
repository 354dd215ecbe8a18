"""A slice's rows become Arrow pieces while the run reads on, so that its commit has only to join them."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from nsexport.destinations.files.parquet.schema import ParquetSchema
from nsexport.destinations.files.parquet.values import round_decimals, text_of
from nsexport.model.columns import Column
from nsexport.model.ports import Blobs
from nsexport.model.records import Record
from nsexport.model.stored import Part
from nsexport.pipeline.slices import spool, stage, write_lines

# A loader's slice may be all of its rows.
_JSON_BYTES_PER_PIECE = 8 * 2**20


class Piece(Part):
    key: str
    rows: int
    columns: int
    bytes_in_memory: int
    sha256: str | None = None


def pieces_in(parts: Iterable[Any]) -> list[Piece]:
    return [Piece.model_validate(piece) for part in parts for piece in part["pieces"]]


class PieceWriter:
    def __init__(self, schema: ParquetSchema) -> None:
        self._schema, self._spool, self._columns = schema, spool(), list[Column]()
        self._saved_bytes = self._saved_rounded = self._rounded = 0

    def add(self, records: Sequence[Record]) -> None:
        """Only these copies of the rows are rounded or made text, so other destinations get every digit and type."""
        schema, rows = self._schema, [record.row for record in records]
        self._columns = [column for column in (*schema.columns(), *schema.added_columns) if not column.only_nulls]
        unnamed = set().union(*rows) - {column.name for column in self._columns}
        if any(row.get(name) is not None for name in unnamed for row in rows):
            raise AssertionError("a column is named before a row has a value in it")
        # The transform's columns are noted as text already, whatever their values are.
        typed = (schema.columns() if schema.feed.transform else schema.renamed()) if schema.kept_as_text else []
        kept = {one.name for one in typed if schema.feed.transform or one.kind != "text"} & schema.kept_as_text
        nested = {column.name for column in self._columns if column.kind == "json"}
        if kept or nested:
            for place, row in enumerate(rows):
                texts = {name: orjson.dumps(row[name]).decode() for name in nested if row.get(name) is not None}
                rows[place] = row | texts | {name: text_of(row[name]) for name in kept if name in row}
        self._rounded += round_decimals(rows, self._columns)
        write_lines(self._spool, map(orjson.dumps, rows))

    def checkpoint(self) -> None:
        self._saved_bytes, self._saved_rounded = self._spool.tell(), self._rounded

    def store(self, blobs: Blobs, stem: str) -> Any:
        self._spool.truncate(self._saved_bytes)
        self._spool.seek(0)
        pieces = []
        while lines := self._spool.readlines(_JSON_BYTES_PER_PIECE):
            from nsexport.destinations.files.parquet.arrow import encode_piece

            size = encode_piece(b"".join(lines), self._columns, content := io.BytesIO())
            file = stage(blobs, f"{stem}-{self._spool.tell()}.arrows", content, len(lines))
            pieces.append(file.model_dump(exclude={"bytes"}) | {"columns": len(self._columns), "bytes_in_memory": size})
        return {"pieces": pieces, "rounded": self._saved_rounded} if pieces else None

    def close(self) -> None:
        self._spool.close()
