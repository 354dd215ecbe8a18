"""Events, from a row to the bus."""

from dataclasses import dataclass
from typing import Protocol

from nsexport.model.rows import EventHint, Row

SOURCE = "nsexport"
# AWS gives PutEvents' limit as 1 MB on some pages and 256 KB on others. This fits both, with the envelope.
LARGEST_DETAIL = 250_000


@dataclass(frozen=True)
class Event:
    export: str
    run: str
    # EventBridge's detail type, such as "record.updated".
    type: str
    # One line of JSON.
    detail: bytes


@dataclass(frozen=True)
class Refusal:
    code: str
    # The bus had no room, which says nothing of the event.
    throttled: bool = False

    def explain(self, tries: int) -> str:
        return (
            f"The event bus refused the event {'once' if tries == 1 else f'{tries} times'} ({self.code}). "
            "Check the bus's policy and key, and run `nsexport retry`."
        )


class DetailBuilder(Protocol):
    def __call__(self, row: Row, hint: EventHint, occasion: str | None) -> bytes:
        """The detail of a row's event. Equal rows get equal ids, unless their occasions differ."""
