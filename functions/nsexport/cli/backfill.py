"""`run --from --to`."""

from pathlib import Path

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import check_may_leave
from nsexport.cli.outcomes import exit_unless_succeeded
from nsexport.cli.renaming import finish_renames
from nsexport.cli.terminal import show, show_json, tell
from nsexport.cli.watching import watch
from nsexport.jobs.runs import retry
from nsexport.model.errors import NsexportError
from nsexport.model.words import counted
from nsexport.operations.backfill import start_backfill
from nsexport.operations.reports import BackfillReport, report_run
from nsexport.operations.status import find_run
from nsexport.pipeline.requests import start_what_is_owed
from nsexport.pipeline.work import spec_of


def backfill(
    name: str,
    period: tuple[str | None, str | None],
    config: Path,
    env: str | None,
    local: Path | None,
    *,
    no_wait: bool,
    as_json: bool,
) -> None:
    check_may_leave(local, no_wait=no_wait)
    with open_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        deployment.check_can_run(name)
        finish_renames(deployment, name)
        earlier = runtime.state_of(name).run
        start_backfill(runtime, name, *period)
        export = runtime.config.export(name)
        if earlier and not earlier.is_final:
            retry(runtime, spec_of(export))
        while run := start_what_is_owed(runtime, export):
            if no_wait:
                show_json(report_run(run)) if as_json else show(f"{name}: the backfill goes on in AWS.")
                return
            exit_unless_succeeded(run := watch(deployment, run))
            tell(f"{name}: run {run.id}, a {run.purpose or 'poll'}, published {run.rows:,} rows.", "dim")
        # The sweep may have started parts that this command never saw.
        since = runtime.history(name).scan(after=earlier.id if earlier else None)
        runs = [find_run(runtime, name, earlier.id)] if earlier and not earlier.is_final else []
        parts = [one for one in (*runs, *since, runtime.state_of(name).run) if one and one.purpose == "backfill"]
    if not parts or parts[-1].status != "succeeded":
        raise NsexportError(f"exports.{name}: the backfill was given up. `nsexport status {name}` lists its runs.")
    rows_by_run = {part.id: part.rows_published for part in parts}
    ids, rows = list(rows_by_run), sum(rows_by_run.values())
    if as_json:
        show_json(BackfillReport(**dict(report_run(parts[-1]), rows=rows), runs=ids))
    else:
        show(f"{name}: reloaded {rows:,} rows in {counted(len(ids), 'run')}. The watermark stays.")
