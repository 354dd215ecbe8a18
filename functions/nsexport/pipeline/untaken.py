"""A destination may deliver a record after its run has ended. Until it has, the source must not be told of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from nsexport.model.items import Items
from nsexport.model.ports import OUTBOX
from nsexport.model.stored import Stored
from nsexport.pipeline.runtime import Runtime


class Mark(Stored):
    key: str
    # A person has given the event up, so its record is to be exported afresh.
    is_dismissed: bool = False


@dataclass(frozen=True)
class Untaken:
    """Holds a mark for each event of a record that its target has not taken."""

    runtime: Runtime
    export: str

    def has_any(self) -> bool:
        return next(self._marks.scan(), None) is not None

    def of(self, record: str) -> Iterator[Mark]:
        return takewhile(lambda mark: mark.key.startswith(f"{record}/"), self._marks.scan(after=f"{record}/"))

    def add(self, record: str, event: str) -> None:
        self._marks.create(key := f"{record}/{event}", Mark(key=key))
        for mark in [mark for mark in self.of(record) if mark.is_dismissed]:
            self._marks.delete(mark.key)

    def remove(self, record: str, event: str) -> None:
        self._marks.delete(f"{record}/{event}")

    def dismiss(self, record: str, event: str) -> None:
        def change(mark: Mark) -> None:
            mark.is_dismissed = True

        if mark := self._marks.get(f"{record}/{event}"):
            self._marks.update(mark.key, mark, change)

    @property
    def _marks(self) -> Items[Mark]:
        return self.runtime.items(f"{OUTBOX}/{self.export}/untaken", Mark)
