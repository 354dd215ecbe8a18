"""`run SYNC`."""

from collections.abc import Callable

import typer

from nsexport.cli.deployment import Deployment
from nsexport.cli.outcomes import by_cause
from nsexport.cli.posting import finish_posting
from nsexport.cli.renaming import finish_renames
from nsexport.cli.terminal import keeping_stdout_for_data, show, show_json, tell
from nsexport.cli.watching import INTERRUPTED, progress_bar
from nsexport.config import Sync
from nsexport.jobs.state import Run
from nsexport.model.columns import withheld_note
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations.follow_run import Follower
from nsexport.operations.reports import SyncRunReport
from nsexport.operations.start_run import has_begun
from nsexport.operations.sync_events import announce_sync
from nsexport.operations.sync_runs import SyncFollower
from nsexport.operations.sync_status import report_sync_run
from nsexport.pipeline.runtime import Runtime

_NAMED_AT_ONCE = 2


def run_sync(
    deployment: Deployment,
    sync: Sync,
    start: Callable[[Runtime, Sync], list[Run]],
    *,
    reconciles: bool,
    no_wait: bool,
    as_json: bool,
) -> None:
    runtime, goes_on = deployment.runtime, f"{sync.name} goes on in AWS. `nsexport status {sync.name}` shows it."
    deployment.check_can_run(*sync.exports)
    finish_renames(deployment, *sync.exports)
    started = start(runtime, sync)
    if unfinished := [run.export for run in started if run.is_active and has_begun(run)]:
        tell(f"Carrying on with the unfinished runs of: {', '.join(unfinished)}.", "dim")
    if no_wait:
        show_json(report_sync_run(runtime, sync, [[run] for run in started])) if as_json else show(goes_on)
        return
    try:
        ended = _watch(deployment, sync, started, reconciles=reconciles)
    except KeyboardInterrupt:
        if not deployment.works_unattended:
            raise
        tell(f"Stopped waiting. {goes_on}")
        raise typer.Exit(INTERRUPTED) from None
    finish_posting(deployment, sync.exports)
    # On a stack the sweep sends it.
    if not deployment.works_unattended:
        announce_sync(runtime, sync, list(map(runtime.state_of, sync.exports)))
    _conclude(report_sync_run(runtime, sync, [ended[run.export] for run in started]), as_json=as_json)


def _watch(deployment: Deployment, sync: Sync, started: list[Run], *, reconciles: bool) -> dict[str, list[Run]]:
    with keeping_stdout_for_data(), deployment.working_on(*sync.exports) as upkeep, progress_bar() as bar:
        follower = Follower(deployment.runtime, upkeep, deployment.poll_seconds, deployment.works_unattended)
        runs, task = SyncFollower(deployment.runtime, started, follower, reconciles), bar.add_task(sync.name)
        for active in runs.follow():
            rows = sum(run.round.rows_read for ended in runs.ended.values() for run in ended)
            rows += sum(one.rows_read for one in active)
            busy = [f"{one.activity} {one.run.export}" for one in active if one.activity != "waiting"]
            description = ", ".join([f"{sync.name}: {counted(rows, 'row')}", *busy[:_NAMED_AT_ONCE]])
            bar.update(task, description=description, completed=len(runs.ended), total=len(started))
    return runs.ended


def _conclude(report: SyncRunReport, *, as_json: bool) -> None:
    if as_json:
        show_json(report)
    else:
        is_whole = not any(run.rejected for run in report.exports)
        up_to = f", complete up to {timestamp_text(report.watermark)}" if report.watermark and is_whole else ""
        show(
            f"{report.name}: published {counted(report.rows, 'row')} of {counted(len(report.exports), 'table')}{up_to}."
        )
    if report.absent:
        tell(
            f"Absent from this account, or closed to the role: {', '.join(report.absent)}. "
            "`nsexport doctor` tells what each needs, and `nsexport run TABLE` tries one before its daily turn.",
            "dim",
        )
    if empty := [run.name for run in report.exports if run.source_empty]:
        tell(f"NetSuite shows no row in: {', '.join(empty)}. If there are some, the role may not view them.", "dim")
    if withheld := sorted({column for run in report.exports for column in run.withheld}):
        tell(withheld_note(withheld), "dim")
    if problems := sum(run.problems for run in report.exports):
        tell(
            f"It left {counted(problems, 'problem')}. See `nsexport errors {report.name}`, with the same options.",
            "yellow",
        )
    for line in by_cause(run for one in report.exports for run in (one, *one.reconciling) if run.status != "succeeded"):
        tell(line, "red")
    if report.status != "succeeded":
        tell(report.error or f"Once that is fixed, run `nsexport retry {report.name}`, with the same options.")
        raise typer.Exit(1)
