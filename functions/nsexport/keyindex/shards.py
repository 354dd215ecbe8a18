"""How the index is stored: as immutable shards, and a directory that names them."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from math import ceil

from nsexport.keyindex.entries import KeyState, order_of
from nsexport.model import documents
from nsexport.model.ports import Blobs
from nsexport.model.stored import Part, Stored

KEYS_PER_SHARD = 10_000


class Shard(Part):
    file: str
    low: str
    high: str
    size: int
    # A full load has come since, so none of its keys is current unless a newer shard says so.
    is_replaced: bool = False


# A level's shards are in order, and do not overlap.
Level = list[Shard]


class Directory(Stored):
    # A later level overrides an earlier one.
    levels: list[Level] = []
    # Keys were published before the index began, at `keys_from` if that is known, and no full load has followed.
    is_partial: bool = False
    keys_from: datetime | None = None
    # So many keys are current. It is None in an index that was converted, until a full load.
    current: int | None = None

    @property
    def shards(self) -> list[Shard]:
        return [shard for level in self.levels for shard in level]


class _Entries(Stored):
    entries: dict[str, str]


def write_shards(blobs: Blobs, entries: Mapping[str, str], file_for: Callable[[int], str]) -> Level:
    """`entries` are encoded, and in any order."""
    keys, shards = sorted(entries, key=order_of), Level()
    count = ceil(len(keys) / KEYS_PER_SHARD)
    for number in range(count):
        part = keys[len(keys) * number // count : len(keys) * (number + 1) // count]
        content = _Entries.model_construct(entries={key: entries[key] for key in part})
        file = documents.save(blobs, f"{file_for(number)}.shard.json.gz", content)
        shards.append(Shard(file=file, low=order_of(part[0]), high=order_of(part[-1]), size=len(part)))
    return shards


def read_shard(blobs: Blobs, file: str, is_replaced: bool) -> dict[str, str]:
    entries = documents.load(blobs, file, _Entries).entries
    if not is_replaced:
        return entries
    return {key: KeyState.FORMER + text[1:] if text[0] == KeyState.CURRENT else text for key, text in entries.items()}


def as_levels(shards: Iterable[Shard]) -> list[Level]:
    """The shards must not share a key. A source that reads in key order gives one level, and the largest is first."""
    levels: list[Level] = []
    for shard in sorted(shards, key=lambda shard: shard.low):
        if level := next((level for level in levels if level[-1].high < shard.low), None):
            level.append(shard)
        else:
            levels.append([shard])
    return sorted(levels, key=size_of, reverse=True)


def size_of(level: Level) -> int:
    return sum(shard.size for shard in level)
