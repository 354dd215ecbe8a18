from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import ValidationError

from nsexport.model.documents import Document
from nsexport.model.errors import DamagedItemError
from nsexport.model.ports import Item, Table

Result = TypeVar("Result")


def parse_item(item: Item, model: type[Document]) -> Document:
    try:
        return model.parse(item.body)
    except ValidationError:
        # The error's text would quote the item.
        raise DamagedItemError(item.partition, item.key) from None


@dataclass(frozen=True)
class Items(Generic[Document]):
    """Holds the documents of one table partition."""

    table: Table
    partition: str
    model: type[Document]
    new_id: Callable[[], str]

    def get(self, key: str) -> Document | None:
        item = self.table.get(self.partition, key)
        return parse_item(item, self.model) if item else None

    def scan(
        self,
        *,
        after: str | None = None,
        descending: bool = False,
        on_damage: Callable[[DamagedItemError], None] | None = None,
    ) -> Iterator[Document]:
        """With `on_damage`, a damaged item is reported to it and passed over."""
        for item in self.table.query(self.partition, after=after, descending=descending):
            try:
                yield parse_item(item, self.model)
            except DamagedItemError as error:
                if on_damage is None:
                    raise
                on_damage(error)

    def create(self, key: str, document: Document) -> None:
        """Does nothing if the key is taken."""
        self.table.put(Item(self.partition, key, self.new_id(), document.as_json()), replacing=None)

    def put(self, key: str, document: Document) -> None:
        """Stores it over whatever is there."""
        while True:
            item = self.table.get(self.partition, key)
            if self.table.put(
                Item(self.partition, key, self.new_id(), document.as_json()), replacing=item.version if item else None
            ):
                return

    def update(self, key: str, initial: Document, change: Callable[[Document], Result]) -> Result:
        """Let `change` edit the document, or a copy of `initial`, and store the edit by compare-and-swap.

        After a lost reply `change` may meet its own edit, so it must be idempotent.
        """
        while True:
            item = self.table.get(self.partition, key)
            document = parse_item(item, self.model) if item else initial.model_copy(deep=True)
            before = document.as_json()
            result = change(document)
            after = document.as_json()
            if after == before:
                return result
            edited = Item(self.partition, key, self.new_id(), after)
            if self.table.put(edited, replacing=item.version if item else None):
                return result

    def delete(self, key: str) -> None:
        self.table.delete(self.partition, key)
