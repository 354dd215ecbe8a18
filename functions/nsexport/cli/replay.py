from typing import Annotated

from typer import Option

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name, Yes
from nsexport.cli.posting import finish_posting
from nsexport.cli.renaming import finish_renames
from nsexport.cli.terminal import confirm, show, show_json, tell, user_name
from nsexport.config.feeds import feed_named
from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations import replay as operation
from nsexport.operations.posting import try_posting_now
from nsexport.operations.times import parse_time


def replay(
    name: Name,
    first: Annotated[str, Option("--from", metavar="TIME", help="Those first sent from this day or time on.")],
    last: Annotated[str | None, Option("--to", metavar="TIME", help="Before this time, or through this day.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Send stored events again, with their first ids and content.

    Example: nsexport replay orders --from 2026-03-02T10:00:00Z --local out
    """
    with open_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        feed = feed_named(runtime.config, name)
        start = parse_time(feed, "--from", first)
        end = None if last is None else parse_time(feed, "--to", last, is_end=True)
        if end and end <= start:
            raise UsageError("--to is not after --from, so the period is empty. Swap them, or give a later --to.")
        deployment.check_can_run(name)
        finish_renames(deployment, name)
        stored = operation.sent_between(runtime, feed, start, end)
        report = operation.ReplayReport(name=name, events=sum(one.file.rows for one in stored))
        if start < (kept_from := runtime.clock.now() - feed.jobs.keep):
            tell(f"Events are kept for `keep`, so those from before {timestamp_text(kept_from)} may be gone.", "yellow")
        if stored:
            tell(f"{name}: {operation.describe_replay(feed, stored)}", "yellow")
            confirm("Send them?", yes=yes)
            operation.replay(runtime, feed, stored, user_name())
            try_posting_now(runtime, feed)
            finish_posting(deployment, [name])
    show_json(report) if as_json else show(f"{name}: replayed {counted(report.events, 'event')}.")
