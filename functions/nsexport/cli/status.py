from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

import orjson
from typer import Argument, Exit, Option

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local
from nsexport.cli.outcomes import by_cause
from nsexport.cli.terminal import LOG_STYLES, show, show_json, show_table
from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations.reports import (
    ExportDetail,
    ExportReport,
    ListenerReport,
    ProblemReport,
    RemovedReport,
    RunDetail,
    StatusReport,
    SyncDetail,
    SyncReport,
    is_unwell,
)
from nsexport.operations.status import export_status, overall_status, run_status, sync_status

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"))


def status(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="List this sync's tables, or this export's or listener's runs.")
    ] = None,
    run: Annotated[str | None, Option("--run", metavar="ID", help="List this run's jobs.")] = None,
    check: Annotated[bool, Option("--check", help="Exit with 1 if anything is unwell.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    as_json: AsJson = False,
) -> None:
    """Show every sync, export and listener, the tables or runs of one, or one run's jobs.

    Example: nsexport status customers --run 20260302T101500Z-0007 --local out
    """
    if name is None and run is not None:
        raise UsageError("--run needs the export's name too: nsexport status NAME --run ID")
    if check and run is not None:
        raise UsageError("--check judges an export, and --run shows one run of it. Pass one of them.")
    with open_deployment(config, env, local) as deployment:
        runtime, unattended = deployment.runtime, deployment.works_unattended
        report: StatusReport | SyncDetail | ExportDetail
        if name is None:
            (show_json if as_json else _show_overall)(report := overall_status(runtime, unattended=unattended))
        elif run is not None:
            (show_json if as_json else _show_jobs)(run_status(runtime, name, run))
        elif sync := runtime.config.syncs.get(name):
            (show_json if as_json else _show_sync)(report := sync_status(runtime, sync, unattended=unattended))
        else:
            (show_json if as_json else show_runs)(report := export_status(runtime, name, unattended=unattended))
    if check and is_unwell(report):
        raise Exit(1)


def _show_overall(report: StatusReport) -> None:
    if report.syncs:
        _show_syncs(report.syncs)
    exports = [export for export in report.exports if export.sync is None]
    if exports or not (report.listeners or report.syncs):
        show_table(
            ["Export", "Health", "Lag", "Last run", "Rows", "Next run", "Problems"],
            [(*_outcome(one), _next_run(one), one.open_problems) for one in exports],
        )
    if report.listeners:
        show_table(
            ["Listener", "Health", "Lag", "Last run", "Rows", "Last heard", "Problems"],
            [(*_outcome(one), _minute(one.last_heard_at) or "never", one.open_problems) for one in report.listeners],
        )
    _show_troubles([*report.exports, *report.listeners])
    for listener in report.listeners:
        _show_hearing(listener)
    for removed in report.removed:
        _show_removed(removed)
    for warning in report.warnings:
        show(warning, "yellow")
    if report.blocked:
        show(report.blocked, "red")


def _show_removed(removed: RemovedReport) -> None:
    name, run = removed.name, removed.unfinished_run
    counts = {
        "problem": removed.open_problems,
        "unpublished save": removed.waiting_saves,
        "unposted event": removed.waiting_posts,
    }
    parts = [f"the {run.status} run {run.run}"] if run else []
    parts += [counted(count, noun) for noun, count in counts.items() if count]
    command = "cancel" if run and run.status != "failed" else "resolve"
    remedy = f"Put it back, name it in another's `renamed_from`, or give that up with `nsexport {command} {name}`."
    then = f"{removed.heir} takes over before its first run." if removed.heir else remedy
    show(f"{name}: is not in this file, and has left {' and '.join(parts)}. {then}", "yellow")


def _show_syncs(syncs: Sequence[SyncReport]) -> None:
    show_table(
        ["Sync", "Health", "Lag", "Tables", "Absent", "Empty", "Next run", "Problems"],
        [
            (
                one.name,
                one.health,
                _span(one.lag_seconds),
                one.tables,
                len(one.absent),
                len(one.empty),
                _next_run(one),
                one.open_problems,
            )
            for one in syncs
        ],
    )
    for sync in syncs:
        if sync.paused_since:
            show(f"{sync.name}: paused, wholly or in part, since {timestamp_text(sync.paused_since)}.", "yellow")
        if sync.error:
            show(f"{sync.name}: {sync.error}", "red")


def _show_sync(report: SyncDetail) -> None:
    _show_syncs([report])
    show_table(
        ["Export", "Health", "Lag", "Rows", "Reconciled", "Differed", "Problems"],
        [
            (
                one.name,
                one.health,
                _span(one.lag_seconds),
                one.last_run and one.last_run.rows,
                *_last_pass(one),
                one.open_problems,
            )
            for one in report.exports
        ],
    )
    _show_troubles(report.exports)
    if report.blocked:
        show(report.blocked, "red")


def _last_pass(export: ExportReport) -> tuple[object, object]:
    last = export.reconciled
    return last and _minute(last.ended_at), last and last.published + last.removed


def _show_troubles(exports: Sequence[ExportReport]) -> None:
    for line in by_cause(one.last_run for one in exports if one.last_run and one.last_run.status == "failed"):
        show(line, "red")
    for export in exports:
        if export.problems:
            latest = timestamp_text(export.problems[0].at)
            show(
                f"{export.name}: has problems, the latest from {latest}. `nsexport errors {export.name}` lists them.",
                "red",
            )
        # A sync tells of these once, for all of its tables.
        if export.sync is None:
            _show_pass(export)
            _show_pause(export)
        _show_notices(export)


def _show_pass(export: ExportReport) -> None:
    if last := export.reconciled:
        show(
            f"{export.name}: reconciled at {timestamp_text(last.ended_at)}. Of {last.compared:,} rows, "
            f"{last.published:,} were missing or differed, and {last.removed:,} more had vanished.",
            "dim",
        )


def _show_pause(export: ExportReport) -> None:
    if export.paused_since:
        show(f"{export.name}: paused since {timestamp_text(export.paused_since)}.", "yellow")


def _next_run(report: ExportReport | SyncReport) -> str:
    return _minute(report.next_run) or ("paused" if report.paused_since else "by hand")


def _outcome(export: ExportReport) -> tuple[object, ...]:
    last = export.last_run
    return export.name, export.health, _span(export.lag_seconds), last and _minute(last.started_at), last and last.rows


def _minute(instant: datetime | None) -> str | None:
    return None if instant is None else f"{instant.astimezone(UTC):%b %d %H:%MZ}"


def _span(seconds: int | None) -> str | None:
    if seconds is None:
        return None
    length, unit = next(((length, unit) for length, unit in _UNITS if seconds >= 2 * length), (1, "s"))
    return f"{seconds // length}{unit}"


def _show_hearing(listener: ListenerReport) -> None:
    name = listener.name
    if listener.waiting_since:
        show(f"{name}: messages wait in the inbox, the oldest since {timestamp_text(listener.waiting_since)}.")
    if listener.silent_since:
        show(
            f"{name}: silent. A webhook was expected by {timestamp_text(listener.silent_since)}. "
            "In NetSuite, check the script's deployments, its log and its outbox.",
            "red",
        )
    if listener.outdated_settings:
        show(
            f"{name}: NetSuite runs an outdated copy of its settings. "
            "Write the project again with `nsexport suitescript`, and deploy it.",
            "yellow",
        )


def _show_notices(export: ExportReport) -> None:
    if outbox := export.outbox:
        waiting = f"{counted(outbox.waiting, 'event')} to be posted, the oldest since {timestamp_text(outbox.since)}."
        show(f"{export.name}: {waiting} {outbox.cause or ''}", "red" if outbox.is_delayed else "")
    if export.stopped:
        show(export.stopped, "red")
    if export.reconcile_error and export.reconcile_error != (export.last_run and export.last_run.error):
        show(f"{export.name}: reconciling failed. {export.reconcile_error}", "red")
    if period := export.backfill:
        show(f"{export.name}: a backfill has got to {timestamp_text(period.done_to)}, of {timestamp_text(period.end)}.")
    if (verdict := export.verified) and (verdict.differences or verdict.error):
        found = verdict.error or f"{verdict.differences:,} rows differ. `nsexport verify {export.name}` lists them."
        show(f"{export.name}: verified at {timestamp_text(verdict.at)}: {found}", "red")
    if export.overdue_since:
        show(f"{export.name}: overdue. A run should have succeeded by {timestamp_text(export.overdue_since)}.", "red")


def show_runs(report: ExportDetail) -> None:
    headings = ["Run", "Status", "Rows", "Finished"] + ([] if isinstance(report, ListenerReport) else ["Watermark"])
    rows = [
        (run.run, " ".join(filter(None, (run.purpose, run.status))), run.rows, run.finished_at, run.watermark)
        for run in report.runs
    ]
    show_table(headings, [row[: len(headings)] for row in rows])
    for run in report.runs:
        if run.error:
            show(f"{run.run}: {run.error}", "red")
    for problem in report.problems:
        _show_problem(problem)
    _show_pass(report)
    _show_pause(report)
    _show_notices(report)
    if isinstance(report, ListenerReport):
        heard = timestamp_text(report.last_heard_at) if report.last_heard_at else "never"
        show(f"{report.name}: last heard from: {heard}")
        _show_hearing(report)
    if report.blocked:
        show(report.blocked, "red")


def _show_problem(problem: ProblemReport) -> None:
    what = " ".join(filter(None, (problem.subject, problem.record_type, problem.record_id)))
    show(f"{problem.run}: {what}: {problem.cause}", "red")
    for label, url in (("Record", problem.link), ("Data", problem.data_url)):
        if url:
            show(f"  {label}: {url}")


def _show_jobs(report: RunDetail) -> None:
    show(f"{report.name}: run {report.run}, {report.status}")
    show_table(
        ["Job", "State", "Tries", "Rows read", "Partition"],
        [
            (job.job, job.state, job.tries, job.rows_read, orjson.dumps(job.partition_info).decode())
            if job.kind == "read"
            else (job.job, job.state, job.tries, None, None)
            for job in report.jobs
        ],
    )
    for line in report.log:
        show(f"{timestamp_text(line.at)} {line.job} {line.level}: {line.message}", LOG_STYLES[line.level])
    for job in report.jobs:
        if job.error:
            show(f"{job.job}: {job.error}", "red")
        if job.traceback:
            show(job.traceback)
