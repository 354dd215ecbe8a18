"""The documents that `--json` prints. Their fields are part of the public surface."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from nsexport.jobs.job import Job
from nsexport.jobs.job_log import LogLine
from nsexport.jobs.state import Period, Run
from nsexport.model.ports import Blobs
from nsexport.model.problems import Problem

UNWELL = ("failed", "overdue", "delayed", "silent", "differs", "problems")


class JobReport(BaseModel):
    job: str
    kind: str
    state: str
    partition_info: Any
    tries: int
    rows_read: int
    error: str | None
    traceback: str | None


class RunReport(BaseModel):
    name: str
    run: str
    status: str
    # This is "backfill", "repair", "reconcile" or None.
    purpose: str | None
    rows: int
    events: int
    rejected: int
    rounded: int
    withheld: list[str]
    problems: int
    started_at: datetime
    finished_at: datetime | None
    watermark: datetime | None
    source_empty: bool
    error: str | None


class FollowedRunReport(RunReport):
    # These reconciling runs followed it.
    reconciling: list[RunReport]


class SyncRunReport(BaseModel):
    name: str
    status: str
    rows: int
    watermark: datetime | None
    exports: list[FollowedRunReport]
    absent: list[str]
    error: str | None


class OutboxReport(BaseModel):
    waiting: int
    since: datetime
    # This is how the last post failed, while any event waits for another try.
    cause: str | None
    is_delayed: bool


class PassReport(BaseModel):
    ended_at: datetime
    compared: int
    published: int
    removed: int


class BackfillReport(RunReport):
    """Describes the backfill's last run, with the `rows` of them all."""

    runs: list[str]


class RetryReport(RunReport):
    """Describes the last run that `retry` saw through, or else the export's latest."""

    resent: int
    outdated: int
    dead_letters: int
    left_open: dict[str, str]


class RetryAllReport(BaseModel):
    retried: list[str]
    # These failed again, or still have something open.
    unwell: list[str]


class VerdictReport(BaseModel):
    at: datetime
    differences: int
    error: str | None


class RunDetail(RunReport):
    jobs: list[JobReport]
    log: list[LogLine]


class ProblemReport(BaseModel):
    id: str
    run: str
    at: datetime
    kind: str
    subject: str
    cause: str
    record_type: str | None
    record_id: str | None
    link: str | None
    data_url: str | None


class RecentRun(BaseModel):
    status: str
    rows: int


class ExportReport(BaseModel):
    name: str
    sync: str | None
    mode: str
    schedule: str | None
    # This is the worst that applies: "paused", "failed", "overdue", "delayed", "silent", "differs", "problems",
    # "absent", "running", "never run" or "ok".
    health: str
    watermark: datetime | None
    lag_seconds: int | None
    next_run: datetime | None
    open_problems: int
    last_run: RunReport | None
    # The oldest comes first.
    recent: list[RecentRun]
    overdue_since: datetime | None
    verified: VerdictReport | None
    backfill: Period | None
    # This is the last whole pass.
    reconciled: PassReport | None
    # This is why the latest reconciling run failed.
    reconcile_error: str | None
    paused_since: datetime | None
    outbox: OutboxReport | None
    # No run starts while a rename is unfinished or suspected, and this says why.
    stopped: str | None
    problems: list[ProblemReport]


class ExportDetail(ExportReport):
    # The newest comes first.
    runs: list[RunReport]
    blocked: str | None


class ListenerReport(ExportReport):
    last_heard_at: datetime | None
    # This is the time by which `expect_every` called for a message, if that is past.
    silent_since: datetime | None
    # The latest save came from a script with other settings than this file's. It is None until a save tells.
    outdated_settings: bool | None
    waiting_since: datetime | None


class ListenerDetail(ExportDetail, ListenerReport):
    pass


class SyncReport(BaseModel):
    name: str
    schedule: str | None
    # This is the worst of its exports', of which "absent" counts as "ok".
    health: str
    watermark: datetime | None
    lag_seconds: int | None
    next_run: datetime | None
    open_problems: int
    tables: int
    absent: list[str]
    empty: list[str]
    paused_since: datetime | None
    error: str | None


class SyncDetail(SyncReport):
    exports: list[ExportReport]
    blocked: str | None


class RemovedReport(BaseModel):
    name: str
    # This one names it in `renamed_from`, and has yet to take over.
    heir: str | None
    unfinished_run: RunReport | None
    open_problems: int
    waiting_saves: int
    waiting_posts: int


class StatusReport(BaseModel):
    account: str
    blocked: str | None
    syncs: list[SyncReport]
    # These include the exports of each sync.
    exports: list[ExportReport]
    listeners: list[ListenerReport]
    # These are no longer in the file, and have left something open.
    removed: list[RemovedReport]
    warnings: list[str]


def is_unwell(report: StatusReport | SyncDetail | ExportDetail) -> bool:
    parts: Sequence[SyncReport | ExportReport] = (
        [*report.syncs, *report.exports, *report.listeners] if isinstance(report, StatusReport) else [report]
    )
    is_left_open = isinstance(report, StatusReport) and bool(report.removed)
    return is_left_open or report.blocked is not None or any(part.health in UNWELL for part in parts)


def behind_pause(report: ExportReport) -> ExportReport | None:
    """Returns a paused export's report with the health that its pause hides, or None if that needs no person."""
    signs = {
        "failed": report.stopped or report.reconcile_error or (report.last_run and report.last_run.status == "failed"),
        "differs": report.verified and (report.verified.differences or report.verified.error),
        "problems": report.open_problems,
    }
    health = next((health for health, applies in signs.items() if applies), None)
    return report.model_copy(update={"health": health}) if health and report.paused_since else None


def is_cancelled_without_data(report: ExportReport) -> bool:
    has_data = report.watermark or any(run.status == "succeeded" for run in report.recent)
    return not has_data and report.last_run is not None and report.last_run.status == "cancelled"


def report_run(run: Run) -> RunReport:
    return RunReport(
        name=run.export,
        run=run.id,
        status="absent" if run.is_absent and run.status == "succeeded" else run.status,
        purpose=run.purpose,
        rows=run.rows_published,
        events=run.events_sent,
        rejected=run.rejected,
        rounded=run.rounded,
        withheld=run.withheld,
        problems=run.problems,
        started_at=run.started_at,
        finished_at=run.finished_at,
        watermark=run.watermark,
        source_empty=run.source_empty,
        error=run.error,
    )


def report_runs(runs: Sequence[Run]) -> FollowedRunReport:
    """Describes the last of one export's runs that was asked for, with the shares that followed it."""
    last = max((at for at, run in enumerate(runs) if not run.is_share), default=0)
    return FollowedRunReport(**dict(report_run(runs[last])), reconciling=list(map(report_run, runs[last + 1 :])))


def report_job(job: Job) -> JobReport:
    return JobReport(
        job=job.id,
        kind=job.kind,
        state=job.state,
        partition_info=job.partition_info,
        tries=job.tries,
        rows_read=job.rows_read,
        error=job.error,
        traceback=job.traceback,
    )


def report_problem(problem: Problem, blobs: Blobs) -> ProblemReport:
    cause = f"{problem.cause} The reply began: {problem.reply}" if problem.reply else problem.cause
    return ProblemReport.model_validate(dict(problem, cause=cause, data_url=problem.data and blobs.url(problem.data)))
