"""Leases on the NetSuite requests that may be in flight, shared fairly between exports.

A holder makes one request at a time. A free slot goes to the waiting export that holds fewest, then to the one
that has waited longest. Background work comes after all other. A job that waits has no message, and costs nothing:
whoever finds a slot free for it wakes it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from nsexport.jobs.dispatch import JobMessage
from nsexport.jobs.line import PLACE_KEPT_FOR, Board, Claim, Waiter
from nsexport.jobs.runner import Runner
from nsexport.jobs.state import Run

Result = TypeVar("Result")

# NetSuite cuts a request off after 15 minutes, and the client gives up after one at the earliest.
_ABANDONED_REQUEST_LASTS = timedelta(minutes=14)
# Throttling shows that the account has fewer free slots than `concurrency`, so one of ours goes to no export a while.
# Such slots come back one at a time, this far apart for each slot that is at work, so that few requests are refused.
_REST_FOR_EACH_AT_WORK = timedelta(seconds=30)
_NO_EXPORT = ""


def sleeping_jobs(runtime: Runner, run: Run) -> set[str]:
    """It also wakes those for which a slot has come free with no release, as when its holder died."""

    def look(board: Board) -> set[str]:
        # A run stops being background work once a poll waits for it.
        for place, one in enumerate(board.line):
            if (one.export, one.run) == (run.export, run.id):
                board.line[place] = one._replace(is_background=run.is_background)
        return {one.job for one in board.line if (one.export, one.run, one.awake_until) == (run.export, run.id, None)}

    return _update(runtime, look)


def pass_on(runtime: Runner, message: JobMessage) -> None:
    """A job that was woken and did not ask for its slot, as when its run was cancelled, leaves it to the next."""

    def change(board: Board) -> None:
        woken = (message.export, message.run, message.job, message.woken_by)
        board.line = [one for one in board.line if (*one[:3], one.woken_by) != woken]

    _update(runtime, change)


def _update(runtime: Runner, change: Callable[[Board], Result]) -> Result:
    now, write = runtime.clock.now(), runtime.new_id()[-12:]

    def change_and_wake(board: Board) -> tuple[Result, list[Waiter]]:
        board.drop_lapsed(now, runtime.process)
        return change(board), board.wake(runtime.concurrency, now, write)

    result, woken = runtime.items("deployment", Board).update("slots", Board(), change_and_wake)
    # One that this process cannot reach is sent a message by its own process's next rescue.
    if woken := [one for one in woken if runtime.process.shares_queue_with(one.process)]:
        messages = (JobMessage(export=one.export, run=one.run, job=one.job, woken_by=write) for one in woken)
        runtime.queue.send([message.as_json() for message in messages])
    return result


@dataclass(frozen=True)
class Slot:
    runtime: Runner
    export: str
    token: str
    is_background: bool = False
    # A job has its run's id and its own here.
    of_job: tuple[str, str] | None = None

    def sleeps_under(self, limit: int) -> bool:
        """Nobody would wake a job that waits for a lower limit than `concurrency` to be lifted."""
        return self.of_job is not None and limit == self.runtime.concurrency

    def take(self, limit: int) -> bool:
        """On False it has a place in the line. Unless it sleeps there, it has to keep asking."""
        now, process = self.runtime.clock.now(), self.runtime.process
        run, job = self.of_job or ("", self.token)

        def change(board: Board) -> bool:
            if any(claim.token == self.token for claim in board.held):
                return True
            place = board.join(Waiter(self.export, run, job, self.is_background, process.id))
            if place in board.first_in_line(limit):
                del board.line[place]
                board.held.append(self._claim(now, process.deadline))
                return True
            waiter = board.line[place]
            is_fresh = waiter.awake_until and waiter.awake_until - now >= PLACE_KEPT_FOR / 2
            until = None if self.sleeps_under(limit) else waiter.awake_until if is_fresh else now + PLACE_KEPT_FOR
            board.line[place] = waiter._replace(awake_until=until, woken_by=None)
            return False

        return _update(self.runtime, change)

    def take_spare(self, most: int) -> int:
        """Takes as many slots as are free, up to `most`, unless an export waits."""
        now = self.runtime.clock.now()

        def change(board: Board) -> int:
            if held := sum(claim.token == self.token for claim in board.held):
                return held
            free = 0 if board.line else self.runtime.concurrency - len(board.held)
            board.held += [self._claim(now, self.runtime.process.deadline) for _ in range(min(most, free))]
            return max(min(most, free), 0)

        return _update(self.runtime, change)

    def release_spare(self, *, still_busy: int) -> None:
        """Keeps the slots on which NetSuite may still be working."""
        busy_until = self.runtime.clock.now() + _ABANDONED_REQUEST_LASTS

        def change(board: Board) -> None:
            for place, claim in enumerate([claim for claim in board.held if claim.token == self.token]):
                if place < still_busy:
                    claim.expires_at = busy_until
                else:
                    board.held.remove(claim)

        _update(self.runtime, change)

    def is_wanted(self) -> bool:
        """Tells whether giving it up would serve an export that has no slot, or make the shares more even."""

        def look(board: Board) -> bool:
            holdings = board.holdings()

            def has_better_claim(other: Waiter) -> bool:
                if other.is_background != self.is_background:
                    return self.is_background
                return holdings[other.export] == 0 or holdings[other.export] < holdings[self.export] - 1

            all_taken = len(board.held) >= self.runtime.concurrency
            return all_taken and any(has_better_claim(other) for other in board.line if other.export != self.export)

        return _update(self.runtime, look)

    def release(self, *, request_abandoned: bool = False, throttled: bool = False) -> bool:
        """Returns True if the slot rests, which by itself slows the requests down."""
        now = self.runtime.clock.now()

        def change(board: Board) -> bool:
            board.line = [one for one in board.line if one.run or one.job != self.token]
            at_work = sum(claim.token != self.token and claim.export != _NO_EXPORT for claim in board.held)
            rests_end = max([now, *(one.expires_at or now for one in board.held if one.export == _NO_EXPORT)])
            for claim in [claim for claim in board.held if claim.token == self.token and claim.export != _NO_EXPORT]:
                if request_abandoned:
                    claim.expires_at = now + _ABANDONED_REQUEST_LASTS
                elif throttled and at_work:
                    claim.export, claim.expires_at = _NO_EXPORT, rests_end + _REST_FOR_EACH_AT_WORK / at_work
                else:
                    board.held.remove(claim)
            return any((claim.token, claim.export) == (self.token, _NO_EXPORT) for claim in board.held)

        return _update(self.runtime, change)

    def _claim(self, now: datetime, expires_at: datetime | None) -> Claim:
        process = self.runtime.process.id
        return Claim(
            token=self.token,
            process=process,
            expires_at=expires_at,
            export=self.export,
            since=now,
            is_background=self.is_background,
        )
