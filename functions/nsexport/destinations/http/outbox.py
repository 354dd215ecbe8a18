"""The events that wait to be posted. They outlive their run, so a target that is down holds back nothing else."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from nsexport.destinations.events.log import copy_staged
from nsexport.destinations.events.staging import Line
from nsexport.jobs.leases import Lease
from nsexport.model.items import Items
from nsexport.model.ports import OUTBOX, work_prefix
from nsexport.model.remembered import Remembered
from nsexport.model.stored import Stored
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.slices import LineWriter, StagedFile

Result = TypeVar("Result")

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class PostMessage(Stored):
    outbox: str


class Parcel(Stored):
    """Holds a file of events that have not been tried, or one event that has failed."""

    key: str
    run: str
    file: StagedFile
    keep_retry_data: bool
    since: datetime
    # This person has sent its events again, so one that is taken may settle a problem.
    resent_by: str | None = None
    # It is a person's retry of the problem with this key, and is withdrawn if that is resolved.
    retries: str | None = None
    # This many of the file's lines are settled.
    done: int = 0
    tries: int = 0
    # This many tries failed though the target had taken another event since the try before.
    lone_failures: int = 0
    tried_at: datetime = LONG_AGO
    due_at: datetime = LONG_AGO


class Standing(Stored):
    """Holds how the target has been answering, and who is posting to it."""

    # This is the feed's first name, under which its outbox is stored.
    home: str
    lease: Lease | None = None
    # The rate, or the target's Retry-After, allows no post before this.
    closed_until: datetime = LONG_AGO
    # This many turns in a row have failed, and the next one waits until `backoff_until`.
    failures: int = 0
    backoff_until: datetime = LONG_AGO
    # Only events that had failed before failed in the last turn, so a new one need not wait.
    only_old_failed: bool = False
    # This many posts in a row were refused for their address or their login.
    refused_in_a_row: int = 0
    taken_at: datetime = LONG_AGO
    cause: str | None = None
    # A person has asked for another try of whatever failed before this.
    forced_at: datetime = LONG_AGO

    def is_due(self, parcel: Parcel, now: datetime) -> bool:
        return self.due_at(parcel) <= now

    def due_at(self, parcel: Parcel) -> datetime:
        return parcel.due_at if parcel.tried_at >= self.forced_at else LONG_AGO


def homes_of_outboxes(runtime: Runtime) -> set[str]:
    """Returns the first name of each feed that has ever had an event to post."""
    return {standing.home for standing in _standings(runtime).scan()}


def _standings(runtime: Runtime) -> Items[Standing]:
    return runtime.items("targets", Standing)


@dataclass(frozen=True)
class Outbox:
    runtime: Runtime
    name: str

    @property
    def fresh(self) -> Items[Parcel]:
        return self.runtime.items(f"{OUTBOX}/{self._home}", Parcel)

    @property
    def failed(self) -> Items[Parcel]:
        return self.runtime.items(f"{OUTBOX}/{self._home}/failed", Parcel)

    def parcels(self) -> Iterator[Parcel]:
        yield from self.failed.scan()
        yield from self.fresh.scan()

    def was_used(self) -> bool:
        return _standings(self.runtime).get(self._home) is not None

    def standing(self) -> Standing:
        return _standings(self.runtime).get(self._home) or Standing(home=self._home)

    def update(self, change: Callable[[Standing], Result]) -> Result:
        return _standings(self.runtime).update(self._home, Standing(home=self._home), change)

    def add_file(self, run: str, file: StagedFile, *, keep_retry_data: bool, resent_by: str | None = None) -> None:
        _standings(self.runtime).create(self._home, Standing(home=self._home))
        key = self._new_key()
        copy = copy_staged(self.runtime, file, f"{self._folder}{key}.gz")
        self.fresh.create(
            key,
            Parcel(key=key, run=run, file=copy, keep_retry_data=keep_retry_data, since=self._now, resent_by=resent_by),
        )

    def parcel_of(self, run: str, line: Line, *, keep_retry_data: bool) -> Parcel:
        """Writes the file of a parcel with one event. The caller saves the parcel."""
        key = self._new_key()
        with closing(LineWriter("gz")) as writer:
            writer.write([line.text])
            writer.checkpoint()
            file = StagedFile(**writer.store(self.runtime.blobs, f"{self._folder}{key}"))
        return Parcel(key=key, run=run, file=file, keep_retry_data=keep_retry_data, since=self._now)

    def save(self, parcel: Parcel) -> None:
        self._items_of(parcel).put(parcel.key, parcel)

    def is_settled(self, parcel: Parcel) -> bool:
        stored = self._items_of(parcel).get(parcel.key)
        return stored is None or stored.done >= stored.file.rows

    def advance(self, parcel: Parcel) -> None:
        """A poster may outlast its lease, so no parcel is moved back or brought back. A settled one is deleted."""

        def change(stored: Parcel) -> None:
            if stored.done <= parcel.done:
                for name, value in parcel:
                    setattr(stored, name, value)

        items = self._items_of(parcel)
        items.update(parcel.key, parcel, change)
        if parcel.done >= parcel.file.rows:
            self.runtime.blobs.delete([parcel.file.key])
            items.delete(parcel.key)

    def next_due(self) -> datetime | None:
        """Returns None if nothing waits."""
        standing, has_fresh = self.standing(), next(self.fresh.scan(), None) is not None
        if has_fresh and standing.only_old_failed:
            return standing.closed_until
        due = LONG_AGO if has_fresh else min(map(standing.due_at, self.failed.scan()), default=None)
        return due and max(due, standing.closed_until, standing.backoff_until)

    def is_in_hand(self) -> bool:
        """Tells whether a poster holds the lease."""
        lease = self.standing().lease
        return lease is not None and not lease.is_over(self._now, self.runtime.process)

    def wake(self, delay: timedelta = timedelta(0)) -> None:
        runtime = self.runtime
        queue = runtime.urgent_queue if self.name in runtime.config.listeners else runtime.queue
        queue.send([PostMessage(outbox=self.name).as_json()], delay=delay)

    def force(self) -> None:
        """It ends every backoff. The target's own Retry-After still holds."""

        def change(standing: Standing) -> None:
            standing.backoff_until, standing.forced_at = LONG_AGO, self._now

        self.update(change)

    @Remembered
    def _home(self) -> str:
        """Its items stay under the first name, so a rename moves none and has one lease."""
        return self.runtime.state_of(self.name).first_name

    @property
    def _now(self) -> datetime:
        return self.runtime.clock.now()

    @property
    def _folder(self) -> str:
        return f"{work_prefix(self.name)}{OUTBOX}/"

    def _items_of(self, parcel: Parcel) -> Items[Parcel]:
        return self.failed if parcel.tries else self.fresh

    def _new_key(self) -> str:
        return f"{self._now.astimezone(UTC):%Y%m%dT%H%M%S%f}-{self.runtime.new_id()}"
