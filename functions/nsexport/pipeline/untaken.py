"""A destination may deliver a record after its run has ended. Until it has, the source must not be told of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from nsexport.model.items import Items
from nsexport.model.ports import OUTBOX
from nsexport.model.remembered import Remembered
from nsexport.model.stored import Stored
from nsexport.pipeline.runtime import Runtime


class Mark(Stored):
    key: str
    run: str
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

    def add(self, record: str, event: str, run: str) -> None:
        """A record that is exported again owes nothing to an earlier run."""
        self._marks.put(key := f"{record}/{event}", Mark(key=key, run=run))
        for mark in [mark for mark in self.of(record) if mark.run != run]:
            self._marks.delete(mark.key)

    def remove(self, record: str, event: str) -> None:
        self._marks.delete(f"{record}/{event}")

    def dismiss(self, is_meant: Callable[[Mark], bool]) -> None:
        def change(mark: Mark) -> None:
            mark.is_dismissed = True

        for mark in list(filter(is_meant, self._marks.scan())):
            self._marks.update(mark.key, mark, change)

    @Remembered
    def _marks(self) -> Items[Mark]:
        return self.runtime.items(f"{OUTBOX}/{self.runtime.state_of(self.export).first_name}/untaken", Mark)
