from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from nsexport.jobs.job import PLAN_JOB, Job
from nsexport.jobs.state import Run
from nsexport.model.errors import NsexportError
from nsexport.operations.status import find_run
from nsexport.pipeline.runtime import Runtime

_UPKEEP_EVERY = timedelta(seconds=1)
# An impatient caller gives up once NetSuite has throttled the planning for this long.
_PATIENCE_AT_THE_DOOR = timedelta(seconds=15)


@dataclass(frozen=True)
class RunProgress:
    run: Run
    rows_read: int
    activity: str


@dataclass
class Follower:
    runtime: Runtime
    upkeep: Callable[[], None]
    poll_seconds: float
    # Only a patient caller waits out throttling.
    is_patient: bool

    def __post_init__(self) -> None:
        self._began = self._upkept_at = self.runtime.clock.now()

    def follow(self, run: Run) -> Iterator[RunProgress]:
        """Yields until the run has ended, and last of all the ended run."""
        while (progress := self.progress_of(run)).run.is_active:
            yield progress
            self.pause()
        yield progress

    def progress_of(self, run: Run) -> RunProgress:
        runtime = self.runtime
        run = find_run(runtime, run.export, run.id)
        open_jobs = [runtime.job(run, job_id) for job_id in run.round.open_jobs] if run.is_active else []
        throttled_since = next((job.throttled_since for job in open_jobs if job.id == PLAN_JOB), None)
        waited = runtime.clock.now() - max(self._began, throttled_since) if throttled_since else timedelta(0)
        if waited > _PATIENCE_AT_THE_DOOR and not self.is_patient:
            raise NsexportError(
                f"exports.{run.export}: NetSuite is turning the requests away, as other integrations hold all of "
                f"the account's concurrency. Run {run.id} has not failed: run the command again to carry it on."
            )
        return RunProgress(run, run.round.rows_read + sum(job.rows_read for job in open_jobs), _activity(open_jobs))

    def pause(self) -> None:
        if (now := self.runtime.clock.now()) - self._upkept_at >= _UPKEEP_EVERY:
            self.upkeep()
            self._upkept_at = now
        self.runtime.clock.sleep(self.poll_seconds)


def _activity(open_jobs: list[Job]) -> str:
    for job in open_jobs:
        if job.state == "running":
            return {"plan": "planning", "read": "reading", "tick": "writing back"}.get(job.kind, "publishing")
    for job in open_jobs:
        if job.throttled_since:
            return "throttled by EventBridge" if job.kind == "deliver" else "throttled by NetSuite"
    return "about to try again" if any(job.tries for job in open_jobs) else "waiting"
