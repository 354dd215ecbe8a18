"""Compares an export's current state with NetSuite."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from nsexport.model import documents
from nsexport.model.bookmark import Bookmark
from nsexport.model.errors import UsageError
from nsexport.model.request import Repair
from nsexport.model.rows import timestamp_text
from nsexport.model.source import SchemaCache
from nsexport.model.visibility import BOOKS, SUBSIDIARIES
from nsexport.operations.check_config import check_feed
from nsexport.operations.current_state import current_state_of
from nsexport.operations.outside_runs import Visitor
from nsexport.operations.verdicts import note_verdict
from nsexport.operations.verify.checksums import timestamp_number
from nsexport.operations.verify.compare import EVERYTHING, Comparison, Differences
from nsexport.operations.verify.remote import Remote
from nsexport.operations.verify.settings import check_comparable
from nsexport.operations.verify.state import State
from nsexport.pipeline.bookmarks import can_build_on
from nsexport.pipeline.protocols import open_source, schema_of
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.lines import LinesSource
from nsexport.sources.suiteql.source import SuiteQLSource
from nsexport.sources.visibility_check import VisibilityCheck


class Sums(BaseModel):
    files: str
    netsuite: str


class VerifyReport(BaseModel):
    """`--json` prints this, so its fields are public."""

    name: str
    watermark: datetime
    rows: int
    missing: list[str]
    extra: list[str]
    stale: list[str]
    # These are published names. In any other column, a change that moved no timestamp goes unseen.
    compared: list[str]
    not_compared: list[str]
    # Both sides count what changed after the watermark as NetSuite has it.
    sums: dict[str, Sums]
    subsidiaries: dict[str, str]
    accounting_books: dict[str, str]
    warnings: list[str]
    repaired_by: str | None = None

    @property
    def differences(self) -> int:
        return len(self.missing) + len(self.extra) + len(self.stale)


@dataclass(frozen=True)
class Finding:
    report: VerifyReport
    repair: Repair


def verify(runtime: Runtime, name: str) -> Finding:
    export = runtime.config.export(name)
    check_feed(runtime.config, export)
    check_comparable(export)
    bookmark, current = runtime.state_of(name).bookmark, current_state_of(runtime, export)
    watermark = current.watermark
    if watermark is None or bookmark.schema_cache is None or not can_build_on(bookmark, export):
        raise UsageError(f"exports.{name} has published nothing with these settings. Run `nsexport run {name}` first.")
    if current.has_dropped:
        raise UsageError(
            f"exports.{name}: its transform drops records, so it cannot be compared. Use `where` for that."
        )
    cache, visitor = documents.load(runtime.blobs, bookmark.schema_cache, SchemaCache), Visitor(runtime, export)
    source = open_source(runtime, export, visitor)
    assert isinstance(source, SuiteQLSource | LinesSource), "no other source is comparable"
    remote = Remote(export, source, cache, visitor.in_slot, current.places)
    visibility_check = VisibilityCheck(runtime, export, visitor, binds=True)
    new_name = schema_of(runtime, export).new_name
    visibility_check.known(cached=cache.notes.get("sight"))
    visitor.in_slot(visibility_check.look)

    with closing(State(remote.shape)) as state:
        shape = remote.shape
        published = shape._replace(parent=shape.parent and new_name(shape.parent), sums=[*map(new_name, shape.sums)])
        state.put(map(published.entry, current.rows()))
        rows = state.count(EVERYTHING)
        if export.starts_at and not remote.shape.parent:
            state.remove_older_than(timestamp_text(export.starts_at))
        older = rows - state.count(EVERYTHING)
        comparison = Comparison(state, remote, _next_window(bookmark, watermark))
        comparison.run(watermark)
        ours = state.digest(EVERYTHING).sums
    # Access may have gone while the sums were read.
    found, visibility = comparison.differences, visitor.in_slot(visibility_check.look)
    sums = zip(remote.shape.sums, ours, comparison.sums_in_netsuite, strict=True)
    warnings = (
        [] if remote.has_timestamps else ["The source has no timestamp, so later changes show as differences too."]
    )
    if older := older + comparison.rows_before_start:
        warnings.append(
            f"{older:,} of the rows are from before `start_date`. They are not summed, and may not be compared."
        )
    compared = [new_name(column) for column in remote.compared]
    report = VerifyReport(
        name=name,
        watermark=watermark,
        rows=rows,
        missing=list(found.missing),
        extra=[*found.gone, *found.left],
        stale=list(found.stale),
        compared=compared,
        not_compared=[column for column in current.columns if column not in compared],
        sums={column: Sums(files=f"{files:f}", netsuite=f"{netsuite:f}") for column, files, netsuite in sums},
        subsidiaries=visibility.get(SUBSIDIARIES, {}),
        accounting_books=visibility.get(BOOKS, {}),
        warnings=warnings,
    )
    note_verdict(runtime, name, at=runtime.clock.now(), differences=report.differences, error=None)
    return Finding(report, _repair_of(found))


def _next_window(bookmark: Bookmark, watermark: datetime) -> int | None:
    """Returns where the next poll starts, unless a run has committed since the published rows were listed."""
    return timestamp_number(bookmark.next_from) if bookmark.next_from and bookmark.watermark == watermark else None


def _repair_of(found: Differences) -> Repair:
    parents = {entry.parent for entries in found.kinds for entry in entries.values() if entry.parent is not None}
    if parents:
        return Repair(parents=sorted(parents))
    return Repair(fetch=[*found.missing, *found.stale], gone=list(found.gone), left=list(found.left))
