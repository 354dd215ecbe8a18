"""Threads that take turns on a virtual clock. Only one runs at a time, and it gives way only by waiting."""

import heapq
import itertools
import threading
from collections import deque
from concurrent.futures import Executor, Future
from datetime import timedelta

_REAL_SECONDS_TO_GIVE_UP = 240


class Halt(BaseException):
    """The simulation is over, and this thread has to unwind."""


class Task:
    def __init__(self, work, owner):
        # `owner` is the invocation that it belongs to, if any.
        self.work, self.owner, self.thread = work, owner, None
        self.turn = threading.Lock()
        self.turn.acquire()


class Scheduler:
    def __init__(self, clock):
        self.now, self._clock = clock.now, clock
        self.current = None
        self._due, self._arrivals, self._live = [], itertools.count(), {}
        self._over, self._failure = threading.Event(), None

    def run(self, main):
        """Until `main` returns or any task raises."""

        def whole():
            main()
            self._over.set()

        self.spawn(whole)
        self._give_way()
        if not self._over.wait(_REAL_SECONDS_TO_GIVE_UP):
            self.stop(TimeoutError("The simulation is stuck. Does the product wait on a lock or a thread of its own?"))
        for task in list(self._live):
            self.current = task
            if task.turn.locked():
                task.turn.release()
            task.thread.join(5)
        if self._failure:
            raise self._failure

    def stop(self, failure):
        self._failure = self._failure or failure
        self._over.set()

    def spawn(self, work, after=0.0, owner=None):
        self.wake(Task(work, owner), after)

    def wake(self, task, after=0.0):
        heapq.heappush(self._due, (self.now() + timedelta(seconds=max(after, 0)), next(self._arrivals), task))

    def sleep(self, seconds):
        self.wake(self.current, seconds)
        self.park()

    def park(self):
        """Until something wakes this task."""
        task = self.current
        if not self._over.is_set():
            self._give_way()
            task.turn.acquire()
        if self._over.is_set():
            raise Halt

    def _give_way(self):
        at, _, task = heapq.heappop(self._due)
        self._clock.set(at)
        self.current = task
        if task.thread:
            task.turn.release()
        else:
            task.thread = self._live[task] = threading.Thread(target=self._live_out, args=[task], daemon=True)
            task.thread.start()

    def _live_out(self, task):
        try:
            task.work()
        except BaseException as error:
            if not self._over.is_set():
                self.stop(error)
        del self._live[task]
        if not self._over.is_set():
            self._give_way()


class TurnLock:
    """In place of a lock that the product holds across a request or a sleep."""

    def __init__(self, scheduler):
        # The first in line holds it.
        self._scheduler, self._line = scheduler, deque()

    def __enter__(self):
        self._line.append(self._scheduler.current)
        if len(self._line) > 1:
            self._scheduler.park()

    def __exit__(self, *_):
        self._line.popleft()
        if self._line:
            self._scheduler.wake(self._line[0])


class _TurnFuture(Future):
    def __init__(self, scheduler):
        super().__init__()
        self._scheduler = scheduler

    def result(self, timeout=None):
        self.wait()
        return super().result()

    def exception(self, timeout=None):
        self.wait()
        return super().exception()

    def wait(self):
        if not self.done():
            waiter = self._scheduler.current
            self.add_done_callback(lambda _: self._scheduler.wake(waiter))
            self._scheduler.park()


class TurnExecutor(Executor):
    """Its workers are tasks of the invocation that submits, so their calls interleave with all others."""

    def __init__(self, scheduler, workers):
        self._scheduler, self._idle = scheduler, workers
        self._backlog, self._futures = deque(), []

    def submit(self, function, /, *args, **kwargs):
        future = _TurnFuture(self._scheduler)
        self._futures.append(future)
        self._backlog.append((future, lambda: function(*args, **kwargs)))
        if self._idle:
            self._idle -= 1
            self._scheduler.spawn(self._work, owner=self._scheduler.current.owner)
        return future

    def shutdown(self, wait=True, *, cancel_futures=False):
        for future in self._futures if cancel_futures else ():
            future.cancel()
        for future in self._futures if wait else ():
            future.wait()

    def _work(self):
        while self._backlog:
            future, call = self._backlog.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
        self._idle += 1
