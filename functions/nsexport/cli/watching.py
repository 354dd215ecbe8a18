"""Waiting for a run, and telling how it ended."""

from collections.abc import Iterable
from pathlib import Path

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from nsexport.cli.deployment import Deployment
from nsexport.cli.terminal import console, keeping_stdout_for_data, show, show_json, tell
from nsexport.config import Export, Feed
from nsexport.jobs.state import Run
from nsexport.model.columns import withheld_note
from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations.follow_run import Follower
from nsexport.operations.reports import RunReport, report_run
from nsexport.operations.start_run import full_load_in_place_of, is_owed_a_run, start_by_hand

INTERRUPTED = 130


def see_to_the_end(deployment: Deployment, run: Run) -> Run:
    try:
        was_under_way = run.plan or run.round.number
        run = watch(deployment, run)
        if was_under_way and (instead := full_load_in_place_of(deployment.runtime, run)):
            tell(f"Run {run.id} could not be carried on, so the full load takes its place. {run.error}", "yellow")
            run = watch(deployment, instead)
        while is_owed_a_run(deployment.runtime, run):
            run = watch(deployment, start_by_hand(deployment.runtime, run.export))
    except KeyboardInterrupt:
        if not deployment.works_unattended:
            raise
        tell(f"Stopped waiting. {_under_way(run)} `nsexport cancel {run.export}` gives it up.")
        raise typer.Exit(INTERRUPTED) from None
    return run


def leave(run: Run, *, as_json: bool) -> None:
    show_json(report_run(run)) if as_json else show(_under_way(run))


def check_may_write_back(feed: Feed, local: Path | None, *, write_back: bool) -> None:
    if local is not None and isinstance(feed, Export) and feed.exported_field and not write_back:
        raise UsageError(
            f"exports.{feed.name} ticks {feed.exported_field} in NetSuite, and no other deployment then exports those "
            f"records. If that is intended, pass --write-back. To try it out, use `nsexport preview {feed.name}`."
        )


def check_may_leave(local: Path | None, *, no_wait: bool) -> None:
    if no_wait and local is not None:
        raise UsageError("With --local this command does the work itself, so it has to wait. Drop --no-wait.")


def _under_way(run: Run) -> str:
    return f"{run.export}: run {run.id} goes on in AWS. `nsexport status {run.export}` shows it."


def by_cause(runs: Iterable[RunReport]) -> list[str]:
    """Gives one line for each way in which these runs failed, as a sync's tables often fail alike."""
    names: dict[str, list[str]] = {}
    for run in runs:
        names.setdefault(run.error or "The run was cancelled.", []).append(run.name)
    return [f"{', '.join(failed)}: {cause}" for cause, failed in names.items()]


def progress_bar() -> Progress:
    stderr = console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)


def watch(deployment: Deployment, run: Run) -> Run:
    if run.plan or run.round.number:
        tell(f"Carrying on with run {run.id}.", "dim")
    with keeping_stdout_for_data(), deployment.working_on(run.export) as upkeep, progress_bar() as bar:
        task = bar.add_task(run.export, total=None)
        follower = Follower(deployment.runtime, upkeep, deployment.poll_seconds, deployment.works_unattended)
        for progress in follower.follow(run):
            run = progress.run
            description = f"{run.export}: {progress.activity}"
            bar.update(task, description=description, completed=progress.rows_read, total=run.expected_rows)
    return run


def exit_unless_succeeded(run: Run) -> None:
    if run.status == "failed":
        tell(f"{run.owner}: run {run.id} failed. {run.error}", "red")
        if run.traits.runs_user_code and not run.round.needs_restart:
            tell(f"`nsexport status {run.export} --run {run.id}`, with the same options, has the log and tracebacks.")
        then = "starts afresh" if run.round.needs_restart else "carries the run on"
        # A committed run's error has the remedy for its lost work file, and every poll tries a share again.
        if not (run.round.needs_restart and (run.commit or run.purpose == "reconcile")):
            tell(f"Once that is fixed, `nsexport retry {run.export}`, with the same options, {then}.")
        raise typer.Exit(1)
    if run.status == "cancelled":
        tell(f"{run.owner}: run {run.id} was cancelled, and published nothing.", "yellow")
        raise typer.Exit(1)


def conclude(run: Run, *, as_json: bool) -> None:
    if as_json:
        show_json(report_run(run))
    tell_outcome(run, as_json=as_json)


def tell_outcome(run: Run, *, as_json: bool) -> None:
    exit_unless_succeeded(run)
    if run.is_absent:
        tell(f"{run.export}: absent from this account, or closed to the role. `nsexport doctor` tells what it needs.")
    elif not as_json and run.purpose == "reconcile":
        show(f"{run.export}: run {run.id} reconciled, and published {counted(run.rows, 'row')} that differed.")
    elif not as_json:
        up_to = f", complete up to {timestamp_text(run.watermark)}" if run.watermark and not run.source_empty else ""
        rest = f", and rejected {run.rejected:,}" if run.rejected else up_to
        rounded = f" It rounded {counted(run.rounded, 'value')} of a plain `decimal`." if run.rounded else ""
        events = f" and {counted(run.events, 'event')}" if run.events or run.is_announced else ""
        show(f"{run.export}: run {run.id} published {counted(run.rows, 'row')}{events}{rest}.{rounded}")
    if run.dropped:
        tell(f"The transform dropped {run.dropped:,} of the records.", "dim")
    if run.withheld:
        tell(withheld_note(run.withheld), "dim")
    if run.problems:
        count = counted(run.problems, "problem")
        tell(f"The run left {count}. See `nsexport errors {run.export}`, with the same options.", "yellow")
    if run.source_empty:
        tell("NetSuite shows no row at all in this source. If it has some, the role may not view them.", "yellow")
