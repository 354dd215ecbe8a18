from nsexport.config.feeds import feed_named, feeds_of, table_of
from nsexport.jobs import runs
from nsexport.jobs.state import Run
from nsexport.model.errors import NsexportError
from nsexport.operations.deployed import last_deployed
from nsexport.pipeline.requests import give_up_backfill
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.settlements import Settler, note_settled


def unfinished_run(runtime: Runtime, name: str) -> Run:
    """The export need not be in the configuration any more."""
    run = runtime.state_of(name).run
    owner = run.owner if run else table_of(feed_named(runtime.config, name))
    if run is None or run.is_final:
        raise NsexportError(f"{owner}: no run is failed or unfinished, so there is nothing to cancel.")
    return run


def cancel_run(runtime: Runtime, run: Run, by: str) -> None:
    # A person's file may lack an export that the stack still has, and can carry on.
    is_removed = run.export not in feeds_of(runtime.config) and run.export not in last_deployed(runtime).exports
    runs.cancel(runtime, run.export, run.id, is_removed=is_removed)
    if run.status == "failed":
        note_settled(runtime, run.export, "run", run.error or "", Settler("resolved", by))


def what_is_cancelled(runtime: Runtime, name: str) -> tuple[Run | None, str]:
    """Returns the run, or None for a backfill that is between two of its runs, and the question for a person."""
    state = runtime.state_of(name)
    if state.backfill and (state.run is None or state.run.is_final):
        return None, "Give up the rest of the backfill?"
    run = unfinished_run(runtime, name)
    rest = ", and give up the rest of the backfill" if state.backfill else ""
    return run, f"Discard what run {run.id} ({run.status}) has read so far{rest}?"


def cancel(runtime: Runtime, name: str, run: Run | None, by: str) -> str:
    """Returns what was done, in words."""
    if run is None:
        give_up_backfill(runtime, name)
        return f"{name}: the backfill is cancelled."
    cancel_run(runtime, run, by)
    return f"{name}: run {run.id} is cancelled."
