from collections.abc import Callable

import typer

from nsexport.cli.deployment import Deployment, open_deployment
from nsexport.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigFile,
    Environment,
    Local,
    Name,
    NoWait,
    OfProblem,
    OfRun,
    WriteBack,
)
from nsexport.cli.run_sync import run_sync
from nsexport.cli.terminal import counted, show_json, tell
from nsexport.cli.watching import check_may_leave, check_may_write_back, conclude, leave, see_to_the_end
from nsexport.config import Export
from nsexport.config.feeds import feed_named, table_of
from nsexport.jobs.state import Run
from nsexport.model.errors import NsexportError
from nsexport.operations.deliver_saves import sweep_inbox
from nsexport.operations.reports import RetryReport, report_run
from nsexport.operations.retry_problems import Retrial, retry_problems
from nsexport.operations.selection import is_message_of, select
from nsexport.operations.start_run import ready_by_hand, retry_run, start_by_hand
from nsexport.operations.sync_runs import retry_sync
from nsexport.pipeline.problems import key_of, newest_problems
from nsexport.pipeline.requests import start_repair


def retry(
    name: Name,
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
        if (sync := runtime.config.syncs.get(name)) and run is None and problem is None:
            reconciles = not deployment.works_unattended
            run_sync(deployment, sync, retry_sync, reconciles=reconciles, no_wait=no_wait, as_json=as_json)
            return
        deployment.check_can_run(name)
        feed = feed_named(runtime.config, name)
        check_may_write_back(feed, local, write_back=write_back)
        selection, finish = select(runtime, name, run, problem), _finisher(deployment, no_wait=no_wait, as_json=as_json)
        letters = deployment.take_dead_letters(is_message_of(name), send_again=True) if selection.is_everything else 0
        if not (selection.unfinished or selection.problems or letters):
            remedy = f" Start a run with `nsexport run {name}`." if isinstance(feed, Export) else ""
            raise NsexportError(f"{table_of(feed)}: no run is failed or unfinished, and no problem is open.{remedy}")
        last = finish(retry_run(runtime, name)) if selection.unfinished else None
        # That run may have settled some, and those that it has just made would only come again.
        chosen = [one for one in select(runtime, name, None, None).problems if one in selection.problems]
        retrial = retry_problems(runtime, feed, chosen)
        last = _run_for(deployment, name, retrial, finish) or last
        latest = last or runtime.state_of(name).run
    _tell_of(retrial, letters)
    if as_json and latest:
        counts = {"resent": retrial.resent, "outdated": retrial.outdated, "dead_letters": letters}
        show_json(RetryReport(**dict(report_run(latest)), **counts, left_open=retrial.left))
    elif last:
        conclude(last, as_json=False)
    if retrial.left:
        raise typer.Exit(1)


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
    runtime, last = deployment.runtime, None
    if retrial.requeued:
        sweep_inbox(runtime, runtime.config.listener(name))
        if started := runtime.state_of(name).run:
            last = finish(started)
    if retrial.repair.problems:
        run, is_ours = start_repair(runtime, ready_by_hand(runtime, name), retrial.repair)
        if not is_ours:
            # It could publish a newer version of a row than the one that was stored.
            raise NsexportError(f"exports.{name}: run {run.id} is unfinished. Retry the problems when it has ended.")
        last = finish(run)
        for problem in newest_problems(runtime, name):
            if key_of(problem) in retrial.repair.problems:
                retrial.left[problem.id] = "NetSuite no longer shows its record. If that was deleted, resolve it."
    return finish(start_by_hand(runtime, name)) if retrial.needs_plain_run else last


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
