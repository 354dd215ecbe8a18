"""Adds a run's shards to the index. Levels of like size are merged, so that there are only ever a few."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from nsexport.keyindex.entries import order_of
from nsexport.keyindex.shards import KEYS_PER_SHARD, Level, read_shard, size_of, write_shards
from nsexport.model.ports import Blobs
from nsexport.model.stored import Part

# Each level is over this many times as large as all the newer ones together.
_GROWTH = 4


class Merge(Part):
    """The merge's state after any step is a checkpoint."""

    levels: list[Level]
    waiting: list[Level]
    # A merge of the newest levels is under way, and has made these shards so far.
    done: Level = []
    files_written: int = 0

    def steps(self, blobs: Blobs, file_for: Callable[[str], str]) -> Iterator[None]:
        while (count := self._due()) or self.waiting:
            if not count:
                self.levels.append(self.waiting.pop(0))
                continue
            yield from self._merge(blobs, [list(level) for level in self.levels[-count:]], file_for)
            self.levels[-count:], self.done = [self.done] if self.done else [], []

    def _due(self) -> int:
        count, newer = 0, 0
        for level in reversed(self.levels):
            if count and size_of(level) > max(_GROWTH * newer, KEYS_PER_SHARD // 2):
                break
            count, newer = count + 1, newer + size_of(level)
        return count if count > 1 else 0

    def _merge(self, blobs: Blobs, levels: list[Level], file_for: Callable[[str], str]) -> Iterator[None]:
        """Goes through the keys from one shard's end to the next, with one shard of each level in memory."""

        @lru_cache(len(levels) + 1)
        def ordered(file: str, is_replaced: bool) -> list[tuple[str, str, str]]:
            return [(order_of(key), key, text) for key, text in read_shard(blobs, file, is_replaced).items()]

        def flush() -> None:
            self.files_written += 1
            self.done += write_shards(blobs, merged, partial("{}-{}".format, file_for(f"{self.files_written:06}")))
            merged.clear()

        after, merged = self.done[-1].high if self.done else "", dict[str, str]()
        while heads := _heads(levels, after):
            last = min(heads, key=lambda shard: shard.high)
            taken = {
                shard.file: {
                    key: text for at, key, text in ordered(shard.file, shard.is_replaced) if after < at <= last.high
                }
                for shard in heads
                if shard.low <= last.high and shard is not last
            }
            # A full shard that nothing overrides is only named again.
            if last.low > after and last.size >= KEYS_PER_SHARD // 2 and not any(taken.values()):
                flush()
                self.done.append(last)
            else:
                taken[last.file] = {key: text for at, key, text in ordered(last.file, last.is_replaced) if after < at}
                for shard in heads:
                    merged |= taken.get(shard.file, {})
                if len(merged) >= KEYS_PER_SHARD // 2:
                    flush()
            after = last.high
            if not merged:
                yield
        flush()


def _heads(levels: list[Level], after: str) -> Level:
    """Returns each level's first shard that has keys past `after`. The shards before it are taken off."""
    for level in levels:
        while level and level[0].high <= after:
            level.pop(0)
    return [level[0] for level in levels if level]
