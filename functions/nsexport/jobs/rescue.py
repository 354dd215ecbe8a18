"""Gets a run moving again after a worker died or hung, or a message was lost. Safe at any time, and twice at once."""

import logging

from nsexport.jobs.dispatch import advance, enqueue
from nsexport.jobs.job import Job
from nsexport.jobs.runner import Runner
from nsexport.jobs.slots import sleeping_jobs
from nsexport.jobs.state import Run

logger = logging.getLogger(__name__)

_DEATH = (
    "The worker died, or made no progress for `stuck_after`. "
    "If that happens again, look in its log for a timeout or a lack of memory, and lower `page_size`."
)


def rescue(runtime: Runner, run: Run) -> None:
    due = [job_id for job_id in run.round.open_jobs if _revive(runtime, run, job_id)]
    if due and not run.traits.is_log:
        asleep = sleeping_jobs(runtime, run)
        due = [job_id for job_id in due if job_id not in asleep]
    enqueue(runtime, run, due + advance(runtime, run, run.round.open_jobs))


def _revive(runtime: Runner, run: Run, job_id: str) -> bool:
    now = runtime.clock.now()

    def change(job: Job) -> bool:
        if job.lease and job.lease.is_over(now, runtime.process):
            logger.warning("Rescued a job", extra={"export": run.export, "run": run.id, "job": job.id})
            if job.round < run.round.number:
                job.release()
            else:
                job.use_up_try(_DEATH, run.policy, now)
                job.not_before = None
        if job.state != "complete":
            job.enter_round(run.round.number)
        return job.is_due(now)

    return runtime.update_job(run, job_id, change)
