import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from nsexport.config import Export
from nsexport.jobs import runs
from nsexport.jobs.logins import LoginsPausedError, check_login, pause_in_force
from nsexport.jobs.state import Batch, Run
from nsexport.model.errors import NoCredentialsError, SecretDeniedError, UsageError
from nsexport.operations.check_config import check_feed
from nsexport.operations.deployed import note_credentials_missing
from nsexport.operations.take_over import StoppedError, take_over
from nsexport.pipeline.account import check_account
from nsexport.pipeline.protocols import kind_of
from nsexport.pipeline.requests import ask_for_full_load, ask_for_pass, start_reconciling
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.work import spec_of
from nsexport.sources.visibility_check import note_visibility
from nsexport.sources.write_back import State

logger = logging.getLogger(__name__)


def start_by_hand(runtime: Runtime, name: str) -> Run:
    run = runs.start(runtime, spec_of(ready_by_hand(runtime, name)))
    assert run is not None, "only a trigger can be a repeat"
    return run


def start_full_load(
    runtime: Runtime, name: str, *, accept_lost_access: bool = False, drop_rejected: bool = False
) -> Run:
    export = ready_by_hand(runtime, name)
    # For `once`, a full load is a person's word that a lost list of pending write-backs may be given up.
    has_pending = export.mode == "once" and State.of(runtime, name).pending
    if export.mode not in ("all", "delta") and (accept_lost_access or drop_rejected or not has_pending):
        option = "--accept-lost-access" if accept_lost_access else "--drop-rejected" if drop_rejected else "--full"
        raise UsageError(f'exports.{name}: the mode "{export.mode}" has no full load. Drop {option}.')
    owe_full_load(runtime, name, accept_lost_access=accept_lost_access, drop_rejected=drop_rejected)
    return start_by_hand(runtime, name)


def owe_full_load(runtime: Runtime, name: str, *, accept_lost_access: bool, drop_rejected: bool = False) -> None:
    # The load is owed first, so that no poll can build on rows that the role no longer sees.
    ask_for_full_load(runtime, name, drop_rejected=drop_rejected)
    if accept_lost_access:
        note_visibility(runtime, name, {})
    runs.restart_if_needed(runtime, name)


def start_pass(runtime: Runtime, name: str, *, accept_removals: bool = False) -> Run:
    """An unfinished run is carried on first, and the pass is then owed."""
    export = ready_by_hand(runtime, name)
    if export.mode != "delta" or not kind_of(export).traits.needs_index:
        raise UsageError(
            f'exports.{name}: only a "delta" of a record, a query or a saved search is reconciled. '
            "To read any other export again, run it; a loader's delta with --full."
        )
    ask_for_pass(runtime, name, accept_removals=accept_removals)
    runs.restart_if_needed(runtime, name)
    return start_reconciling(runtime, export) or start_by_hand(runtime, name)


def has_begun(run: Run) -> bool:
    """Tells whether work was done on the run before, so that a start only carries it on."""
    return bool(run.plan or run.round.number)


def full_load_in_place_of(runtime: Runtime, ended: Run) -> Run | None:
    """Starts the full load that was asked for, if the run that it had to wait for cannot be resumed."""
    if not (ended.status == "failed" and ended.round.needs_restart and runtime.state_of(ended.export).full_load_owed):
        return None
    runs.restart_if_needed(runtime, ended.export)
    return start_by_hand(runtime, ended.export)


def is_owed_a_run(runtime: Runtime, after: Run) -> bool:
    """Tells whether a start by hand only joined a run of another kind, so that its own is still to come."""
    state = runtime.state_of(after.export)
    is_owed = state.poll_owed or (state.full_load_owed and after.mode in ("all", "delta"))
    return after.status == "succeeded" and is_owed and not state.paused_at


def retry_run(runtime: Runtime, name: str) -> Run:
    return runs.retry(runtime, spec_of(runtime.config.listeners.get(name) or ready_by_hand(runtime, name)))


def ready_by_hand(runtime: Runtime, name: str) -> Export:
    runs.check_not_paused(runtime.state_of(name), f"exports.{name}")
    return _ready_export(runtime, name, _check_login_by_hand)


def start_on_trigger(runtime: Runtime, name: str, due_at: datetime, batch: Batch | None = None) -> None:
    """A trigger that has to wait for a person is skipped: the next one covers the same changes."""
    if name not in runtime.config.exports:
        logger.warning("Skipped a trigger for an export that is no longer configured", extra={"export": name})
        return
    try:
        run = runs.start(
            runtime, replace(spec_of(_ready_export(runtime, name, check_login)), batch=batch), due_at=due_at
        )
    except (NoCredentialsError, LoginsPausedError, runs.WaitingForRetryError, runs.PausedError, StoppedError) as error:
        if isinstance(error, NoCredentialsError):
            note_credentials_missing(runtime)
        logger.info("Skipped a trigger", extra={"export": name, "cause": type(error).__name__})
    else:
        logger.info("Handled a trigger", extra={"export": name, "run": run.id if run else None})


def _check_login_by_hand(runtime: Runtime) -> None:
    try:
        check_login(runtime)
    except SecretDeniedError:
        # A worker checks the credentials again before it calls NetSuite.
        if pause := pause_in_force(runtime):
            raise LoginsPausedError(pause) from None


def _ready_export(runtime: Runtime, name: str, check_credentials: Callable[[Runtime], object]) -> Export:
    export = runtime.config.export(name)
    check_feed(runtime.config, export)
    if kind_of(export).traits.needs_slot:
        check_credentials(runtime)
    check_account(runtime, runtime.config, bind=True)
    take_over(runtime, export)
    return export
