"""The table as the command line reads it. A viewer may list an inbox, and may not open the saves in it."""

from collections.abc import Iterator
from datetime import UTC, datetime

from nsexport.backends.aws.failures import unless_denied
from nsexport.backends.aws.table import DynamoTable
from nsexport.model.ports import Item
from nsexport.sources.inbox import Message


class TableWithSealedInboxes(DynamoTable):
    def query(self, partition: str, *, after: str | None = None, descending: bool = False) -> Iterator[Item]:
        items = super().query(partition, after=after, descending=descending)
        if not partition.startswith("inbox/"):
            yield from items
            return
        with unless_denied():
            for item in items:
                yield item
                after = item.key
            return
        for key in self.keys(partition, after=after, descending=descending):
            yield Item(partition, key, "sealed", _envelope(key).as_json())


def _envelope(key: str) -> Message:
    """A key gives a message's arrival and id. It counts as asked for, and its body is a file that does not exist."""
    arrival, _, id_ = key.partition("-")
    at = datetime.strptime(arrival, "%Y%m%dT%H%M%S%f").replace(tzinfo=UTC)
    return Message(id=id_, received_at=at, changed_at=at, blob=f"sealed/{key}")
