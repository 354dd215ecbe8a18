"""Posts some events, several at a time and no faster than the rate."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nsexport.destinations.http.client import Answer
from nsexport.pipeline.runtime import Runtime

AT_ONCE = 8
# A longer wait is spent in the queue.
LONGEST_SLEEP = timedelta(seconds=2)

Post = Callable[[], Answer]


@dataclass
class Pacer:
    runtime: Runtime
    rate: float
    # No post starts before `next_at`, or after `ends_at`.
    next_at: datetime
    ends_at: datetime
    # This many posts go at once. Posting stops after as many failures in a row, or at a Retry-After.
    patience: int
    is_stopped: bool = False
    _failures: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def send(self, posts: Sequence[Post]) -> list[Answer]:
        """Returns the answers to the first few, or to all. The others were not tried."""
        answers: dict[int, Answer] = {}
        waiting = enumerate(posts)

        def work(_: int) -> None:
            while taken := self._next(waiting):
                place, post = taken
                answers[place] = answer = post()
                self._failures = self._failures + 1 if answer.outcome == "failed" else 0
                if answer.retry_at or self._failures >= self.patience:
                    self.is_stopped = True

        workers = min(self.patience, len(posts))
        with self.runtime.new_executor(workers) as executor:
            list(executor.map(work, range(workers)))
        return [answers[place] for place in range(len(answers))]

    def _next(self, waiting: Iterator[tuple[int, Post]]) -> tuple[int, Post] | None:
        clock = self.runtime.clock
        with self._lock:
            wait = self.next_at - (now := clock.now())
            if self.is_stopped or now >= self.ends_at or wait > LONGEST_SLEEP or (taken := next(waiting, None)) is None:
                return None
            if wait > timedelta(0):
                clock.sleep(wait.total_seconds())
            self.next_at = clock.now() + timedelta(seconds=1 / self.rate)
            return None if self.is_stopped else taken
