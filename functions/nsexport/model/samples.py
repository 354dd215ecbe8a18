import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import orjson

from nsexport.model.columns import Column
from nsexport.model.problems import Rejection
from nsexport.model.records import Record


class Sample:
    """This `Output` keeps a few rows in memory, and stores nothing."""

    def __init__(self) -> None:
        self.cursor: Any = None
        self.rows: list[Record] = []
        self.rejections: list[Rejection] = []
        self.columns: dict[str, Column] = {}

    def emit(self, records: Sequence[Record]) -> None:
        self.rows += records

    def reject(self, rejection: Rejection) -> None:
        self.rejections.append(rejection)

    def would_publish(self, records: Sequence[Record]) -> bool:
        return bool(records)

    def add_column(self, column: Column) -> None:
        self.columns[column.name] = column

    def keys_read(self) -> Iterator[str]:
        return (record.key for record in self.rows)

    def checkpoint(self, cursor: Any) -> None:
        self.cursor = cursor

    def may_continue(self) -> bool:
        return True

    def close_parents(self, parents: Sequence[int]) -> None:
        """No child row was published before."""

    def unread(self, after: int | None, through: int | None, since: str = "") -> Iterator[Record]:
        return iter(())


class Relay(Sample):
    """Hands its rows on, and keeps only their keys. What it hands on is never checkpointed."""

    def __init__(
        self, take: Callable[[Sequence[Record]], None], take_column: Callable[[Column], None] = lambda column: None
    ) -> None:
        super().__init__()
        self._take, self._take_column = take, take_column
        self._keys: list[bytes] = []

    def emit(self, records: Sequence[Record]) -> None:
        self._keys.append(zlib.compress(orjson.dumps([record.key for record in records]), 1))
        self._take(records)

    def add_column(self, column: Column) -> None:
        self._take_column(column)

    def keys_read(self) -> Iterator[str]:
        return (key for page in self._keys for key in orjson.loads(zlib.decompress(page)))
