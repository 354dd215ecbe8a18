"""A slot for one call, for work that cannot be put down and queued again, such as the user's own code."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from nsexport.jobs import logins
from nsexport.jobs.runner import Runner
from nsexport.jobs.slots import Slot
from nsexport.model.errors import LoginRefusedError, RequestAbandonedError, ThrottledError
from nsexport.model.source import SlotSpent

Result = TypeVar("Result")

_ASK_AGAIN_SECONDS = 0.1


def in_slot(runtime: Runner, export: str, call: Callable[[], Result], is_overdue: Callable[[], bool]) -> Result:
    """After a stray refused login or a spent slot `call` is made again, so it has to start afresh or resume."""
    slot = Slot(runtime, export, runtime.new_id())
    while True:
        try:
            with suppress(_TryAgain):
                return _call_in(slot, call, is_overdue)
        except SlotSpent:
            slot = Slot(runtime, export, runtime.new_id())


class _TryAgain(Exception):
    pass


def _call_in(slot: Slot, call: Callable[[], Result], is_overdue: Callable[[], bool]) -> Result:
    runtime, abandoned = slot.runtime, False
    login = logins.check_login(runtime)
    try:
        while logins.take_slot(runtime, slot, login, slot.token) != "taken":
            if is_overdue():
                raise ThrottledError("No slot came free in time. Raise netsuite.concurrency, or lower `workers`.")
            runtime.clock.sleep(_ASK_AGAIN_SECONDS)
            login = logins.check_login(runtime)
        result = call()
        if not login.accepted:
            logins.note_accepted(runtime, login)
        return result
    except LoginRefusedError as error:
        if logins.note_refused(runtime, login, slot.token, error):
            raise _TryAgain from error
        raise
    except RequestAbandonedError as error:
        abandoned = True
        # An optional call follows one that was answered. Untried credentials would get no second slot.
        if isinstance(error, SlotSpent) and not login.accepted:
            logins.note_accepted(runtime, login)
        raise
    finally:
        slot.release(request_abandoned=abandoned)


def on_free_slots(runtime: Runner, export: str, work: str, calls: Sequence[Callable[[], None]]) -> None:
    """The worker holds one slot, with a login that NetSuite has accepted. It waits for no other."""
    if len(calls) == 1:
        calls[0]()
        return
    extra = Slot(runtime, export, runtime.new_id())
    failures: list[Exception] = []

    def call_unless_failed(call: Callable[[], None]) -> None:
        # An abandoned request is still in flight on the slot that the next call would use.
        if not failures:
            try:
                call()
            except Exception as error:
                failures.append(error)

    try:
        spare = extra.take_spare(len(calls) - 1)
        # A slot may be free because its holder was refused.
        login = logins.last_login(runtime)
        with runtime.new_executor(1 + spare if login.accepted else 1) as executor:
            list(executor.map(call_unless_failed, calls))
        for error in failures:
            if isinstance(error, LoginRefusedError):
                logins.note_refused(runtime, login, work, error)
    finally:
        # The worker keeps its own slot for one of them.
        extra.release_spare(still_busy=sum(isinstance(error, RequestAbandonedError) for error in failures) - 1)
    if failures:
        raise min(failures, key=lambda error: not isinstance(error, LoginRefusedError | RequestAbandonedError))
