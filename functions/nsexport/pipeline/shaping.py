"""`rename` and then `transform`: from a record as it was read to the rows that are published."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache, partial

import orjson

from nsexport.model.columns import Column
from nsexport.model.errors import ColumnNameError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.problems import Problem, Rejection
from nsexport.model.records import Record
from nsexport.model.rows import Row
from nsexport.pipeline.protocols import kind_of
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.schema import Schema, column_of
from nsexport.usercode.failures import last_line, place_of
from nsexport.usercode.functions import import_function
from nsexport.usercode.guest import Stopped
from nsexport.usercode.turns import Turns
from nsexport.usercode.values import as_python

_LONGEST_EXCEPTION = 500
_COMES_AGAIN = "Then run `nsexport retry`."
# A transform may take this long over one record. Each is well within the time that a worker keeps for its next step.
_PATIENCE, _PATIENCE_WHEN_URGENT = timedelta(minutes=1), timedelta(seconds=10)

_Made = list[tuple[Row, list[Column]]]


class Shaper:
    def __init__(self, runtime: Runtime, schema: Schema, run: str, is_overdue: Callable[[], bool]) -> None:
        self._runtime, self._schema, self._feed, self._run = runtime, schema, schema.feed, run
        kind = kind_of(self._feed)
        self.describe, self._is_overdue = kind.describer(runtime.config.netsuite.account, self._feed, None), is_overdue
        patience = _PATIENCE_WHEN_URGENT if kind.traits.is_urgent else _PATIENCE
        self._patience = min(patience, self._feed.jobs.stuck_after / 4)
        self._new_names = lru_cache(maxsize=16)(self._names_for)

    def leaves_alone(self, records: Sequence[Record]) -> bool:
        """Tells whether `shape` would change and reject nothing. Telling that is several times as fast."""
        is_plain = not (self._feed.transform or self._feed.rename or any(record.fault for record in records))
        return is_plain and self._schema.leaves_alone(records)

    def shape(self, records: Sequence[Record]) -> list[list[Record] | Rejection]:
        typed = {column.name: column for column in self._schema.renamed()}
        renamed = [self._rename_or_reject(record) for record in records]
        if (name := self._feed.transform) is None or not records:
            return [
                one if isinstance(one, Rejection) else self._misfit(one, one.row, typed.values()) or [one]
                for one in renamed
            ]

        def prepare() -> Callable[[Record], _Made | Rejection]:
            return partial(self._transform, import_function(self._runtime.config.folder, name), typed)

        turns = Turns(name, self._runtime.clock, self._patience, self._is_overdue)
        outcomes = iter(turns.take(prepare, [one for one in renamed if not isinstance(one, Rejection)]))
        return [one if isinstance(one, Rejection) else self._accept(one, next(outcomes)) for one in renamed]

    def rename(self, record: Record) -> Record:
        """It changes the record."""
        record.read_as, record.row = record.row, self._renamed(record.row)
        if record.read_as.get("rows") and any(column.nested for column in self._schema.read.values()):
            record.row[self._schema.new_name("rows")] = [self._renamed(line) for line in record.read_as["rows"]]
        record.event_data = record.event_data and self._renamed(record.event_data)
        return record

    def _renamed(self, row: Row) -> Row:
        names = self._new_names(tuple(row))
        return dict(zip(names, row.values(), strict=True)) if names else row.copy()

    def _names_for(self, names: Sequence[str]) -> list[str] | None:
        new_names = {name: name if name in self._schema.added_fields else self._schema.new_name(name) for name in names}
        self._schema.check_distinct(new_names)
        return None if all(old == new for old, new in new_names.items()) else list(new_names.values())

    def _rename_or_reject(self, record: Record) -> Record | Rejection:
        try:
            self.rename(record)
        except ColumnNameError as error:
            # Each message has fields of its own, and one must not hold up the rest for good.
            if not self._schema.is_log:
                raise
            return self._rejection(record, str(error))
        return self._rejection(record, f"{record.fault} {_COMES_AGAIN}") if record.fault else record

    def _misfit(self, record: Record, row: Row, columns: Iterable[Column]) -> Rejection | None:
        if (column := self._schema.misfit(row, columns)) is None:
            return None
        return self._rejection(
            record,
            f"The column {column.name!r} holds a value that is no {column.type}. Fix the value, or give the column a "
            f"type that holds it in `column_types`, and a new name if it is already published. {_COMES_AGAIN}",
        )

    def _transform(
        self, transform: Callable[[Row], object], typed: Mapping[str, Column], record: Record
    ) -> _Made | Rejection:
        """Runs in the user's thread, which may be given up, so it changes nothing."""
        # Outside a log a deletion has a key and no values, and a transform that dropped it would leave the row behind.
        if record.is_deletion and not self._schema.is_log:
            return self._misfit(record, record.row, typed.values()) or [(record.row, [])]
        try:
            returned = transform({name: as_python(value) for name, value in record.row.items()} | {"_run": self._run})
            return self._rows_of(returned, record, typed)
        except Stopped:
            raise
        except BaseException as error:
            told = last_line(error)[:_LONGEST_EXCEPTION] if self._feed.keep_retry_data else type(error).__name__
            return self._blame_transform(record, f"raised {told}{place_of(error)}")

    def _rows_of(self, returned: object, record: Record, typed: Mapping[str, Column]) -> _Made | Rejection:
        rows = [] if returned is None else returned if isinstance(returned, list) else [returned]
        try:
            made = [self._row(one, record.row, typed) for one in rows]
        except ValueError as error:
            return self._blame_transform(record, f"returned {error}")
        return next(filter(None, (self._misfit(record, row, columns) for row, columns in made)), made)

    def _accept(self, record: Record, made: _Made | Rejection | None) -> list[Record] | Rejection:
        """`made` is None if the transform hung."""
        if made is None:
            return self._blame_transform(record, f"did not return within {self._patience.total_seconds():g} seconds")
        if isinstance(made, Rejection):
            return made
        if clash := self._schema.accept(column for _, columns in made for column in columns):
            return self._blame_transform(record, f"returned {clash}")
        if len(made) == 1:
            record.row = made[0][0]
            return [record]
        return [replace(record, row=row, part=part) for part, (row, _) in enumerate(made)]

    def _row(self, returned: object, read: Row, typed: Mapping[str, Column]) -> tuple[Row, list[Column]]:
        if not isinstance(returned, Mapping):
            raise ValueError(f"a {type(returned).__name__}, and not a dict, a list of dicts or None")
        schema, row, columns = self._schema, {}, []
        for label, value in returned.items():
            if label in schema.added_fields:
                continue
            name = label if label in read else schema.checked_name(label)
            if name in row:
                raise ValueError(f"two columns that would both be named {name!r}")
            try:
                is_kept = value is None or (name in read and type(read[name]) is type(value) and read[name] == value)
                column = typed[name] if is_kept and name in typed else column_of(name, value, typed.get(name))
                row[name], column = schema.typed_value(name, value, column, typed.get(name))
            except ValueError as error:
                raise ValueError(f"a row whose column {name!r} {error}") from None
            columns.append(column)
        return row | {name: value for name, value in read.items() if name in schema.added_fields}, columns

    def _blame_transform(self, record: Record, what: str) -> Rejection:
        return self._rejection(record, f"{self._feed.transform} {what.rstrip('.')}. Fix the transform. {_COMES_AGAIN}")

    def _rejection(self, record: Record, cause: str) -> Rejection:
        read, detail = record.as_read, self.describe(record, None)
        about = {name: detail[name] for name in ("record_type", "record_id", "link", "change")}
        return Rejection(
            Problem(cause=cause, key=record.key, parent=record.parent, **about),
            # A value of a JSON column is written as it came, so none of its numbers passes through a float.
            orjson.dumps(read | {"_run": self._run}),
            content=fingerprint({name: value for name, value in read.items() if name not in self._schema.added_fields}),
        )
