"""The tests' backends in memory, where each call takes its time and is counted as AWS bills it."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import ceil
from typing import IO, Any

from benchmarks.virtual.assumptions import JITTER, SECONDS
from benchmarks.virtual.timeline import Timeline
from nsexport.backends.aws import bus, table
from nsexport.model.catalog import Pointer
from nsexport.model.events import Event, Refusal
from nsexport.model.ports import Item
from tests.support.fakes import FakeBlobs, FakeTable, FakeTables

_KEYS_PER_S3_CALL = 1000


class Meter:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.used, self._random = timeline, Counter[str](), random.Random(0)
        self.calls = Counter[str]()

    def vary(self, seconds: float) -> float:
        return seconds * self._random.uniform(1 - JITTER, 1 + JITTER)

    def spend(self, call: str, times: int = 1) -> None:
        self.timeline.sleep(self.vary(SECONDS[call] * times))

    def bill(self, call: str, unit: str, units: int = 1) -> None:
        self.used[unit] += units
        self.calls[call] += 1
        self.spend(call)


def _units(items: Iterable[Item | None], unit_bytes: int) -> int:
    sizes = (len(item.partition + item.key + item.version + item.body) for item in items if item)
    return max(1, ceil(sum(sizes) / unit_bytes))


class Table:
    def __init__(self, meter: Meter) -> None:
        self._meter, self.stored = meter, FakeTable()

    def get(self, partition: str, key: str) -> Item | None:
        self._meter.bill("table read", "read units", _units([self.stored.get(partition, key)], 4096))
        return self.stored.get(partition, key)

    def query(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[Item]:
        size = table.FIRST_PAGE_SIZE
        while True:
            page = list(islice(self.stored.query(partition, after=after, descending=descending), size))
            self._meter.bill("table read", "read units", _units(page, 4096))
            yield from page
            if len(page) < size:
                return
            after, size = page[-1].key, min(size * table.PAGE_GROWTH, table.LARGEST_PAGE_SIZE)

    def put(self, item: Item, *, replacing: str | None) -> bool:
        self._meter.bill("table write", "write units", _units([item], 1024))
        return self.stored.put(item, replacing=replacing)

    def delete(self, partition: str, key: str) -> None:
        self._meter.bill("table write", "write units", _units([self.stored.get(partition, key)], 1024))
        self.stored.delete(partition, key)


class Blobs:
    def __init__(self, meter: Meter) -> None:
        self._meter, self.stored = meter, FakeBlobs()
        self.url = self.stored.url

    def put(self, key: str, content: IO[bytes]) -> None:
        self._meter.bill("blob put", "blob writes")
        self.stored.put(key, content)

    def open(self, key: str) -> IO[bytes]:
        self._meter.bill("blob get", "blob reads")
        if key.endswith((".piece", ".parquet")):
            self._meter.spend("merging a byte", len(self.stored.files.get(key, b"")))
        return self.stored.open(key)

    def copy(self, source: str, target: str) -> None:
        self._meter.bill("blob copy", "blob writes")
        self.stored.copy(source, target)

    def keys(self, prefix: str) -> Iterator[str]:
        keys = list(self.stored.keys(prefix))
        for _ in range(len(keys) // _KEYS_PER_S3_CALL + 1):
            self._meter.bill("blob list", "blob writes")
        return iter(keys)

    def delete(self, keys: Sequence[str]) -> None:
        self._meter.spend("blob delete", ceil(len(keys) / _KEYS_PER_S3_CALL))
        self.stored.delete(keys)


class Tables:
    def __init__(self, meter: Meter) -> None:
        self._meter, self._stored = meter, FakeTables()

    def find(self, name: str) -> Pointer | None:
        self._meter.spend("catalog call")
        return self._stored.find(name)

    def swap(self, *arguments: Any) -> bool:
        self._meter.spend("catalog call")
        return self._stored.swap(*arguments)


class Bus:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self.taken: list[tuple[float, Event]] = []

    def put(self, events: Sequence[Event]) -> list[Refusal | None]:
        self._meter.used["events"] += len(events)
        # One call asks whether the bus exists.
        self._meter.spend("bus call", 1 + ceil(len(events) / (bus.BATCH_SIZE * bus.CALLS_AT_ONCE)))
        self.taken += [(self._meter.timeline.seconds, event) for event in events]
        return [None] * len(events)
