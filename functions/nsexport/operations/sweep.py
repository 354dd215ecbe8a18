import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from nsexport.config import Sync
from nsexport.config.feeds import feeds_of
from nsexport.destinations.events.log import forget_sent
from nsexport.destinations.events.run_events import announce
from nsexport.destinations.http.poster import wake_if_due
from nsexport.jobs.rescue import rescue
from nsexport.jobs.state import ExportState
from nsexport.model.errors import NsexportError
from nsexport.operations.deliver_saves import sweep_inbox
from nsexport.operations.deployed import note_deployed
from nsexport.operations.removed import delete_dismissed
from nsexport.operations.sync_events import announce_sync, states_of
from nsexport.operations.take_over import may_run, pass_on_leftovers
from nsexport.pipeline.protocols import destinations
from nsexport.pipeline.requests import start_reconciling, start_what_is_owed
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.tidy import tidy_if_due

logger = logging.getLogger(__name__)

_LONGEST_TIDYING = timedelta(seconds=30)


def sweep(runtime: Runtime) -> None:
    """One export's trouble does not keep the others from being swept."""
    failures: list[Exception] = []
    states = list(runtime.exports.scan(on_damage=failures.append))
    note_deployed(runtime)
    never_run = feeds_of(runtime.config).keys() - {state.name for state in states}
    _sweep(
        runtime,
        [*states, *(ExportState(name=name) for name in sorted(never_run))],
        runtime.config.syncs.values(),
        failures,
    )


def sweep_only(runtime: Runtime, names: Collection[str]) -> None:
    """It sweeps these feeds and the whole of their syncs, and does not note the file as deployed."""
    syncs = [sync for sync in runtime.config.syncs.values() if sync.exports.keys() & names]
    whole = {*names, *(name for sync in syncs for name in sync.exports)}
    states = [runtime.state_of(name) for one in sorted(whole) for name in runtime.state_of(one).names]
    _sweep(runtime, states, syncs, [])
    tidy_destinations(runtime, names)


def _sweep(runtime: Runtime, states: list[ExportState], syncs: Iterable[Sync], failures: list[Exception]) -> None:
    for state in states:
        with _noting(failures, export=state.name, run=state.run.id if state.run else None):
            sweep_export(runtime, state)
            is_idle = (state.run is None or state.run.is_final) and not state.paused_at
            if (export := runtime.config.exports.get(state.name)) and may_run(runtime, export, state) and is_idle:
                if state.poll_owed or state.backfill:
                    start_what_is_owed(runtime, export)
                elif state.reconcile_owed:
                    start_reconciling(runtime, export)
    for sync in syncs:
        with _noting(failures, export=sync.name, run=None):
            announce_sync(runtime, sync, states_of(sync, {state.name: state for state in states}))
    if failures:
        raise ExceptionGroup("Some exports could not be swept", failures)


@contextmanager
def _noting(failures: list[Exception], **fields: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.error("An export could not be swept", extra={**fields, "cause": type(error).__name__})
        failures.append(error)


def sweep_export(runtime: Runtime, state: ExportState) -> None:
    if state.run and state.run.is_active:
        rescue(runtime, state.run)
    delete_dismissed(runtime, state)
    pass_on_leftovers(runtime, state)
    if listener := runtime.config.listeners.get(state.name):
        sweep_inbox(runtime, listener)
    wake_if_due(runtime, state.name)
    if tidy_if_due(runtime, state) and state.run and not state.renamed_to:
        forget_sent(runtime, state.name, runtime.clock.now() - state.run.policy.keep)
    announce(runtime, state)


def tidy_destinations(runtime: Runtime, names: Iterable[str]) -> None:
    """This calls other services, so it follows all else that a sweep does, and stops when time is short."""
    feeds, deadline, failures = feeds_of(runtime.config), runtime.process.deadline, list[Exception]()
    for name in names:
        if deadline and deadline - runtime.clock.now() < _LONGEST_TIDYING:
            break
        try:
            for destination in destinations(runtime, feeds[name].to):
                destination.tidy(feeds[name])
        except NsexportError as error:
            logger.error("A destination could not be tidied", extra={"export": name, "detail": str(error)})
            failures.append(error)
    if failures:
        raise failures[0]
