"""What a listener's messages tell of the script in NetSuite. It is noted before they leave the inbox."""

from collections.abc import Iterable
from datetime import datetime

from nsexport.model.items import Items
from nsexport.model.ports import Table
from nsexport.model.stored import Stored
from nsexport.sources.inbox import Inbox, Message

_PARTITION = "listeners"


class Heard(Stored):
    listening_since: datetime | None = None
    # This tells which saves the listener asked for when the configuration last had it.
    subject: str | None = None
    last_at: datetime | None = None
    # These settings are those of the latest save, which the outbox may have sent before an earlier one.
    settings: str | None = None
    settings_at: datetime | None = None

    def take_in(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.last_at = max(message.received_at, self.last_at or message.received_at)
            saved_at = min(message.changed_at, message.received_at)
            if message.settings and saved_at >= (self.settings_at or saved_at):
                self.settings, self.settings_at = message.settings, saved_at


def last_heard(inbox: Inbox) -> Heard:
    # This is read first: a message that leaves the inbox meanwhile is then in the note.
    newest = next(inbox.waiting(newest_first=True), None)
    heard = _notes(inbox).get(inbox.name) or Heard()
    heard.take_in([newest] if newest else [])
    return heard


def note_heard(inbox: Inbox, messages: list[Message]) -> None:
    _notes(inbox).update(inbox.name, Heard(), lambda heard: heard.take_in(messages))


def note_listening(inbox: Inbox, subject: str, now: datetime) -> None:
    def change(heard: Heard) -> None:
        heard.listening_since, heard.subject = heard.listening_since or now, subject

    _notes(inbox).update(inbox.name, Heard(), change)


def ever_listened(table: Table) -> list[str]:
    return [item.key for item in table.query(_PARTITION)]


def _notes(inbox: Inbox) -> Items[Heard]:
    return Items(inbox.table, _PARTITION, Heard, inbox.new_id)
