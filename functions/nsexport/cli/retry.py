from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

import typer

from nsexport.cli.deployment import Deployment, open_deployment
from nsexport.cli.options import (
    DEFAULT_CONFIG,
    AnyName,
    AsJson,
    ConfigFile,
    Environment,
    Every,
    Local,
    NoWait,
    OfProblem,
    OfRun,
    WriteBack,
    check_may_leave,
    check_may_write_back,
)
from nsexport.cli.outcomes import conclude
from nsexport.cli.posting import finish_posting
from nsexport.cli.renaming import finish_renames
from nsexport.cli.run_sync import run_sync
from nsexport.cli.terminal import keeping_stdout_for_data, show, show_json, tell, user_name
from nsexport.cli.watching import INTERRUPTED, leave, see_to_the_end
from nsexport.config import Export
from nsexport.config.feeds import feed_named, table_of
from nsexport.jobs.runs import check_not_paused
from nsexport.jobs.state import Run
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.words import counted
from nsexport.operations.pause import feeds_meant
from nsexport.operations.posting import report_outbox, try_posting_now
from nsexport.operations.reports import UNWELL, RetryAllReport, RetryReport, report_run
from nsexport.operations.retry_problems import Retrial, retry_problems, retry_unfinished, runs_for
from nsexport.operations.selection import is_message_of, select
from nsexport.operations.status import overall_status
from nsexport.operations.sync_runs import retry_sync
from nsexport.pipeline.problems import key_of, newest_problems


def retry(
    name: AnyName = None,
    every: Every = False,
    run: OfRun = None,
    problem: OfProblem = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    no_wait: NoWait = False,
    as_json: AsJson = False,
    write_back: WriteBack = False,
) -> None:
    """Carry a failed run on from its checkpoints, and try problems and dead letters again.

    Example: nsexport retry customers --local out
    """
    check_may_leave(local, no_wait=no_wait)
    with open_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        names = feeds_meant(runtime.config, name, every=every)
        if name in names:
            check_may_write_back(feed_named(runtime.config, names[0]), local, write_back=write_back)
            if not _retry_one(deployment, names[0], run, problem, no_wait=no_wait, as_json=as_json):
                raise typer.Exit(1)
            return
        if run is not None or problem is not None:
            raise UsageError("--run and --problem are of one export or listener. Name it.")
        if sync := runtime.config.syncs.get(name or ""):
            reconciles = not deployment.works_unattended
            run_sync(deployment, sync, retry_sync, reconciles=reconciles, no_wait=no_wait, as_json=as_json)
        with keeping_stdout_for_data() if as_json else nullcontext():
            report = _retry_each(deployment, names, local, no_wait=no_wait, write_back=write_back)
    if every:
        done = f"Retried: {', '.join(report.retried)}." if report.retried else "Nothing needed another try."
        show_json(report) if as_json else show(done)
    if report.unwell:
        tell(f"These still need attention: {', '.join(report.unwell)}.", "red")
        raise typer.Exit(1)


def _retry_each(
    deployment: Deployment, names: list[str], local: Path | None, *, no_wait: bool, write_back: bool
) -> RetryAllReport:
    """One that fails again holds back no other. One that is paused, or merely at work, is left alone."""
    runtime, report = deployment.runtime, RetryAllReport(retried=[], unwell=[])
    has_letters = deployment.count_dead_letters() > 0
    for name in [name for name in names if not runtime.state_of(name).paused_at]:
        state = runtime.state_of(name)
        if not (state.failing or state.stopped or any(newest_problems(runtime, name)) or report_outbox(runtime, name)):
            if has_letters and deployment.take_dead_letters(is_message_of(name), send_again=True):
                report.retried.append(name)
            continue
        report.retried.append(name)
        try:
            check_may_write_back(feed_named(runtime.config, name), local, write_back=write_back)
            is_well = _retry_one(deployment, name, None, None, no_wait=no_wait, as_json=False)
        except NsexportError as error:
            tell(str(error), "red")
            is_well = False
        except typer.Exit as leaving:
            if leaving.exit_code == INTERRUPTED:
                raise
            is_well = leaving.exit_code == 0
        if not is_well:
            report.unwell.append(name)
    if not no_wait:
        status = overall_status(runtime)
        left = [one.name for one in (*status.exports, *status.listeners) if one.health in UNWELL]
        report.unwell = [name for name in names if name in left or name in report.unwell]
    return report


