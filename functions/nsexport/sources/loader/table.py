"""A loader's `import_set_table`, for one call of the loader."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nsexport.config import Export
from nsexport.model.columns import Column
from nsexport.model.problems import Problem, Rejection
from nsexport.model.records import Record
from nsexport.model.rows import key_text
from nsexport.model.source import Output, Snooze
from nsexport.sources.loader.columns import DeclaredColumns, Misfit
from nsexport.usercode.values import retry_data

_ROWS_PER_BATCH = 1000
_CHARACTERS_PER_BATCH = 2**21

Ask = Callable[[Callable[[], Any]], Any]


class Full(BaseException):
    """The loader went on past `get_maximum_rows()`."""


class Table:
    def __init__(self, export: Export, output: Output, ask: Ask, partition_number: int, room: int | None) -> None:
        self._export, self._output, self._ask, self.room = export, output, ask, room
        self._partition = str(partition_number)
        self._columns = DeclaredColumns(export)
        # The job's cursor holds the loader's own, and the number of rows inserted before it.
        self.cursor: Any = output.cursor[0] if output.cursor else None
        self._inserted: int = output.cursor[1] if output.cursor else 0
        self._lock = threading.RLock()
        self._new_columns: list[Column] = []
        self._rows: list[Record] = []
        self._size = 0
        self._is_checked = False

    def add_column(self, label: str, max_length: int | None = None, type: str = "text") -> None:
        with self._lock:
            self._new_columns.append(self._columns.add(label, max_length, type))

    def add_json_column(self, label: str, max_length: int | None = None) -> None:
        self.add_column(label, max_length, "json")

    def add_xml_column(self, label: str, max_length: int | None = None) -> None:
        with self._lock:
            self._new_columns.append(self._columns.add(label, max_length, "text", is_xml=True))

    def get_maximum_rows(self) -> int:
        return self._export.limit if self._export.mode == "limit" else -1

    def insert(self, row: Mapping[str, Any]) -> None:
        with self._lock:
            if not self._is_checked:
                self._columns.check_named_in_config()
                self._is_checked = True
            if self.room == 0:
                self._ask(self._end_as_full)
            self._inserted += 1
            try:
                self._add(row)
            except Misfit as misfit:
                key = (self._columns.key_of(row) or self._position).encode(errors="replace").decode()
                problem = Problem(cause=str(misfit), record_id=key, key=self._columns.fitted_key_of(row))
                rejection = Rejection(problem, retry_data(row))
                self._ask(lambda: self._output.reject(rejection))
            if len(self._rows) >= _ROWS_PER_BATCH or self._size >= _CHARACTERS_PER_BATCH:
                self.flush()

    def checkpoint(self, cursor: Any) -> None:
        """Resuming from the start, or from the cursor before, would repeat the rows since: neither is a checkpoint."""
        with self._lock:
            if cursor is not None and cursor != self.cursor and self.room is None:
                self.cursor = cursor
                self._ask(self._checkpoint)

    def flush(self) -> None:
        with self._lock:
            self._ask(self._hand_over)

    def finish(self) -> None:
        self.flush()

    @property
    def _position(self) -> str:
        return key_text([self._partition, str(self._inserted)])

    def _add(self, given: object) -> None:
        row, size = self._columns.fit(given)
        if (key := self._columns.key_of(row) if self._export.key else self._position) is None:
            raise Misfit("A column of the export's `key` is empty. Give every row its key.")
        row["_key"], row["_op"], row["_changed_at"] = key, "upsert", self._columns.timestamp_of(row)
        self._rows.append(Record(row))
        self._size += size
        if self.room is not None:
            self.room -= 1

    # The worker calls these three, while the thread that asked holds the lock.
    def _hand_over(self) -> None:
        for column in self._new_columns:
            self._output.add_column(column)
        if self._rows:
            self._output.emit(self._rows)
        self._new_columns, self._rows, self._size = [], [], 0

    def _checkpoint(self) -> None:
        self._hand_over()
        self._output.checkpoint([self.cursor, self._inserted])
        if not self._output.may_continue():
            raise Snooze

    def _end_as_full(self) -> None:
        self._hand_over()
        raise Full


class ReplayTable(Table):
    """Only the loader knows its columns. So it runs until its first insert, and these rows replace its own."""

    def __init__(self, export: Export, output: Output, ask: Ask, rows: Sequence[Any]) -> None:
        super().__init__(export, output, ask, 0, None)
        self._to_replay = rows

    def insert(self, row: Mapping[str, Any]) -> None:
        self.finish()

    def checkpoint(self, cursor: Any) -> None:
        """The loader's cursor counts its own rows, not the replayed ones, so it is ignored."""

    def finish(self) -> None:
        with self._lock:
            for row in self._to_replay:
                super().insert(row)
            self._ask(self._end_as_full)
