"""States, kinds of problem and settings, in words for a person who has not read the configuration file."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from nsexport.config import Export, Feed, Listener, Sync
from nsexport.config.spelling import listed
from nsexport.model.words import counted
from nsexport.operations.reports import UNWELL

_TONES = {
    **dict.fromkeys((*UNWELL, "error"), "bad"),
    **dict.fromkeys(("problems", "delayed", "paused", "cancelled"), "warn"),
    **dict.fromkeys(("ok", "succeeded", "complete"), "good"),
    **dict.fromkeys(("running", "pending"), "busy"),
}
_LABELS = {"ok": "OK", "pending": "Waiting"}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
_MODES = {
    "all": "Every row, on each run.",
    "delta": "Every row once, and from then on what has changed.",
    "once": "Each record once. It is then ticked in NetSuite.",
    "limit": "A few rows, as a sample.",
}
_PLACES = {"table": "an Iceberg table", "files": "files", "events": "the event bus"}


class Kind(NamedTuple):
    noun: str
    remedy: str


KINDS = {
    "run": Kind("failed run", "Put the cause right, then retry. The run carries on from where it stopped."),
    "row": Kind("rejected record", "Correct the record in NetSuite, or the rule that rejects it. Then retry."),
    "event": Kind("undelivered event", "Have the receiver put right, then retry. The event is sent as it first was."),
    "tick": Kind("unticked record", "It was exported, but its box is not ticked. Let the role edit it, then retry."),
    "outbox": Kind("failing target", "Nothing is lost. Once the target works, retry ends the wait."),
    "verify": Kind("failed comparison", "Have the command above run. Resolving only dismisses the finding."),
    "sync": Kind("refused sync", "Put the cause right, then retry."),
    "name": Kind("stopped name", "No run starts until the configuration file has been changed as it says."),
    "save": Kind("unpublished save", "Have the listener put back, or resolve to discard all of its saves."),
}


def tone(state: str) -> str:
    return _TONES.get(state, "plain")


def label(state: str) -> str:
    return _LABELS.get(state, state.capitalize())


def duration(span: timedelta) -> str:
    """It is rounded down, in the largest unit of which there are two, unless a larger one fits exactly."""
    if (seconds := int(span.total_seconds())) < 1:
        return "under a second"
    fitting = ((unit, size) for unit, size in _UNITS if seconds >= 2 * size or seconds == size)
    unit, size = next(fitting, _UNITS[-1])
    return counted(seconds // size, unit)


def schedule(of: Export | Sync) -> str:
    if of.schedule is None:
        return "Only when started by hand."
    if of.schedule.startswith("rate("):
        return f"Every {of.schedule.removeprefix('rate(').removesuffix(')').removeprefix('1 ')}."
    return f"At `{of.schedule}`, in {of.timezone}."


def settings(feed: Feed) -> Iterator[tuple[str, str]]:
    """A URL's path and a loader's options may hold a secret, so they stay out."""
    if isinstance(feed, Export):
        yield from _of_export(feed)
    if isinstance(feed, Listener):
        yield "Hears", f"{_some(feed.on)} on {_some(feed.record)}, from {_some(feed.contexts)}."
        if feed.expect_every:
            yield "Expects a save", f"At least every {duration(feed.expect_every)}."
    if feed.transform:
        yield "Transforms", f"Each record, with `{feed.transform}`."
    places = {**_PLACES, "http": f"`{urlsplit(feed.http.url).hostname}`, by HTTP" if feed.http else ""}
    yield "Publishes", f"To {listed([places.get(name, name) for name in feed.to], 'and')}."
    yield (
        "Bad records",
        f"{'None' if feed.most_rejected == 0 else f'Up to {feed.most_rejected:,}'} may be set aside in a run.",
    )


def _of_export(export: Export) -> Iterator[tuple[str, str]]:
    yield "Reads", f"The {export.source.replace('_', ' ')} `{' '.join(str(dict(export)[export.source]).split())}`."
    if export.where:
        yield "Only where", f"`{export.where}`"
    if export.record:
        yield "Columns", f"{_some(export.columns)}." if export.columns else "All."
    yield "Takes", _MODES[export.mode]
    yield "Runs", schedule(export)


def _some(names: tuple[str, ...]) -> str:
    return listed([f"`{name}`" for name in names], "and")
