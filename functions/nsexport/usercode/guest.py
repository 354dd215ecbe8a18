"""The user's code runs in a thread of its own, and the worker makes each call that it asks for.

So the worker outlasts code that hangs, and no `except` of the user's can swallow a failure of the engine.
"""

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from nsexport.contexts import QueryError
from nsexport.usercode.failures import raised_error, stuck_error

Result = TypeVar("Result")

_POLL_SECONDS = 0.05
_SECONDS_TO_UNWIND = 1

# This is set once any of the user's code was left running.
abandoned = threading.Event()


class Stopped(BaseException):
    """Ends the user's function. Nothing that it does afterwards counts."""


class Guest:
    """Makes one call of the user's code. The worker calls `run`, and the user's threads call `ask`."""

    def __init__(self, name: str, is_overdue: Callable[[], bool], hide: Callable[[str], str] = str) -> None:
        self._name, self._is_overdue, self._hide = name, is_overdue, hide
        self._asked: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._lock, self._stopped = threading.Lock(), False

    def ask(self, call: Callable[[], Result]) -> Result:
        """Has the worker make the call, and waits for its result."""
        answer: Future[Result] = Future()
        with self._lock:
            if self._stopped:
                raise Stopped
            self._asked.put((call, answer))
        return answer.result()

    def run(self, work: Callable[[], Result]) -> Result:
        outcome: Future[Result] = Future()

        def do_work() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            self._asked.put(None)

        thread = threading.Thread(target=do_work, name=self._name, daemon=True)
        thread.start()
        try:
            self._serve(thread)
        finally:
            self._stop(thread, outcome)
        if (error := outcome.exception()) is not None:
            raise raised_error(self._name, error, self._hide) from None
        return outcome.result()

    def _serve(self, thread: threading.Thread) -> None:
        while True:
            try:
                if (asked := self._asked.get(timeout=_POLL_SECONDS)) is None:
                    return
            except Empty:
                pass
            else:
                _answer(*asked)
            if self._is_overdue() and (frame := sys._current_frames().get(thread.ident or 0)):
                stuck = stuck_error(self._name, traceback.extract_stack(frame), self._hide)
                abandoned.set()
                _interrupt(thread)
                raise stuck

    def _stop(self, thread: threading.Thread, outcome: Future[Any]) -> None:
        with self._lock:
            self._stopped = True
        while not self._asked.empty():
            if asked := self._asked.get():
                asked[1].set_exception(Stopped())
        if not outcome.done() and not self._is_overdue():
            thread.join(_SECONDS_TO_UNWIND)
        if not outcome.done():
            abandoned.set()


def _answer(call: Callable[[], Any], answer: Future[Any]) -> None:
    try:
        answer.set_result(call())
    except QueryError as error:
        answer.set_exception(error)
    except BaseException:
        answer.set_exception(Stopped())
        raise


def _interrupt(thread: threading.Thread) -> None:
    """Lambda keeps the process for later jobs. This ends a loop at once, and a blocked call when it returns."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped))
