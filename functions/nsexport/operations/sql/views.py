"""Gives DuckDB a view of an export's current state: from its table if it has one, and otherwise from its files."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import duckdb

from nsexport.config import Config, Feed
from nsexport.config.feeds import table_of
from nsexport.destinations.files.history import remaining_manifests, since_full_load
from nsexport.destinations.table import sql
from nsexport.destinations.table.columns import Field
from nsexport.destinations.table.destination import is_log
from nsexport.model.catalog import table_name
from nsexport.model.errors import NoCurrentStateError, UsageError
from nsexport.operations.current_state import table_version
from nsexport.operations.sql.files_copy import FilesCopy
from nsexport.operations.sql.table_copy import TableCopy
from nsexport.operations.sql.waiting import interruptibly
from nsexport.pipeline.runtime import Runtime

_DOWNLOADS_AT_ONCE = 16


class _Copy(Protocol):
    def downloads(self) -> Sequence[Callable[[], None]]: ...

    def load(self, database: duckdb.DuckDBPyConnection) -> tuple[str, list[Field]]:
        """Once the downloads are done, returns a query of the rows, and its columns."""


def feed_called(config: Config, name: str) -> Feed | None:
    """`name` is in lower case, as DuckDB ignores case. An export's own name comes before another's table name."""
    feeds = config.feeds
    found = [one for one in feeds if one.name.lower() == name] or [one for one in feeds if table_name(one.name) == name]
    if len(found) > 1:
        raise UsageError(f"{name} could be {' or '.join(map(table_of, found))}. Write its own name in double quotes.")
    return found[0] if found else None


class Views:
    def __init__(self, runtime: Runtime, database: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._runtime, self._database, self._folder = runtime, database, folder
        # Both names of an export show one copy, and so one instant.
        self._selects: dict[str, str] = {}
        self.names: set[str] = set()

    def add(self, names: set[str]) -> None:
        runtime = self._runtime
        feeds = {name: feed for name in sorted(names) if (feed := feed_called(runtime.config, name))}
        new = [*{feed.name: feed for feed in feeds.values() if feed.name not in self._selects}.values()]
        copies = list(runtime.read_each(new, self._copy_of))
        with runtime.new_executor(_DOWNLOADS_AT_ONCE) as executor:
            list(executor.map(lambda download: download(), [one for copy in copies for one in copy.downloads()]))
        for feed, copy in zip(new, copies, strict=True):
            rows, fields = interruptibly(self._database, partial(copy.load, self._database))
            self._selects[feed.name] = f"SELECT {', '.join(map(_typed, fields))} FROM ({rows})"
        for name, feed in feeds.items():
            self._database.execute(f"CREATE VIEW {sql.name(name)} AS {self._selects[feed.name]}")
        self.names |= names

    def _copy_of(self, feed: Feed) -> _Copy:
        runtime, folder = self._runtime, self._folder / f"of-{feed.name}"
        if not {"table", "files"}.intersection(feed.to):
            raise UsageError(f'{table_of(feed)} keeps no rows to query. Add "table" to its `to`.')
        folder.mkdir()
        if version := table_version(runtime, feed):
            return TableCopy(runtime.blobs, feed.name, version, folder)
        if is_log(feed):
            manifests = remaining_manifests(runtime.blobs, feed.name, runtime.read_each)
        else:
            manifests = since_full_load(runtime, feed.name)
        if manifests:
            return FilesCopy(runtime.blobs, feed, manifests, folder)
        if runtime.state_of(feed.name).absent_at:
            raise NoCurrentStateError(
                f"The table {feed.name} is absent: this account lacks it, or the role may not read it. Take it out of "
                "the query, or run `nsexport doctor` for the feature or permission that it needs."
            )
        remedy = "It will once it has heard a save."
        if export := runtime.config.exports.get(feed.name):
            remedy = f"Run `nsexport run {export.sync or export.name}` first."
        raise NoCurrentStateError(f"{table_of(feed)} has published nothing to query. {remedy}")


def _typed(field: Field) -> str:
    """A table holds JSON as text."""
    return f"{sql.name(field.name)}{'::JSON' if field.type == 'json' else ''} AS {sql.name(field.name)}"
