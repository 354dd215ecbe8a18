"""The overview, and the pages of a sync, an export and a run."""

from itertools import islice

from flask import Blueprint, render_template, request
from werkzeug.exceptions import NotFound

from nsexport.config import Feed
from nsexport.config.feeds import feeds_of
from nsexport.console.site import person, runtime, site
from nsexport.jobs.job_log import log_of
from nsexport.model.errors import NsexportError, UsageError
from nsexport.operations.follow_run import Follower
from nsexport.operations.reports import UNWELL, behind_pause, is_cancelled_without_data, is_unwell, report_run
from nsexport.operations.status import export_status, find_run, jobs_of, overall_status, sync_status
from nsexport.operations.tables import report_table

pages = Blueprint("exports", __name__)

_RUNS_CHARTED, _JOBS_IN_A_PAGE, _LINES_OF_LOG = 60, 100, 500


def feed_or_404(name: str) -> Feed:
    if (feed := feeds_of(site().config).get(name)) is None:
        raise NotFound("The configuration file has no export or listener of that name.")
    return feed


@pages.get("/")
def overview() -> str:
    status = overall_status(runtime(), unattended=site().works_unattended)
    reports = [behind_pause(report) or report for report in (*status.exports, *status.listeners)]
    unwell = [report for report in reports if report.health in UNWELL]
    unwell.sort(key=lambda report: UNWELL.index(report.health))
    return render_template(
        "overview.html",
        status=status,
        unwell=unwell,
        is_unwell=bool(unwell) or is_unwell(status),
        cancelled=sum(map(is_cancelled_without_data, status.exports)),
    )


@pages.get("/exports/<name>")
def export(name: str) -> str:
    if sync := site().config.syncs.get(name):
        detail = sync_status(runtime(), sync, unattended=site().works_unattended)
        detail.exports.sort(key=lambda report: (report.health not in UNWELL, report.health == "absent", report.name))
        return render_template("sync.html", sync=sync, report=detail)
    feed, table, table_error = feed_or_404(name), None, None
    report = export_status(runtime(), name, unattended=site().works_unattended, runs=_RUNS_CHARTED)
    # A refresh leaves the columns as they are, so it spares the catalog.
    if "table" in feed.to and "HX-Request" not in request.headers:
        try:
            with site().explained():
                table = report_table(runtime(), name)
        except NsexportError as error:
            table_error = str(error)
    return render_template(
        "export.html", feed=feed, report=report, behind_pause=behind_pause(report), table=table, table_error=table_error
    )


@pages.get("/exports/<name>/runs/<run_id>")
def run(name: str, run_id: str) -> str:
    try:
        found = find_run(runtime(), name, run_id)
    except UsageError:
        raise NotFound("There is no such run. It may be older than its export's `keep`.") from None
    progress = Follower(runtime(), lambda: None, 0, is_patient=True).progress_of(found)
    all_jobs = jobs_of(runtime(), found, request.args.get("after"), only_errors="errors" in request.args)
    jobs = list(islice(all_jobs, _JOBS_IN_A_PAGE + 1))
    has_log = found.traits.runs_user_code and person().is_operator
    log = list(islice(log_of(runtime(), found), _LINES_OF_LOG + 1)) if has_log else []
    return render_template(
        "run.html",
        name=name,
        progress=progress,
        report=report_run(progress.run),
        jobs=jobs[:_JOBS_IN_A_PAGE],
        has_more_jobs=len(jobs) > _JOBS_IN_A_PAGE,
        log=log[:_LINES_OF_LOG],
        has_more_log=len(log) > _LINES_OF_LOG,
    )
