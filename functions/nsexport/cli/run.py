from functools import partial
from typing import Annotated

from typer import Argument, Option

from nsexport.cli.backfill import backfill
from nsexport.cli.deployment import Deployment, open_deployment
from nsexport.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigFile,
    Environment,
    Local,
    NoWait,
    WriteBack,
    check_may_leave,
    check_may_write_back,
)
from nsexport.cli.outcomes import tell_outcome
from nsexport.cli.posting import finish_posting
from nsexport.cli.renaming import finish_renames
from nsexport.cli.run_sync import run_sync
from nsexport.cli.terminal import show_json
from nsexport.cli.watching import leave, see_to_the_end
from nsexport.config import Config, load_config
from nsexport.jobs.state import Run
from nsexport.model.errors import UsageError
from nsexport.operations.reports import report_runs
from nsexport.operations.start_run import start_by_hand, start_full_load, start_pass
from nsexport.operations.sync_runs import start_sync_by_hand
from nsexport.pipeline.requests import start_reconciling


def run(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="An export or a sync. By default the only sync.")
    ] = None,
    first: Annotated[str | None, Option("--from", metavar="DAY", help="Reload the changes from this day on.")] = None,
    last: Annotated[str | None, Option("--to", metavar="DAY", help="Up to and including this day.")] = None,
    full: Annotated[bool, Option("--full", help="Load everything again, and start the current state from it.")] = False,
    accept_lost_access: Annotated[
        bool,
        Option("--accept-lost-access", help="Load in full, without the subsidiaries and books that the role has lost."),
    ] = False,
    drop_rejected: Annotated[
        bool, Option("--drop-rejected", help="Load in full, and keep no earlier version of a rejected row.")
    ] = False,
    reconcile: Annotated[
        bool, Option("--reconcile", help="Compare every row with NetSuite now, and publish what differs.")
    ] = False,
    accept_removals: Annotated[
        bool, Option("--accept-removals", help="Reconcile, even if that removes over a tenth of the table.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    no_wait: NoWait = False,
    as_json: AsJson = False,
    write_back: WriteBack = False,
) -> None:
    """Run a sync or an export now and wait for it. An unfinished run is carried on instead.

    Example: nsexport run customers --local out
    """
    full, reconcile = full or accept_lost_access or drop_rejected, reconcile or accept_removals
    is_backfill = first is not None or last is not None
    if full and is_backfill:
        raise UsageError("--full loads everything, and --from a period. Pass one of them.")
    if reconcile and (full or is_backfill):
        raise UsageError("--reconcile publishes what differs, and --full and --from all that they read. Pass one.")
    name = name or _only_sync(load_config(config, env))
    if is_backfill:
        backfill(name, (first, last), config, env, local, no_wait=no_wait, as_json=as_json)
        return
    check_may_leave(local, no_wait=no_wait)
    with open_deployment(config, env, local) as deployment:
        runtime, reconciles = deployment.runtime, reconcile or not deployment.works_unattended
        if (sync := runtime.config.syncs.get(name)) and not (drop_rejected or accept_removals):
            start = partial(start_sync_by_hand, full=full, accept_lost_access=accept_lost_access, reconcile=reconcile)
            run_sync(deployment, sync, start, reconciles=reconciles, no_wait=no_wait, as_json=as_json)
            return
        deployment.check_can_run(name)
        check_may_write_back(runtime.config.export(name), local, write_back=write_back)
        finish_renames(deployment, name)
        if full:
            started = start_full_load(runtime, name, accept_lost_access=accept_lost_access, drop_rejected=drop_rejected)
        elif reconcile:
            started = start_pass(runtime, name, accept_removals=accept_removals)
        else:
            started = start_by_hand(runtime, name)
        if no_wait:
            leave(started, as_json=as_json)
            return
        ended = _with_what_follows(deployment, started, reconciles=reconciles)
        finish_posting(deployment, [name])
    _conclude(ended, as_json=as_json)


def _conclude(ended: list[Run], *, as_json: bool) -> None:
    if as_json:
        show_json(report_runs(ended))
    for one in ended:
        if one.rows or one.status != "succeeded" or not one.is_share:
            tell_outcome(one, as_json=as_json)


def _only_sync(config: Config) -> str:
    if len(config.syncs) != 1:
        raise UsageError("Without NAME, `run` needs a file with exactly one sync. Name an export or a sync.")
    return next(iter(config.syncs))


def _with_what_follows(deployment: Deployment, started: Run, *, reconciles: bool) -> list[Run]:
    """A stack's sweep starts the share that a poll owes. On this machine nothing else would."""
    runtime, ended = deployment.runtime, [see_to_the_end(deployment, started)]
    export = runtime.config.export(started.export)
    while reconciles and ended[-1].status == "succeeded" and (owed := start_reconciling(runtime, export)):
        ended.append(see_to_the_end(deployment, owed))
    return ended
