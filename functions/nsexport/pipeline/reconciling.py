"""When a delta owes a share of its pass, and what a comparison may remove."""

from datetime import datetime, timedelta
from math import ceil, floor

from nsexport.config import Export
from nsexport.jobs.state import ExportState
from nsexport.keyindex.shards import Directory
from nsexport.model.errors import NotResumableError
from nsexport.model.reconciling import Comparison, EndedPass, Pass
from nsexport.model.request import Full, Incremental, Reconcile
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.staged import Staged

# Polls come at uneven times, so a pass aims to end a little early.
_PART_OF_PERIOD = 0.95
# A share costs a request or two besides its pages.
_FEWEST_PAGES = 12
# A poll that comes during a share waits for it.
_MOST_ROWS = 1_000_000
# In a short list a single row is over a tenth.
_ALWAYS_RECONCILED = 2
# A poll or a full load meets every ordinary deletion too, so it may remove half of a table, within these bounds.
_ALWAYS_REMOVED, _MOST_OF_A_HALF = 5, 100


def next_share(pass_: Pass) -> range:
    """Returns the places of the partitions that are due."""
    due = min(floor(pass_.size * pass_.due), pass_.size)
    return range(pass_.done, min(due, pass_.done + ceil(pass_.size * _MOST_ROWS / max(pass_.rows, 1))))


def note_progress(
    state: ExportState, export: Export, staged: Staged, keys: int | None, last_poll: datetime | None
) -> None:
    """It is part of the commit's swap. The current state now has so many `keys`."""
    bookmark, request, now = state.bookmark, staged.plan.request, staged.plan.as_of
    if (export.reconcile == "off" or export.mode != "delta") and not isinstance(request, Reconcile):
        bookmark.reconciling = state.reconcile_error = None
        state.reconcile_owed = state.reconcile_owed if _is_by_hand(state) else None
        return
    if now is None or not (bookmark.index and bookmark.watermark):
        return
    if isinstance(request, Reconcile):
        bookmark.reconciling = pass_ = _with_findings(request, staged)
        if pass_.done == pass_.size:
            bookmark.reconciled = EndedPass.model_validate(dict(pass_, ended_at=now), extra="ignore")
            bookmark.reconciling = Pass(started_at=now)
    elif isinstance(request, Full) or bookmark.reconciling is None:
        bookmark.reconciling, state.reconcile_owed, state.reconcile_error = Pass(started_at=now), None, None
        state.has_failed_pass = False
    elif isinstance(request, Incremental) and isinstance(export.reconcile, timedelta):
        # The next poll is taken to be as far off as the last one was.
        until_next = now - bookmark.reconciling.started_at + (now - (last_poll or now))
        bookmark.reconciling.due = until_next / (export.reconcile * _PART_OF_PERIOD)
        if state.has_failed_pass:
            bookmark.reconciling, state.has_failed_pass = Pass(started_at=now - export.reconcile, due=1), False
    if _is_due(bookmark.reconciling, export, keys) or (state.reconcile_error and isinstance(request, Incremental)):
        state.reconcile_owed = state.reconcile_owed or Comparison()


def check_removals(step: Step, export: Export, staged: Staged, directory: Directory) -> None:
    """A role that loses a permission is shown fewer rows and no error."""
    request, comparison, keys = staged.plan.request, step.run.comparison, directory.current or 0
    if not staged.plan.reading.is_unfiltered or (comparison and comparison.accepts_removals):
        return
    removed, allowed = _removed(staged), min(max(keys / 2, _ALWAYS_REMOVED), _MOST_OF_A_HALF)
    if isinstance(request, Reconcile):
        keys, allowed = request.of_pass.rows, _ALWAYS_RECONCILED
        removed = max(request.of_pass.removed + removed if removed > 0 else 0, request.shortfall)
    elif isinstance(request, Full):
        state = step.runtime.state_of(export.name)
        # Nobody asked for a full load that a change of columns brings.
        if state.full_load_owed or not request.follows_polls or export.reconcile == "off" or export.start_date:
            return
        removed, allowed = keys - staged.total("keys_added"), _ALWAYS_RECONCILED if state.reconcile_error else allowed
    if removed > max(keys / 10, allowed):
        raise NotResumableError(
            f"NetSuite no longer shows {removed:,} of the {keys:,} published rows. That is over a tenth, so this run "
            "removed none. If the role has lost a permission, restore it. If the rows really are gone, run "
            f"`nsexport run {export.name} --accept-removals`."
        )


def _removed(staged: Staged) -> int:
    """Without a key, a changed row is one that goes and one that comes."""
    return staged.total("keys_removed") - (0 if staged.plan.reading.key else staged.total("keys_added"))


def _with_findings(request: Reconcile, staged: Staged) -> Pass:
    pass_ = request.of_pass.model_copy()
    pass_.done = request.done_after
    pass_.compared += staged.rows_read - staged.total("keys_removed")
    pass_.published += staged.total("rows") - staged.total("keys_removed")
    pass_.removed += max(_removed(staged), 0)
    return pass_


def _is_by_hand(state: ExportState) -> bool:
    return state.reconcile_owed is not None and state.reconcile_owed.is_whole_pass


def _is_due(pass_: Pass, export: Export, keys: int | None) -> bool:
    rows = pass_.rows * len(next_share(pass_)) / pass_.size if pass_.partitions else (keys or 0) * pass_.due
    return pass_.due >= 1 or rows >= _FEWEST_PAGES * export.page_size
