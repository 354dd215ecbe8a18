"""Sends stored events again, with their first ids and content."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from pydantic import BaseModel

from nsexport.config import Feed
from nsexport.config.feeds import table_of
from nsexport.destinations.events.log import Sent, sent_log
from nsexport.destinations.events.sending import try_events
from nsexport.destinations.http.outbox import Outbox
from nsexport.jobs.runs import check_not_paused
from nsexport.model.errors import LostFileError, NsexportError, UsageError
from nsexport.model.events import Event
from nsexport.model.words import counted
from nsexport.pipeline.runtime import Runtime

_EVENTS_AT_ONCE = 500
_MOST_TRIES = 5
_PLACES = {"events": "the event bus", "http": "its URL"}


class ReplayReport(BaseModel):
    """`--json` prints this, so its fields are public."""

    name: str
    events: int


def check_keeps_events(feed: Feed) -> None:
    if not feed.sends_events:
        raise UsageError(f'{table_of(feed)}.to names neither "events" nor "http", so it sends no events. Add one.')
    if not feed.keep_retry_data:
        raise UsageError(
            f"{table_of(feed)} has keep_retry_data = false, so its events are not stored. To keep later ones, remove "
            "that. A delta can read its records again, with `nsexport watermark --set`."
        )


def sent_between(runtime: Runtime, feed: Feed, start: datetime, end: datetime | None) -> list[Sent]:
    """Raises if a file is lost, before any is sent."""
    check_keeps_events(feed)
    check_not_paused(runtime.state_of(feed.name), table_of(feed))
    found = [one for one in sent_log(runtime, feed.name).scan() if start <= one.at and not (end and end <= one.at)]
    for one in found:
        try:
            one.lines(runtime)
        except LostFileError as loss:
            remedy = f"Restore it, or replay the periods before and after {one.at.isoformat()}."
            raise NsexportError(f"{loss.cause} Nothing was sent. {remedy}") from None
    return found


def describe_replay(feed: Feed, stored: Sequence[Sent]) -> str:
    places = " and ".join(_PLACES[one] for one in feed.to if one in _PLACES)
    return f"{counted(sum(one.file.rows for one in stored), 'event')} will be sent again, to {places}."


def replay(runtime: Runtime, feed: Feed, stored: Sequence[Sent], by: str) -> None:
    outbox = Outbox(runtime, feed.name)
    if "http" in feed.to:
        for sent in stored:
            outbox.add_file(sent.run, sent.file, keep_retry_data=True, resent_by=by)
    if "events" in feed.to:
        for sent in stored:
            events = (Event(feed.name, sent.run, line.type, line.detail) for line in sent.lines(runtime))
            while batch := list(islice(events, _EVENTS_AT_ONCE)):
                _send(runtime, batch)


def _send(runtime: Runtime, events: list[Event]) -> None:
    for tries in range(_MOST_TRIES):
        tried = try_events(runtime, events, [0] * len(events), _MOST_TRIES)
        if not (left := [(event, one) for event, one in zip(events, tried, strict=True) if one.outcome != "sent"]):
            return
        events = [event for event, _ in left]
        runtime.clock.sleep(2**tries / 2)
    raise NsexportError(
        f"The event bus keeps refusing events ({left[0][1].code}), so the replay is incomplete. "
        "Check the bus's policy, key and quota, and replay again."
    )
