from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from nsexport.config import Export, Feed, Listener, Sync
from nsexport.config.feeds import feed_named, feeds_of, mode_of
from nsexport.config.schedule import next_triggers
from nsexport.jobs.job import plan_job
from nsexport.jobs.job_log import log_of
from nsexport.jobs.logins import LoginsPausedError, check_login, last_login, pause_in_force
from nsexport.jobs.state import ExportState, Run
from nsexport.model.errors import NoCredentialsError, NsexportError, SecretDeniedError, UsageError
from nsexport.model.rows import timestamp_text
from nsexport.operations.certificate import certificate_warnings
from nsexport.operations.compare_deployed import any_difference
from nsexport.operations.deployed import Deployed, credentials_missing_at, last_deployed
from nsexport.operations.glance import at_a_glance
from nsexport.operations.hearing import hearing
from nsexport.operations.overdue import overdue_since
from nsexport.operations.posting import report_outbox
from nsexport.operations.removed import left_open
from nsexport.operations.reports import (
    ExportDetail,
    ExportReport,
    JobReport,
    ListenerDetail,
    ListenerReport,
    PassReport,
    RecentRun,
    RunDetail,
    RunReport,
    StatusReport,
    SyncDetail,
    VerdictReport,
    report_job,
    report_problem,
    report_run,
)
from nsexport.operations.sync_status import report_sync
from nsexport.operations.verdicts import verdict_on
from nsexport.pipeline.problems import may_have_problems, newest_problems
from nsexport.pipeline.runtime import Runtime

_RUNS_LISTED = 20
_PROBLEMS_LISTED = 100
_PROBLEMS_COUNTED = 10_000
_SWEEP_IS_LATE_AFTER = timedelta(minutes=5)


def overall_status(runtime: Runtime, *, unattended: bool = False) -> StatusReport:
    runtime = at_a_glance(runtime)
    deployed = last_deployed(runtime)
    exports = _report_exports(runtime, deployed, list(runtime.config.exports))
    # A listener needs no credentials, and a loader may not.
    feeds = runtime.config.feeds
    logs_in = not feeds or any(isinstance(feed, Export) and not feed.loader for feed in feeds)
    return StatusReport(
        account=runtime.config.netsuite.account,
        blocked=_why_blocked(runtime, unattended) if logs_in else None,
        syncs=[
            report_sync(runtime, sync, [report for report in exports if report.sync == sync.name])
            for sync in runtime.config.syncs.values()
        ],
        exports=exports,
        listeners=[_report_listener(runtime, deployed, listener) for listener in runtime.config.listeners.values()],
        removed=left_open(runtime),
        warnings=(_warnings(runtime, deployed) if unattended else []) + certificate_warnings(runtime),
    )


def sync_status(runtime: Runtime, sync: Sync, *, unattended: bool = False) -> SyncDetail:
    runtime = at_a_glance(runtime)
    reports = _report_exports(runtime, last_deployed(runtime), list(sync.exports))
    return SyncDetail(
        **dict(report_sync(runtime, sync, reports)), exports=reports, blocked=_why_blocked(runtime, unattended)
    )


def _report_exports(runtime: Runtime, deployed: Deployed, names: list[str]) -> list[ExportReport]:
    return list(runtime.read_each(names, lambda name: _report_export(runtime, deployed, runtime.config.exports[name])))


def export_status(runtime: Runtime, name: str, *, unattended: bool = False, runs: int = _RUNS_LISTED) -> ExportDetail:
    deployed = last_deployed(runtime)
    feed = feed_named(runtime.config, name)
    if isinstance(feed, Listener):
        heard = _report_listener(runtime, deployed, feed)
        return ListenerDetail(**dict(heard), runs=_latest_runs(runtime, heard, runs), blocked=None)
    report = _report_export(runtime, deployed, feed)
    blocked = None if "loader" in feed.functions else _why_blocked(runtime, unattended)
    return ExportDetail(**dict(report), runs=_latest_runs(runtime, report, runs), blocked=blocked)


def _latest_runs(runtime: Runtime, report: ExportReport, most: int) -> list[RunReport]:
    if report.last_run is None:
        return []
    earlier = runtime.history(report.name).scan(after=report.last_run.run, descending=True)
    return [report.last_run, *map(report_run, islice(earlier, most - 1))]


def run_status(runtime: Runtime, name: str, run_id: str) -> RunDetail:
    run = find_run(runtime, feed_named(runtime.config, name).name, run_id)
    jobs = list(runtime.jobs(run).scan()) or [plan_job()]
    return RunDetail(**dict(report_run(run)), jobs=[report_job(job) for job in jobs], log=list(log_of(runtime, run)))


def jobs_of(runtime: Runtime, run: Run, after: str | None, *, only_errors: bool) -> Iterator[JobReport]:
    jobs = runtime.jobs(run).scan(after=after)
    return (report_job(job) for job in jobs if job.error or not only_errors)


