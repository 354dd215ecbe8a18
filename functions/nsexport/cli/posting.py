from collections.abc import Iterable

from nsexport.cli.deployment import Deployment
from nsexport.cli.terminal import tell
from nsexport.config.feeds import feeds_of
from nsexport.model.words import counted
from nsexport.operations.posting import report_outbox, see_posted, try_posting_now
from nsexport.pipeline.problems import newest_problems


def finish_posting(deployment: Deployment, names: Iterable[str], *, waits_on_stack: bool = False) -> None:
    """A stack posts by itself. On this machine nothing would once the command has ended."""
    runtime, is_local = deployment.runtime, not deployment.works_unattended
    for feed in [feed for name in names if (feed := feeds_of(runtime.config)[name]).http]:
        if is_local or waits_on_stack:
            try_posting_now(runtime, feed)
            see_posted(runtime, feed, takes_turns=is_local)
        if left := report_outbox(runtime, feed.name):
            then = "The next `run` or `retry` tries again." if is_local else "The stack keeps trying."
            cause = f" {left.cause} {then}" if left.cause else ""
            tell(f"{feed.name}: {counted(left.waiting, 'event')} still to be posted.{cause}", "yellow")
        if any(problem.destination for problem in newest_problems(runtime, feed.name)):
            tell(f"{feed.name}: its target has refused events. See `nsexport errors {feed.name}`.", "yellow")
