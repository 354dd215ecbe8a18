from collections.abc import Iterator, Sequence
from typing import Any

from nsexport.model.columns import Column
from nsexport.model.problems import Rejection
from nsexport.model.rows import Row


class Sample:
    """An `Output` that keeps a few rows in memory, and stores nothing."""

    def __init__(self) -> None:
        self.cursor: Any = None
        self.rows: list[Row] = []
        self.rejections: list[Rejection] = []
        self.columns: dict[str, Column] = {}

    def emit(self, rows: Sequence[Row]) -> None:
        self.rows += rows

    def reject(self, rejection: Rejection) -> None:
        self.rejections.append(rejection)

    def holds_news(self, rows: Sequence[Row]) -> bool:
        return bool(rows)

    def add_column(self, column: Column) -> None:
        self.columns[column.name] = column

    def keys_read(self) -> Iterator[str]:
        return (row["_key"] for row in self.rows)

    def checkpoint(self, cursor: Any) -> None:
        self.cursor = cursor

    def may_continue(self) -> bool:
        return True
