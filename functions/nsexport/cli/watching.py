"""Waiting for a run, or leaving it to the stack."""

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from nsexport.cli.deployment import Deployment
from nsexport.cli.terminal import console, keeping_stdout_for_data, show, show_json, tell
from nsexport.jobs.state import Run
from nsexport.operations.follow_run import Follower
from nsexport.operations.reports import report_run
from nsexport.operations.start_run import full_load_in_place_of, has_begun, is_owed_a_run, start_by_hand

INTERRUPTED = 130


def see_to_the_end(deployment: Deployment, run: Run) -> Run:
    try:
        was_under_way = has_begun(run)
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


def _under_way(run: Run) -> str:
    return f"{run.export}: run {run.id} goes on in AWS. `nsexport status {run.export}` shows it."


def progress_bar() -> Progress:
    stderr = console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)


def watch(deployment: Deployment, run: Run) -> Run:
    if has_begun(run):
        tell(f"Carrying on with run {run.id}.", "dim")
    with keeping_stdout_for_data(), deployment.working_on(run.export) as upkeep, progress_bar() as bar:
        task = bar.add_task(run.export, total=None)
        follower = Follower(deployment.runtime, upkeep, deployment.poll_seconds, deployment.works_unattended)
        for progress in follower.follow(run):
            run = progress.run
            description = f"{run.export}: {progress.activity}"
            bar.update(task, description=description, completed=progress.rows_read, total=run.expected_rows)
    return run
