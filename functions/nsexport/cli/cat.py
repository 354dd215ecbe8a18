import sys
from collections.abc import Iterable
from typing import Annotated

from typer import Option

from nsexport.cli.deployment import Deployment, open_existing_deployment
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment, Local, Name
from nsexport.cli.terminal import tell
from nsexport.config import Export, Feed
from nsexport.config.feeds import feed_named, table_of
from nsexport.model.errors import UsageError
from nsexport.model.json_text import outer_fields
from nsexport.operations.read_events import record_events, stored_events
from nsexport.operations.read_rows import all_rows, current_rows, rows_of_run
from nsexport.operations.replay import check_keeps_events


def cat(
    name: Name,
    run: Annotated[str | None, Option("--run", metavar="ID", help="Only this run's rows.")] = None,
    current: Annotated[bool, Option("--current", help="Only the latest state of each record.")] = False,
    events: Annotated[
        bool, Option("--events", help="The records' events, not the rows. With --local, also a sync's own.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
) -> None:
    """Print published rows as JSON Lines, oldest run first. Without files, print the rows of the table.

    Example: nsexport cat customers --current --local out
    """
    if run is not None and current:
        raise UsageError("--run and --current ask for different rows. Pass one of them.")
    if events and current:
        raise UsageError("--events prints a log, which has no current state. Drop --events or --current.")
    with open_existing_deployment(config, env, local) as deployment:
        sys.stdout.buffer.writelines(_lines(deployment, name, run, current=current, events=events))
        sys.stdout.buffer.flush()


def _lines(deployment: Deployment, name: str, run: str | None, *, current: bool, events: bool) -> Iterable[bytes]:
    runtime = deployment.runtime
    if events and name in runtime.config.syncs:
        return (event.detail + b"\n" for event in deployment.sent_events(name))
    export = feed_named(runtime.config, name)
    if current and (not isinstance(export, Export) or export.loads_a_log):
        raise UsageError(f"{table_of(export)} publishes a log, which has no current state. Drop --current.")
    if events:
        return _events(deployment, export, run)
    is_table = "table" in export.to and "files" not in export.to
    if "files" not in export.to and not is_table:
        tell(f'{table_of(export)}.to does not name "files", so its runs add nothing here.', "yellow")
    _warn_if_never_run(deployment, export)
    if is_table:
        return (line for line in current_rows(runtime, name) if not run or run == outer_fields(line)["_run"])
    if run is not None:
        return rows_of_run(runtime.blobs, name, run)
    return current_rows(runtime, name) if current else all_rows(runtime.blobs, name, runtime.read_each)


def _events(deployment: Deployment, feed: Feed, run: str | None) -> Iterable[bytes]:
    """On this machine the bus keeps all that it was sent. A stack has only those that are stored for a replay."""
    runtime = deployment.runtime
    if not feed.sends_events:
        tell(f'{table_of(feed)}.to does not name "events", so its runs add nothing here.', "yellow")
    _warn_if_never_run(deployment, feed)
    if not deployment.works_unattended and ("events" in feed.to or not feed.sends_events):
        return record_events(runtime, deployment.sent_events(feed.name), feed.name, run)
    if feed.sends_events:
        check_keeps_events(feed)
    return record_events(runtime, stored_events(runtime, feed.name, run), feed.name, run)


def _warn_if_never_run(deployment: Deployment, feed: Feed) -> None:
    if deployment.runtime.state_of(feed.name).run is None:
        tell(f"{table_of(feed)} has never run in {deployment.description}.", "yellow")
