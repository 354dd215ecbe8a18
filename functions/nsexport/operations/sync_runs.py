"""Starting all of a sync's exports at once, and seeing them to their ends."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from nsexport.config import Export, Sync
from nsexport.jobs import runs
from nsexport.jobs.state import Batch, Run
from nsexport.model.rows import timestamp_text
from nsexport.operations.follow_run import Follower, RunProgress
from nsexport.operations.start_run import (
    full_load_in_place_of,
    has_begun,
    is_owed_a_run,
    owe_full_load,
    ready_by_hand,
    retry_run,
    start_by_hand,
    start_on_trigger,
    start_pass,
)
from nsexport.pipeline.requests import start_reconciling
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.work import spec_of

logger = logging.getLogger(__name__)


def start_sync_on_trigger(runtime: Runtime, sync: Sync, due_at: datetime) -> None:
    """A trigger that comes again starts only the exports that its first delivery did not."""
    batch = Batch(name=sync.name, id=timestamp_text(due_at))

    def start(name: str) -> Exception | None:
        try:
            start_on_trigger(runtime, name, due_at, batch)
        except Exception as error:
            logger.error("An export could not be started", extra={"export": name, "cause": type(error).__name__})
            return error
        return None

    if failures := list(filter(None, runtime.read_each(list(sync.exports), start))):
        raise failures[0]


def start_sync_by_hand(
    runtime: Runtime,
    sync: Sync,
    *,
    full: bool = False,
    accept_lost_access: bool = False,
    reconcile: bool = False,
    is_retry: bool = False,
) -> list[Run]:
    """An export whose failed run waits for a person is not started, and that run is returned."""
    states = list(runtime.read_each(list(sync.exports), runtime.state_of))
    is_unwell = is_retry or any(state.is_failing for state in states) or all(state.absent_at for state in states)
    batch = Batch(name=sync.name, id=runtime.new_id(), tries_absent=is_unwell)

    def start(export: Export) -> Run:
        if full:
            owe_full_load(runtime, export.name, accept_lost_access=accept_lost_access)
        try:
            if reconcile and export.mode == "delta":
                return start_pass(runtime, export.name)
            run = runs.start(runtime, replace(spec_of(export), batch=batch))
        except runs.WaitingForRetryError:
            run = runtime.state_of(export.name).run
        assert run is not None, "only a trigger can be a repeat"
        return run

    if all(state.paused_at for state in states):
        runs.check_not_paused(states[0].model_copy(update={"name": sync.name}), f"syncs.{sync.name}")
    return [start(export) for export in [ready_by_hand(runtime, one.name) for one in states if not one.paused_at]]


def retry_sync(runtime: Runtime, sync: Sync) -> list[Run]:
    """Carries each failed run on, whatever `auto_retry` says, and runs the other exports beside them."""
    states = list(runtime.read_each(list(sync.exports), runtime.state_of))
    for state in states:
        if state.run and state.run.status == "failed" and not (state.run.is_final or state.paused_at):
            retry_run(runtime, state.name)
    return start_sync_by_hand(runtime, sync, is_retry=True)


@dataclass
class SyncFollower:
    """Follows each export's run, and then any that is owed after it. With `reconciles`, a share is such a run."""

    runtime: Runtime
    started: list[Run]
    follower: Follower
    reconciles: bool
    # These have ended, by export and oldest first.
    ended: dict[str, list[Run]] = field(default_factory=dict)

    def follow(self) -> Iterator[list[RunProgress]]:
        """Yields the progress of the runs that are under way, until there is none."""
        active = self.started
        while active:
            found = [self.follower.progress_of(run) for run in active]
            active = [run for one in found if (run := one.run if one.run.is_active else self._after(one.run))]
            yield [one for one in found if one.run.is_active]
            if active:
                self.follower.pause()

    def _after(self, run: Run) -> Run | None:
        runtime, earlier = self.runtime, self.ended.setdefault(run.export, [])
        earlier.append(run)
        was_under_way = any(one.id == run.id and has_begun(one) for one in self.started)
        if was_under_way and run.policy.auto_retry and (instead := full_load_in_place_of(runtime, run)):
            return instead
        if is_owed_a_run(runtime, run):
            return start_by_hand(runtime, run.export)
        if self.reconciles and run.status == "succeeded":
            return start_reconciling(runtime, runtime.config.export(run.export))
        return None
