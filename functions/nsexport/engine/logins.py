"""Five refused logins lock the NetSuite user, so one refusal pauses the whole deployment."""

from datetime import datetime, timedelta

from nsexport.engine.runtime import Runtime
from nsexport.model.errors import NsexportError
from nsexport.model.rows import stamp_text
from nsexport.model.stored import Stored

_PAUSE = timedelta(minutes=30)


class LoginsPausedError(NsexportError):
    pass


class Login(Stored):
    """What NetSuite last said to the credentials with this fingerprint."""

    fingerprint: str = ""
    accepted: bool = False
    paused_until: datetime | None = None
    refusal: str | None = None


def last_login(runtime: Runtime) -> Login:
    return runtime.items("deployment", Login).get("login") or Login()


def check_login(runtime: Runtime) -> Login:
    """The standing of the present credentials. Raises while they may not be tried."""
    fingerprint = runtime.credentials_fingerprint()
    login = last_login(runtime)
    if login.fingerprint != fingerprint:
        return Login(fingerprint=fingerprint)
    if pause := _describe_pause(login, runtime.clock.now()):
        raise LoginsPausedError(pause)
    return login


def slots_for(runtime: Runtime, login: Login) -> int:
    """Credentials that NetSuite has not yet accepted get one slot, so that they cost at most one refused login."""
    return runtime.config.netsuite.concurrency if login.accepted else 1


def pause_in_force(runtime: Runtime) -> str | None:
    """On whichever credentials were tried last."""
    return _describe_pause(last_login(runtime), runtime.clock.now())


def _describe_pause(login: Login, now: datetime) -> str | None:
    if login.paused_until is None or now >= login.paused_until:
        return None
    return (
        f"Logins are paused until {stamp_text(login.paused_until)}, or until the credentials change, "
        f"so that NetSuite does not lock the user. {login.refusal}"
    )


def note_accepted(runtime: Runtime, tried: Login) -> None:
    def change(login: Login) -> None:
        # A refusal that came since this login was checked is the newer fact.
        if login.fingerprint != tried.fingerprint or login.paused_until == tried.paused_until:
            login.fingerprint, login.accepted, login.paused_until, login.refusal = tried.fingerprint, True, None, None

    runtime.items("deployment", Login).update("login", Login(), change)


def note_refused(runtime: Runtime, tried: Login, refusal: str) -> None:
    def change(login: Login) -> None:
        login.fingerprint, login.accepted, login.refusal = tried.fingerprint, False, refusal
        login.paused_until = runtime.clock.now() + _PAUSE

    runtime.items("deployment", Login).update("login", Login(), change)
