"""Decides which of a run's jobs are open, and when the run is over. A message only names a job in the table."""

import logging
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from pydantic import Field

from nsexport.jobs.commits import can_undo_unseen, undo_commit
from nsexport.jobs.job import Job, stage_of
from nsexport.jobs.runner import Runner
from nsexport.jobs.state import ExportState, Notice, Outcome, Round, Run
from nsexport.model.stored import Stored

logger = logging.getLogger(__name__)

# One partition may fail alone. When they all do, the rest are not worth opening.
_FEWEST_ERRORS_TO_GIVE_UP = 2


class JobMessage(Stored):
    export: str
    run: str
    job: str
    # This write found a slot free for the job.
    woken_by: str | None = Field(default=None, exclude_if=lambda write: write is None)


def enqueue(runtime: Runner, run: Run, job_ids: Sequence[str], delay: timedelta = timedelta(0)) -> None:
    if job_ids:
        bodies = [JobMessage(export=run.export, run=run.id, job=job_id).as_json() for job_id in job_ids]
        (runtime.urgent_queue if run.traits.is_urgent else runtime.queue).send(bodies, delay=delay)


def advance(runtime: Runner, run: Run, job_ids: Collection[str]) -> list[str]:
    """Close those of these jobs that have ended, and open what can start. Returns the newly opened, not yet queued.

    All of a run's workers compete for this swap, so each looks only at its own job.
    """

    def change(state: ExportState) -> tuple[list[str], Run | None]:
        if (active := state.active_run(run.id)) is None:
            return [], None
        active.round.open_jobs = [
            job_id
            for job_id in active.round.open_jobs
            if job_id not in job_ids or not _close(active.round, runtime.job(active, job_id))
        ]
        opened = _open_more(runtime, active)
        if not active.round.open_jobs:
            if active.round.needs_restart and active.commit and can_undo_unseen(runtime, active):
                undo_commit(runtime, state, active)
            _finish(state, active, runtime.clock.now())
        return opened, None if active.is_active else active

    opened, ended = runtime.update_state(run.export, change)
    if ended:
        level = logging.ERROR if ended.status == "failed" else logging.INFO
        logger.log(level, "Run ended", extra={"export": run.export, "run": run.id, "status": ended.status})
        runtime.on_run_ended(ended)
    return opened


def _close(round_: Round, job: Job) -> bool:
    if job.state == "complete":
        round_.errors_in_a_row = 0
    elif job.has_failed_in(round_.number):
        round_.errors += 1
        round_.errors_in_a_row += 1
        round_.first_error = round_.first_error or job.error
        round_.needs_restart |= job.needs_restart
    else:
        return False
    round_.rows_read += job.rows_read
    round_.rejected += job.rejected
    round_.checkpoints += job.checkpoints
    return True


def _open_more(runtime: Runner, run: Run) -> list[str]:
    round_ = run.round
    opened: list[str] = []
    if round_.needs_restart or round_.errors_in_a_row >= max(run.width, _FEWEST_ERRORS_TO_GIVE_UP):
        return opened
    for job in runtime.jobs(run).scan(after=round_.last_dispatched):
        starts_stage = stage_of(job.id) != stage_of(round_.last_dispatched)
        if len(round_.open_jobs) >= run.width or (starts_stage and (round_.open_jobs or round_.errors)):
            break
        round_.last_dispatched = job.id
        if not _close(round_, job):
            round_.open_jobs.append(job.id)
            opened.append(job.id)
    return opened


def _finish(state: ExportState, run: Run, now: datetime) -> None:
    run.finished_at = now
    run.rejected, run.problems = run.round.rejected, max(run.problems, run.round.rejected)
    state.failing = run.round.errors > 0
    if run.round.errors:
        run.status, run.error = "failed", run.round.first_error
        run.stalled = run.checkpoints_at_failure == run.round.checkpoints
        run.checkpoints_at_failure = run.round.checkpoints
    else:
        run.status, run.bookmark_before = "succeeded", None
        state.rows_ever_published += run.rows
        if not run.purpose:
            state.last_success_at, state.complete_to = now, run.as_of
    if run.purpose == "reconcile":
        state.reconcile_error, state.has_failed_pass = run.error, bool(run.error) and not run.is_share
    has_news = not (run.is_absent or (run.purpose == "reconcile" and not (run.rows or run.error)))
    if run.is_announced and has_news:
        facts = dict(run, run=run.id, rows=run.rows_published, events=run.events_sent)
        outcome = Outcome.model_validate(facts, extra="ignore")
        state.notices.append(Notice(outcome=outcome, round=run.round.number, max_tries=run.policy.max_tries))
