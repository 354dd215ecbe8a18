"""The sharded index answers as one dictionary would, however its levels were merged and wherever a merge was cut."""

import itertools
import random
import weakref
from collections import Counter

import pytest

from nsexport.keyindex.entries import Entry, KeyState, index_key
from nsexport.keyindex.lookup import KeyIndex
from nsexport.keyindex.merging import Merge
from nsexport.keyindex.shards import Directory, as_levels, write_shards
from tests.support.fakes import FakeBlobs

KEYS = {
    "ids": lambda n: str(n * n - 50),
    "text": lambda n: f'["{n % 7}","é {n // 7}"]',
    "padded": lambda n: "0" * (n % 3) + str(n // 3),
    "children": lambda n: index_key(str(n), n // 5),
}


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    for module in ("shards", "merging"):
        monkeypatch.setattr(f"nsexport.keyindex.{module}.KEYS_PER_SHARD", 8)


class Index:
    def __init__(self):
        self.blobs, self.directory, self._names = FakeBlobs(), Directory(), itertools.count()

    def name(self, _):
        return f"file-{next(self._names)}"

    def commit(self, slices, *, is_full=False, resumes=lambda: False):
        new = [
            shard
            for entries in slices
            for shard in write_shards(self.blobs, {key: one.encode() for key, one in entries.items()}, self.name)
        ]
        for shard in self.directory.shards if is_full else ():
            shard.is_replaced = True
        merge = Merge(levels=self.directory.levels, waiting=as_levels(new))
        while any(resumes() for _ in merge.steps(self.blobs, self.name)):
            merge = Merge.model_validate_json(merge.model_dump_json())
        self.directory = Directory(levels=merge.levels)
        self.blobs.delete(set(self.blobs.files) - {shard.file for shard in self.directory.shards})
        return KeyIndex(self.blobs, self.directory)


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("seed", range(4))
def test_index_answers_as_a_dictionary_would(kind, seed):
    rng, index, known, keys = random.Random(seed), Index(), {}, list(map(KEYS[kind], range(300)))
    for run in range(25):
        is_full = run == 0 or rng.random() < 0.1
        chosen = rng.sample(keys, rng.choice((0, 1, 5, 40, 200)))
        changes = {key: Entry(rng.choice(list(KeyState)), f"h{run}", f"t{run:02}") for key in chosen}
        for key, entry in known.items() if is_full else ():
            known[key] = entry._replace(state=KeyState.FORMER) if entry.state is KeyState.CURRENT else entry
        known |= changes
        slices = [{key: changes[key] for key in chosen[part::3]} for part in range(3)]
        found = index.commit(slices, is_full=is_full, resumes=lambda: rng.random() < 0.3)

        assert list(map(found.get, keys)) == list(map(known.get, keys))
        if kind == "children":
            assert {index_key(k, p): e for p in range(60) for k, e in found.children(p).items()} == known
        assert len(index.directory.levels) <= 4


def test_one_key_is_looked_up_and_changed_without_reading_the_other_shards():
    index, reads = Index(), Counter()
    index.commit([{str(n): Entry(KeyState.CURRENT) for n in range(800)}])
    get = index.blobs.open
    index.blobs.open = lambda key: reads.update([key]) or get(key)
    found = index.commit([{"400": Entry(KeyState.FORMER)}])
    assert [found.get(key).state for key in ("400", "401")] == [KeyState.FORMER, KeyState.CURRENT]
    assert reads.total() == 2


def test_shards_are_freed_with_their_index_and_wait_for_no_garbage_collection():
    found = Index().commit([{"1/1": Entry(KeyState.CURRENT)}])
    assert found.children(1) == {"1": found.get("1/1")}
    reference = weakref.ref(found)
    del found
    assert reference() is None
