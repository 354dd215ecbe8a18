"""A listener's accepted webhooks, from their 202 until they are published.

A message leaves only by being deleted, so one that is written late, or by a slow clock, is still found. The webhook
handler imports this, so it imports nothing heavy.
"""

import base64
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import merge

from nsexport.model.errors import DamagedItemError, IncompleteError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.items import parse_item
from nsexport.model.ports import INBOX_FOLDER, WORK_PREFIX, Blobs, Item, Table
from nsexport.model.stored import Stored

# A table item holds 400 KB, and base64 adds a third.
_LARGEST_INLINE = 280_000
_REPEATS_KNOWN_FOR = timedelta(days=30)


class Message(Stored):
    id: str
    received_at: datetime
    changed_at: datetime
    settings: str | None = None
    # The deflated body is in base64, or in a blob. A save that the listener does not ask for has neither.
    packed: str | None = None
    blob: str | None = None
    # This is of the body as it came, in bytes.
    size: int = 0
    # Its event's id is made of these and the listener's first name, which the webhook handler cannot read.
    account: str | None = None
    webhook: str | None = None

    @property
    def key(self) -> str:
        return f"{self.received_at.astimezone(UTC):%Y%m%dT%H%M%S%f}-{self.id}"

    @property
    def is_asked_for(self) -> bool:
        return bool(self.packed or self.blob)


def message_id(account: str, listener: str, webhook: str) -> str:
    return fingerprint({"account": account, "name": listener, "webhook": webhook})


class _Published(Stored):
    pass


@dataclass(frozen=True)
class Inbox:
    table: Table
    blobs: Blobs
    new_id: Callable[[], str]
    name: str
    # The listener had these names, oldest first. What waits under any of them is part of this inbox.
    earlier_names: Sequence[str] = ()

    def add(self, message: Message, body: bytes | None) -> None:
        if body is not None:
            packed, message.size = zlib.compress(body), len(body)
            if len(packed) <= _LARGEST_INLINE:
                message.packed = base64.b64encode(packed).decode()
            else:
                message.blob = f"{WORK_PREFIX}{self.name}/{INBOX_FOLDER}/{message.key}"
                self.blobs.put(message.blob, io.BytesIO(packed))
        # The key is taken only by a repeat of the same microsecond.
        self.table.put(Item(self._partitions[0], message.key, self.new_id(), message.as_json()), replacing=None)

    def waiting(self, *, newest_first: bool = False) -> Iterator[Message]:
        each = (self.table.query(partition, descending=newest_first) for partition in self._partitions)
        return (parse_item(item, Message) for item in merge(*each, key=lambda item: item.key, reverse=newest_first))

    def event_id(self, message: Message) -> str:
        if message.account is None or message.webhook is None:
            return message.id
        return message_id(message.account, self._first_name, message.webhook)

    def get(self, key: str) -> Message | None:
        item = self._item(key)
        return parse_item(item, Message) if item else None

    def body_of(self, message: Message) -> bytes:
        if message.blob is None:
            try:
                return zlib.decompress(base64.b64decode(message.packed or ""))
            except (ValueError, zlib.error):
                raise DamagedItemError(self._partition_of(message), message.key) from None
        try:
            with self.blobs.open(message.blob) as stream:
                return zlib.decompress(stream.read())
        except (FileNotFoundError, zlib.error):
            raise IncompleteError(
                f"A message's body is missing from {self.blobs.url(message.blob)}, or damaged, and later messages wait "
                "for it. Restore it, or copy it from an earlier aws.bucket or aws.prefix. To give that save up, delete "
                f"the item {message.key} of the partition {self._partition_of(message)} from nsexport's table."
            ) from None

    def is_pending(self, message: Message) -> bool:
        """Once this is False for a message, it stays so."""
        return message.is_asked_for and self.table.get(self._published, self.event_id(message)) is None

    def note_published(self, message: Message, now: datetime) -> None:
        forget_at = now + _REPEATS_KNOWN_FOR
        item = Item(self._published, self.event_id(message), self.new_id(), _Published().as_json(), forget_at)
        self.table.put(item, replacing=None)

    def remove(self, message: Message) -> None:
        """The message must not be pending."""
        if message.blob:
            self.blobs.delete([message.blob])
        for partition in self._partitions:
            self.table.delete(partition, message.key)

    def _item(self, key: str) -> Item | None:
        return next(filter(None, (self.table.get(partition, key) for partition in self._partitions)), None)

    def _partition_of(self, message: Message) -> str:
        return item.partition if (item := self._item(message.key)) else self._partitions[0]

    @property
    def _first_name(self) -> str:
        return self.earlier_names[0] if self.earlier_names else self.name

    @property
    def _partitions(self) -> list[str]:
        return [f"inbox/{name}" for name in dict.fromkeys([self.name, *self.earlier_names])]

    @property
    def _published(self) -> str:
        return f"published/{self._first_name}"
