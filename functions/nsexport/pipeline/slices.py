"""A slice is the rows between two saved checkpoints: immutable files, named for the attempt that wrote them."""

import gzip
import hashlib
import io
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any, Protocol, cast

from nsexport.keyindex.shards import Shard, write_shards
from nsexport.migrations import work_files
from nsexport.model import documents
from nsexport.model.columns import Column
from nsexport.model.ports import Blobs
from nsexport.model.records import Record
from nsexport.model.staged import read_staged_gzip
from nsexport.model.stored import Part, Stored
from nsexport.pipeline.plans import Plan

_KEPT_IN_MEMORY = 8 * 2**20
# Level 6 saves about a fifth of the bytes, and halves the rows a second.
_GZIP_LEVEL = 1
_COUNTS = ("rows", "dropped", "surplus", "deletions_read", "keys_added", "keys_removed")


class StagedFile(Part):
    key: str
    rows: int
    bytes: int
    # The first release noted none for some kinds of file.
    sha256: str | None = None

    def lines(self, blobs: Blobs) -> gzip.GzipFile:
        return read_staged_gzip(blobs, self.key, self.sha256)


class _Keys(Stored):
    keys: list[str] = []


class Slice(Part):
    # Each destination's writer has stored one of these, unless it had nothing to store.
    parts: dict[str, Any] = {}
    keys: str | None = None
    shards: list[Shard] = []
    rejections: StagedFile | None = None
    # A source that may repeat keys has its records staged here too, so that the commit can choose among them.
    inserts: StagedFile | None = None
    rows: int = 0
    # These count the records that the transform dropped, and how many more rows it made than it took.
    dropped: int = 0
    surplus: int = 0
    # So many of the source's records were deletions, whether or not they were published.
    deletions_read: int = 0
    # So many keys enter and leave the current state. A slice that was converted has no count.
    keys_added: int = 0
    keys_removed: int = 0
    is_counted: bool = False


class SliceList(Stored):
    format_version: int = 2
    slices: list[Slice] = []
    added_columns: list[Column] = []
    shaped_columns: list[Column] = []
    columns_met: list[Column] = []
    # The read returned. Its last rows may lie past the cursor, so resuming it would repeat them.
    is_whole: bool = False
    has_too_many_rejected: bool = False

    @classmethod
    def load(cls, blobs: Blobs, key: str, plan: Plan) -> "SliceList":
        upgrade = partial(work_files.slice_list, blobs, plan.reading.window.full, plan.index)
        return documents.load(blobs, key, cls, upgrade)

    @property
    def rejected(self) -> int:
        return sum(slice_.rejections.rows for slice_ in self.slices if slice_.rejections)

    def keys_read(self, blobs: Blobs) -> Iterator[str]:
        for key in filter(None, (slice_.keys for slice_ in self.slices)):
            yield from documents.load(blobs, key, _Keys).keys


class Writer(Protocol):
    """Collects one destination's part of one slice. What is added stays provisional until `checkpoint`."""

    def add(self, records: Sequence[Record]) -> None:
        """The records are shared with other writers, and must stay as they are."""

    def checkpoint(self) -> None: ...

    def store(self, blobs: Blobs, stem: str) -> Any:
        """Store what was checkpointed under keys that start with `stem`. Returns JSON, or None if there was nothing."""

    def close(self) -> None: ...


class LineWriter:
    def __init__(self, suffix: str, encode: Callable[[Sequence[Record]], Iterable[bytes]] = lambda records: []) -> None:
        self._suffix, self._encode = suffix, encode
        self._compressed, self._provisional = spool(), spool()
        self._gzip = gzip.GzipFile(fileobj=self._compressed, mode="wb", compresslevel=_GZIP_LEVEL, filename="", mtime=0)
        self._lines = self._provisional_lines = 0

    def add(self, records: Sequence[Record]) -> None:
        self.write(self._encode(records))

    def write(self, lines: Iterable[bytes]) -> None:
        self._provisional_lines += write_lines(self._provisional, lines)

    def checkpoint(self) -> None:
        self._provisional.seek(0)
        shutil.copyfileobj(self._provisional, self._gzip, 2**20)
        self._provisional.seek(0)
        self._provisional.truncate()
        self._lines, self._provisional_lines = self._lines + self._provisional_lines, 0

    def store(self, blobs: Blobs, stem: str) -> Any:
        self._gzip.close()
        return (
            stage(blobs, f"{stem}.{self._suffix}", self._compressed, self._lines).model_dump() if self._lines else None
        )

    def close(self) -> None:
        for file in (self._gzip, self._compressed, self._provisional):
            file.close()


class _Notes:
    def __init__(self) -> None:
        self.counts, self.keys, self.entries = Counter[str](), list[str](), dict[str, str]()


class SliceWriter:
    def __init__(self, parts: Mapping[str, Writer]) -> None:
        self.parts, self.rejections, self.inserts = parts, LineWriter("rejections.gz"), LineWriter("inserts.gz")
        self.saved, self.provisional = _Notes(), _Notes()

    def checkpoint(self) -> None:
        for writer in self._writers:
            writer.checkpoint()
        self.saved.counts.update(self.provisional.counts)
        self.saved.keys += self.provisional.keys
        self.saved.entries |= self.provisional.entries
        self.provisional = _Notes()

    def store(self, blobs: Blobs, stem: str) -> Slice:
        parts, keys = {name: writer.store(blobs, stem) for name, writer in self.parts.items()}, self.saved.keys
        return Slice(
            parts={name: part for name, part in parts.items() if part is not None},
            keys=documents.save(blobs, f"{stem}.read.json", _Keys.model_construct(keys=keys)) if keys else None,
            shards=write_shards(blobs, self.saved.entries, partial("{}-{}".format, stem)),
            rejections=self.rejections.store(blobs, stem),
            inserts=self.inserts.store(blobs, stem),
            **{name: self.saved.counts[name] for name in _COUNTS},
            is_counted=True,
        )

    def close(self) -> None:
        for writer in self._writers:
            writer.close()

    @property
    def _writers(self) -> list[Writer]:
        return [*self.parts.values(), self.rejections, self.inserts]


def stage(blobs: Blobs, key: str, content: IO[bytes], rows: int) -> StagedFile:
    size = content.seek(0, io.SEEK_END)
    content.seek(0)
    digest = hashlib.file_digest(cast(io.BufferedIOBase, content), "sha256")
    content.seek(0)
    blobs.put(key, content)
    return StagedFile(key=key, rows=rows, bytes=size, sha256=digest.hexdigest())


def write_lines(file: IO[bytes], lines: Iterable[bytes]) -> int:
    """Returns their number. orjson gives each line a buffer of kilobytes, so each is let go before the next is made."""
    joined, count = bytearray(), 0
    for line in lines:
        joined += line
        joined += b"\n"
        count += 1
    file.write(joined)
    return count


def spool() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)
