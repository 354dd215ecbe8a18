"""Run a loader in a unit test, with no configuration file, no NetSuite and no AWS."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

import orjson

from nsexport.config import Export
from nsexport.contexts import DataSource, LoadContext, PartitionContext
from nsexport.model.problems import Rejection
from nsexport.model.rows import ADDED_FIELDS
from nsexport.model.samples import Sample
from nsexport.sources.loader.calls import Log, Services, call_loader, call_partitioner
from nsexport.sources.loader.literals import Literals
from nsexport.sources.loader.table import Full, Table

__all__ = ["LoadResult", "RejectedRow", "run_loader"]


class RejectedRow(NamedTuple):
    row: Any
    cause: str


@dataclass(frozen=True)
class LoadResult:
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The rows are as `nsexport cat` would print them, without the fields that nsexport adds."""
    rejected: list[RejectedRow] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    log: list[tuple[str, str]] = field(default_factory=list)
    partitions: list[Any] = field(default_factory=list)
    checkpoints: list[Any] = field(default_factory=list)


def run_loader(
    loader: Callable[[LoadContext], object],
    *,
    partitioner: Callable[[PartitionContext], object] | None = None,
    partition_info: Any = None,
    options: Mapping[str, Any] | None = None,
    secrets: Mapping[str, str] | None = None,
    mode: Literal["all", "delta"] = "delta",
    last_success_import_time: datetime | None = None,
    cursor: Any = None,
    maximum_rows: int = -1,
    netsuite: Callable[[str], Iterable[Mapping[str, str | None]]] | None = None,
) -> LoadResult:
    """Call the loader for each of the partitioner's partitions, or once with `partition_info`.

    `netsuite` answers `ctx.netsuite.query`: it takes the SuiteQL, and returns rows. Exceptions pass through.
    As in a run, only a delta with no `maximum_rows` is given `last_success_import_time`.
    """
    room = None if maximum_rows < 0 else maximum_rows
    export = Export(name="test").model_copy(update={} if room is None else {"mode": "limit", "limit": room})
    since = last_success_import_time if mode == "delta" and room is None else None
    result = LoadResult()
    services = Services(
        DataSource(export.name, options or {}, secrets or {}),
        Log(lambda level, message: result.log.append((level, message))),
        _Answers(netsuite),
    )
    result.partitions.extend(call_partitioner(partitioner, services) if partitioner else [partition_info])
    output = _Results(result, None if cursor is None else [cursor, 0])
    with suppress(Full):
        for number, info in enumerate(result.partitions, 1):
            table = Table(export, output, lambda call: call(), number, room)
            call_loader(loader, services, table, info, since)
            room = table.room
    rows = orjson.loads(orjson.dumps([record.row for record in output.rows]))
    result.rows.extend({name: value for name, value in row.items() if name not in ADDED_FIELDS} for row in rows)
    result.columns.update({name: column.type for name, column in output.columns.items()})
    return result


class _Results(Sample):
    def __init__(self, result: LoadResult, cursor: Any) -> None:
        super().__init__()
        self._result, self.cursor = result, cursor

    def reject(self, rejection: Rejection) -> None:
        self._result.rejected.append(RejectedRow(orjson.loads(rejection.data), rejection.problem.cause))

    def checkpoint(self, cursor: Any) -> None:
        self._result.checkpoints.append(cursor[0])


@dataclass(frozen=True)
class _Answers(Literals):
    answer: Callable[[str], Iterable[Mapping[str, str | None]]] | None

    def query(self, suiteql: str, *, key: str | Sequence[str] = "id") -> Iterator[dict[str, str | None]]:
        if self.answer is None:
            raise AssertionError("The loader queries NetSuite. Pass run_loader(netsuite=lambda suiteql: rows).")
        return map(dict, self.answer(suiteql))
