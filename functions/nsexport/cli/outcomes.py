"""Telling how a run ended."""

from collections.abc import Iterable

import typer

from nsexport.cli.terminal import show, show_json, tell
from nsexport.jobs.state import Run
from nsexport.model.columns import withheld_note
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations.reports import RunReport, report_run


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


def by_cause(runs: Iterable[RunReport]) -> list[str]:
    """Gives one line for each way in which these runs failed, as a sync's tables often fail alike."""
    names: dict[str, list[str]] = {}
    for run in runs:
        names.setdefault(run.error or "The run was cancelled.", []).append(run.name)
    return [f"{', '.join(failed)}: {cause}" for cause, failed in names.items()]
