"""Starting, carrying on, replacing and cancelling an export's one run."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from nsexport.jobs.commits import needs_a_person, undo_commit
from nsexport.jobs.job import Policy
from nsexport.jobs.rescue import rescue
from nsexport.jobs.runner import Runner
from nsexport.jobs.state import Batch, ExportState, Purpose, Round, Run
from nsexport.model.errors import NsexportError
from nsexport.model.rows import timestamp_text
from nsexport.model.source import Traits

_RUN_TIME_FORMAT = "%Y%m%dT%H%M%SZ"
# A trigger dated further ahead was made by hand, and must not pass for the successor of every real one until then.
_FURTHEST_AHEAD = timedelta(minutes=1)
# Each message is a trigger, and a run that keeps failing must not fail as often.
_PAUSE_AFTER_FAILURE = timedelta(minutes=1)
_PAUSE_WITHOUT_TRIGGER = timedelta(minutes=15)


@dataclass(frozen=True)
class Spec:
    name: str
    owner: str
    mode: str
    # An unfinished run of another definition cannot be carried on.
    definition: str
    policy: Policy
    workers: int
    traits: Traits
    is_announced: bool
    batch: Batch | None = None


class WaitingForRetryError(NsexportError):
    """The latest run failed, and `auto_retry` is off."""


class PausedError(NsexportError):
    pass


def check_not_paused(state: ExportState, owner: str) -> None:
    if state.paused_at:
        raise PausedError(
            f"{owner} has been paused since {timestamp_text(state.paused_at)}. Run `nsexport resume {state.name}`."
        )


def start(runtime: Runner, export: Spec, *, due_at: datetime | None = None) -> Run | None:
    """Return the run that does the export now: a new one, or the unfinished one. `due_at` is a trigger's time.

    None means that this trigger, or a later one, was already handled.
    """

    def retire(state: ExportState) -> None:
        check_not_paused(state, export.owner)
        if not _is_repeat(runtime, state, due_at):
            _retire_if_outdated(runtime, state, export)

    def change(state: ExportState) -> Run | None:
        check_not_paused(state, export.owner)
        if _is_repeat(runtime, state, due_at):
            return None
        state.last_trigger = due_at or state.last_trigger
        if state.run is None or state.run.is_final:
            # The sweep starts an owed share, unless it meets a poll each time.
            is_share_late = due_at and state.reconcile_owed and state.run and state.run.purpose != "reconcile"
            begin(runtime, state, export, "reconcile" if is_share_late else None)
        elif state.run.status == "failed" or (due_at is None and _was_interrupted(runtime, state.run)):
            _check_may_carry_on(state.run, export)
            _carry_on(state.run, export)
        return _join(state, export)

    # This takes its own swap, since a run may be copied to the history only once it is final.
    runtime.update_state(export.name, retire)
    run = runtime.update_state(export.name, change)
    if run is not None:
        rescue(runtime, run)
    return run


def start_if_idle(runtime: Runner, export: Spec, has_work: Callable[[], bool]) -> Run | None:
    """Returns a run that is neither at work nor queued: a new one, or a failed one that is due another try."""

    def is_due(run: Run | None) -> bool:
        if run is None or run.status != "failed" or not export.policy.auto_retry:
            return False
        return runtime.clock.now() - (run.finished_at or run.started_at) >= _PAUSE_AFTER_FAILURE

    def retire(state: ExportState) -> None:
        if is_due(state.run) and not state.paused_at:
            _retire_if_outdated(runtime, state, export)

    def change(state: ExportState) -> Run | None:
        if state.paused_at:
            return None
        if state.run is None or state.run.is_final:
            # This is asked within the swap, so that no other run can have taken the work meanwhile.
            if not has_work():
                return None
            begin(runtime, state, export)
        elif is_due(state.run):
            _carry_on(state.run, export)
        else:
            return None
        return state.run

    runtime.update_state(export.name, retire)
    return runtime.update_state(export.name, change)


def retry(runtime: Runner, export: Spec) -> Run:
    """Carry the unfinished run on, whatever `auto_retry` says. One that is changed or not resumable starts afresh."""

    def change(state: ExportState) -> Run:
        check_not_paused(state, export.owner)
        run = state.run
        if run is None or run.is_final:
            remedy = f" Start one with `nsexport run {export.name}`." if not export.traits.is_log else ""
            raise NsexportError(f"{export.owner}: no run is failed or unfinished.{remedy}")
        is_redefined = run.commit is None and run.definition != export.definition
        if is_redefined or (_needs_restart(run) and not needs_a_person(runtime, run)):
            _retire(runtime, state, run)
        elif run.status == "failed" or _was_interrupted(runtime, run):
            _carry_on(run, export)
        return run

    run = runtime.update_state(export.name, change)
    if run.is_final:
        return start(runtime, export) or run
    rescue(runtime, run)
    return run


def restart_if_needed(runtime: Runner, export: str) -> None:
    """Starts afresh at a person's request, even if that repeats what the run has already published."""

    def change(state: ExportState) -> None:
        if state.run and not state.run.is_final and _needs_restart(state.run):
            _retire(runtime, state, state.run)

    runtime.update_state(export, change)


def wind_up(runtime: Runner, state: ExportState, *, by_hand: bool) -> bool:
    """Gives up an uncommitted run, and carries a committed one on. Tells whether no run is left unfinished."""
    if (run := state.run) is None or run.is_final:
        return True
    if run.commit is None or (_needs_restart(run) and not needs_a_person(runtime, run)):
        _retire(runtime, state, run)
    elif run.status == "failed" and (by_hand or (not state.paused_at and _is_due_another_try(runtime, run))):
        run.status, run.finished_at, run.error, run.round = "running", None, None, Round(number=run.round.number + 1)
    return run.is_final


