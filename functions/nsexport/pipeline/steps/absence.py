"""An optional export whose source was never there is absent, and fails nothing."""

from collections.abc import Callable
from datetime import timedelta

from nsexport.config import Export, Feed
from nsexport.jobs.attempt import LeaseLost
from nsexport.jobs.state import ExportState
from nsexport.model.source import SourceAbsentError
from nsexport.pipeline.protocols import open_source
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.steps.plan_export import moment_of

_TRIED_EVERY = timedelta(days=1)


def may_be_absent(export: Export, state: ExportState) -> bool:
    return export.is_optional and not (state.was_planned or state.bookmark.source_hash)


def unless_absent(step: Step, feed: Feed, plan: Callable[[], str]) -> str | None:
    """A run that is started by itself, or in full, tries the source at once."""
    if not (isinstance(feed, Export) and feed.sync):
        return plan()
    state = step.runtime.state_of(feed.name)
    if not may_be_absent(feed, state):
        if state.absent_at:
            step.runtime.update_state(feed.name, _forget_absence)
        return plan()
    step.moment = moment_of(step, open_source(step.runtime, feed, step))
    absent_at, may_wait = state.absent_at, step.run.batch and not (step.run.batch.tries_absent or state.full_load_owed)
    if not (absent_at and may_wait and step.moment.now - absent_at < _TRIED_EVERY):
        try:
            return plan()
        except SourceAbsentError:
            absent_at = step.moment.now

    def note(latest: ExportState) -> None:
        if (run := latest.active_run(step.run.id)) is None or run.plan:
            raise LeaseLost
        run.is_absent, latest.absent_at, latest.full_load_owed, latest.reconcile_owed = True, absent_at, False, None

    step.runtime.update_state(feed.name, note)
    return None


def _forget_absence(state: ExportState) -> None:
    state.absent_at = None
