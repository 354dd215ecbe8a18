"""The login and the clock. Only NetSuite's audit trail has the cause of a refusal, so the reply is read for signs."""

import re
from email.utils import parsedate_to_datetime

from nsexport.model.errors import NsexportError, RefusedError, UsageError
from nsexport.netsuite.failures import Complaint
from nsexport.netsuite.moment import read_moment
from nsexport.operations.asking import Asker
from nsexport.operations.certificate import RENEW, nearing_end
from nsexport.operations.doctor.report import Finding, failed, passed, warned

# NetSuite refuses a signature from further off.
_MOST_SKEW_SECONDS = 300
_HARMLESS_SKEW_SECONDS = 60
_REALM = re.compile(r'realm="([\w-]{1,40})"', re.ASCII)
_SET_CLOCK = "Turn on this machine's time synchronisation."
_AUDIT_TRAIL = "Setup > Users/Roles > View Login Audit Trail gives the cause, in the column Detail."
_MAPPING = "Setup > Integration > OAuth 2.0 Client Credentials (M2M) Setup"
_PAUSED = "Logins are now paused for half an hour, or until the credentials change."
ROLE = "Setup > Users/Roles > Manage Roles"


def check_credentials(asker: Asker, *, are_needed: bool) -> Finding:
    try:
        asker.client()
    except NsexportError as error:
        if not are_needed:
            return Finding(status="skipped", summary="There are none, and no export needs any.", detail=str(error))
        remedy = "Store them with `nsexport credentials`, or for --local set NSEXPORT_CREDENTIALS."
        return failed("no_credentials", "There are no usable credentials.", remedy, error)
    expires = asker.runtime.certificate_expiry()
    if end := nearing_end(expires, asker.runtime.clock.now()):
        return warned("certificate_expiring", end, RENEW)
    return passed(f"They are well formed{f', and the certificate lasts until {expires}' if expires else ''}.")


def check_rest(asker: Asker) -> Finding:
    try:
        asker.ask(read_moment)
    except RefusedError as error:
        return failed(
            "rest_refused",
            "NetSuite took the login, and refuses SuiteQL.",
            "Under Setup > Company > Enable Features, turn on REST Web Services and SuiteAnalytics Workbook. Under "
            f'{ROLE}, give the role "REST Web Services" (Setup, Full) and "SuiteAnalytics Workbook" (Reports, Edit).',
            error,
        )
    return passed("NetSuite took the login, and answers SuiteQL.")


def check_clock(asker: Asker) -> Finding:
    skew = _skew(asker)
    if skew is None:
        return warned("clock_unknown", "NetSuite's reply did not give its time.", _SET_CLOCK)
    if abs(skew) <= _HARMLESS_SKEW_SECONDS:
        return passed(_describe(skew))
    return (failed if abs(skew) > _MOST_SKEW_SECONDS else warned)("clock_skew", _describe(skew), _SET_CLOCK)


def explain_refusal(asker: Asker, aftermath: str = _PAUSED) -> Finding:
    reply, account = asker.client().last_reply, asker.runtime.config.netsuite.account
    said, skew = Complaint.of(reply), _skew(asker)
    realm = _REALM.search(reply.headers.get("WWW-Authenticate", ""))
    if realm and realm[1].upper().replace("-", "_") != account:
        cause, summary = "wrong_account", "The host belongs to another account than netsuite.account."
        remedy = "Copy the Account ID from Setup > Company > Company Information, and check netsuite.base_url."
    elif said.code == "invalid_scope":
        cause, summary = "missing_scope", "The integration lacks an OAuth 2.0 scope."
        remedy = (
            'Under Setup > Integration > Manage Integrations, tick "REST Web Services", and "RESTlets" for searches.'
        )
    elif skew is not None and abs(skew) > _MOST_SKEW_SECONDS:
        cause, summary, remedy = "clock_skew", _describe(skew), _SET_CLOCK
    elif said.code in ("invalid_grant", "invalid_client", "unauthorized_client"):
        cause, summary = "bad_certificate", "NetSuite does not accept this client id, certificate and key together."
        remedy = (
            f"Under {_MAPPING} of this very account, check that the certificate is unexpired, is this key's, and is "
            'mapped to the integration and to a role with "Log in using OAuth 2.0 Access Tokens". A sandbox refresh '
            f"erases the mapping. {_AUDIT_TRAIL}"
        )
    else:
        cause, summary = "login_refused", "NetSuite refused the login."
        remedy = (
            "Check that the credentials are of this very account, that the token is listed under Setup > Users/Roles "
            f'> Access Tokens, and that its role has "Log in using Access Tokens". {_AUDIT_TRAIL}'
        )
    return failed(cause, summary, f"{remedy} {aftermath}", said)


def soap_needs_tba(error: UsageError) -> Finding:
    remedy = 'Add a token from Setup > Users/Roles > Access Tokens to the credentials, or set api = "restlet".'
    return failed("soap_needs_token", "SOAP takes only token-based authentication.", remedy, error)


def _skew(asker: Asker) -> int | None:
    """Returns seconds by which this machine is ahead of the reply that has just come."""
    try:
        theirs = parsedate_to_datetime(asker.client().last_reply.headers.get("Date", ""))
        return round((asker.runtime.clock.now() - theirs).total_seconds())
    except (TypeError, ValueError):
        return None


def _describe(skew: int) -> str:
    return f"This machine's clock is {abs(skew):,} s {'behind' if skew < 0 else 'ahead of'} NetSuite's."
