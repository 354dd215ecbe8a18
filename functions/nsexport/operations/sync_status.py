"""A sync's status, from that of its exports."""

from collections.abc import Sequence

from nsexport.config import Sync
from nsexport.jobs.state import ExportState, Run
from nsexport.operations.reports import UNWELL, ExportReport, SyncReport, SyncRunReport, report_runs
from nsexport.operations.sync_events import complete_to, last_announced, shows_no_row
from nsexport.pipeline.runtime import Runtime

_WORST_FIRST = (*UNWELL, "paused", "running", "never run", "ok")
_PAUSED = "These are paused, and did not run: {}. `nsexport resume {}` resumes them."
_ALL_ABSENT = "NetSuite refuses every one of its tables. Run `nsexport doctor`, which names what the role lacks."


def sync_error(runtime: Runtime, sync: Sync, states: Sequence[ExportState]) -> str | None:
    """Returns what is wrong with the sync and with none of its exports."""
    if all(state.absent_at for state in states):
        return _ALL_ABSENT
    refusal = last_announced(runtime, sync.name).refusal
    return refusal and f"The event bus refuses `sync.succeeded` ({refusal}). Check the bus's policy and key."


def report_sync(runtime: Runtime, sync: Sync, reports: Sequence[ExportReport]) -> SyncReport:
    states = list(runtime.read_each(list(sync.exports), runtime.state_of))
    absent, instant = [sync.exports[state.name] for state in states if state.absent_at], complete_to(states)
    error = sync_error(runtime, sync, states)
    healths = {"failed" if error else "ok", *(report.health for report in reports)}
    return SyncReport(
        name=sync.name,
        schedule=sync.schedule,
        health=next(health for health in _WORST_FIRST if health in healths),
        watermark=instant,
        lag_seconds=instant and max(int((runtime.clock.now() - instant).total_seconds()), 0),
        next_run=min(filter(None, (report.next_run for report in reports)), default=None),
        open_problems=sum(report.open_problems for report in reports),
        tables=len(states) - len(absent),
        absent=absent,
        empty=[state.name for state in states if shows_no_row(state)],
        paused_since=min(filter(None, (state.paused_at for state in states)), default=None),
        error=error,
    )


def report_sync_run(runtime: Runtime, sync: Sync, runs: Sequence[Sequence[Run]]) -> SyncRunReport:
    """`runs` has those of each export, oldest first."""
    absent = [sync.exports[of_one[-1].export] for of_one in runs if of_one[-1].is_absent]
    present = [of_one for of_one in runs if not of_one[-1].is_absent]
    states = list(runtime.read_each(list(sync.exports), runtime.state_of))
    paused = [state.name for state in states if state.paused_at]
    statuses = {*(of_one[-1].status for of_one in present), *(["paused"] if paused else [])}
    status = "running" if statuses & {"pending", "running"} else "succeeded" if statuses == {"succeeded"} else "failed"
    return SyncRunReport(
        name=sync.name,
        status=status,
        rows=sum(run.rows_published for of_one in present for run in of_one),
        watermark=complete_to(states) if status == "succeeded" else None,
        exports=list(map(report_runs, present)),
        absent=absent,
        error=_PAUSED.format(", ".join(paused), sync.name) if paused else None if present else _ALL_ABSENT,
    )
