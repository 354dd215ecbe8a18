"""The plan of a delta that has no timestamp to follow. Each poll compares the ranges whose checksums have changed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from nsexport.model.request import Window
from nsexport.model.source import SourcePlan
from nsexport.sources.suiteql.checksums import best_cuts, joined, read_checksums
from nsexport.sources.suiteql.comparing import compared
from nsexport.sources.suiteql.planning import Planner
from nsexport.sources.suiteql.rounds import optional
from nsexport.sources.suiteql.schema_notes import Checksums, SchemaNotes

_REFUSAL_HOLDS_FOR = timedelta(days=1)
_CALL = "checksums"


def plan_whole(planner: Planner) -> SourcePlan:
    """Checksums are taken before the rows are read, so a change between the two shows in the next poll."""
    if planner.window.full:
        planned = planner.plan()
        first = _take(planner, []) if planned.shows_rows else None
        sums = _take(planner, cuts) if first and (cuts := best_cuts(first)) else first
        # Only a first load is history. In a later one, any row that differs has changed since the last poll.
        return replace(_noting(planner, planned, sums), has_timestamps=not planner.request.has_index)
    reading = planner.describe(may_be_stale=True)
    before = SchemaNotes.model_validate(reading.notes).checksums
    cuts = best_cuts(before) if before else []
    fine = _take(planner, sorted({*cuts, *(before.cuts if before else ())}))
    sums = fine and joined(fine, cuts)
    if not (fine and before) or planner.request.resends:
        return _noting(planner, planner.plan_comparison(), sums)
    ranges = zip(compared(before.cuts), before.ranges, joined(fine, before.cuts).ranges, strict=True)
    if not (changed := [(partition, now.rows) for partition, earlier, now in ranges if earlier != now]):
        return _noting(planner, SourcePlan(reading, [], 0), sums)
    planned = planner.plan_comparison(partitions=[partition for partition, _ in changed])
    return _noting(planner, replace(planned, expected_rows=sum(rows for _, rows in changed)), sums)


def _take(planner: Planner, cuts: Sequence[int]) -> Checksums | None:
    """Returns None where NetSuite will not sum the table, which is then read whole."""
    taken: list[Checksums | None] = [None]
    given_up, ordering = planner.given_up, planner.ordering()
    conditions = ordering.relation.conditions(Window(full=True))
    call = partial(read_checksums, ordering=ordering, conditions=conditions, cuts=cuts if ordering.has_lead else [])
    refused_at = planner.before.checksums_refused_at
    if _CALL not in given_up and not (refused_at and planner.now - refused_at < _REFUSAL_HOLDS_FOR):
        planner.ask(lambda: taken.append(optional(planner.netsuite, call, partial(given_up.add, _CALL))))
    return taken[-1]


def _noting(planner: Planner, planned: SourcePlan, sums: Checksums | None) -> SourcePlan:
    notes = SchemaNotes.model_validate(planned.reading.notes)
    notes.checksums = sums
    # A column that has gone is refused too, and is no reason to do without checksums.
    if _CALL in planner.given_up and set(planner.before.names) <= set(notes.names):
        notes.checksums_refused_at = planner.now
    planned.reading.notes = notes.model_dump(mode="json")
    return planned
