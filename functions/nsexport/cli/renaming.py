"""A command that starts or changes an export first sees its rename through."""

from nsexport.cli.deployment import Deployment
from nsexport.cli.watching import watch
from nsexport.config.feeds import feeds_of
from nsexport.operations.take_over import UnfinishedError, take_over


def finish_renames(deployment: Deployment, *names: str) -> bool:
    """Tells whether it had to see a run of an earlier name to its end."""
    runtime, has_waited = deployment.runtime, False
    for feed in filter(None, map(feeds_of(runtime.config).get, names)):
        try:
            take_over(runtime, feed, by_hand=True)
        except UnfinishedError as unfinished:
            ended, has_waited = watch(deployment, unfinished.run), True
            if ended.status == "failed" and ended.commit:
                raise UnfinishedError(feed, ended) from None
            take_over(runtime, feed)
    return has_waited
