from dataclasses import dataclass

from nsexport.config.feeds import feeds_of
from nsexport.destinations.http.outbox import homes_of_outboxes
from nsexport.jobs.logins import pause_in_force
from nsexport.jobs.state import ExportState
from nsexport.operations.deployed import credentials_missing_at, last_deployed
from nsexport.operations.hearing import hearing
from nsexport.operations.overdue import overdue_since
from nsexport.operations.posting import report_outbox
from nsexport.operations.sync_events import states_of
from nsexport.operations.sync_status import sync_error
from nsexport.operations.verdicts import verdict_on
from nsexport.pipeline.problems import newest_problems
from nsexport.pipeline.runtime import Runtime


@dataclass(frozen=True)
class Health:
    # An export with an open problem counts too, however old that is.
    failed: list[ExportState]
    overdue: list[ExportState]
    silent: list[str]
    # The latest scheduled comparison of these failed, or found differences.
    unverified: list[str]
    active_runs: int
    logins_paused: bool


def health(runtime: Runtime) -> Health:
    """An export that is no longer deployed is neither failed nor overdue. Needs no access to the secret."""
    exports, missing_at, now = last_deployed(runtime).exports, credentials_missing_at(runtime), runtime.clock.now()
    stored = {state.name: state for state in runtime.exports.scan()}
    states = [stored.get(name) or ExportState(name=name) for name in exports]
    paused = {state.name for state in states if state.paused_at}
    states = [state for state in states if state.name not in paused]
    homes, feeds = homes_of_outboxes(runtime), feeds_of(runtime.config)
    posting = [state.name for state in states if state.first_name in homes and state.name in feeds]
    delayed = {name for name in posting if (outbox := report_outbox(runtime, name)) and outbox.is_delayed}
    failed = [
        state
        for state in states
        if state.is_failing or state.name in delayed or any(newest_problems(runtime, state.name))
    ]
    syncs = [sync for sync in runtime.config.syncs.values() if sync_error(runtime, sync, states_of(sync, stored))]
    return Health(
        failed=[*failed, *(ExportState(name=sync.name) for sync in syncs)],
        overdue=[state for state in states if overdue_since(exports[state.name], state, missing_at, now)],
        silent=[
            name
            for name, listener in runtime.config.listeners.items()
            if name not in paused and listener.expect_every and hearing(runtime, listener).silent_since
        ],
        unverified=[
            name
            for name, export in runtime.config.exports.items()
            if name not in paused and export.verify_schedule and verdict_on(runtime, name).is_bad(now)
        ],
        active_runs=sum(1 for state in stored.values() if state.run and state.run.is_active),
        logins_paused=pause_in_force(runtime) is not None,
    )
