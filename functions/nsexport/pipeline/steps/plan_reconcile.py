"""The plan of a run that compares some of a delta's rows with its source. It leaves the watermark where it is."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from nsexport.config import Export
from nsexport.model import documents
from nsexport.model.errors import LostFileError
from nsexport.model.reconciling import Pass
from nsexport.model.request import Reconcile, Window
from nsexport.model.source import FullLoadNeeded, Moment
from nsexport.pipeline.bookmarks import can_build_on, check_shows_rows
from nsexport.pipeline.plans import Partitions, Plan, plan_from
from nsexport.pipeline.protocols import destinations, open_source
from nsexport.pipeline.reconciling import next_share
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.steps.plan_export import plan_export
from nsexport.pipeline.steps.starting_point import Start, starting_point


def plan_reconcile(step: Step, export: Export) -> Plan:
    """Where there is nothing to compare with, the run becomes an ordinary one."""
    start = starting_point(step, export)
    bookmark = start.bookmark
    is_owed_another = bookmark.is_set_by_hand or start.state.full_load_owed
    if is_owed_another or not (can_build_on(bookmark, export) and bookmark.watermark and start.directory):
        return plan_export(step, export)
    try:
        return _share(step, export, start)
    except FullLoadNeeded as need:
        return plan_export(step, export, need)


def _share(step: Step, export: Export, start: Start) -> Plan:
    bookmark, directory, source = start.bookmark, start.directory, open_source(step.runtime, export, step)
    assert directory is not None
    assert bookmark.watermark is not None
    if directory.current is None:
        raise FullLoadNeeded("The key index was converted from an earlier format, and lacks most rows' hashes.")
    is_whole = bool(step.run.comparison and step.run.comparison.is_whole_pass)
    pass_, partitions = (bookmark.reconciling or Pass(started_at=bookmark.watermark)).model_copy(), list[Any]()
    with suppress(LostFileError):
        if pass_.partitions and not is_whole:
            partitions = documents.load(step.runtime.blobs, pass_.partitions, Partitions).partition_infos
    # A share follows a poll, which has just read the clock.
    moment = source.moment() if is_whole or bookmark.revision else Moment(bookmark.watermark, None)
    if moment.revision != bookmark.revision:
        raise FullLoadNeeded("The source's definition has changed.")
    if not partitions:
        pass_ = Pass(started_at=pass_.started_at, due=1 if is_whole else pass_.due, rows=directory.current)
    request = Reconcile(
        window=Window(start=max(filter(None, (export.starts_at, directory.keys_from)), default=None), full=False),
        of_pass=pass_,
        events_from=bookmark.skipped_to or "",
        **start.facts(bookmark.watermark),
    )
    planned = source.plan(request, start.cache, moment.now)
    if not partitions:
        check_shows_rows(bookmark, export, planned.shows_rows)
        partitions = list(planned.partitions)
        pass_.partitions = documents.save(
            step.runtime.blobs, step.work_key("pass.json"), Partitions(partition_infos=partitions)
        )
        pass_.size = len(partitions)
        if planned.expected_rows is not None and request.window.start is None:
            request.shortfall = pass_.rows - planned.expected_rows
    share = range(pass_.size) if is_whole else next_share(pass_)
    request.done_after = max(share.stop, pass_.done)
    expected = planned.expected_rows if len(share) == pass_.size else None
    made = plan_from(
        step, request, replace(planned, partitions=[partitions[at] for at in share], expected_rows=expected)
    )
    made.watermark, made.index, made.as_of = bookmark.watermark, bookmark.index, moment.now
    for destination in destinations(step.runtime, export.to):
        destination.check_can_follow(step, made)
    return made
