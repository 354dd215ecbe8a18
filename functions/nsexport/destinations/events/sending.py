"""The one way in which an event is tried: a record's, a run's, or one that a person retries."""

import io
from collections.abc import Sequence
from typing import Literal, NamedTuple

import orjson

from nsexport.model.events import LARGEST_DETAIL, Event
from nsexport.model.json_text import fields_as_written
from nsexport.model.manifest import event_data_path
from nsexport.pipeline.runtime import Runtime


class Try(NamedTuple):
    outcome: Literal["sent", "throttled", "refused", "given up"]
    # The bus has refused the event this many times. Being throttled says nothing of the event, and does not count.
    tries: int
    code: str = ""

    @property
    def cause(self) -> str:
        return (
            f"The event bus refused the event {'once' if self.tries == 1 else f'{self.tries} times'} ({self.code}). "
            "Check the bus's policy and key, and run `nsexport retry`."
        )


def try_events(runtime: Runtime, events: Sequence[Event], tries: Sequence[int], max_tries: int) -> list[Try]:
    outcomes = []
    for refusal, before in zip(runtime.bus.put([_fitted(runtime, event) for event in events]), tries, strict=True):
        if refusal is None:
            outcomes.append(Try("sent", before))
        elif refusal.throttled:
            outcomes.append(Try("throttled", before, refusal.code))
        else:
            outcomes.append(Try("given up" if before + 1 >= max_tries else "refused", before + 1, refusal.code))
    return outcomes


def _fitted(runtime: Runtime, event: Event) -> Event:
    """The data of a record that is too large for the bus goes into a file, and the event gets its address."""
    if len(event.detail) <= LARGEST_DETAIL:
        return event
    fields = fields_as_written(event.detail)
    path = event_data_path(event.export, event.run, fields["id"])
    runtime.blobs.put(path, io.BytesIO(orjson.dumps(fields["data"])))
    detail = orjson.dumps(fields | {"data": None, "data_url": runtime.blobs.url(path)})
    return Event(event.export, event.run, event.type, detail)
