"""Looks keys up, reading only the shards that could hold them."""

import sqlite3
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import takewhile

from nsexport.keyindex.entries import Entry, index_key, is_in_range, order_of
from nsexport.keyindex.shards import Directory, read_shard
from nsexport.model.ports import Blobs

# A page of rows in key order may span two shards.
_IN_MEMORY_PER_LEVEL = 2
_MOST_READS_OF_A_SHARD = 2


class KeyIndex:
    def __init__(self, blobs: Blobs, directory: Directory) -> None:
        self._blobs = blobs
        self._levels = [(level, [shard.high for shard in level]) for level in reversed(directory.levels)]
        in_memory = _IN_MEMORY_PER_LEVEL * len(self._levels)
        # The caches do not refer to `self`, since a cycle would keep their shards until a rare garbage collection.
        self._reads, self._on_disk = Counter[str](), dict[str, int]()
        self._read = lru_cache(in_memory)(partial(_counted_read, blobs, self._reads))
        self._by_parent = lru_cache(in_memory)(partial(_group_by_parent, self._read))

    def get(self, key: str) -> Entry | None:
        order = order_of(key) if self._levels else ""
        for file, is_replaced in self._shards_over(order, order):
            if text := self._find(file, is_replaced, key):
                return Entry.decode(text)
        return None

    def children(self, parent: int) -> dict[str, Entry]:
        """Their keys come without the parent."""
        start, found = order_of(index_key("", parent)), dict[str, str]()
        for shard in self._shards_over(start, f"{start}\U0010ffff"):
            found = self._by_parent(*shard).get(str(parent), {}) | found
        return {key: Entry.decode(text) for key, text in found.items()}

    def between(
        self, after: int | None, through: int | None, is_wanted: Callable[[str], bool], *, is_composite: bool
    ) -> Iterator[tuple[str, Entry]]:
        """Gives the wanted keys whose leading integer is in the range, in no order."""
        start, met = '["' if is_composite else "", set[str]()
        # Negative numbers sort before all others, and not by their value.
        low = "" if after is None or after < 0 else order_of(f"{start}{after}")
        high = "\U0010ffff" if through is None else order_of(f"{start}{max(through, 0) + 1}")
        for shard in self._shards_over(low, high):
            for key, text in read_shard(self._blobs, *shard).items():
                if is_wanted(key) and key not in met and is_in_range(key, after, through):
                    met.add(key)
                    yield key, Entry.decode(text)

    def _shards_over(self, low: str, high: str) -> Iterator[tuple[str, bool]]:
        """The newest shards come first."""
        for level, highs in self._levels:
            later = map(level.__getitem__, range(bisect_left(highs, low), len(level)))
            yield from ((shard.file, shard.is_replaced) for shard in takewhile(lambda one: one.low <= high, later))

    def _find(self, file: str, is_replaced: bool, key: str) -> str | None:
        """A source that does not read in key order keeps coming back to a shard, which then moves to the disk."""
        if file in self._on_disk:
            query = "SELECT entry FROM entries WHERE file = ? AND key = ?"
            return next((text for (text,) in self._disk.execute(query, (self._on_disk[file], key))), None)
        entries = self._read(file, is_replaced)
        if self._reads[file] >= _MOST_READS_OF_A_SHARD:
            self._on_disk[file] = number = len(self._on_disk)
            self._disk.executemany(f"INSERT INTO entries VALUES ({number}, ?, ?)", entries.items())
        return entries.get(key)

    @cached_property
    def _disk(self) -> sqlite3.Connection:
        # A database with no name is a temporary file, which goes when its connection does.
        disk = sqlite3.connect("", check_same_thread=False)
        disk.execute("CREATE TABLE entries (file, key, entry, PRIMARY KEY (file, key)) WITHOUT ROWID")
        return disk


def _counted_read(blobs: Blobs, reads: Counter[str], file: str, is_replaced: bool) -> dict[str, str]:
    reads[file] += 1
    return read_shard(blobs, file, is_replaced)


def _group_by_parent(read: Callable[..., dict[str, str]], file: str, is_replaced: bool) -> dict[str, dict[str, str]]:
    children: dict[str, dict[str, str]] = defaultdict(dict)
    for key, text in read(file, is_replaced).items():
        parent, _, own = key.partition("/")
        children[parent][own] = text
    return children
