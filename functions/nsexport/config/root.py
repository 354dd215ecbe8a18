from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from nsexport.config.aws import Aws
from nsexport.config.console import Console
from nsexport.config.export import Export
from nsexport.config.feed import Feed
from nsexport.config.jobs import Jobs
from nsexport.config.listener import Listener
from nsexport.config.netsuite import NetSuite
from nsexport.config.section import BUILT_ON_FIRST_USE, Section
from nsexport.config.spelling import suggest
from nsexport.config.sync import Sync
from nsexport.model.errors import UsageError

# Spare workers are for commits and copies, and for an export that asks for its turn.
_SPARE_WORKERS = 2


class Config(Section):
    """The file as one environment sees it."""

    model_config = BUILT_ON_FIRST_USE

    netsuite: NetSuite
    aws: Aws = Aws()
    jobs: Jobs = Jobs()
    # These include the exports of each sync.
    exports: dict[str, Export] = Field(default_factory=dict)
    syncs: dict[str, Sync] = Field(default_factory=dict)
    listeners: dict[str, Listener] = Field(default_factory=dict)
    console: Console | None = None
    environment: str | None = None
    folder: Path = Path()

    @property
    def stack_name(self) -> str:
        return self.aws.stack_name or (f"nsexport-{self.environment}" if self.environment else "nsexport")

    @property
    def feeds(self) -> list[Feed]:
        return [*self.exports.values(), *self.listeners.values()]

    @property
    def has_tables(self) -> bool:
        return any("table" in feed.to for feed in self.feeds)

    @property
    def workers_at_once(self) -> int:
        return self.workers_for(self.exports)

    def workers_for(self, names: Collection[str]) -> int:
        """Returns enough workers that no loader or slow target keeps another export waiting."""
        loading = sum(export.jobs.workers for name, export in self.exports.items() if export.loader and name in names)
        posting = sum(export.http is not None for name, export in self.exports.items() if name in names)
        return self.netsuite.concurrency + _SPARE_WORKERS + loading + posting

    def export(self, name: str) -> Export:
        if name in self.listeners:
            raise UsageError(f"{name!r} is a listener, which only a save in NetSuite sets off. Name an export.")
        if sync := self.syncs.get(name):
            raise UsageError(f"{name!r} is a sync. Name one of its exports, such as {next(iter(sync.exports))!r}.")
        if name not in self.exports:
            names = [*self.exports, *self.syncs]
            remedy = suggest(name, names) if names else "Add an [exports.NAME] table to the file."
            raise UsageError(f"There is no export {name!r}. {remedy}")
        return self.exports[name]

    def listener_at(self, path: str) -> Listener | None:
        """The script in NetSuite, and its outbox, go on posting to an earlier name."""
        renamed = (listener for listener in self.listeners.values() if path in listener.renamed_from)
        return self.listeners.get(path) or next(renamed, None)

    def listener(self, name: str) -> Listener:
        if name not in self.listeners:
            remedy = suggest(name, self.listeners) if self.listeners else "Add a [listeners.NAME] table to the file."
            raise UsageError(f"There is no listener {name!r}. {remedy}")
        return self.listeners[name]
