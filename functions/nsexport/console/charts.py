"""The bars of a chart of runs, in a box that is 100 high and has 10 across for each."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from nsexport.operations.reports import ExportReport, RecentRun, RunReport

_WORST_FIRST = ("failed", "running", "pending", "cancelled", "succeeded")
_LOWEST, _OF_A_FAILURE = 7, 100


class Bar(NamedTuple):
    x: int
    height: int
    run: RecentRun | RunReport


def bars(runs: Sequence[RecentRun | RunReport]) -> list[Bar]:
    """The newest run is the last. The scale is logarithmic, since a first load would dwarf every poll."""
    top = math.log1p(max([10, *(run.rows for run in runs)]))

    def height(run: RecentRun | RunReport) -> int:
        return (
            _OF_A_FAILURE if run.status == "failed" else _LOWEST + round((100 - _LOWEST) * math.log1p(run.rows) / top)
        )

    return [Bar(10 * at, height(run), run) for at, run in enumerate(runs)]


def together(reports: Sequence[ExportReport]) -> list[RecentRun]:
    """Adds up the runs of a sync's exports, counting back from the latest of each."""
    turns = zip_longest(*(reversed(report.recent) for report in reports if report.health != "absent"))
    return [
        RecentRun(status=min((run.status for run in runs), key=_WORST_FIRST.index), rows=sum(run.rows for run in runs))
        for runs in ([run for run in turn if run] for turn in turns)
    ][::-1]
