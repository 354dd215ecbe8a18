"""Token-based authentication, OAuth 2.0 client credentials, and the lock-out that they share."""

import base64
import hmac
import re
import secrets
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from werkzeug import Request
from werkzeug.http import parse_dict_header

from nsexport.simulator import refusals
from nsexport.simulator.faults import Faults
from nsexport.simulator.refusals import Refusal, TokenRefusal
from nsexport.simulator.traffic import Traffic

MAX_SKEW_SECONDS = 300
MAX_ASSERTION_SECONDS = 3600
MIN_NONCE_LENGTH = 6
REFUSALS_TO_LOCK = 5
LOCK_SECONDS = 1800
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
SCOPES = {"rest_webservices", "restlets", "suite_analytics"}
PASSPORT_FIELDS = ("account", "consumerKey", "token", "nonce", "timestamp")

# These dummy values are the same on every start, so that a restarted simulator still accepts them.
_KEY = ec.derive_private_key(1234567, ec.SECP256R1())
_TBA = {
    "consumer_key": "simulated-consumer-key",
    "consumer_secret": "simulated-consumer-secret",
    "token_id": "simulated-token-id",
    "token_secret": "simulated-token-secret",
}
_OAUTH2 = {
    "client_id": "simulated-client-id",
    "certificate_id": "simulated-certificate-id",
    "private_key": _KEY.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode(),
}
CREDENTIALS = {"tba": _TBA, "oauth2": _OAUTH2}


