"""Ticks one share of a committed run's records, and of those that earlier runs could not."""

from dataclasses import dataclass
from typing import Any

from nsexport.engine.attempt import Attempt, LeaseLost
from nsexport.engine.once import load_ticks
from nsexport.engine.problems import TICK_TO_BE_RETRIED
from nsexport.engine.state import ExportState
from nsexport.engine.steps.deliver import commit_of, note_problems
from nsexport.model import documents
from nsexport.model.errors import NsexportError, RefusedError, ServerFailedError
from nsexport.model.problems import Trouble
from nsexport.model.source import OutOfTurn
from nsexport.model.ticks import Tick, Ticks

# A death ticks at most this many again.
_TICKS_PER_CHECKPOINT = 10


@dataclass
class _Progress:
    done: int = 0
    # A bit for each place in the share, since a table item could not list them all.
    refused: int = 0
    missing: int = 0

    @classmethod
    def parse(cls, cursor: Any) -> "_Progress":
        return cls(*(int(part, 16) for part in cursor or ()))

    @property
    def cursor(self) -> list[str]:
        return [f"{part:x}" for part in (self.done, self.refused, self.missing)]


def tick(attempt: Attempt) -> None:
    """Works from the commit alone, so it finishes even if the export has since been changed or removed."""
    share, progress = attempt.partition_number, _Progress.parse(attempt.cursor)
    ticks = load_ticks(attempt.runtime.blobs, commit_of(attempt).ticks[share - 1 : share])
    try:
        while progress.done < len(ticks):
            _tick_next(attempt, ticks[progress.done], progress)
            if progress.done % _TICKS_PER_CHECKPOINT == 0:
                attempt.checkpoint(progress.cursor)
            if not attempt.may_continue():
                raise OutOfTurn
    except (OutOfTurn, NsexportError):
        if progress != _Progress.parse(attempt.cursor):
            attempt.checkpoint(progress.cursor)
        raise
    left = [
        one._replace(was_missing=bool(progress.missing >> place & 1))
        for place, one in enumerate(ticks)
        if progress.refused >> place & 1
    ]
    _leave_for_next_run(attempt, str(share), left)
    note_problems(attempt)


def _tick_next(attempt: Attempt, one: Tick, progress: _Progress) -> None:
    try:
        attempt.runtime.checkboxes.tick(one)
    except (RefusedError, ServerFailedError) as error:
        is_missing = isinstance(error, RefusedError) and error.status == 404
        is_gone = is_missing and one.was_missing
        then = "It was missing twice, so it is not tried again." if is_gone else "The next run tries again."
        trouble = Trouble(
            id=f"{attempt.run.number}-{one.field}-{one.record_id}",
            kind="tick",
            subject="last tick" if is_gone else TICK_TO_BE_RETRIED,
            cause=f"The record is exported, and {one.field} could not be ticked. {then} {error}",
            record_type=one.record_type,
            record_id=str(one.record_id),
            link=attempt.runtime.checkboxes.link(one),
        )
        attempt.report(trouble, None)
        progress.refused |= (not is_gone) << progress.done
        progress.missing |= is_missing << progress.done
    progress.done += 1


def _leave_for_next_run(attempt: Attempt, share: str, left: list[Tick]) -> None:
    key = documents.save(attempt.runtime.blobs, attempt.work_key("unticked.json"), Ticks(ticks=left)) if left else None

    def change(state: ExportState) -> None:
        if state.active_run(attempt.run.id) is None:
            raise LeaseLost
        state.position.unticked.pop(share, None)
        if key:
            state.position.unticked[share] = key

    attempt.runtime.update_state(attempt.run.export, change)
