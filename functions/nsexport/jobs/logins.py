"""Five refused logins in a row lock the NetSuite user, so the whole deployment shares one account of its refusals.

Every request is made in a slot. Its holder stops at a refusal, and notes it before giving the slot up. One refusal of
accepted credentials puts them in doubt: all work stands aside, and the work that was refused has one more try. Any
other refusal pauses the deployment.
"""

import logging
from datetime import date, datetime, timedelta
from typing import Literal

from nsexport.jobs.job import Job
from nsexport.jobs.runner import Runner
from nsexport.jobs.slots import Slot
from nsexport.jobs.state import Run
from nsexport.model.errors import LOGIN_HOLD, LoginRefusedError, NsexportError
from nsexport.model.rows import timestamp_text
from nsexport.model.stored import Part, Stored

logger = logging.getLogger(__name__)

PAUSED = "Logins are paused"
_PAUSE = timedelta(minutes=30)
# With the first refusal, these make four at most. Two may be stuck, as a dead worker's is, without delaying the try.
_SLOTS_AT_SECOND_TRY = 3
# Another export may log in by another API, and so prove nothing. It tries only if the refused work stays away.
_SECOND_TRY_KEPT_FOR = timedelta(minutes=1)
# NetSuite may always refuse one request of a job, and yet accept the request that tries the login.
_MOST_REFUSALS_OF_ONE_WORK = 3
_REFUSALS_KEPT = 50


class LoginsPausedError(NsexportError):
    pass


class _Refusal(Part):
    id: str
    work: str
    at: datetime


class Login(Stored):
    """Holds what NetSuite last said to the credentials with this fingerprint."""

    fingerprint: str = ""
    accepted: bool = False
    paused_until: datetime | None = None
    refusal: str | None = None
    # Only the latest are kept, oldest first.
    refusals: list[_Refusal] = []
    # The sweep warns of this day, and may not read the secret.
    certificate_expires: date | None = None

    @property
    def doubt(self) -> _Refusal | None:
        """Returns the refusal whose second try is still to come."""
        return self.refusals[-1] if self.refusals and not self.accepted and self.paused_until is None else None


def work_of(run: Run, job: Job) -> str:
    return f"{run.export}/{run.id}/{job.id}/{job.checkpoints}"


def last_login(runtime: Runner) -> Login:
    return runtime.items("deployment", Login).get("login") or Login()


def check_login(runtime: Runner) -> Login:
    """Returns the standing of the present credentials. Raises while they may not be tried."""
    fingerprint = runtime.credentials_fingerprint()
    login = last_login(runtime)
    if login.fingerprint != fingerprint:
        login = Login(fingerprint=fingerprint)
    if not login.accepted:
        login.certificate_expires = runtime.certificate_expiry()
    if pause := _describe_pause(login, runtime.clock.now()):
        raise LoginsPausedError(pause)
    return login


def take_slot(runtime: Runner, slot: Slot, login: Login, work: str) -> Literal["taken", "asleep", "ask again"]:
    """`login` is from `check_login`, which the caller calls again before asking again."""
    # Work that may not log in takes no place in the line, where it would stand before the second try.
    if not (limit := _slots_for(runtime, login, work)) or not slot.take(limit):
        return "asleep" if slot.sleeps_under(limit) else "ask again"
    # The slot's last holder may have been refused since the check.
    if _is_refused_since(login, last_login(runtime)):
        slot.release()
        return "ask again"
    return "taken"


def _slots_for(runtime: Runner, login: Login, work: str) -> int:
    """Credentials that NetSuite has not yet accepted get one slot, so that they cost at most one refused login."""
    if login.accepted:
        return runtime.concurrency
    if (doubt := login.doubt) and (age := runtime.clock.now() - doubt.at) < _SECOND_TRY_KEPT_FOR:
        is_its_turn = work == doubt.work and age >= LOGIN_HOLD
        return min(_SLOTS_AT_SECOND_TRY, runtime.concurrency) if is_its_turn else 0
    return 1


def _is_refused_since(tried: Login, login: Login) -> bool:
    return login.fingerprint == tried.fingerprint and login.refusals != tried.refusals


def must_stand_aside(runtime: Runner) -> bool:
    """After one refusal, each further request of a slot's holder may be a refused login too."""
    login = last_login(runtime)
    return login.doubt is not None or _describe_pause(login, runtime.clock.now()) is not None


def pause_in_force(runtime: Runner) -> str | None:
    """The pause may be on any credentials: those that were tried last."""
    return _describe_pause(last_login(runtime), runtime.clock.now())


def _describe_pause(login: Login, now: datetime) -> str | None:
    if login.paused_until is None or now >= login.paused_until:
        return None
    return (
        f"{PAUSED} until {timestamp_text(login.paused_until)}, or until the credentials change, "
        f"so that NetSuite does not lock the user. {login.refusal}"
    )


def note_accepted(runtime: Runner, tried: Login) -> None:
    def change(login: Login) -> None:
        # A refusal that came since this login was checked is the newer fact.
        if not _is_refused_since(tried, login):
            if login.fingerprint != tried.fingerprint:
                login.refusals = []
            login.fingerprint, login.accepted, login.paused_until, login.refusal = tried.fingerprint, True, None, None
            login.certificate_expires = tried.certificate_expires

    runtime.items("deployment", Login).update("login", Login(), change)


def end_pause(runtime: Runner, fingerprint: str) -> None:
    """NetSuite has taken these credentials from another machine, so the workers still begin with one login."""

    def change(login: Login) -> None:
        if not login.accepted:
            login.fingerprint, login.paused_until, login.refusal, login.refusals = fingerprint, None, None, []

    runtime.items("deployment", Login).update("login", Login(), change)


def note_refused(runtime: Runner, tried: Login, work: str, error: LoginRefusedError) -> bool:
    """Tells whether the work should be tried again. If not, logins are paused."""
    now = runtime.clock.now()

    def change(login: Login) -> bool:
        if login.fingerprint != tried.fingerprint:
            login.fingerprint, login.accepted, login.refusals = tried.fingerprint, error.follows_acceptance, []
            login.certificate_expires = tried.certificate_expires
        if all(refusal.id != error.refusal_id for refusal in login.refusals):
            login.refusals = [*login.refusals, _Refusal(id=error.refusal_id, work=work, at=now)][-_REFUSALS_KEPT:]
            times = sum(refusal.work == work for refusal in login.refusals)
            may_be_stray = login.accepted and not error.is_final and times < _MOST_REFUSALS_OF_ONE_WORK
            login.accepted, login.refusal = False, str(error)
            login.paused_until = None if may_be_stray else now + _PAUSE
        return login.paused_until is None

    if tries_again := runtime.items("deployment", Login).update("login", Login(), change):
        logger.warning("NetSuite refused a login, which gets one more try", extra={"work": work})
    return tries_again
