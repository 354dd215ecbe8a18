"""One call of a partitioner, or of a loader."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import orjson

from nsexport.contexts import DataSource, ImportLog, LoadContext, NetSuiteClient, PartitionContext
from nsexport.model.source import LogLevel
from nsexport.sources.loader.table import Table

# One job reads every partition's list of files, within one Lambda invocation.
_MOST_PARTITIONS = 20_000
# A job's table item holds its partition_info and its cursor.
_LARGEST_JSON = 64_000


@dataclass(frozen=True)
class Log:
    write: Callable[[LogLevel, str], None]

    def info(self, message: object) -> None:
        self.write("info", str(message))

    def warning(self, message: object) -> None:
        self.write("warning", str(message))

    def error(self, message: object) -> None:
        self.write("error", str(message))


@dataclass(frozen=True)
class Services:
    data_source: DataSource
    import_log: ImportLog
    netsuite: NetSuiteClient


class _Partitions:
    def __init__(self) -> None:
        self.infos: list[Any] = []

    def add(self, partition_info: Any) -> None:
        if len(self.infos) >= _MOST_PARTITIONS:
            raise ValueError(f"a run has at most {_MOST_PARTITIONS:,} partitions. Make each one larger.")
        self.infos.append(_json_copy(partition_info, "partition_info"))


@dataclass(frozen=True)
class _Partitioning(Services):
    parallel_job_loader: _Partitions


class _Loading:
    def __init__(self, services: Services, table: Table, partition_info: Any, since: datetime | None) -> None:
        self.data_source, self.import_log, self.netsuite = services.data_source, services.import_log, services.netsuite
        self.import_set_table, self.partition_info, self.last_success_import_time = table, partition_info, since
        self._knows_cursor = False

    @property
    def cursor(self) -> Any:
        self._knows_cursor = True
        return _json_copy(self.import_set_table.cursor, "a cursor")

    def checkpoint(self, cursor: Any) -> None:
        if not self._knows_cursor:
            raise RuntimeError("ctx.cursor was never read, so a resumed load would repeat its rows. Start from it.")
        self.import_set_table.checkpoint(_json_copy(cursor, "a cursor"))

    def finish(self) -> None:
        if self.import_set_table.cursor is not None and not self._knows_cursor:
            raise RuntimeError("this job has a checkpoint, and ctx.cursor was never read. Read it, or cancel the run.")
        self.import_set_table.finish()


def call_partitioner(partitioner: Callable[[PartitionContext], object], services: Services) -> list[Any]:
    context = _Partitioning(services.data_source, services.import_log, services.netsuite, _Partitions())
    _check_returned(partitioner(context), "ctx.parallel_job_loader.add")
    return context.parallel_job_loader.infos


def call_loader(
    loader: Callable[[LoadContext], object],
    services: Services,
    table: Table,
    partition_info: Any,
    since: datetime | None,
) -> None:
    context = _Loading(services, table, _json_copy(partition_info, "partition_info"), since)
    _check_returned(loader(context), "ctx.import_set_table.insert")
    context.finish()


def _check_returned(result: object, method: str) -> None:
    """Such a function would otherwise pass for one that found nothing."""
    if inspect.iscoroutine(result):
        result.close()
    if inspect.isawaitable(result) or inspect.isasyncgen(result) or isinstance(result, Iterable):
        raise TypeError(f"it returned a {type(result).__name__}. Write a plain function that calls {method}.")


def _json_copy(value: Any, what: str) -> Any:
    try:
        text = orjson.dumps(value, option=orjson.OPT_PASSTHROUGH_DATETIME)
    except TypeError as error:
        raise TypeError(f"{what} has to be JSON ({error}). Use text, numbers, lists and dicts.") from None
    if len(text) > _LARGEST_JSON:
        raise ValueError(f"{what} is over {_LARGEST_JSON:,} bytes of JSON. Pass an id or a range, not the data.")
    return orjson.loads(text)
