import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from nsexport.model.records import Change
from nsexport.model.stored import Stored

# This is the subject of a row that another row of its run and key has replaced.
REPEATED = "repeated"
# Two messages of one cause differ in these: a request's id, a length, a value that an exception quotes.
_PARTICULARS = re.compile(r"\(operation [^)]*\)|(?<=Error: ).*(?= \(line \d+\))|(?<!line )\b\d[\d,]*")


def gist_of(cause: str) -> str:
    return _PARTICULARS.sub("", cause)


class Problem(Stored):
    """The work went on despite this failure. It is kept until a person, or a run that reads its row, settles it."""

    format_version: int = 2
    # This is the same each time that one run meets the problem.
    id: str = ""
    kind: Literal["event", "row", "tick"] = "row"
    # It gives the remedy, and holds no record data.
    cause: str
    # The subject of an event is its detail type.
    subject: str = "rejected"
    record_type: str | None = None
    record_id: str | None = None
    link: str | None = None
    # An event's problem is this destination's, or else the bus's. Unlike the cause, its reply may quote the record.
    destination: str | None = None
    reply: str | None = None
    # A retry needs the row's `_key` and parent, the job that read it, and its event's `change`.
    key: str | None = None
    parent: int | None = None
    job: str | None = None
    change: Change | None = None
    # The next run that reads everything tries again by itself, and meets the problem anew if it lasts.
    is_retried: bool = False
    # These are set when the problem is stored. `data` names the work file with the row or the event.
    export: str = ""
    run: str = ""
    at: datetime = datetime.min.replace(tzinfo=UTC)
    data: str | None = None
    # Only the sweep may delete, so until it comes a problem is just marked.
    is_resolved: bool = False


@dataclass
class Rejection:
    problem: Problem
    data: bytes
    # The record's other rows stay unpublished with it.
    siblings: tuple[str, ...] = ()
    # This hash is the same whenever the row is, where `data` also holds what nsexport adds.
    content: str | None = None
