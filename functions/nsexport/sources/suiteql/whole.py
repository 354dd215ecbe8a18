"""The plan of a delta that has no timestamp to follow. Each poll compares the ranges whose checksums have changed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nsexport.model.request import Full, Incremental, Window
from nsexport.model.source import SourcePlan
from nsexport.sources.suiteql.checksums import CHECKSUMS, best_cuts, joined, mark_read, read_checksums
from nsexport.sources.suiteql.comparing import bounds_of, compared
from nsexport.sources.suiteql.planning import Planner
from nsexport.sources.suiteql.rounds import optional
from nsexport.sources.suiteql.schema_notes import Checksums, SchemaNotes


def plan_whole(planner: Planner) -> SourcePlan:
    """Checksums are taken before the rows are read, so a change between the two shows in the next poll's.

    If that change is undone first, only the number of rows that were read can show it.
    """
    request = planner.request
    if not isinstance(request, Incremental):
        return _plan_load(planner, is_later=isinstance(request, Full) and request.follows_polls)
    reading = planner.describe(may_be_stale=True)
    before = SchemaNotes.model_validate(reading.notes).checksums
    cuts = best_cuts(before) if before else []
    fine = _take(planner, sorted({*cuts, *(before.cuts if before else ())}))
    sums = fine and joined(fine, cuts)
    if not (fine and before and sums) or request.was_reread:
        return _noting(planner, planner.plan_comparison(), sums)
    ranges = zip(compared(before.cuts), before.ranges, joined(fine, before.cuts).ranges, strict=True)
    changed = [
        (partition, now)
        for partition, earlier, now in ranges
        if (earlier.rows, earlier.total) != (now.rows, now.total) or (earlier.was_read and request.was_miscounted)
    ]
    if not changed:
        mark_read(sums, [])
        return _noting(planner, SourcePlan(reading, [], 0), sums)
    planned = planner.plan_comparison(partitions=[partition for partition, _ in changed])
    mark_read(sums, [bounds_of(partition) for partition, _ in changed])
    return _noting(planner, replace(planned, expected_rows=sum(now.rows for _, now in changed)), sums)


def _plan_load(planner: Planner, *, is_later: bool) -> SourcePlan:
    """Only a first load is history. In a later one, a row that differs or is gone has changed since the last poll."""
    planned = planner.plan_comparison() if is_later and planner.before.rows else planner.plan()
    first = _take(planner, []) if planned.shows_rows else None
    sums = _take(planner, cuts) if first and (cuts := best_cuts(first)) else first
    return replace(_noting(planner, planned, sums), has_timestamps=not is_later)


def _take(planner: Planner, cuts: Sequence[int]) -> Checksums | None:
    """Returns None where NetSuite will not sum the table, which is then read whole."""
    taken: list[Checksums | None] = [None]
    given_up, ordering = planner.given_up, planner.ordering()
    conditions = ordering.relation.conditions(Window(full=True))
    call = partial(read_checksums, ordering=ordering, conditions=conditions, cuts=cuts if ordering.has_lead else [])
    if CHECKSUMS not in given_up and planner.before.may_ask_for_checksums(planner.now):
        planner.ask(lambda: taken.append(optional(planner.netsuite, call, partial(given_up.add, CHECKSUMS))))
    return taken[-1]


def _noting(planner: Planner, planned: SourcePlan, sums: Checksums | None) -> SourcePlan:
    notes = SchemaNotes.model_validate(planned.reading.notes)
    notes.checksums = sums
    if sums and all(one.was_read for one in sums.ranges):
        planned = replace(planned, expected_rows=sum(one.rows for one in sums.ranges))
    # A column that has gone is refused too, and is no reason to do without checksums.
    if CHECKSUMS in planner.given_up and set(planner.before.names) <= set(notes.names):
        notes.checksums_refused_at = planner.now
    planned.reading.notes = notes.model_dump(mode="json")
    return planned
