"""Leases on the NetSuite requests that may be in flight, shared fairly between exports.

A holder makes one request at a time. A free slot goes to the waiting export that holds fewest, then to the one
that has waited longest. Background work comes after all other. Whoever frees a slot wakes the next job.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from nsexport.jobs.leases import Lease
from nsexport.jobs.runner import Runner
from nsexport.model.stored import Stored

Result = TypeVar("Result")

# A waiter asks again about every second. One that stops asking loses its place.
_PLACE_KEPT_FOR = timedelta(seconds=10)
# NetSuite cuts a request off after 15 minutes, and the client gives up after one at the earliest.
_ABANDONED_REQUEST_LASTS = timedelta(minutes=14)
# Throttling shows that the account has fewer free slots than `concurrency`, so one of ours goes to no export a while.
_THROTTLED_SLOT_RESTS = timedelta(minutes=1)
_NO_EXPORT = ""


class _Claim(Lease):
    export: str
    since: datetime
    is_background: bool = False
    # A waiter is woken by this message.
    wake_with: str | None = None


class _Board(Stored):
    held: list[_Claim] = []
    waiting: list[_Claim] = []

    def next_to_wake(self, most: int) -> list[str]:
        """Each waiter is woken once, so that slots which come free together go to different ones."""
        holdings, messages = self.holdings(), list[str]()
        for claim in sorted(self.waiting, key=lambda one: (one.is_background, holdings[one.export], one.since)):
            if claim.wake_with and len(messages) < most:
                messages.append(claim.wake_with)
                claim.wake_with = None
        return messages

    def holdings(self) -> Counter[str]:
        return Counter(claim.export for claim in self.held)


def is_in_line(runtime: Runner, export: str) -> bool:
    board, now = runtime.items("deployment", _Board).get("slots") or _Board(), runtime.clock.now()
    return any(claim.export == export and not claim.is_over(now, runtime.process) for claim in board.waiting)


@dataclass(frozen=True)
class Slot:
    runtime: Runner
    export: str
    token: str
    is_background: bool = False
    wake_with: str | None = None

    def take(self, limit: int) -> bool:
        """On False the export has a place in the line."""
        now = self.runtime.clock.now()

        def change(board: _Board) -> bool:
            if any(claim.token == self.token for claim in board.held):
                return True
            place = next((claim for claim in board.waiting if claim.export == self.export), None)
            holdings = board.holdings()
            if place:
                place.is_background, place.wake_with = self.is_background, place.wake_with or self.wake_with
            rank = (self.is_background, holdings[self.export], place.since if place else now)
            ahead = sum((other.is_background, holdings[other.export], other.since) < rank for other in board.waiting)
            if len(board.held) + ahead < limit:
                board.held.append(self._claim(now, self.runtime.process.deadline))
                board.waiting = [claim for claim in board.waiting if claim is not place]
                return True
            if place is None:
                board.waiting.append(
                    self._claim(now, now + _PLACE_KEPT_FOR).model_copy(update={"wake_with": self.wake_with})
                )
            elif place.expires_at and place.expires_at - now < _PLACE_KEPT_FOR / 2:
                place.expires_at = now + _PLACE_KEPT_FOR
            return False

        return self._update(change)

    def take_spare(self, most: int) -> int:
        """Takes as many slots as are free, up to `most`, unless an export waits."""
        now = self.runtime.clock.now()

        def change(board: _Board) -> int:
            if held := sum(claim.token == self.token for claim in board.held):
                return held
            free = 0 if board.waiting else self.runtime.concurrency - len(board.held)
            board.held += [self._claim(now, self.runtime.process.deadline) for _ in range(min(most, free))]
            return max(min(most, free), 0)

        return self._update(change)

    def release_spare(self, *, still_busy: int) -> None:
        """Keeps the slots on which NetSuite may still be working."""
        busy_until = self.runtime.clock.now() + _ABANDONED_REQUEST_LASTS

        def change(board: _Board) -> None:
            for place, claim in enumerate([claim for claim in board.held if claim.token == self.token]):
                if place < still_busy:
                    claim.expires_at = busy_until
                else:
                    board.held.remove(claim)

        self._update(change)

    def is_wanted(self) -> bool:
        """Tells whether giving it up would serve an export that has no slot, or make the shares more even."""

        def look(board: _Board) -> bool:
            holdings = board.holdings()

            def has_better_claim(other: _Claim) -> bool:
                if other.is_background != self.is_background:
                    return self.is_background
                return holdings[other.export] == 0 or holdings[other.export] < holdings[self.export] - 1

            all_taken = len(board.held) >= self.runtime.concurrency
            return all_taken and any(has_better_claim(other) for other in board.waiting if other.export != self.export)

        return self._update(look)

    def release(self, *, request_abandoned: bool = False, throttled: bool = False) -> None:
        now = self.runtime.clock.now()

        def change(board: _Board) -> list[str]:
            had = len(board.held)
            others_work = any(claim.token != self.token and claim.export != _NO_EXPORT for claim in board.held)
            for claim in [claim for claim in board.held if claim.token == self.token]:
                if request_abandoned:
                    claim.expires_at = now + _ABANDONED_REQUEST_LASTS
                elif throttled and others_work:
                    claim.export, claim.expires_at = _NO_EXPORT, now + _THROTTLED_SLOT_RESTS
                else:
                    board.held.remove(claim)
            return board.next_to_wake(had - len(board.held))

        if messages := self._update(change):
            self.runtime.queue.send(messages)

    def _claim(self, now: datetime, expires_at: datetime | None) -> _Claim:
        process = self.runtime.process.id
        return _Claim(
            token=self.token,
            process=process,
            expires_at=expires_at,
            export=self.export,
            since=now,
            is_background=self.is_background,
        )

    def _update(self, change: Callable[[_Board], Result]) -> Result:
        now, process = self.runtime.clock.now(), self.runtime.process

        def change_live(board: _Board) -> Result:
            board.held = [claim for claim in board.held if not claim.is_over(now, process)]
            board.waiting = [claim for claim in board.waiting if not claim.is_over(now, process)]
            return change(board)

        return self.runtime.items("deployment", _Board).update("slots", _Board(), change_live)
