"""A view of the table for whoever reads about every export: a few queries stand in for a call for each."""

from collections.abc import Iterator
from dataclasses import replace

from nsexport.model.ports import Item, Table
from nsexport.pipeline.runtime import Runtime

_PARTITIONS_READ_WHOLE = ("deployment", "exports", "listeners", "syncs", "targets", "verdicts")


class _Glance:
    def __init__(self, table: Table, read: dict[str, dict[str, Item]]) -> None:
        self._table, self._read = table, read

    def get(self, partition: str, key: str) -> Item | None:
        return self._read[partition].get(key) if partition in self._read else self._table.get(partition, key)

    def query(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[Item]:
        if partition in self._read and not (after or descending):
            return iter(self._read[partition].values())
        return self._table.query(partition, after=after, descending=descending)

    def put(self, item: Item, *, replacing: str | None) -> bool:
        raise AssertionError("a glance only reads")

    def delete(self, partition: str, key: str) -> None:
        raise AssertionError("a glance only reads")


def at_a_glance(runtime: Runtime) -> Runtime:
    """Returns a runtime that cannot write, and answers from one reading of each small partition."""

    def read(partition: str) -> tuple[str, dict[str, Item]]:
        return partition, {item.key: item for item in runtime.table.query(partition)}

    if isinstance(runtime.table, _Glance):
        return runtime
    return replace(runtime, table=_Glance(runtime.table, dict(runtime.read_each(_PARTITIONS_READ_WHOLE, read))))
