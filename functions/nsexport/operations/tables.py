"""Lists the tables, and puts right one that someone else has changed or dropped."""

from datetime import datetime

from pydantic import BaseModel

from nsexport.config import Export, Feed
from nsexport.config.feeds import feed_named, feeds_of
from nsexport.destinations.table.destination import is_log
from nsexport.destinations.table.metadata import TableNote, location_of, publish
from nsexport.destinations.table.versions import (
    ForeignTableError,
    Version,
    catalog_of,
    current_of,
    load_version,
    stored_versions,
)
from nsexport.jobs.state import ExportState
from nsexport.model.catalog import Pointer, table_name
from nsexport.model.errors import LostFileError, NsexportError, UsageError
from nsexport.model.ports import table_prefix
from nsexport.pipeline.requests import ask_for_full_load
from nsexport.pipeline.runtime import Runtime


class ColumnReport(BaseModel):
    name: str
    type: str


class TableReport(BaseModel):
    """`--json` prints this, so its fields are public."""

    name: str
    export: str
    rows: int = 0
    files: int = 0
    bytes: int = 0
    snapshots: int = 0
    # This is None until the export's first run has made the table.
    metadata_location: str | None = None
    watermark: datetime | None = None
    error: str | None = None
    # This is False once no export names the table. Its rows then stay as they are, and no snapshot expires.
    is_kept_up: bool = True
    # NetSuite refuses this table of a sync's set, so there is none here either.
    is_absent: bool = False
    columns: list[ColumnReport] = []


class TablesReport(BaseModel):
    tables: list[TableReport]


def list_tables(runtime: Runtime) -> TablesReport:
    names = [name for name, feed in feeds_of(runtime.config).items() if "table" in feed.to]
    # Nothing expires the snapshots of a table that no export has any more, so it stays in view until it is dropped.
    noted = [item.key for item in runtime.table.query("tables") if TableNote.parse(item.body).stem]
    names += [name for name in noted if runtime.tables and name not in names]
    return TablesReport(tables=list(runtime.read_each(names, lambda name: report_table(runtime, name))))


def watermark_of(state: ExportState, version: Version) -> datetime | None:
    """`state` is read before the version. A run moves the bookmark before it has reached the table."""
    run = state.run
    if run and run.bookmark_before and not run.is_final and version.snapshot.run != run.id:
        return run.bookmark_before.watermark
    return state.bookmark.watermark


def cost_of_reclaiming(runtime: Runtime, name: str) -> str:
    feed = feed_named(runtime.config, name)
    after = "" if is_log(feed) else " The next run is a full load."
    return (
        f"The table {table_name(name)} will go back to the last version that nsexport wrote. Whatever others have "
        f"committed to it since will be lost.{after}"
    )


def cost_of_dropping(runtime: Runtime, name: str) -> str:
    if (feed := _feed_of(runtime, name)) is None:
        after = "No export has that table now, so no run will make it again."
    elif is_log(feed):
        after = "It is a log, so its rows cannot be read again: the next run starts an empty one."
    else:
        after = "Queries of it will fail until the next run has made it again, in a full load."
    folder = location_of(runtime.blobs, name)
    return f"The table {table_name(name)} will be deleted, with its snapshots and every file in {folder}. {after}"


def reclaim_table(runtime: Runtime, name: str) -> None:
    """Has the catalog name nsexport's last version again. The files that others wrote stay where they are."""
    feed, pointer = feed_named(runtime.config, name), _to_repair(runtime, name)
    stored, noted = stored_versions(runtime.blobs, name), runtime.items("tables", TableNote).get(name)
    try:
        version = load_version(runtime.blobs, name, (noted and noted.stem) or max(stored, default=(0, "none"))[1])
    except LostFileError:
        raise NsexportError(
            f"No version of {table_name(name)} that nsexport wrote is left. Run `nsexport tables --drop {name}`."
        ) from None
    version.number = max(stored)[0] + 1
    # What others did may have deleted the version's files, and a full load needs none of them.
    _reload(runtime, feed)
    if not publish(runtime, name, version, pointer):
        raise NsexportError(f"The table {table_name(name)} has just been changed again. Try once more.")


def drop_table(runtime: Runtime, name: str) -> None:
    """Deletes the table and all of its files."""
    _to_repair(runtime, name)
    catalog_of(runtime).drop(table_name(name))
    runtime.blobs.delete(list(runtime.blobs.keys(table_prefix(name))))
    runtime.table.delete("tables", name)


def _feed_of(runtime: Runtime, name: str) -> Feed | None:
    """Returns None for a table that an export has left behind."""
    if name not in feeds_of(runtime.config) and runtime.items("tables", TableNote).get(name):
        return None
    return feed if "table" in (feed := feed_named(runtime.config, name)).to else None


def _to_repair(runtime: Runtime, name: str) -> Pointer | None:
    pointer = catalog_of(runtime).find(table_name(name))
    if (run := runtime.state_of(name).run) and run.is_active:
        raise NsexportError(f"{run.owner}: run {run.id} is under way. Let it end, and try again.")
    if pointer and not pointer.location.startswith(f"{location_of(runtime.blobs, name)}/"):
        try:
            current_of(runtime, name)
        except ForeignTableError:
            raise UsageError(
                f"The table {table_name(name)} lies outside this deployment's folder, so it is left alone. Drop it "
                "in its catalog, rename the export, or name another `table_database`."
            ) from None
    return pointer


def _reload(runtime: Runtime, feed: Feed) -> None:
    if isinstance(feed, Export) and feed.mode == "delta" and not is_log(feed):
        ask_for_full_load(runtime, feed.name)


def report_table(runtime: Runtime, name: str) -> TableReport:
    report, state = TableReport(name=table_name(name), export=name), runtime.state_of(name)
    try:
        current = current_of(runtime, name)
    except ForeignTableError as error:
        return report.model_copy(update={"error": str(error)})
    if (feed := _feed_of(runtime, name)) is None:
        report.is_kept_up = False
    elif current is None and (note := runtime.items("tables", TableNote).get(name)) and note.stem:
        way_out = (
            f"Run `nsexport tables --reclaim {name}` to put it back, or `nsexport tables --drop {name}` to start anew."
            if is_log(feed)
            else f"`nsexport run {name}` makes it again."
        )
        report.error = f"The table {report.name} was dropped from its catalog. {way_out}"
    if current:
        version, report.metadata_location = current.version, current.pointer.location
        report.rows, report.files, report.snapshots = version.rows, len(version.files), len(version.snapshots)
        report.bytes, report.watermark = sum(file.bytes for file in version.files), watermark_of(state, version)
        report.columns = [ColumnReport(name=field.name, type=field.type) for field in version.fields]
    else:
        report.is_absent = state.absent_at is not None
    return report
