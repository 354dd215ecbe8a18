"""Tries credentials before they are stored, apart from the deployment's own login, which a refusal must not pause."""

from datetime import datetime, timedelta

from nsexport.jobs.logins import last_login
from nsexport.jobs.slots import Slot
from nsexport.model.errors import LoginRefusedError, NsexportError, RefusedError, RequestAbandonedError
from nsexport.model.rows import timestamp_text
from nsexport.model.stored import Stored
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.moment import read_moment
from nsexport.operations.asking import Asker
from nsexport.operations.doctor.logins import explain_refusal
from nsexport.pipeline.runtime import Runtime

# New credentials are usually the working ones' user's, whom the fifth refusal in a row locks for half an hour.
_MOST_REFUSALS = 3
_REST = timedelta(minutes=30)
_FORGOTTEN_AFTER = timedelta(days=1)
_LONGEST_WAIT = timedelta(minutes=5)
_ASK_AGAIN_SECONDS = 0.5
# No export can have this name.
_SLOT_HOLDER = "(new credentials)"
_KEPT = "The stored credentials stay as they were."
_ANYWAY = "To store these untried, pass --no-verify."


class _Trials(Stored):
    """Counts the new credentials that NetSuite has refused since it last accepted any."""

    refused: int = 0
    last_refused_at: datetime | None = None


def try_login(runtime: Runtime, candidate: NetSuite) -> None:
    """Makes one login and one query, and raises unless NetSuite takes both."""
    slot, is_abandoned = Slot(runtime, _SLOT_HOLDER, runtime.new_id()), False
    _check_room_for_a_refusal(runtime)
    try:
        _wait_for(slot)
        read_moment(candidate.impatient(attempts=1))
    except LoginRefusedError:
        found = explain_refusal(Asker(runtime, lambda: candidate), aftermath=_KEPT)
        _note(runtime, is_refused=True)
        raise NsexportError(f"{found.summary} {found.detail} {found.remedy}") from None
    except RefusedError as error:
        raise NsexportError(f"NetSuite took the login, and refuses SuiteQL. {error}\n{_KEPT} {_ANYWAY}") from None
    except NsexportError as error:
        is_abandoned = isinstance(error, RequestAbandonedError)
        raise NsexportError(f"The login could not be tried. {error}\n{_KEPT} {_ANYWAY}") from None
    finally:
        slot.release(request_abandoned=is_abandoned)
    _note(runtime, is_refused=False)


def _check_room_for_a_refusal(runtime: Runtime) -> None:
    """A first try is always made, since new credentials are the way out of a pause."""
    trials, login, now = runtime.items("deployment", _Trials).get("trials"), last_login(runtime), runtime.clock.now()
    if trials is None or trials.last_refused_at is None or now >= (until := trials.last_refused_at + _REST):
        return
    of_deployment = 0 if login.accepted else sum(now - refusal.at < _REST for refusal in login.refusals)
    if (refusals := trials.refused + of_deployment) >= _MOST_REFUSALS:
        raise NsexportError(
            f"NetSuite has refused {refusals} logins, and five in a row lock the user, so none is tried until "
            f"{timestamp_text(until)}. NetSuite's Login Audit Trail gives the cause. {_KEPT}"
        )


def _wait_for(slot: Slot) -> None:
    clock = slot.runtime.clock
    ends_at = clock.now() + _LONGEST_WAIT
    while not slot.take(slot.runtime.concurrency):
        if clock.now() >= ends_at:
            raise NsexportError("The exports left no slot of netsuite.concurrency free. Try again when a run is over.")
        clock.sleep(_ASK_AGAIN_SECONDS)


def _note(runtime: Runtime, *, is_refused: bool) -> None:
    now = runtime.clock.now()

    def change(trials: _Trials) -> None:
        earlier = trials.refused if trials.last_refused_at and now - trials.last_refused_at < _FORGOTTEN_AFTER else 0
        trials.refused, trials.last_refused_at = (earlier + 1, now) if is_refused else (0, None)

    runtime.items("deployment", _Trials).update("trials", _Trials(), change)
