from datetime import datetime, timedelta

from nsexport.config.schedule import next_triggers
from nsexport.jobs.state import ExportState
from nsexport.operations.deployed import DeployedExport

# This leaves room for a worker that died to reach its Lambda timeout, and for the next one to do the job.
_GRACE = timedelta(minutes=30)
_TIME_TO_STORE_CREDENTIALS = timedelta(days=1)


def overdue_since(
    export: DeployedExport, state: ExportState, credentials_missing_at: datetime | None, now: datetime
) -> datetime | None:
    """Returns the time by which a run should have succeeded, if that is past."""
    if state.paused_at:
        return None
    owed = _first_unserved_trigger(export, state, credentials_missing_at)
    allowed = _GRACE
    if (run := state.run) and run.is_active and not (state.failing or run.is_background):
        owed.append(run.started_at)
        # One that has no plan yet may never have reached a worker.
        if run.status == "running":
            allowed = max(allowed, run.policy.stuck_after)
    return min(owed) + allowed if owed and min(owed) + allowed < now else None


def _first_unserved_trigger(
    export: DeployedExport, state: ExportState, credentials_missing_at: datetime | None
) -> list[datetime]:
    if export.schedule is None:
        return []
    since = export.scheduled_since
    excused_until = min(credentials_missing_at or since, since + _TIME_TO_STORE_CREDENTIALS)
    # A trigger that arrives during a run is served by that run.
    served_until = max(since, excused_until, state.last_success_at or since, state.resumed_at or since)
    return next_triggers(export.schedule, export.timezone, served_until, 1)
