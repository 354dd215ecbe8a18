"""Carries an export's or a listener's state over to its new name.

Every step is idempotent, and needs only reads and writes of the table, which is all that a trigger may do. No file
moves: the new name's state leads to those in the old name's folder, and the sweep tidies both.
"""

from nsexport.config import Feed, Listener
from nsexport.config.feeds import table_of
from nsexport.jobs.hand_over import hand_over
from nsexport.jobs.state import ExportState, Run, Stop
from nsexport.model.errors import NsexportError
from nsexport.operations.vanished import has_published, is_listener, suspected_rename
from nsexport.pipeline.problems import move_problems
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.visibility_check import carry_visibility


class StoppedError(NsexportError):
    """No run may start under this name until a person has acted."""


class UnfinishedError(StoppedError):
    """The earlier name's committed run has to end first."""

    def __init__(self, feed: Feed, run: Run) -> None:
        self.run = run
        super().__init__(
            f"{table_of(feed)} takes over once run {run.id} of {run.export} has published its rows."
            + (
                f" That run failed. Run `nsexport retry {feed.name}` to carry it on. Or run `nsexport cancel "
                f"{run.export}`, after which {feed.name} reads the same changes again.\n{run.error}"
                if run.status == "failed"
                else ""
            )
        )


def take_over(runtime: Runtime, feed: Feed, state: ExportState | None = None, *, by_hand: bool = False) -> None:
    """Raises StoppedError unless the feed may run. The cause is stored, so that `status` and the alarms tell of it."""
    state, cause = state or runtime.state_of(feed.name), None
    try:
        _take_over(runtime, feed, state, by_hand)
    except UnfinishedError as error:
        _note_stop(runtime, state, str(error) if error.run.status == "failed" else None)
        raise
    except StoppedError as error:
        cause = str(error)
    _note_stop(runtime, state, cause)
    if cause:
        raise StoppedError(cause)


def may_run(runtime: Runtime, feed: Feed, state: ExportState | None = None) -> bool:
    try:
        take_over(runtime, feed, state)
    except StoppedError:
        return False
    return True


def pass_on_leftovers(runtime: Runtime, old: ExportState) -> None:
    """A notice that is given up after the rename becomes a problem of the old name."""
    if old.renamed_to:
        move_problems(runtime, old, old.renamed_to)


def _take_over(runtime: Runtime, feed: Feed, state: ExportState, by_hand: bool) -> None:
    if state.renamed_to:
        # The earlier rename may have died half done, and this one may be its reversal.
        _adopt(runtime, state)
    elif (state.run or state.earlier_names) and set(feed.renamed_from) <= set(state.earlier_names):
        return
    if old := _predecessor(runtime, feed):
        if old.renamed_to is None:
            _check_may_follow(runtime, feed, old)
            old = hand_over(runtime, old.name, feed.name, by_hand=by_hand)
        if old.run and not old.run.is_final:
            raise UnfinishedError(feed, old.run)
        _adopt(runtime, old)
    _check_stands_alone(runtime, feed)


def _predecessor(runtime: Runtime, feed: Feed) -> ExportState | None:
    found = [runtime.state_of(name) for name in feed.renamed_from]
    for old in found:
        # Each name in between is adopted first, so that none seems to have no state.
        if old.renamed_to:
            _adopt(runtime, old)
    state = runtime.state_of(feed.name)
    found = [runtime.state_of(name) for name in feed.renamed_from]
    live = [old for old in found if old.renamed_to is None and _has_state(runtime, old)]
    if len(live) > 1:
        raise StoppedError(
            f"{table_of(feed)}: {live[0].name} and {live[1].name} each have a state of their own, and only one can "
            "be carried on. Leave one in `renamed_from`."
        )
    for old in found:
        if old.renamed_to and old.name not in state.earlier_names and not live:
            raise StoppedError(
                f"{table_of(feed)}: {old.name} was already renamed to {old.renamed_to}. "
                f'Write renamed_from = "{old.renamed_to}", or remove the key.'
            )
    return live[0] if live else None


def _has_state(runtime: Runtime, old: ExportState) -> bool:
    return old.model_copy(update={"stopped": None}) != ExportState(name=old.name) or is_listener(runtime, old)


def _check_may_follow(runtime: Runtime, feed: Feed, old: ExportState) -> None:
    state = runtime.state_of(feed.name)
    if (old.run or is_listener(runtime, old)) and is_listener(runtime, old) != isinstance(feed, Listener):
        raise StoppedError(
            f"{table_of(feed)}: of it and {old.name}, one is an export and one a listener. Remove `renamed_from`."
        )
    if not (old.runs_started or has_published(old)) and (suspicion := suspected_rename(runtime, feed, state)):
        raise StoppedError(suspicion)
    if not _is_free_for(state, old):
        raise StoppedError(
            f"{table_of(feed)} has a state of its own, which that of {old.name} cannot replace. Remove "
            "`renamed_from` to go on as it is, or choose a name that has never run."
        )


def _is_free_for(state: ExportState, old: ExportState) -> bool:
    if state.renamed_to:
        return state.name in old.earlier_names
    return not (state.earlier_names or has_published(state) or (state.run and state.run.is_active))


def _adopt(runtime: Runtime, old: ExportState) -> None:
    """Each rename lengthens `earlier_names`, so a slow caller cannot put an older state over a newer one."""
    if (new := old.renamed_to) is None:
        return

    def is_due(state: ExportState) -> bool:
        return len(state.earlier_names) <= len(old.earlier_names) and _is_free_for(state, old)

    def change(state: ExportState) -> None:
        if not is_due(state):
            return
        if state.renamed_to:
            # The name is being used again. Its old pause has already gone to the name that replaced it.
            state.paused_at = None
        if state.run and not state.run.is_final:
            state.run.replaced = True
        state.earlier_names, state.renamed_to, state.failing = [*old.earlier_names, old.name], None, False
        state.bookmark = old.bookmark.model_copy(deep=True)
        # The new name has no files and no table yet. A log cannot be read again, and goes on where it left off.
        if not ((export := runtime.config.exports.get(new)) and export.loads_a_log):
            state.bookmark.whole_in = {}
        state.runs_started, state.was_planned = max(old.runs_started, state.runs_started), old.was_planned
        state.full_load_owed, state.may_drop_rejected = old.full_load_owed, old.may_drop_rejected
        state.reconcile_error, state.has_failed_pass = old.reconcile_error, old.has_failed_pass
        state.paused_at, state.resumed_at = state.paused_at or old.paused_at, old.resumed_at
        state.backfill, state.poll_owed, state.reconcile_owed = None, False, None

    if is_due(runtime.state_of(new)):
        carry_visibility(runtime, old.name, new)
        pass_on_leftovers(runtime, old)
        runtime.update_state(new, change)


def _check_stands_alone(runtime: Runtime, feed: Feed) -> None:
    state = runtime.state_of(feed.name)
    if heir := state.renamed_to:
        raise StoppedError(
            f"{table_of(feed)} was renamed to {heir}, which has its state. To go back to this name, write "
            f'renamed_from = "{heir}". Anything else needs another name.'
        )
    if not (state.run or state.earlier_names) and (suspicion := suspected_rename(runtime, feed, state)):
        raise StoppedError(suspicion)


def _note_stop(runtime: Runtime, seen: ExportState, cause: str | None) -> None:
    def change(state: ExportState) -> None:
        state.stopped = Stop(cause=cause, at=runtime.clock.now()) if cause else None

    if (seen.stopped.cause if seen.stopped else None) != cause:
        runtime.update_state(seen.name, change)
