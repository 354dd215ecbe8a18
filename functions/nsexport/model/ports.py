"""The seam between nsexport and the place where it runs. Every implementation is safe to share between threads."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import IO, Protocol

from nsexport.model.events import Event, Refusal

# No export name holds a dot, and Athena skips such folders.
WORK_PREFIX = ".work/"
# This part of a listener's work folder holds the bodies that fit no table item.
INBOX_FOLDER = "inbox"
PROBLEMS_FOLDER = "problems"
# Partitions and work folders of this name hold what a destination delivers after its run, and then deletes.
OUTBOX = "outbox"
# The sweep may read files whose names end so. They list the shards that it has to keep, and hold no record.
INDEX_DIRECTORY = "keys.json.gz"


def work_prefix(export: str) -> str:
    return f"{WORK_PREFIX}{export}/"


def table_prefix(export: str) -> str:
    return f"{export}/table/"


@dataclass(frozen=True)
class Item:
    partition: str
    key: str
    # The version is unique to one write, so that a writer can tell its own write from another's.
    version: str
    body: str
    # Expiry is only housekeeping: the item may be readable for days after this.
    expires_at: datetime | None = None


class Table(Protocol):
    """Items are strongly consistent. There are no transactions and no secondary index."""

    def get(self, partition: str, key: str) -> Item | None: ...

    def query(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[Item]:
        """Returns items in key order, past the key `after`.

        Lazy: reading the first few costs little however many follow.
        """

    def put(self, item: Item, *, replacing: str | None) -> bool:
        """Write if the stored version is `replacing` (None: there is no item) or is already this item's own."""

    def delete(self, partition: str, key: str) -> None: ...


class Queue(Protocol):
    """Messages may arrive twice, late, in any order, or never."""

    def send(self, bodies: Sequence[str], *, delay: timedelta = timedelta(0)) -> None: ...


class Blobs(Hashable, Protocol):
    """Keeps files under slash-separated keys. A reader sees a whole file or none of it."""

    def put(self, key: str, content: IO[bytes]) -> None:
        """Store what is left of `content`, which is seekable."""

    def open(self, key: str) -> IO[bytes]:
        """Returns a stream that need not be seekable. Raises FileNotFoundError."""

    def copy(self, source: str, target: str) -> None:
        """Raises FileNotFoundError."""

    def keys(self, prefix: str) -> Iterator[str]:
        """Returns every key under `prefix`, which ends in a slash, in order."""

    def delete(self, keys: Sequence[str]) -> None: ...

    def url(self, key: str) -> str:
        """Returns where a reader outside nsexport finds the file."""


class Bus(Protocol):
    def put(self, events: Sequence[Event]) -> list[Refusal | None]:
        """Returns each event's refusal, or None if the bus took it. After an exception it may have taken any."""


class Topic(Protocol):
    def publish(self, subject: str, body: str) -> None:
        """Tells the people who run the stack. After an exception it may have told them."""


class Process(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def deadline(self) -> datetime | None: ...

    def is_gone(self, process_id: str) -> bool:
        """Returns True only when that other process is known to be dead."""

    def shares_queue_with(self, process_id: str) -> bool: ...
