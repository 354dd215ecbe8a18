"""Turns the three earlier indexes into the one key index. Their hashes still hold, so no event is repeated.

`carried` had the versions of the overlap, `members` had the state of every key, and `families` had a hash of each line.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from typing import Any

from nsexport.jobs.attempt import Attempt
from nsexport.jobs.pacing import paced
from nsexport.keyindex.entries import HASH_LENGTH, Entry, KeyState, index_key, order_of
from nsexport.keyindex.shards import KEYS_PER_SHARD, Directory, Level, as_levels, write_shards
from nsexport.model import documents
from nsexport.model.ports import INDEX_DIRECTORY, Blobs
from nsexport.model.stored import Part, Stored

Entries = Iterator[tuple[str, Entry]]

# Keys that differed only in this many last characters shared a bucket, which held each one's tail and state.
_TAIL = 3
_BUCKETS_PER_STEP = 10
_TOPIC = "conversion"


class Conversion(Part):
    """An index of lines had no limit to its size, so its buckets are converted in steps. Each is a checkpoint."""

    files: dict[str, str | None]
    buckets_done: int = 0
    shards: Level = []

    def steps(self, blobs: Blobs, stem: str) -> Iterator[None]:
        by_number = load_fields(blobs, self.files["families"])["buckets"] if self.files["families"] else {}
        buckets = [by_number[number] for number in sorted(by_number, key=int)]
        for start in range(self.buckets_done, len(buckets), _BUCKETS_PER_STEP):
            keys = buckets[start : start + _BUCKETS_PER_STEP]
            entries = (entry for key in keys for entry in lines(load_fields(blobs, key)["families"]))
            self.shards += shards_of(blobs, entries, f"{stem}lines-{start}")
            self.buckets_done = start + len(keys)
            yield

    def finish(self, blobs: Blobs, stem: str) -> str:
        """Returns the directory's work file. The same `stem` always gets the same files."""
        deque(self.steps(blobs, stem), 0)
        levels, members, carried = list[Level](), self.files["members"], self.files["carried"]
        if members:
            levels += as_levels(shards_of(blobs, _members(load_fields(blobs, members)["buckets"]), f"{stem}members"))
        if carried:
            levels += as_levels(shards_of(blobs, versions(load_fields(blobs, carried)["versions"]), f"{stem}carried"))
        is_partial = not (members or self.files["families"])
        directory = Directory(levels=levels + as_levels(self.shards), is_partial=is_partial)
        return documents.save(blobs, f"{stem}{INDEX_DIRECTORY}", directory)


def convert_index(attempt: Attempt[Any], files: dict[str, str | None]) -> str:
    blobs, stem = attempt.runtime.blobs, attempt.work_key("")
    conversion = Conversion.model_validate(attempt.recall(_TOPIC) or {"files": files})
    deque(paced(attempt, _TOPIC, conversion.steps(blobs, stem), conversion.model_dump), 0)
    return conversion.finish(blobs, stem)


def is_bucket_of_lines(key: str) -> bool:
    """The bookmark names every other file of the earlier indexes."""
    return bool(re.search(r"-lines-\d+\.json$", key))


def shards_of(blobs: Blobs, entries: Entries, stem: str) -> Level:
    shards, numbers = Level(), count()
    while batch := {key: entry.encode() for key, entry in islice(entries, KEYS_PER_SHARD)}:
        shards += write_shards(blobs, batch, lambda _: f"{stem}-{next(numbers)}")
    return shards


def current(keys: Iterable[str]) -> Entries:
    return ((key, Entry(KeyState.CURRENT)) for key in keys)


def versions(by_key: Mapping[str, str]) -> Entries:
    for key, version in by_key.items():
        timestamp, content, *is_earlier = version.split(" ")
        if content in ("deleted", "left"):
            yield key, Entry(KeyState.DELETED if content == "deleted" else KeyState.FORMER, "", timestamp)
        else:
            yield key, Entry(KeyState.FORMER if is_earlier else KeyState.CURRENT, content[:HASH_LENGTH], timestamp)


def lines(by_parent: Mapping[str, Mapping[str, str]]) -> Entries:
    """A dropped line's hash followed a minus, and a line that was still to be announced had a question mark."""
    for parent in sorted(by_parent, key=int):
        for key, mark in by_parent[parent].items():
            state, content = KeyState.FORMER if mark.startswith("-") else KeyState.CURRENT, mark.lstrip("-?")
            yield index_key(key, int(parent)), Entry(state, content, is_held=state is KeyState.FORMER and bool(content))


def _members(buckets: Mapping[str, str]) -> Entries:
    for name in sorted(buckets, key=lambda name: order_of(name + "0" * _TAIL)):
        cells = buckets[name]
        for at in range(0, len(cells), _TAIL + 1):
            yield name + cells[at : at + _TAIL].lstrip("\0"), Entry(KeyState(cells[at + _TAIL]))


def load_fields(blobs: Blobs, key: str) -> dict[str, Any]:
    return documents.load(blobs, key, Stored).model_dump()
