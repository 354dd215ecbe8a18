"""What a run asks of its source."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from nsexport.model.reconciling import Pass
from nsexport.model.records import Change
from nsexport.model.stored import Part, Stored


class Window(Part):
    """Holds timestamps from `start` up to but not including `end`. None is no bound."""

    start: datetime | None = None
    end: datetime | None = None
    # A full load also takes the rows that have no timestamp.
    full: bool


class Replay(Part):
    """One call of a loader inserted these rows, and they were rejected."""

    partition_info: Any
    rows: list[Any] = []


class Repair(Stored):
    """Holds what a comparison or a retry asks for, by `_key`. Each is read again, and deleted only if it is absent."""

    format_version: int = 2
    fetch: list[str] = []
    # These are gone from NetSuite, and those are merely outside `where`.
    gone: list[str] = []
    left: list[str] = []
    parents: list[int] = []
    replays: list[Replay] = []
    # The run settles each of these problems if it reads the row that is named with it, or if none is.
    problems: dict[str, str | None] = {}
    # These events are still owed, by the key that the index has for each row.
    events: dict[str, Change] = {}
    # This person asked for it.
    by: str | None = None


class _Request(Part):
    window: Window
    # In a delta, a creation or a deletion counts as a change only within this span.
    change_window: Window | None = Field(default=None, alias="news")
    # Keys have been published before, and the index knows them. If it `is_partial`, it does so only from `keys_from`.
    has_index: bool = False
    is_partial: bool = False
    keys_from: datetime | None = None
    # The last run met the versions and deletions from this timestamp on, and this one may meet them again.
    seen_from: str = ""
    # If this run moves a delta's watermark, the next window starts no earlier than this.
    next_start: datetime | None = None
    # The run publishes what it meets, whether or not that version was published before.
    resends: bool = False
    # A run has failed since the last success, or a full load was asked for, so the source checks what it has cached.
    is_doubted: bool = False


class Full(_Request):
    kind: Literal["full"] = "full"
    # A delta sends no event for a row from before this timestamp.
    events_from: str = ""
    # Otherwise a row's hash may differ though its record is unchanged.
    has_same_columns: bool = True
    # The index is of runs with this very configuration.
    follows_polls: bool = False


class Incremental(_Request):
    kind: Literal["incremental"] = "incremental"
    # Since the last poll, a run that leaves the watermark has published rows.
    was_reread: bool = False
    # The last poll read another number of rows than it expected.
    was_miscounted: bool = False
    # The run that set the watermark read so many rows, besides deletions.
    rows_last_read: int | None = None


class Backfill(_Request):
    """It reads a past window again, sends no events and leaves the watermark."""

    kind: Literal["backfill"] = "backfill"


class Refetch(_Request):
    """It reads some keys again, whatever their timestamps, and leaves the watermark."""

    kind: Literal["refetch"] = "refetch"
    repair: Repair


class Reconcile(_Request):
    """It reads some ranges of keys whole, publishes what differs from the index, and leaves the watermark.

    The source gives partitions that cover every key, unless the pass has its partitions already.
    """

    kind: Literal["reconcile"] = "reconcile"
    of_pass: Pass
    done_after: int = 0
    # As the pass began, the source counted so many rows fewer than the current state has.
    shortfall: int = 0
    # A row from before this timestamp gets no event.
    events_from: str = ""


Request = Annotated[Full | Incremental | Backfill | Refetch | Reconcile, Field(discriminator="kind")]
