"""One worker's hold on one job. Every write is fenced by the lease token."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, Generic, Self, TypeVar

from nsexport.jobs.batches import ask_once
from nsexport.jobs.borrowing import in_slot, on_free_slots
from nsexport.jobs.job import Job, partition_number
from nsexport.jobs.job_log import LogWriter
from nsexport.jobs.leases import Lease
from nsexport.jobs.logins import must_stand_aside, work_of
from nsexport.jobs.runner import Runner
from nsexport.jobs.slots import Slot
from nsexport.jobs.state import Run
from nsexport.model import documents
from nsexport.model.errors import NotResumableError, NsexportError, TransientError, UserCodeError
from nsexport.model.ports import work_prefix
from nsexport.model.remembered import Remembered
from nsexport.model.source import LogLevel, Moment
from nsexport.model.stored import Stored

Result = TypeVar("Result")
On = TypeVar("On", bound=Runner)

_SHORTEST_TURN = timedelta(seconds=4)
# Queues may deliver a delayed message a little early by this machine's clock.
_CLOCK_SKEW = timedelta(seconds=1)
# A worker has this long to store why it gave up, before it is taken for dead.
_LAST_WORDS = timedelta(seconds=20)
_LONGEST_TRACEBACK = 8000


class LeaseLost(Exception):
    """The job was given to another worker, or its run is over. Nothing that this worker did since counts."""


class _Findings(Stored):
    topics: dict[str, Any] = {}


def has_time(runtime: Runner) -> bool:
    deadline = runtime.process.deadline
    return deadline is None or deadline - runtime.clock.now() > runtime.longest_step


def can_claim(runtime: Runner, run: Run, job: Job) -> bool:
    if job.state in ("pending", "error"):
        job.enter_round(run.round.number)
    return job.is_due(runtime.clock.now() + _CLOCK_SKEW)


class Attempt(Generic[On]):
    is_run = True

    def __init__(self, runtime: On, run: Run, job: Job, token: str, slot: Slot | None) -> None:
        self.runtime, self.run, self.job, self.token = runtime, run, job, token
        self._slot = slot
        self.moment: Moment | None = None
        self.job_log = LogWriter(runtime, run, job.id, token)
        self._turn_ends = runtime.clock.now() + _SHORTEST_TURN

    @classmethod
    def claim(cls, runtime: On, run: Run, job_id: str, token: str, slot: Slot | None) -> Self | None:
        def change(job: Job) -> Job | None:
            if job.lease and job.lease.token == token:
                return job
            if not can_claim(runtime, run, job):
                return None
            job.state, job.not_before = "running", None
            job.lease = Lease(token=token, process=runtime.process.id, expires_at=_lease_end(runtime, run))
            return job

        job = runtime.update_job(run, job_id, change)
        return cls(runtime, run, job, token, slot) if job else None

    @property
    def started_at(self) -> datetime:
        return self.run.started_at

    def work_key(self, name: str) -> str:
        """Returns a blob key that no other attempt writes."""
        return f"{work_prefix(self.run.export)}{self.run.id}/{self.job.id}-{self.token}-{name}"

    @property
    def cursor(self) -> Any:
        return self.job.cursor

    def checkpoint(self, cursor: Any, *, slices: str | None = None, rows_read: int = 0) -> None:
        checkpoints = self.job.checkpoints + 1

        def change(job: Job, lease: Lease) -> None:
            # A cursor of the user's may differ at each try, and get no further.
            if rows_read > job.rows_read or not (self.run.traits.runs_user_code and job.kind == "read"):
                job.tries, job.error, job.traceback = 0, None, None
            job.cursor, job.slices, job.rows_read, job.checkpoints = cursor, slices, rows_read, checkpoints
            job.throttled_since = None
            lease.expires_at = _lease_end(self.runtime, self.run)

        self._write(change)

    def shared(self, topic: str, ask: Callable[[], Any]) -> Any:
        return ask_once(self.runtime, self.run.batch, topic, ask) if self.run.batch else ask()

    def recall(self, topic: str) -> Any:
        return self._findings.topics.get(topic)

    def remember(self, topic: str, findings: Any) -> None:
        self._findings.topics[topic] = findings
        key = documents.save(self.runtime.blobs, self.work_key("findings.json"), self._findings)

        def change(job: Job, lease: Lease) -> None:
            job.findings, job.tries, job.error, job.throttled_since = key, 0, None, None
            lease.expires_at = _lease_end(self.runtime, self.run)

        self._write(change)

    @Remembered
    def _findings(self) -> _Findings:
        return documents.load(self.runtime.blobs, self.job.findings, _Findings) if self.job.findings else _Findings()

    def may_continue(self) -> bool:
        now = self.runtime.clock.now()
        if not has_time(self.runtime) or (self._slot is not None and must_stand_aside(self.runtime)):
            return False
        if now < self._turn_ends:
            return True
        self._turn_ends = now + _SHORTEST_TURN
        if self.runtime.state_of(self.run.export).active_run(self.run.id) is None:
            return False
        return self._slot is None or not self._slot.is_wanted()

    def note_rejected(self, count: int) -> None:
        def change(job: Job, _: Lease) -> None:
            job.rejected = count

        self._write(change)

    @property
    def partition_number(self) -> int:
        return partition_number(self.job.id)

    def is_overdue(self) -> bool:
        ends_at = self.job.lease.expires_at if self.job.lease else None
        margin = min(_LAST_WORDS, self.run.policy.stuck_after / 5)
        return ends_at is not None and self.runtime.clock.now() >= ends_at - margin

    def log(self, level: LogLevel, message: str) -> None:
        self.job_log.write(level, message)

    def at_once(self, calls: Sequence[Callable[[], None]]) -> None:
        on_free_slots(self.runtime, self.run.export, work_of(self.run, self.job), calls)

    def in_slot(self, call: Callable[[], Result]) -> Result:
        return in_slot(self.runtime, self.run.export, call, self.is_overdue)

    def complete(self) -> None:
        def change(job: Job, _: Lease) -> None:
            job.state, job.lease, job.error, job.throttled_since = "complete", None, None, None
            job.checkpoints, job.traceback = job.checkpoints + 1, None

        self._write(change)

    def step_aside(self, wait: timedelta | None = None) -> None:
        not_before = self.runtime.clock.now() + wait if wait else None
        self._write(lambda job, _: job.release(not_before))

    def wait_out_throttling(self, cause: str, delay: timedelta) -> None:
        now = self.runtime.clock.now()

        def change(job: Job, _: Lease) -> None:
            if job.throttled_since and now - job.throttled_since >= self.run.policy.stuck_after:
                job.throttled_since = None
                job.use_up_try(cause, self.run.policy, now)
            else:
                job.throttled_since = job.throttled_since or now
                job.release(now + delay)

        self._write(change)

    def fail(self, error: Exception) -> None:
        now, is_expected = self.runtime.clock.now(), isinstance(error, NsexportError)
        cause = str(error) if is_expected else f"{type(error).__name__}: {error}"

        def change(job: Job, _: Lease) -> None:
            job.use_up_try(cause, self.run.policy, now, lasting=is_expected and not isinstance(error, TransientError))
            job.needs_restart = isinstance(error, NotResumableError)
            job.traceback = error.traceback[-_LONGEST_TRACEBACK:] if isinstance(error, UserCodeError) else None

        self._write(change)

    def _write(self, change: Callable[[Job, Lease], None]) -> None:
        def change_if_mine(job: Job) -> Job:
            if job.lease is None or job.lease.token != self.token:
                raise LeaseLost
            change(job, job.lease)
            return job

        self.job = self.runtime.update_job(self.run, self.job.id, change_if_mine)


def _lease_end(runtime: Runner, run: Run) -> datetime:
    stuck_at = runtime.clock.now() + run.policy.stuck_after
    return min(stuck_at, runtime.process.deadline or stuck_at)
