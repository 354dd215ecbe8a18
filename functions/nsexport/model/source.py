"""What the pipeline asks of a source. A source knows nothing of jobs, files or AWS."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, Protocol, TypeVar

from pydantic import Field

from nsexport.model.columns import Column
from nsexport.model.errors import NsexportError, RequestAbandonedError
from nsexport.model.problems import Rejection
from nsexport.model.records import Record
from nsexport.model.request import Request, Window
from nsexport.model.stored import Part, Stored

_Item = TypeVar("_Item")

LogLevel = Literal["info", "warning", "error"]


class Snooze(Exception):
    """The job stops for now, and uses up no try. It resumes from its last checkpoint, after any `wait`."""

    def __init__(self, *args: object, wait: timedelta | None = None) -> None:
        super().__init__(*args)
        self.wait = wait


class SlotSpent(Snooze, RequestAbandonedError):
    """A call that the work can do without was abandoned. It keeps its slot, so the work goes on in another."""


class FullLoadNeeded(Exception):
    """A source's plan raises this where the rows that it would read cannot be added to those that are published."""


class SourceAbsentError(NsexportError):
    """The account does not have the source of an optional export, or the role may not know of it."""


class Traits(Part):
    # Its plan and its reads each hold one of the account's slots. Otherwise they borrow one for any call.
    needs_slot: bool = True
    # Its jobs go to a queue of their own, so that no long run delays them.
    is_urgent: bool = False
    # It is the user's code: `workers` jobs run at once, and only more rows count as progress.
    runs_user_code: bool = False
    # Its windows overlap, so a delta keeps an index of the versions that it has published.
    needs_index: bool = True
    # One run may give a key several times, and only the latest of those is published.
    may_repeat_keys: bool = False
    # Its rows are messages, each with fields of its own. There is no bookmark and no current state.
    is_log: bool = False


class Progress(Protocol):
    @property
    def cursor(self) -> Any:
        """Returns the last checkpoint's JSON value, or None at the start."""

    def checkpoint(self, cursor: Any) -> None:
        """Work that resumed from `cursor` would neither repeat nor skip anything done so far."""

    def may_continue(self) -> bool:
        """Returns False when time is running out, another run is waiting, or this run is over."""


def in_steps(items: Sequence[_Item], size: int, progress: Progress) -> Iterator[Sequence[_Item]]:
    """Gives the items that are left, `size` at a time. Asking for the next step checkpoints the one before."""
    for start in range(progress.cursor or 0, len(items), size):
        yield items[start : start + size]
        if start + size < len(items):
            progress.checkpoint(start + size)
            if not progress.may_continue():
                raise Snooze


class RowOutput(Progress, Protocol):
    """Records that are emitted after the last checkpoint count only if the read returns."""

    def emit(self, records: Sequence[Record]) -> None: ...

    def add_column(self, column: Column) -> None: ...

    def keys_read(self) -> Iterator[str]:
        """Returns the key of each record emitted for this partition, by any try."""


class Output(RowOutput, Protocol):
    def reject(self, rejection: Rejection) -> None:
        """A rejection counts as an emitted row does. Raises when there are too many."""

    def would_publish(self, records: Sequence[Record]) -> bool:
        """Tells whether `emit` would publish any of these, so that a request for their details can be saved."""

    def close_parents(self, parents: Sequence[int]) -> None:
        """All child rows of these records have been emitted, so any other is gone. `keys_read` gives these ids."""

    def unread(self, after: int | None, through: int | None, since: str = "") -> Iterator[Record]:
        """Gives a deletion for each published key that this partition has not emitted, and whose leading integer is in
        the range. Of child rows it gives the parents. A key with no such integer lies in the range that has no end.
        A key whose timestamp lies before `since` is passed over.
        """


class Host(Protocol):
    """Gives a source, or the user's own code, what it needs of the job in which it runs."""

    # A preview or a check is no run, and must leave nothing that binds one.
    is_run: bool

    @property
    def partition_number(self) -> int: ...

    @property
    def started_at(self) -> datetime: ...

    def is_overdue(self) -> bool:
        """Tells whether the job is about to be taken for dead."""

    def log(self, level: LogLevel, message: str) -> None: ...

    def at_once(self, calls: Sequence[Callable[[], None]]) -> None:
        """The caller holds a slot. The calls overlap as far as other slots are free."""

    def in_slot(self, call: Callable[[], _Item]) -> _Item:
        """Wait for a slot, and hold it for the length of the call."""

    def may_continue(self) -> bool: ...

    def shared(self, topic: str, ask: Callable[[], Any]) -> Any:
        """Returns the JSON value of `ask`, which may be the one that another run of the same trigger got."""

    def recall(self, topic: str) -> Any:
        """Returns what this or an earlier try of the job last remembered, or None."""

    def remember(self, topic: str, findings: Any) -> None:
        """Checkpoint a part of the job's work as a JSON value."""


@dataclass(frozen=True)
class Moment:
    """Holds the source's clock, and the zone in which it keeps timestamps."""

    now: datetime
    zone: str | None
    # A source that is defined in NetSuite has a revision. When it changes, a delta starts again with a full load.
    revision: str | None = None


class SchemaCache(Stored):
    columns: list[Column] = []
    notes: Any = None


class Reading(Part):
    window: Window
    change_window: Window | None = Field(default=None, alias="news")
    columns: list[Column]
    # The source has these columns, and they are too private to come out unless they are named.
    withheld: list[str] = []
    key: list[str]
    # Where the rows are child rows, this column names each one's record.
    parent: str | None = None
    # The run compares a table that no condition narrows, so many vanished rows more likely mean a lost permission.
    is_unfiltered: bool = False
    # These are the source's own. `read` gets them back, and so does the next run's `plan`, in its cache.
    notes: Any = None
    receipt: Any = None


@dataclass(frozen=True)
class SourcePlan:
    reading: Reading
    partitions: Sequence[Any]
    # This is None if only reading will tell.
    expected_rows: int | None = None
    # The source showed some row, in the window or not, at the instant of the count.
    shows_rows: bool = True
    guessed_rows: int = 0
    # Without timestamps, a full load cannot tell history from recent changes, and announces every row.
    has_timestamps: bool = True

    @property
    def size(self) -> int:
        return self.guessed_rows if self.expected_rows is None else self.expected_rows


class Source(Protocol):
    def moment(self) -> Moment: ...

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan: ...

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        """Return only once the whole partition is emitted and shown to be complete."""