def find_run(runtime: Runtime, name: str, run_id: str) -> Run:
    """It may be a run of an earlier name."""
    state = runtime.state_of(name)
    if run_id:
        for each in state.names:
            run = (state if each == name else runtime.state_of(each)).run
            if run := run if run and run.id == run_id else runtime.history(each).get(run_id):
                return run
    raise UsageError(f"{name} has no run {run_id!r}. `nsexport status {name}` lists its runs.")


def _report_listener(runtime: Runtime, deployed: Deployed, listener: Listener) -> ListenerReport:
    report = ListenerReport(**dict(_report_export(runtime, deployed, listener)), **hearing(runtime, listener)._asdict())
    report.lag_seconds = _seconds_since(runtime, report.waiting_since) or 0
    if report.silent_since and report.health not in ("paused", "failed", "overdue", "delayed"):
        report.health = "silent"
    return report


def _report_export(runtime: Runtime, deployed: Deployed, export: Feed) -> ExportReport:
    state, overdue, now = runtime.state_of(export.name), None, runtime.clock.now()
    if export.name in deployed.exports:
        overdue = overdue_since(deployed.exports[export.name], state, credentials_missing_at(runtime), now)
    verdict = verdict_on(runtime, export.name)
    problems = newest_problems(runtime, export.name) if may_have_problems(state) else iter(())
    listed = [report_problem(problem, runtime.blobs) for problem in islice(problems, _PROBLEMS_LISTED)]
    outbox = report_outbox(runtime, export.name)
    signs = {
        "paused": state.paused_at,
        "failed": state.is_failing,
        "overdue": overdue,
        "delayed": outbox and outbox.is_delayed,
        "differs": verdict.is_bad(now),
        "problems": listed,
        "absent": state.absent_at,
        "running": state.run and state.run.is_active,
        # A first run that was cancelled has published nothing.
        "never run": state.run is None or (state.run.status == "cancelled" and state.last_success_at is None),
    }
    return ExportReport(
        name=export.name,
        sync=export.sync if isinstance(export, Export) else None,
        mode=mode_of(export),
        schedule=export.schedule if isinstance(export, Export) else None,
        health=next((health for health, applies in signs.items() if applies), "ok"),
        watermark=state.bookmark.watermark,
        lag_seconds=_seconds_since(runtime, state.bookmark.watermark),
        next_run=_next_run(export, state, now) if isinstance(export, Export) else None,
        open_problems=len(listed) + sum(1 for _ in islice(problems, _PROBLEMS_COUNTED - _PROBLEMS_LISTED)),
        last_run=report_run(state.run) if state.run else None,
        recent=[RecentRun(status=status, rows=rows) for status, rows in state.recent_runs],
        overdue_since=overdue,
        verified=VerdictReport(**dict(verdict)) if verdict.at and verdict.at <= now else None,
        backfill=state.backfill,
        reconciled=PassReport(**dict(ended)) if (ended := state.bookmark.reconciled) else None,
        paused_since=state.paused_at,
        outbox=outbox,
        reconcile_error=state.reconcile_error,
        stopped=state.stopped.cause if state.stopped else None,
        problems=listed,
    )


def _seconds_since(runtime: Runtime, instant: datetime | None) -> int | None:
    return None if instant is None else max(int((runtime.clock.now() - instant).total_seconds()), 0)


def _next_run(export: Export, state: ExportState, now: datetime) -> datetime | None:
    if export.schedule is None or state.paused_at:
        return None
    # A rate counts from its last trigger.
    after_last = next_triggers(export.schedule, export.timezone, state.last_trigger or now, 1)
    upcoming = [time for time in after_last if time > now] or next_triggers(export.schedule, export.timezone, now, 1)
    return next(iter(upcoming), None)


def _warnings(runtime: Runtime, deployed: Deployed) -> list[str]:
    if deployed.swept_at is None:
        return ["The sweep has not run yet. It is due a minute after the deploy; if that is past, look in its log."]
    names = feeds_of(runtime.config) | deployed.exports
    warnings = [found for name in names if (found := any_difference(runtime.config, deployed, name))]
    if runtime.clock.now() - deployed.swept_at > _SWEEP_IS_LATE_AFTER:
        warnings.append(
            f"The sweep last ran at {timestamp_text(deployed.swept_at)}. Check its schedule and the sweep Lambda's log."
        )
    return warnings


def _why_blocked(runtime: Runtime, unattended: bool) -> str | None:
    try:
        check_login(runtime)
    except (NoCredentialsError, LoginsPausedError) as error:
        return str(error)
    except SecretDeniedError:
        return pause_in_force(runtime) or _last_seen_without_credentials(runtime)
    except NsexportError as error:
        # Whoever looks at a folder need not hold the credentials that the runs use. A stack has but one secret.
        return str(error) if unattended else pause_in_force(runtime)
    return None


def _last_seen_without_credentials(runtime: Runtime) -> str | None:
    missing_at = credentials_missing_at(runtime)
    if missing_at is None or last_login(runtime).fingerprint:
        return None
    return f"As of the trigger at {timestamp_text(missing_at)}: {NoCredentialsError()}"
