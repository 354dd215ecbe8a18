"""Threads on a virtual clock. One runs at a time, and time passes only while all of them wait."""

import contextvars
import heapq
import itertools
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from datetime import timedelta
from typing import Any

from nsexport.simulator.clock import Clock


class Timeline:
    """Also the product's `Clock`. The thread that makes it has the first turn."""

    def __init__(self, clock: Clock) -> None:
        self.now, self._clock = clock.now, clock
        self.seconds = 0.0
        self.failures: list[Exception] = []
        self._due: list[tuple[float, int, threading.Event]] = []
        self._order = itertools.count()

    def sleep(self, seconds: float) -> None:
        self.wait_for(self.wake(threading.Event(), seconds))

    def start(self, task: Callable[[], object], after: float = 0) -> None:
        turn = self.wake(threading.Event(), after)

        def run() -> None:
            turn.wait()
            try:
                task()
            except Exception as error:
                self.failures.append(error)
            self._pass_turn()

        threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()

    def wake(self, turn: threading.Event, after: float = 0) -> threading.Event:
        heapq.heappush(self._due, (self.seconds + after, next(self._order), turn))
        return turn

    def wait_for(self, turn: threading.Event) -> None:
        self._pass_turn()
        turn.wait()

    def _pass_turn(self) -> None:
        seconds, _, turn = heapq.heappop(self._due)
        self._clock.advance(timedelta(seconds=seconds) - timedelta(seconds=self.seconds))
        self.seconds = seconds
        turn.set()


class _Result(Future[Any]):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline

    def join(self) -> None:
        if not self.done():
            turn = threading.Event()
            self.add_done_callback(lambda _: self._timeline.wake(turn))
            self._timeline.wait_for(turn)

    def result(self, timeout: float | None = None) -> Any:
        self.join()
        return super().result()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self.join()
        return super().exception()


class Pool(Executor):
    """A ThreadPoolExecutor whose threads are the timeline's."""

    def __init__(self, timeline: Timeline, threads: int) -> None:
        self._timeline, self._idle = timeline, threads
        self._waiting: deque[tuple[_Result, Callable[[], Any]]] = deque()
        self._results: list[_Result] = []

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        result = _Result(self._timeline)
        self._results = [*(earlier for earlier in self._results if not earlier.done()), result]
        self._waiting.append((result, lambda: function(*args, **kwargs)))
        if self._idle:
            self._idle -= 1
            self._timeline.start(self._work)
        return result

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for result in self._results:
            result.join()

    def _work(self) -> None:
        while self._waiting:
            result, call = self._waiting.popleft()
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(call())
                except Exception as error:
                    result.set_exception(error)
        self._idle += 1
