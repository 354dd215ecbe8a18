"""Turns a job message into work. It never waits: whatever cannot go on now is queued for later."""

import logging
import traceback
from contextlib import suppress
from datetime import timedelta

from nsexport.jobs import logins
from nsexport.jobs.attempt import Attempt, LeaseLost, can_claim, has_time
from nsexport.jobs.commits import with_remedy
from nsexport.jobs.dispatch import JobMessage, advance, enqueue
from nsexport.jobs.job import Job
from nsexport.jobs.runner import Runner
from nsexport.jobs.slots import Slot, pass_on
from nsexport.jobs.state import Run
from nsexport.model.errors import (
    LOGIN_HOLD,
    LoginRefusedError,
    LostFileError,
    NsexportError,
    RequestAbandonedError,
    ThrottledError,
    UserCodeError,
)
from nsexport.model.source import Snooze

logger = logging.getLogger(__name__)

_ASK_FOR_SLOT_AGAIN = timedelta(seconds=0.5)
_AFTER_THROTTLING = timedelta(seconds=3)
# Code with no checkpoints may need nearly all of an invocation.
_LATEST_START_OF_USER_CODE = timedelta(seconds=20)


def work(runtime: Runner, message: JobMessage) -> None:
    _work_from(runtime, message)
    if message.woken_by:
        pass_on(runtime, message)


def _work_from(runtime: Runner, message: JobMessage) -> None:
    """Do the named job and then, while there is time, one of those that it makes way for."""
    job_id: str | None = message.job
    began = runtime.clock.now()
    while job_id and (run := runtime.state_of(message.export).active_run(message.run)):
        if job_id not in run.round.open_jobs or not _take_turn(runtime, run, job_id):
            return
        opened = advance(runtime, run, [job_id])
        if run.is_announced and not opened:
            _announce_if_ended(runtime, run)
        is_late = run.traits.runs_user_code and runtime.clock.now() - began > _LATEST_START_OF_USER_CODE
        job_id = opened.pop(0) if opened and has_time(runtime) and not is_late else None
        enqueue(runtime, run, opened)


def _announce_if_ended(runtime: Runner, run: Run) -> None:
    try:
        if (state := runtime.state_of(run.export)).active_run(run.id) is None:
            runtime.announce(runtime, state)
    except Exception as error:
        fields = {"export": run.export, "run": run.id, "cause": type(error).__name__}
        logger.warning("A run's notice is left to the sweep", extra=fields)


def _take_turn(runtime: Runner, run: Run, job_id: str) -> bool:
    """Returns True when the job may have ended."""
    job = runtime.job(run, job_id)
    if not can_claim(runtime, run, job):
        return job.state in ("complete", "error")
    if (queue := runtime.worker_queues.get(job.worker or "")) is not None and job.worker != runtime.worker:
        queue.send([JobMessage(export=run.export, run=run.id, job=job_id).as_json()])
        return False
    if runtime.worker not in (None, job.worker):
        enqueue(runtime, run, [job_id])
        return False
    token = runtime.new_id()
    if not (run.traits.needs_slot if job.kind in ("plan", "read") else job.needs_slot):
        attempt = Attempt.claim(runtime, run, job_id, token, None)
        return attempt is not None and _settle(attempt, _try_step(attempt))
    try:
        login = logins.check_login(runtime)
    except NsexportError as error:
        attempt = Attempt.claim(runtime, run, job_id, token, None)
        return attempt is not None and _settle(attempt, error)
    slot = Slot(runtime, run.export, token, run.is_background, (run.id, job_id))
    return _take_turn_in_slot(runtime, run, job, slot, login)


def _take_turn_in_slot(runtime: Runner, run: Run, job: Job, slot: Slot, login: logins.Login) -> bool:
    stop: Exception | None = None
    try:
        if (answer := logins.take_slot(runtime, slot, login, logins.work_of(run, job))) != "taken":
            enqueue(runtime, run, [job.id] if answer == "ask again" else [], _ASK_FOR_SLOT_AGAIN)
            return False
        if (attempt := Attempt.claim(runtime, run, job.id, slot.token, slot)) is None:
            return False
        stop = _try_step(attempt, login)
        work_left = logins.work_of(run, attempt.job)
        if isinstance(stop, LoginRefusedError) and logins.note_refused(runtime, login, work_left, stop):
            stop = Snooze(wait=LOGIN_HOLD)
    finally:
        # The slot is released even if taking it failed, as the write may have been applied.
        rests = slot.release(
            request_abandoned=_left_a_request_running(stop), throttled=isinstance(stop, ThrottledError)
        )
    return _settle(attempt, stop, timedelta(0) if rests else _AFTER_THROTTLING)


def _left_a_request_running(stop: BaseException | None) -> bool:
    """A step that tries to save its progress after a timeout may end with the error of that save."""
    return stop is not None and (isinstance(stop, RequestAbandonedError) or _left_a_request_running(stop.__context__))


def _try_step(attempt: Attempt[Runner], login: logins.Login | None = None) -> Exception | None:
    try:
        if login is not None and not login.accepted:
            attempt.runtime.work.log_in(attempt)
            logins.note_accepted(attempt.runtime, login)
        attempt.runtime.work.do(attempt)
    except LostFileError as error:
        return with_remedy(attempt.runtime, attempt.run, error)
    except Exception as error:
        return error
    return None


def _settle(attempt: Attempt[Runner], stop: Exception | None, after_throttling: timedelta = _AFTER_THROTTLING) -> bool:
    # A later try that succeeds clears the job's error.
    if isinstance(stop, UserCodeError):
        attempt.log("error", str(stop))
    attempt.job_log.store()
    with suppress(LeaseLost):
        if stop is None:
            attempt.complete()
        elif isinstance(stop, LeaseLost):
            return False
        elif isinstance(stop, Snooze):
            attempt.step_aside(stop.wait)
        elif isinstance(stop, ThrottledError):
            attempt.wait_out_throttling(str(stop), after_throttling)
        else:
            attempt.fail(stop)
    job, runtime = attempt.job, attempt.runtime
    _log_turn(attempt, stop)
    if job.state != "pending":
        return True
    now = runtime.clock.now()
    enqueue(runtime, attempt.run, [job.id], (job.not_before or now) - now)
    return False


def _log_turn(attempt: Attempt[Runner], stop: Exception | None) -> None:
    # An exception's text can quote a record, so only its type and place are logged. `status` has the text.
    fields = {"export": attempt.run.export, "run": attempt.run.id, "job": attempt.job.id, "state": attempt.job.state}
    if stop is None or isinstance(stop, Snooze):
        logger.info("Job took a turn", extra=fields)
        return
    fields["cause"] = type(stop).__name__
    if not isinstance(stop, NsexportError):
        fields["stack"] = "".join(traceback.format_tb(stop.__traceback__))
    logger.warning("Job stopped short", extra=fields)
