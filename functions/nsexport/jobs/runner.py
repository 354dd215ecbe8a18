"""What the job runner takes from outside, and where in the table its documents live."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Literal, Protocol, TypeVar

from nsexport.jobs.job import Job, plan_job
from nsexport.jobs.state import ExportState, Run
from nsexport.model.clock import Clock
from nsexport.model.documents import Document
from nsexport.model.items import Items
from nsexport.model.ports import Blobs, Process, Queue, Table

Result = TypeVar("Result")
_Key = TypeVar("_Key")

_READS_AT_ONCE = 16

Delivered = Literal["nothing", "part", "all"]


class Work(Protocol):
    def do(self, attempt: Any) -> None: ...

    def log_in(self, attempt: Any) -> None:
        """Make one request that changes nothing, to try the credentials."""

    def take_back(self, runner: Any, state: ExportState, run: Run, delivered: Delivered) -> None:
        """Put the bookmark back to where it was before the run's commit."""


@dataclass(frozen=True, kw_only=True)
class Runner:
    table: Table
    queue: Queue
    urgent_queue: Queue
    # A job whose worker has a queue here is done only by a process of that name, which does no other job.
    worker_queues: Mapping[str, Queue] = field(default_factory=dict)
    worker: str | None = None
    blobs: Blobs
    clock: Clock
    process: Process
    new_id: Callable[[], str]
    new_executor: Callable[[int], Executor]
    concurrency: int
    work: Work
    # It sends the notices of ended runs. It is safe at any time, and twice at once.
    announce: Callable[[Any, ExportState], None]
    # It changes when the secret does, and raises UsageError while there is no usable secret.
    credentials_fingerprint: Callable[[], str]
    # It gives the last day of their certificate, if they name one, and raises likewise.
    certificate_expiry: Callable[[], date | None] = lambda: None
    # This serves metrics only: a process that dies just as it ends a run never calls it.
    on_run_ended: Callable[[Run], None] = lambda run: None
    # A worker goes on only with this much time left: by default enough for a request that times out, and a checkpoint.
    longest_step: timedelta = timedelta(minutes=6)

    def items(self, partition: str, model: type[Document]) -> Items[Document]:
        return Items(self.table, partition, model, self.new_id)

    def read_each(self, keys: Sequence[_Key], read: Callable[[_Key], Result]) -> Iterator[Result]:
        """The results come in order, and only a few of them are in memory at a time."""
        for start in range(0, len(keys), _READS_AT_ONCE):
            batch = keys[start : start + _READS_AT_ONCE]
            with self.new_executor(len(batch)) as executor:
                results = list(executor.map(read, batch))
            yield from results

    @property
    def exports(self) -> Items[ExportState]:
        return self.items("exports", ExportState)

    def history(self, export: str) -> Items[Run]:
        return self.items(f"runs/{export}", Run)

    def jobs(self, run: Run) -> Items[Job]:
        return self.items(f"jobs/{run.export}/{run.id}", Job)

    def state_of(self, export: str) -> ExportState:
        return self.exports.get(export) or ExportState(name=export)

    def update_state(self, export: str, change: Callable[[ExportState], Result]) -> Result:
        return self.exports.update(export, ExportState(name=export), change)

    # Only the plan job is ever open before it is stored: it stores all the others.
    def job(self, run: Run, job_id: str) -> Job:
        return self.jobs(run).get(job_id) or plan_job()

    def update_job(self, run: Run, job_id: str, change: Callable[[Job], Result]) -> Result:
        return self.jobs(run).update(job_id, plan_job(), change)