def _is_due_another_try(runtime: Runner, run: Run) -> bool:
    # No trigger paces these tries, and each that fails is announced.
    return run.policy.auto_retry and runtime.clock.now() - (run.finished_at or run.started_at) >= _PAUSE_WITHOUT_TRIGGER


def cancel(runtime: Runner, export: str, run_id: str, *, is_removed: bool = False) -> None:
    """A removed export's failed run may have no way left to publish, so even its commit is taken back."""

    def change(state: ExportState) -> None:
        run = state.run
        if run is None or run.id != run_id or (run.is_final and run.status != "cancelled"):
            raise NsexportError(f"{run.owner if run else export}: run {run_id} has already ended.")
        if run.status == "cancelled":
            return
        if run.commit is not None and not _needs_restart(run) and not (is_removed and run.status == "failed"):
            step = "is committed" if run.traits.is_log else "has moved the watermark"
            raise NsexportError(
                f"{run.owner}: run {run.id} {step}, so cancelling it would lose its rows. "
                f"Run `nsexport retry {export}` to finish publishing them."
            )
        undo_commit(runtime, state, run)
        run.status, run.finished_at = "cancelled", runtime.clock.now()
        state.failing, state.backfill = False, None

    runtime.update_state(export, change)


def _join(state: ExportState, export: Spec) -> Run:
    run = state.run
    assert run is not None, "a start begins a run, or finds one"
    if run.plan is None:
        # It has yet to read the clock, and must not take that of an earlier trigger.
        run.batch = export.batch
    if run.purpose:
        state.poll_owed, run.is_background = True, False
    return run


def _check_may_carry_on(run: Run, export: Spec) -> None:
    if run.status == "failed" and not export.policy.auto_retry:
        raise WaitingForRetryError(
            f"{export.owner}: run {run.id} failed, and auto_retry is off: {run.error}\n"
            f"Run `nsexport retry {export.name}` to carry it on, or `nsexport cancel {export.name}`."
        )


def _is_repeat(runtime: Runner, state: ExportState, due_at: datetime | None) -> bool:
    last = state.last_trigger
    return due_at is not None and last is not None and due_at <= last <= runtime.clock.now() + _FURTHEST_AHEAD


def _retire_if_outdated(runtime: Runner, state: ExportState, export: Spec) -> None:
    run = state.run
    if run is None or run.is_final:
        return
    # A committed run holds rows that the watermark has passed, so it is replaced only if it has lost its work files.
    if run.commit is not None and (not _needs_restart(run) or needs_a_person(runtime, run)):
        return
    failed = run.status == "failed"
    if failed and not export.policy.auto_retry:
        return
    now = runtime.clock.now()
    old_snapshot = run.mode != "delta" and now - run.started_at > export.policy.stuck_after
    if (
        run.definition != export.definition
        or (failed and (run.stalled or run.round.needs_restart or run.purpose == "reconcile"))
        or (old_snapshot and (failed or _was_interrupted(runtime, run)))
    ):
        _retire(runtime, state, run)


def _needs_restart(run: Run) -> bool:
    return run.round.needs_restart and (run.commit is None or run.status == "failed")


def _retire(runtime: Runner, state: ExportState, run: Run) -> None:
    undo_commit(runtime, state, run)
    # Its next part would be this one again, and would keep the polls waiting.
    if run.purpose == "backfill":
        state.backfill = None
    run.replaced = True
    if run.is_active:
        run.status, run.finished_at = "cancelled", runtime.clock.now()


def _was_interrupted(runtime: Runner, run: Run) -> bool:
    leases = (runtime.job(run, job_id).lease for job_id in run.round.open_jobs)
    return any(lease and lease.is_over(runtime.clock.now(), runtime.process) for lease in leases)


def _carry_on(run: Run, export: Spec) -> None:
    run.status = "running" if run.plan else "pending"
    run.finished_at = run.error = None
    run.policy, run.batch = export.policy, export.batch
    if run.traits.runs_user_code and run.plan:
        run.width = export.workers
    run.round = Round(number=run.round.number + 1)


def begin(runtime: Runner, state: ExportState, export: Spec, purpose: Purpose | None = None) -> Run:
    if state.renamed_to:
        raise NsexportError(f"{export.owner} was renamed to {state.renamed_to}. Use the file that has that name.")
    check_not_paused(state, export.owner)
    now = runtime.clock.now()
    state.poll_owed = state.poll_owed and purpose is not None
    state.runs_started += 1
    run_id = f"{now:{_RUN_TIME_FORMAT}}-{state.runs_started:04}"
    if previous := state.run:
        runtime.history(export.name).create(previous.id, previous)
        state.earlier_runs = state.recent_runs
        # Readers order runs by id, so it must rise even when this machine's clock is behind the last one's.
        later = datetime.fromisoformat(previous.id.partition("-")[0])
        while run_id <= previous.id:
            run_id = f"{later:{_RUN_TIME_FORMAT}}-{state.runs_started:04}"
            later += timedelta(seconds=1)
    state.run = Run(
        id=run_id,
        export=export.name,
        owner=export.owner,
        first_name=state.first_name,
        mode=export.mode,
        definition=export.definition,
        policy=export.policy,
        purpose=purpose,
        batch=export.batch,
        traits=export.traits,
        is_announced=export.is_announced and purpose != "backfill",
        started_at=now,
    )
    if purpose == "reconcile":
        state.run.comparison, state.reconcile_owed = state.reconcile_owed, None
        state.run.is_background = state.run.is_share
    return state.run
