"""The `saved_search` source."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from math import ceil
from typing import Any

from pydantic import Field

from nsexport.config import Export
from nsexport.model.columns import Column
from nsexport.model.errors import NsexportError
from nsexport.model.records import Record
from nsexport.model.remembered import Remembered
from nsexport.model.request import Incremental, Reconcile, Refetch, Request, Window
from nsexport.model.rows import timestamp_text
from nsexport.model.source import FullLoadNeeded, Moment, Output, Reading, SchemaCache, SourcePlan
from nsexport.model.stored import Part
from nsexport.model.visibility import Visibility
from nsexport.netsuite.searches.catalog import timestamp_of
from nsexport.netsuite.searches.model import (
    SMALLEST_PAGE,
    Criteria,
    Description,
    PageRequest,
    Searches,
    SearchPage,
    rising_ids,
    unsorted_error,
)
from nsexport.sources.keyset import Prefetcher
from nsexport.sources.once import check_can_write_back
from nsexport.sources.search.columns import OF_EVERY_ROW, SearchColumns
from nsexport.sources.search.reader import SearchReader
from nsexport.sources.search.records import Records
from nsexport.sources.tracking import tracking_for
from nsexport.sources.vanished import is_range_read, remove_vanished
from nsexport.sources.visibility_check import check_can_poll

_PARTITIONS_PER_SLOT = 4
_FEWEST_PAGES, _MOST_PAGES = 3, 50


class _Notes(Part):
    description: Description
    had_index: bool
    # A first load whose rows show no timestamp cannot tell today's changes from history.
    is_silent: bool
    visibility: Visibility = Field(default={}, alias="sight")


@dataclass(frozen=True)
class SearchSource:
    searches: Searches
    export: Export
    concurrency: int
    new_executor: Callable[[int], Executor]
    # Given whether a full load is planned, this returns what the role sees, and raises if that is less than before.
    look: Callable[[bool], Visibility]

    def moment(self) -> Moment:
        return Moment(self._description.now, self._description.zone, self._description.revision)

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan:
        window, change_window = request.window, request.change_window
        export, description = self.export, self._description
        self._check_summary()
        if isinstance(request, Reconcile) and request.of_pass.partitions:
            return SourcePlan(self._as_last_polled(window, cache), [])
        columns = SearchColumns(export, [], cache.columns)
        first = replace(self._request(description, window, columns), sample=True)
        sample = self.searches.page(first)
        visibility = self.look(window.full)
        shows_rows = sample.total > 0 if isinstance(request, Refetch) else self._shows_rows(first, sample)
        if shows_rows and not sample.total and not export.exported_field:
            # The role may have got its access back only after the sample was served.
            sample = self.searches.page(first)
        columns.meet(sample.fields)
        # Over SOAP, a column that was taken out looks like one that is empty.
        if export.api == "soap":
            # A custom field's new type, seen by a poll among the latest changes, must reach the full load too.
            if window.full and change_window and columns.lacks_custom_columns():
                latest = replace(self._request(description, change_window, columns), sample=True)
                columns.meet(self.searches.page(latest).fields)
            columns.keep_earlier()
        self._check_sample(sample, first)
        if isinstance(request, Incremental | Reconcile):
            _check_types_kept(columns, cache)

        before = _Notes.model_validate(cache.notes) if cache.notes else None
        if before and not window.full:
            check_can_poll(before.visibility, visibility)
        notes = _Notes(
            description=description,
            had_index=request.has_index,
            is_silent=before is None and window.start is None and not any(row.timestamp for row in sample.rows),
            visibility=visibility,
        ).in_place_of(before)
        grouped = [Column(name="rows", type="json")] if export.group_rows else []
        reading = Reading(
            window=window,
            change_window=change_window,
            columns=[*OF_EVERY_ROW, *grouped, *columns.by_origin.values()],
            key=list(export.key or ([] if any(row.id is None for row in sample.rows) else ["id"])),
            notes=notes.model_dump(mode="json"),
        )
        expected = min(sample.total, export.limit) if export.mode == "limit" else sample.total
        if isinstance(request, Refetch):
            ranges = [{"after": id_ - 1, "through": id_} for id_ in map(int, request.repair.fetch)]
            return SourcePlan(reading, ranges, None, shows_rows)
        partitions = self._partitions(first, sample.total)
        if isinstance(request, Reconcile):
            # The key index can tell which keys lie in a range of ids only if the id is the key.
            partitions = partitions if partitions and not export.key else [{"after": None, "through": None}]
            partitions = [{**one, "is_compared": True} for one in partitions]
        return SourcePlan(reading, partitions, expected, shows_rows)

    def _as_last_polled(self, window: Window, cache: SchemaCache) -> Reading:
        known = {"description": self._description, "is_silent": False, "had_index": True}
        notes = _Notes.model_validate(cache.notes).model_copy(update=known).model_dump(mode="json")
        return Reading(window=window, columns=cache.columns, key=list(self.export.key or ["id"]), notes=notes)

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        export, notes, window = self.export, _Notes.model_validate(reading.notes), reading.window
        after, through, is_compared = map(partition_info.get, ("after", "through", "is_compared"))
        columns = SearchColumns(export, reading.columns)
        request = self._request(notes.description, window, columns)
        request = replace(request, criteria=replace(request.criteria, after=after, through=through))
        if export.mode == "limit" and not export.group_rows:
            request = replace(request, size=max(export.limit, SMALLEST_PAGE), sample=True)
        is_delta = export.mode == "delta"
        records = Records(
            export,
            columns,
            self._pattern(notes) if is_delta else Record({}),
            start=timestamp_text(window.start) if window.start else None,
            changed_by=timestamp_text(window.end or notes.description.now) if is_delta else None,
        )
        if not is_range_read(output):
            with Prefetcher(self.new_executor(1)) as prefetcher:
                SearchReader(self.searches, request, records, output, prefetcher, partial(self.look, False)).read()
        if is_compared and tracking_for(export, None).removes_vanished:
            # A backfill may have published rows from before the window.
            remove_vanished(output, after, through, self._if_role_sees_all, records.start or "")

    def _if_role_sees_all(self, deletions: Sequence[Record]) -> Sequence[Record]:
        """A record that has left the search looks like one that is gone, so neither gets an event."""
        self.look(False)
        return deletions

    @Remembered
    def _description(self) -> Description:
        return self.searches.describe()

    def _request(self, description: Description, window: Window, columns: SearchColumns) -> PageRequest:
        export = self.export
        has_timestamp = (export.published_mode == "delta" or export.date_field) and not description.is_summary
        date_field = export.date_field[0] if export.date_field else None
        criteria = Criteria(
            timestamp=timestamp_of(description.search_type, date_field) if has_timestamp else None,
            start=window.start,
            end=window.end,
            or_no_timestamp=window.start is not None and (window.full or window.end is None),
            unchecked=export.exported_field,
        )
        return PageRequest(description, criteria, max(export.page_size, SMALLEST_PAGE), columns.kind_of)

    def _check_summary(self) -> None:
        export = self.export
        if self._description.is_summary and (export.published_mode in ("delta", "once") or export.group_rows):
            raise NsexportError('The rows of a summary search are no records. Use mode = "all", without `group_rows`.')

    def _check_sample(self, sample: SearchPage, request: PageRequest) -> None:
        export, description = self.export, request.description
        is_paged = sample.total > request.size and export.published_mode != "limit" and not description.is_summary
        if is_paged or export.group_rows:
            if description.sorted_by_id is False:
                raise unsorted_error()
            rising_ids(sample.rows)
        if export.exported_field:
            for record_type in {row.record_type for row in sample.rows}:
                check_can_write_back(record_type, 'Add the column "Record Type" to the search.')

    def _shows_rows(self, request: PageRequest, sample: SearchPage) -> bool:
        # Many searches leave out exported records themselves, and with no watermark an empty run passes over nothing.
        if sample.total or self.export.exported_field:
            return True
        if request.criteria.start is None:
            return False
        return self.searches.page(replace(request, criteria=Criteria(), size=SMALLEST_PAGE)).total > 0

    def _partitions(self, request: PageRequest, total: int) -> list[dict[str, int | None]]:
        pages = ceil(total / request.size)
        pages_each = min(max(ceil(pages / (self.concurrency * _PARTITIONS_PER_SLOT)), _FEWEST_PAGES), _MOST_PAGES)
        cuts: list[int] = []
        if pages > pages_each and self.export.mode != "limit" and not request.description.is_summary:
            cuts = self.searches.cuts(request.criteria, request.size, pages_each)
        ranges = zip([None, *cuts], [*cuts, None], strict=True)
        return [{"after": after, "through": through} for after, through in ranges] if total else []

    def _pattern(self, notes: _Notes) -> Record:
        tracking = tracking_for(self.export, None)
        if tracking.only_new:
            can_tell = (notes.had_index or tracking.new_by != "key") and not notes.is_silent
            return Record({}, "created" if can_tell else None, "absent", can_tell and tracking.new_by == "window")
        if notes.is_silent:
            return Record({}, None)
        return Record({}, "created" if tracking.new_by == "key" and notes.had_index else "updated")


def _check_types_kept(columns: SearchColumns, cache: SchemaCache) -> None:
    published = {column.origin: column.type for column in cache.columns}
    for origin, column in columns.by_origin.items():
        if published.get(origin, column.type) != column.type:
            raise FullLoadNeeded(f"The column {column.name!r} is now {column.type}.")
