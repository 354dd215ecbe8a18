"""The end of the OAuth 2.0 certificate, after which NetSuite refuses every login."""

from datetime import date, datetime, timedelta

from nsexport.jobs.logins import last_login
from nsexport.model.errors import NsexportError
from nsexport.pipeline.runtime import Runtime

RENEW = "Run `nsexport credentials --renew`, which makes the next one and shows how to put it to use."
_NOTICE = timedelta(days=30)


def nearing_end(expires: date | None, now: datetime) -> str | None:
    if expires is None or expires - now.date() > _NOTICE:
        return None
    return f"The OAuth 2.0 certificate {'expired' if expires < now.date() else 'expires'} on {expires}."


def certificate_warnings(runtime: Runtime) -> list[str]:
    """Whoever cannot read the credentials goes by those that the workers last tried."""
    try:
        expires = runtime.certificate_expiry()
    except NsexportError:
        expires = last_login(runtime).certificate_expires
    return [f"{end} {RENEW}"] if (end := nearing_end(expires, runtime.clock.now())) else []
