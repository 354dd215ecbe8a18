import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from nsexport.backends.local.database import explained, open_database
from nsexport.model.ports import Item

PAGE_SIZE = 100
_IF_MOVED = 'Each export then starts again with a full load: see "Damaged state" in docs/guides/runbook.md.'

_SCHEMA = """
CREATE TABLE IF NOT EXISTS items (
    pk TEXT NOT NULL, sk TEXT NOT NULL, version TEXT NOT NULL, body TEXT NOT NULL, expires_at INTEGER,
    PRIMARY KEY (pk, sk)
)"""
_INSERT = """
INSERT INTO items VALUES (:pk, :sk, :version, :body, :expires_at)
ON CONFLICT (pk, sk) DO UPDATE SET body = :body, expires_at = :expires_at WHERE version = :version"""
_REPLACE = """
UPDATE items SET version = :version, body = :body, expires_at = :expires_at
WHERE pk = :pk AND sk = :sk AND version IN (:replacing, :version)"""


class SqliteTable:
    """Keeps a table in one file, shared by threads and processes. Each statement is a transaction of its own."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        with self._in_use():
            self._db = open_database(path, _SCHEMA)

    def get(self, partition: str, key: str) -> Item | None:
        return next(iter(self._select("pk = ? AND sk = ?", partition, key)), None)

    def query(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[Item]:
        past, direction = ("<", "DESC") if descending else (">", "ASC")
        order = f"ORDER BY sk {direction} LIMIT {PAGE_SIZE}"
        while True:
            if after:
                page = self._select(f"pk = ? AND sk {past} ? {order}", partition, after)
            else:
                page = self._select(f"pk = ? {order}", partition)
            yield from page
            if len(page) < PAGE_SIZE:
                return
            after = page[-1].key

    def put(self, item: Item, *, replacing: str | None) -> bool:
        values = {
            "pk": item.partition,
            "sk": item.key,
            "version": item.version,
            "body": item.body,
            "expires_at": math.ceil(item.expires_at.timestamp()) if item.expires_at else None,
            "replacing": replacing,
        }
        with self._in_use():
            return self._db.execute(_INSERT if replacing is None else _REPLACE, values).rowcount == 1

    def delete(self, partition: str, key: str) -> None:
        with self._in_use():
            self._db.execute("DELETE FROM items WHERE pk = ? AND sk = ?", (partition, key))

    def delete_expired(self, now: datetime) -> None:
        with self._in_use():
            self._db.execute("DELETE FROM items WHERE expires_at < ?", (now.timestamp(),))

    def close(self) -> None:
        with self._in_use():
            self._db.close()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock, explained(self._path, _IF_MOVED):
            yield

    def _select(self, condition: str, *values: str) -> list[Item]:
        statement = f"SELECT pk, sk, version, body, expires_at FROM items WHERE {condition}"
        with self._in_use():
            rows = self._db.execute(statement, values).fetchall()
        return [
            Item(partition, key, version, body, None if expiry is None else datetime.fromtimestamp(expiry, UTC))
            for partition, key, version, body, expiry in rows
        ]