class Logins:
    def __init__(self, account: str, now: Callable[[], float], faults: Callable[[], Faults], traffic: Traffic) -> None:
        self._realm = account.upper().replace("-", "_")
        self._now = now
        self._faults = faults
        self._traffic = traffic
        self._expiry_by_grant: dict[tuple[str, str], float] = {}
        self._nonces: set[tuple[str, str]] = set()
        self._refusals_in_a_row = 0
        self._locked_until = 0.0
        self._lock = threading.Lock()

    def revoke_tokens(self) -> None:
        self._expiry_by_grant.clear()

    def authenticate(self, request: Request, scope: str) -> None:
        scheme, _, proof = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer":
            with self._lock:
                valid = scheme == "OAuth" and self._is_signed(request, proof)
                self._attempt(valid, refusals.invalid_signature(self._realm))
        elif self._is_shut() or self._expiry_by_grant.get((proof, scope), 0) <= self._now():
            raise refusals.invalid_token(self._realm)

    def check_passport(self, passport: dict[str, str]) -> None:
        expected = {
            "account": self._realm,
            "consumerKey": _TBA["consumer_key"],
            "token": _TBA["token_id"],
            "algorithm": "HMAC-SHA256",
            "signature": _sign("&".join(_escape(passport[name]) for name in PASSPORT_FIELDS)),
        }
        with self._lock:
            fresh = self._use_nonce(passport["nonce"], passport["timestamp"])
            well_formed = re.fullmatch("[A-Za-z0-9]{6,64}", passport["nonce"]) is not None
            self._attempt(fresh and well_formed and expected.items() <= passport.items(), refusals.invalid_login())

    def issue_token(self, request: Request) -> dict[str, Any]:
        if request.form.get("grant_type") != "client_credentials":
            raise TokenRefusal("unsupported_grant_type")
        if request.form.get("client_assertion_type") != ASSERTION_TYPE:
            raise TokenRefusal("invalid_request")
        flaw = self._assertion_flaw(request.form.get("client_assertion", ""), request.base_url)
        with self._lock:
            self._attempt(flaw is None, TokenRefusal(flaw or "invalid_grant"))
        token, lifetime = secrets.token_urlsafe(), self._faults().token_lifetime
        for scope in _scopes(jwt.decode(request.form["client_assertion"], options={"verify_signature": False})):
            self._expiry_by_grant[token, scope] = self._now() + lifetime
        expires_in = str(lifetime) if self._faults().expires_in_as_text else lifetime
        return {"access_token": token, "expires_in": expires_in, "token_type": "Bearer"}

    def accept(self, request: Request) -> None:
        """Resets the count of refusals in a row. A request that bears an access token is no new login."""
        with self._lock:
            if not (_bears_token(request) or self._is_shut()):
                self._refusals_in_a_row = 0

    def refuse(self, request: Request) -> None:
        """Refuses a login whatever its credentials, and counts that towards the lock-out."""
        refusal = (refusals.invalid_token if _bears_token(request) else refusals.invalid_signature)(self._realm)
        with self._lock:
            self._attempt(False, TokenRefusal("invalid_grant") if "grant_type" in request.form else refusal)

    def _is_shut(self) -> bool:
        return self._faults().refuse_logins or self._now() < self._locked_until

    def _attempt(self, valid: bool, refusal: Refusal) -> None:
        if valid and not self._is_shut():
            return
        self._traffic.refused_logins += 1
        self._refusals_in_a_row += 1
        if self._refusals_in_a_row == REFUSALS_TO_LOCK:
            self._refusals_in_a_row = 0
            self._locked_until = self._now() + LOCK_SECONDS
        raise refusal

    def _is_signed(self, request: Request, header: str) -> bool:
        fields = {name: unquote(value or "") for name, value in parse_dict_header(header).items()}
        expected = {
            "realm": self._realm,
            "oauth_consumer_key": _TBA["consumer_key"],
            "oauth_token": _TBA["token_id"],
            "oauth_signature_method": "HMAC-SHA256",
            "oauth_version": "1.0",
            "oauth_signature": _signature(request, fields),
        }
        fresh = self._use_nonce(fields.get("oauth_nonce", ""), fields.get("oauth_timestamp", ""))
        return fresh and expected.items() <= fields.items()

    def _use_nonce(self, nonce: str, timestamp: str) -> bool:
        fresh = (nonce, timestamp) not in self._nonces and len(nonce) >= MIN_NONCE_LENGTH
        self._nonces.add((nonce, timestamp))
        timely = timestamp.isdecimal() and abs(int(timestamp) - self._now()) <= MAX_SKEW_SECONDS
        return fresh and timely

    def _assertion_flaw(self, assertion: str, token_url: str) -> str | None:
        try:
            # PyJWT would judge the times by the real clock.
            claims = jwt.decode(
                assertion,
                _KEY.public_key(),
                algorithms=["ES256"],
                audience=token_url,
                options={"require": ["iss", "iat", "exp", "scope"], "verify_exp": False, "verify_iat": False},
            )
            issued, expires = float(claims["iat"]), float(claims["exp"])
        except (jwt.PyJWTError, TypeError, ValueError):
            return "invalid_grant"
        certificate = jwt.get_unverified_header(assertion).get("kid")
        if (claims["iss"], certificate) != (_OAUTH2["client_id"], _OAUTH2["certificate_id"]):
            return "invalid_client"
        if not issued - MAX_SKEW_SECONDS <= self._now() < expires < issued + MAX_ASSERTION_SECONDS:
            return "invalid_grant"
        enabled = SCOPES - {"restlets"} if self._faults().refuse_restlet_scope else SCOPES
        return None if _scopes(claims) and _scopes(claims) <= enabled else "invalid_scope"


def _bears_token(request: Request) -> bool:
    return request.headers.get("Authorization", "").startswith("Bearer ")


def _scopes(claims: dict[str, Any]) -> set[str]:
    return set(map(str, claims["scope"]) if isinstance(claims["scope"], list) else str(claims["scope"]).split(","))


def _signature(request: Request, fields: dict[str, str]) -> str:
    """Follows RFC 5849, section 3.4. It is written apart from the client's library, so that each checks the other."""
    signed = [(name, value) for name, value in fields.items() if name not in ("realm", "oauth_signature")]
    pairs = sorted((_escape(name), _escape(value)) for name, value in [*signed, *request.args.items(multi=True)])
    parameters = "&".join(f"{name}={value}" for name, value in pairs)
    return _sign("&".join(map(_escape, (request.method, request.base_url, parameters))))


def _sign(base: str) -> str:
    key = f"{_escape(_TBA['consumer_secret'])}&{_escape(_TBA['token_secret'])}"
    return base64.b64encode(hmac.digest(key.encode(), base.encode(), "sha256")).decode()


def _escape(text: str) -> str:
    return quote(text, safe="")
