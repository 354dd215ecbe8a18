from nsexport.config.feeds import feed_named, feeds_of, table_of
from nsexport.jobs import runs
from nsexport.jobs.state import Run
from nsexport.model.errors import NsexportError
from nsexport.operations.deployed import last_deployed
from nsexport.pipeline.runtime import Runtime


def unfinished_run(runtime: Runtime, name: str) -> Run:
    """The export need not be in the configuration any more."""
    run = runtime.state_of(name).run
    owner = run.owner if run else table_of(feed_named(runtime.config, name))
    if run is None or run.is_final:
        raise NsexportError(f"{owner}: no run is failed or unfinished, so there is nothing to cancel.")
    return run


def cancel_run(runtime: Runtime, run: Run) -> None:
    # A person's file may lack an export that the stack still has, and can carry on.
    is_removed = run.export not in feeds_of(runtime.config) and run.export not in last_deployed(runtime).exports
    runs.cancel(runtime, run.export, run.id, is_removed=is_removed)
