"""The inbox as a source: a run publishes the oldest messages that wait, and then clears them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, repeat
from typing import Any

from nsexport.config import Feed
from nsexport.config.saves import CREATIONS
from nsexport.jobs.state import ExportState
from nsexport.model.columns import untyped
from nsexport.model.errors import IncompleteError
from nsexport.model.manifest import Manifest
from nsexport.model.records import Change, Record
from nsexport.model.request import Request
from nsexport.model.rows import timestamp_text
from nsexport.model.source import Host, Moment, Output, Reading, SchemaCache, Snooze, SourcePlan, in_steps
from nsexport.model.webhooks import Save, parse_save
from nsexport.pipeline.plans import Commit
from nsexport.pipeline.protocols import Destination, Prepared
from nsexport.pipeline.runtime import Runtime, Step
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import LineWriter, Writer
from nsexport.pipeline.staged import Staged
from nsexport.sources.heard import note_heard
from nsexport.sources.inbox import Inbox, Message

_MESSAGES_PER_RUN = 500
# A run's events are held in memory and sent with no checkpoint between them, and a commit cannot be split afterwards.
_BYTES_PER_RUN = 16 * 2**20
# This many bodies of a megabyte may be in memory at once.
_MESSAGES_PER_STEP = 25
_CALLS_AT_ONCE = 8
_SLOW = timedelta(seconds=2)
_CHANGES: dict[str, Change] = {**dict.fromkeys(CREATIONS, "created"), "delete": "deleted"}


def inbox_of(runtime: Runtime, name: str, state: ExportState | None = None) -> Inbox:
    return Inbox(runtime.table, runtime.blobs, runtime.new_id, name, (state or runtime.state_of(name)).earlier_names)


class SavesSource:
    def __init__(self, runtime: Runtime, listener: Feed, host: Host) -> None:
        self.inbox = inbox_of(runtime, listener.name)
        self.clock, self.new_executor = runtime.clock, runtime.new_executor

    def moment(self) -> Moment:
        return Moment(self.clock.now().replace(microsecond=0), None)

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan:
        """The run before has cleared its messages, so only a repeat within this one is not yet known as such."""
        taken: list[str] = []
        first_keys: dict[str, str] = {}
        waiting = _one_batch(self.inbox.waiting())
        with self.new_executor(_CALLS_AT_ONCE) as executor:
            while messages := list(islice(waiting, _MESSAGES_PER_STEP)):
                for message, is_pending in zip(messages, executor.map(self.inbox.is_pending, messages), strict=True):
                    taken.append(message.key)
                    if is_pending:
                        first_keys.setdefault(self.inbox.event_id(message), message.key)
        keys = list(first_keys.values())
        reading = Reading(window=request.window, columns=[], key=[], notes=keys, receipt=taken)
        return SourcePlan(reading, [{"messages": len(keys)}], expected_rows=len(keys))

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        done = output.cursor or 0
        with self.new_executor(_CALLS_AT_ONCE) as executor:
            for keys in in_steps(reading.notes, _MESSAGES_PER_STEP, output):
                saves, began = list(executor.map(self._fetch, keys)), self.clock.now()
                for name in dict.fromkeys(name for _, save in saves for name in save.data or ()):
                    output.add_column(untyped(name))
                for event_id, save in saves:
                    output.emit([_record(event_id, save)])
                    done += 1
                    # A transform may hang on each save, and then a whole step would outlast the worker.
                    if self.clock.now() - began >= _SLOW:
                        output.checkpoint(done)
                        if not output.may_continue():
                            raise Snooze
                        began = self.clock.now()

    def _fetch(self, key: str) -> tuple[str, Save]:
        if (message := self.inbox.get(key)) is None:
            raise IncompleteError(
                f"The message {key} left the inbox unpublished, so something else deletes from nsexport's table. "
                "Stop that, and cancel this run to publish the others."
            )
        return self.inbox.event_id(message), parse_save(self.inbox.body_of(message))


def _one_batch(waiting: Iterator[Message]) -> Iterator[Message]:
    room = _BYTES_PER_RUN
    for message in islice(waiting, _MESSAGES_PER_RUN):
        if (room := room - message.size) < 0:
            return
        yield message


def _record(event_id: str, save: Save) -> Record:
    change = _CHANGES.get(save.type, "updated")
    row = {
        **(save.data or {}),
        "_id": event_id,
        "_record_type": save.record_type,
        "_type": save.type,
        "_context": save.context,
        "_truncated": save.truncated,
        "_key": save.record_id,
        "_op": "delete" if change == "deleted" else "upsert",
        "_changed_at": timestamp_text(save.changed_at),
    }
    return Record(row, change)


class InboxClearing(Destination):
    """A listener's last delivery. Until it is complete no other run starts, so none meets these messages again."""

    is_atomic = True

    def writer(self, step: Step, schema: Schema) -> Writer:
        return LineWriter("nothing")

    def prepare(self, step: Step, staged: Staged, manifest: Manifest) -> Prepared:
        return Prepared(staged.plan.reading.receipt)

    def deliver(self, step: Step, commit: Commit) -> None:
        inbox = inbox_of(self.runtime, step.run.export)
        with self.runtime.new_executor(_CALLS_AT_ONCE) as executor:
            for keys in in_steps(commit.prepared[self.name], _MESSAGES_PER_STEP, step):
                messages = [message for message in executor.map(inbox.get, keys) if message]
                published = [message for message in messages if message.is_asked_for]
                list(executor.map(inbox.note_published, published, repeat(self.runtime.clock.now())))
                note_heard(inbox, messages)
                list(executor.map(inbox.remove, messages))


def clear_unless_pending(inbox: Inbox) -> bool:
    """Tells whether any of the oldest few messages is pending. If none is, they need no run, and are cleared here.

    That is safe beside a run, which reads only pending messages.
    """
    spent: list[Message] = []
    for message in islice(inbox.waiting(), _MESSAGES_PER_STEP):
        if inbox.is_pending(message):
            return True
        spent.append(message)
    if spent:
        note_heard(inbox, spent)
    for message in spent:
        inbox.remove(message)
    return False
