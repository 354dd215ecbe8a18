"""The two ways in which a row leaves the current state: its record is deleted, or no longer meets `where`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, Protocol

from nsexport.model.errors import SourceEmptyError
from nsexport.model.records import Record
from nsexport.model.request import Window
from nsexport.model.rows import timestamp_text
from nsexport.netsuite import deletion_log, sql
from nsexport.netsuite.catalog import RecordType
from nsexport.netsuite.values import CONVERTERS
from nsexport.sources.suiteql.keys import Key
from nsexport.sources.suiteql.relation import Relation

LOG_REMEDY = (
    'Give the role the "Deleted Records" permission (View, on the Setup tab), or do without deletions: '
    'set on = ["created", "updated"].'
)

_LOG = Relation(deletion_log.TABLE, deletion_log.TABLE, ("recordid",), key_is_sure=True, timestamps=())
_TEXTS = ("type", "recordtypeid", "scriptid", "name", "context")
# The log is read with no upper bound, so it may list what was deleted since the window ended.
_WHILE_READING = timedelta(minutes=15)

# Stored partitions and cursors have these names.
LEAVERS, DELETIONS = "leavers", "deletions"


class Removals(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def key(self) -> Key:
        """It has the types and the order of the export's key."""

    @property
    def conditions(self) -> Sequence[str]: ...

    @property
    def selected(self) -> Sequence[str]: ...

    @property
    def order(self) -> Sequence[str]:
        """This follows the key. Of a key that is listed twice, the first entry counts."""

    def fill(self, record: Record, item: Mapping[str, str] | None) -> None:
        """Completes a deletion from its listing. Without one, it does enough to tell if that would be published."""


@dataclass(frozen=True)
class LeftFilter:
    of: Key
    window: Window

    name = LEAVERS
    order = ()

    @property
    def key(self) -> Key:
        return self.of

    @property
    def conditions(self) -> list[str]:
        relation = replace(self.of.relation, created=None)
        return [*relation.scope, *relation.within(self.window), sql.unless(str(relation.where))]

    @property
    def selected(self) -> list[str]:
        relation = self.of.relation
        return [f"{sql.readable(relation.column(name), 'timestamp')} AS nsx_{name}" for name in relation.timestamps]

    def fill(self, record: Record, item: Mapping[str, str] | None) -> None:
        record.only_if = "current"
        if item and (
            timestamps := [item[field] for name in self.of.relation.timestamps if (field := f"nsx_{name}") in item]
        ):
            record.row["_changed_at"] = CONVERTERS["timestamp"](max(timestamps))


@dataclass(frozen=True)
class LogWindow:
    """The log's own time has no zone, so a window takes in entries of up to a day before it."""

    span: Window
    # An entry that no window from here on takes in is history.
    changes_from: datetime | None
    has_zone: bool = False
    is_exact: bool = False
    # The run before read the log up to this window, so an entry that it did not meet is new whatever its time says.
    is_continued: bool = False
    # The run's files are to hold every entry.
    is_history: bool = False

    @property
    def conditions(self) -> list[str]:
        if self.span.start is None:
            return []
        conditions, zoned = [deletion_log.may_be_since(self.span.start)], deletion_log.ZONED_TIME
        if self.is_exact:
            conditions.append(sql.unless(sql.before(zoned, self.span.start)))
        return conditions

    def time_of(self, local: str, zoned: str | None, session_zone: str | None) -> tuple[datetime, datetime]:
        """Returns the likely time of the deletion, and the latest start of a window that lists it."""
        listed_until = datetime.fromisoformat(local).replace(tzinfo=UTC) + deletion_log.FURTHEST_BEHIND
        if zoned:
            return datetime.fromisoformat(zoned).replace(tzinfo=UTC), listed_until
        readings = deletion_log.readings_of(local, session_zone)
        start, end = self.span.start, self.span.end or listed_until
        is_new = self.is_continued and self.changes_from is not None and listed_until >= self.changes_from
        # The first two are the two passes of an hour that daylight saving repeats.
        fitting = [one for one in readings[: None if is_new else 2] if (start or one) <= one <= end + _WHILE_READING]
        if fitting:
            # Of several, only the latest is sure not to come before the record's last save.
            return max(fitting), listed_until
        return end if is_new else min(readings[0], end), listed_until