def _retry_one(
    deployment: Deployment, name: str, run: str | None, problem: str | None, *, no_wait: bool, as_json: bool
) -> bool:
    """Returns False if something stays open. It exits if a run fails."""
    runtime, began = deployment.runtime, deployment.runtime.clock.now()
    deployment.check_can_run(name)
    feed = feed_named(runtime.config, name)
    has_waited = finish_renames(deployment, name)
    check_not_paused(runtime.state_of(name), table_of(feed))
    selection, finish = select(runtime, name, run, problem), _finisher(deployment, no_wait=no_wait, as_json=as_json)
    letters = deployment.take_dead_letters(is_message_of(name), send_again=True) if selection.is_everything else 0
    if not (try_posting_now(runtime, feed) or selection.unfinished or selection.problems or letters or has_waited):
        remedy = f" Start a run with `nsexport run {name}`." if isinstance(feed, Export) else ""
        raise NsexportError(f"{table_of(feed)}: no run is failed or unfinished, and no problem is open.{remedy}")
    last = finish(retry_unfinished(runtime, selection.unfinished, user_name())) if selection.unfinished else None
    # That run may have settled some, and those that it has just made would only come again.
    chosen = [one for one in select(runtime, name, None, None).problems if one in selection.problems]
    retrial = retry_problems(runtime, feed, chosen, user_name())
    try_posting_now(runtime, feed)
    last = _run_for(deployment, name, retrial, finish) or last
    is_posted = no_wait or _see_posted(deployment, name, retrial, began)
    _tell_of(retrial, letters)
    if as_json and (latest := last or runtime.state_of(name).run):
        counts = {"resent": retrial.resent, "outdated": retrial.outdated, "dead_letters": letters}
        show_json(RetryReport(**dict(report_run(latest)), **counts, left_open=retrial.left))
    elif last:
        conclude(last, as_json=False)
    return is_posted and not retrial.left


def _see_posted(deployment: Deployment, name: str, retrial: Retrial, began: datetime) -> bool:
    finish_posting(deployment, [name], waits_on_stack=True)
    posted = set(retrial.posted)
    left = [problem for problem in newest_problems(deployment.runtime, name) if key_of(problem) in posted]
    retrial.left |= {problem.id: f"The target has not taken it. {problem.cause}" for problem in left}
    retrial.resent += len(posted) - len(left)
    is_refused = any(one.destination and one.at >= began for one in newest_problems(deployment.runtime, name))
    return not is_refused and report_outbox(deployment.runtime, name) is None


def _finisher(deployment: Deployment, *, no_wait: bool, as_json: bool) -> Callable[[Run], Run]:
    def finish(run: Run) -> Run:
        if no_wait:
            leave(run, as_json=as_json)
            raise typer.Exit
        if (run := see_to_the_end(deployment, run)).status != "succeeded":
            conclude(run, as_json=as_json)
        return run

    return finish


def _run_for(deployment: Deployment, name: str, retrial: Retrial, finish: Callable[[Run], Run]) -> Run | None:
    ended = list(map(finish, runs_for(deployment.runtime, name, retrial)))
    for problem in newest_problems(deployment.runtime, name):
        if key_of(problem) in retrial.repair.problems:
            retrial.left[problem.id] = "NetSuite no longer shows its record. If that was deleted, resolve it."
    return ended[-1] if ended else None


def _tell_of(retrial: Retrial, letters: int) -> None:
    for count, noun, what in (
        (letters, "dead letter", "Queued again"),
        (retrial.resent, "event", "Sent again"),
        (retrial.outdated, "row", "Dismissed, as a newer version has come"),
    ):
        if count:
            tell(f"{what}: {counted(count, noun)}.")
    for id_, why in retrial.left.items():
        tell(f"Problem {id_} stays open. {why}", "red")
