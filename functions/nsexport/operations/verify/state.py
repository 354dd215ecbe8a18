"""The current keys, timestamps and summed values, in a temporary database, as they may be many millions."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

from nsexport.destinations.files.parquet.columns import rounded
from nsexport.model.rows import Row, key_parts
from nsexport.operations.verify.checksums import Digest, Span, mark, timestamp_number, weight

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE rows (
    first INTEGER, key TEXT, timestamp INTEGER, mark INTEGER, weight INTEGER, parent INTEGER, sums TEXT,
    is_seen INTEGER, PRIMARY KEY (first, key)
) WITHOUT ROWID;
CREATE TABLE parents (id INTEGER PRIMARY KEY);
"""
# The precision is wide enough that no sum is rounded.
EXACT = Context(prec=100)


class Entry(NamedTuple):
    # This is the first key column, or 0 where the key is not made of integers.
    first: int
    key: str
    timestamp: int
    mark: int
    weight: int
    parent: int | None
    sums: str

    @property
    def amounts(self) -> list[Decimal]:
        return _numbers(self.sums)


class Shape(NamedTuple):
    key_columns: int
    is_numeric: bool
    parent: str | None
    sums: Sequence[str]
    # A table or Parquet rounds some of the `sums` to so many places. Both sides are then compared as rounded.
    rounds: Sequence[int | None]

    def entry(self, row: Row) -> Entry:
        key, timestamp = row["_key"], timestamp_number(row["_changed_at"])
        parts = [*map(int, key_parts(key, self.key_columns))] if self.is_numeric else [0]
        texts = [str(row.get(name) or 0) for name in self.sums]
        sums = " ".join([rounded(text, to) if to else text for text, to in zip(texts, self.rounds, strict=True)])
        return Entry(
            parts[0],
            key,
            timestamp,
            mark(parts, timestamp),
            weight(parts),
            row.get(self.parent) if self.parent else None,
            sums,
        )

    def place(self, key: str) -> tuple[int, str]:
        return int(key_parts(key, self.key_columns)[0]) if self.is_numeric else 0, key


class State:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        # With no name, SQLite spills to a file that is gone when the process is.
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def put(self, entries: Iterable[Entry]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, 0)", entries)

    def remove(self, keys: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM rows WHERE first = ? AND key = ?", map(self._shape.place, keys))

    def remove_lines_of(self, parents: Iterable[int]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO parents VALUES (?)", ((parent,) for parent in parents))
        self._db.execute("DELETE FROM rows WHERE parent IN parents")

    def remove_older_than(self, timestamp: str) -> None:
        self._db.execute("DELETE FROM rows WHERE timestamp BETWEEN 1 AND ?", (timestamp_number(timestamp) - 1,))

    def count(self, span: Span) -> int:
        rows: int = self._db.execute(f"SELECT COUNT(*) FROM rows WHERE {_within(span)}").fetchone()[0]
        return rows

    def digest(self, span: Span) -> Digest:
        query = f"SELECT COUNT(*), IFNULL(SUM(mark), 0) FROM rows WHERE {_within(span)}"
        rows, checksum = self._db.execute(query).fetchone()
        sums, weighted = ([Decimal(0)] * len(self._shape.sums) for _ in range(2))
        with localcontext(EXACT):
            for factor, text in (
                self._db.execute(f"SELECT weight, sums FROM rows WHERE {_within(span)}") if sums else ()
            ):
                for place, number in enumerate(_numbers(text)):
                    sums[place] += number
                    weighted[place] += number * factor
        return Digest(rows, checksum, tuple(sums), tuple(weighted))

    def split(self, span: Span, rows_each: int) -> list[Span]:
        """Ids are lumpy, so the cuts go by row count. Together the parts cover the span."""
        parts: list[Span] = []
        after = span.after
        while True:
            query = f"SELECT first FROM rows WHERE {_within(Span(after, span.through))} ORDER BY first LIMIT 2 OFFSET ?"
            found = self._db.execute(query, (rows_each - 1,)).fetchall()
            if len(found) < 2 or found[0][0] == span.through:
                return [*parts, Span(after, span.through)]
            parts.append(Span(after, after := found[0][0]))

    def see(self, entry: Entry) -> Entry | None:
        place = (entry.first, entry.key)
        self._db.execute("UPDATE rows SET is_seen = 1 WHERE first = ? AND key = ?", place)
        found = self._db.execute("SELECT * FROM rows WHERE first = ? AND key = ?", place).fetchone()
        return Entry(*found[:-1]) if found else None

    def unseen(self, span: Span) -> Iterator[Entry]:
        return (
            Entry(*row[:-1]) for row in self._db.execute(f"SELECT * FROM rows WHERE {_within(span)} AND NOT is_seen")
        )


def _within(span: Span) -> str:
    return " AND ".join(span.conditions("first")) or "1"


def _numbers(text: str) -> list[Decimal]:
    return [Decimal(number) for number in text.split()]