@dataclass(frozen=True)
class Deletions:
    """Lists entries of the log whose record the table no longer shows.

    An entity can lose one of its roles and remain.
    """

    name: str
    of: Key
    window: LogWindow
    of_type: Sequence[str]
    only_if: Literal["ever_published"] | None
    # The record's name is record data, unlike the rest of an entry.
    tells_name: bool = False

    order = (f"{deletion_log.LOCAL_TIME} DESC",)

    @property
    def key(self) -> Key:
        log = replace(_LOG, visibility=self.of.relation.visibility)
        return Key(log, [self.of.columns[0].model_copy(update={"name": "recordid"})])

    @property
    def conditions(self) -> list[str]:
        relation, record_id = self.of.relation, _LOG.column("recordid")
        same_id = f"{relation.column('id')} = {record_id}"
        is_gone = f"NOT EXISTS ({sql.select(['1'], relation.table, [same_id, *relation.scope])})"
        return [*self.window.conditions, *self.of_type, f"{record_id} IS NOT NULL", is_gone]

    @property
    def selected(self) -> list[str]:
        zoned = [f"{sql.readable(deletion_log.ZONED_TIME, 'timestamp')} AS nsx_zoned"] if self.window.has_zone else []
        local = f"{sql.readable(deletion_log.LOCAL_TIME, sql.LOCAL)} AS nsx_local"
        texts = [name for name in _TEXTS if name != "name" or self.tells_name]
        return [*map(_LOG.column, ("recordid", *texts, "deletedby")), local, *zoned, "SESSIONTIMEZONE AS nsx_zone"]

    def fill(self, record: Record, item: Mapping[str, str] | None) -> None:
        record.change, record.only_if, record.listed_until = "deleted", self.only_if, ""
        if item is None:
            return
        # The zone may come as `expr1`, whatever its alias.
        zone = item.get("nsx_zone") or item.get("expr1")
        deleted_at, listed_until = self.window.time_of(item["nsx_local"], item.get("nsx_zoned"), zone)
        record.row["_changed_at"], record.listed_until = timestamp_text(deleted_at), timestamp_text(listed_until)
        record.event_data = {
            "recordid": CONVERTERS[self.key.columns[0].kind](item["recordid"]),
            **{name: item.get(name) for name in _TEXTS},
            "deleteddate": timestamp_text(deleted_at),
            "deletedby": CONVERTERS["integer"](item["deletedby"]) if "deletedby" in item else None,
        }
        record.is_history = self.window.is_history
        if (start := self.window.span.start) and deleted_at < start:
            record.only_if = "current"


def named_deletions(
    type_: RecordType, key: Key, window: LogWindow, *, only_of_published: bool = False, asks_table: bool = False
) -> Deletions:
    """These are logged under a name of the type. They count even for a record that was never published."""
    of_type = [deletion_log.is_of_type(type_, asks_table=asks_table)]
    return Deletions(DELETIONS, key, window, of_type, "ever_published" if only_of_published else None)


def other_deletions(type_: RecordType, key: Key, window: LogWindow) -> Deletions:
    """These are logged under any other name. Their ids may be another family's, so only a published key counts."""
    of_type = [sql.unless(deletion_log.is_of_type(type_)), sql.unless(deletion_log.is_of_other_family(type_))]
    return Deletions("other deletions", key, window, of_type, "ever_published")


def log_turned_empty_error() -> SourceEmptyError:
    return SourceEmptyError(
        f"NetSuite's log of deletions, {deletion_log.TABLE!r}, had rows and now shows none. That is how it answers a "
        f"role that has lost a permission. {LOG_REMEDY}"
    )
