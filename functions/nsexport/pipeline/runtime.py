from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nsexport.config import Config, Feed
from nsexport.config.feeds import feeds_of
from nsexport.config.hashes import definition_hash
from nsexport.jobs.attempt import Attempt
from nsexport.jobs.runner import Runner
from nsexport.jobs.state import ExportState
from nsexport.model.catalog import Catalog, TableCatalog
from nsexport.model.errors import NsexportError
from nsexport.model.ports import Bus, Topic
from nsexport.model.remembered import Remembered
from nsexport.pipeline.account import check_account

if TYPE_CHECKING:
    from nsexport.netsuite.client import NetSuite


@dataclass(frozen=True, kw_only=True)
class Runtime(Runner):
    config: Config
    netsuite: Callable[[], "NetSuite"]
    # It takes the name of the variable that stands in for the secret on a laptop, and the secret's id.
    read_secret: Callable[[str, str], str]
    bus: Bus
    # Only the sweep function has one.
    topic: Topic | None = None
    # Its alerts link to the hosted console, if there is one.
    console_url: str | None = None
    catalog: Catalog | None = None
    tables: TableCatalog | None = None

    @Remembered
    def removed(self) -> dict[str, ExportState]:
        """Holds the state of each name that the file lacks, as first read. All of a sync's exports may ask for it."""
        feeds = feeds_of(self.config)
        return {state.name: state for state in self.exports.scan(on_damage=lambda _: None) if state.name not in feeds}


Step = Attempt[Runtime]


def feed_of(step: Step) -> Feed:
    """Raises if a deployment since the run began would make it read something else."""
    check_account(step.runtime, step.runtime.config)
    feed = feeds_of(step.runtime.config).get(step.run.export)
    if feed is None or definition_hash(feed) != step.run.definition:
        raise NsexportError(
            f"{step.run.owner} was changed or removed while this run was under way. The next run starts afresh."
        )
    return feed
