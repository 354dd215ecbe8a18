"""The plan of an export's ordinary run: a poll if it can build on the run before, and otherwise a full load."""

import logging
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from nsexport.config import Export
from nsexport.config.hashes import config_hash
from nsexport.model.request import Full, Incremental
from nsexport.model.rows import timestamp_text
from nsexport.model.source import FullLoadNeeded, Moment, Source
from nsexport.pipeline.bookmarks import can_build_on, check_shows_rows
from nsexport.pipeline.plans import Plan, plan_from
from nsexport.pipeline.protocols import destinations, open_source
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.steps.starting_point import Start, starting_point
from nsexport.pipeline.windows import change_window_of_full_load, first_events_from, look_back, window_for

logger = logging.getLogger(__name__)

_MOMENT = TypeAdapter(Moment)


def plan_export(step: Step, export: Export, need: FullLoadNeeded | None = None) -> Plan:
    start, source = starting_point(step, export), open_source(step.runtime, export, step)
    moment, bookmark = moment_of(step, source), start.bookmark
    # Without an index, an overlap would publish its rows twice.
    export = export if step.run.traits.needs_index else export.model_copy(update={"overlap": timedelta(0)})
    is_unbroken = can_build_on(bookmark, export) and bookmark.revision in (None, moment.revision)
    if export.mode == "delta" and is_unbroken and bookmark.watermark and not (need or start.state.full_load_owed):
        try:
            return _poll(step, export, source, moment, start, bookmark.watermark)
        except FullLoadNeeded as raised:
            need = raised
    if need:
        logger.warning("This run is a full load", extra={"export": export.name, "run": step.run.id, "cause": str(need)})
    return _full_load(step, export, source, moment, start)


def moment_of(step: Step, source: Source) -> Moment:
    """The runs of a batch read one clock, and so end at one instant."""
    found = step.shared("clock", lambda: _MOMENT.dump_python(step.moment or source.moment(), mode="json"))
    return _MOMENT.validate_python(found)


def _poll(step: Step, export: Export, source: Source, moment: Moment, start: Start, watermark: datetime) -> Plan:
    # The index may know no version from before this, so a raised `overlap` grows run by run.
    earliest = start.left_off
    window = window_for(export, watermark, moment, earliest)
    request = Incremental(window=window, change_window=window, **start.facts(window.start))
    request.was_reread, request.was_miscounted = start.bookmark.was_reread, start.bookmark.was_miscounted
    request.rows_last_read = start.bookmark.rows_last_read
    request.next_start = _next_start(export, moment, max(moment.now, watermark), earliest)
    made = plan_from(step, request, source.plan(request, start.cache, moment.now))
    made.index = start.bookmark.index
    for destination in destinations(step.runtime, export.to):
        destination.check_can_follow(step, made)
    return _with_bookmark(made, export, moment, start, watermark, earliest)


def _full_load(step: Step, export: Export, source: Source, moment: Moment, start: Start) -> Plan:
    request = Full(window=window_for(export, None, moment, None), **start.facts(None))
    events_from = first_events_from(export, moment, start.left_off) if export.mode == "delta" else None
    request.change_window = change_window_of_full_load(export, moment, events_from) if events_from else None
    request.next_start = _next_start(export, moment, moment.now, None) if export.mode == "delta" else None
    is_same_config = start.bookmark.config_hash == config_hash(export)
    request.follows_polls = is_same_config and request.has_index
    planned = source.plan(request, start.cache, moment.now)
    request.events_from = timestamp_text(events_from) if events_from and planned.has_timestamps else ""
    before = {column.name: column.type for column in start.cache.columns}
    request.has_same_columns = not before or all(before.get(one.name) == one.type for one in planned.reading.columns)
    # Child rows of another configuration would all pass for changed or gone.
    is_index_usable = not planned.reading.parent or is_same_config
    request.has_index &= is_index_usable
    made = plan_from(step, request, planned)
    made.index = start.bookmark.index if is_index_usable and export.mode == "delta" else None
    # If the source shows no row, the next run is a full load again, and its events begin where these would have.
    made.next_from = timestamp_text(events_from) if events_from else None
    return _with_bookmark(made, export, moment, start, None, None)


def _next_start(export: Export, moment: Moment, watermark: datetime, earliest: datetime | None) -> datetime:
    start = look_back(watermark, export.overlap, moment.zone)
    return max(start, earliest or start)


def _with_bookmark(
    made: Plan, export: Export, moment: Moment, start: Start, builds_on: datetime | None, earliest: datetime | None
) -> Plan:
    check_shows_rows(start.bookmark, export, made.shows_rows)
    made.as_of = moment.now
    # If the role is merely blind, moving on would skip whatever it cannot see.
    made.watermark = max(moment.now, builds_on or moment.now) if made.shows_rows else builds_on
    if export.mode == "delta" and made.watermark:
        made.next_from = timestamp_text(_next_start(export, moment, made.watermark, earliest))
    made.revision, made.kept_in_cache = moment.revision, start.cache.model_extra or {}
    return made
