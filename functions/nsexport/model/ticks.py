from typing import NamedTuple, Protocol

from nsexport.model.stored import Stored


class Tick(NamedTuple):
    """A record that is published, and whose box is still to be ticked."""

    record_type: str
    record_id: int
    field: str
    # At the last try, NetSuite had no such record.
    was_missing: bool = False


class Ticks(Stored):
    ticks: list[Tick]


class Checkboxes(Protocol):
    def log_in(self) -> None:
        """One request, which changes nothing."""

    def tick(self, tick: Tick) -> None:
        """Idempotent. Raises RefusedError."""

    def link(self, tick: Tick) -> str | None: ...
