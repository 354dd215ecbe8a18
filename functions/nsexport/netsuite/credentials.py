"""The secret's JSON. No error here repeats a value or is chained to one that might."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

from nsexport.config.spelling import nearest
from nsexport.model.errors import UsageError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

OAUTH2_KEYS = ("client_id", "certificate_id", "private_key")
TBA_KEYS = ("consumer_key", "consumer_secret", "token_id", "token_secret")
# NetSuite has the certificate, and tells nobody when it ends.
EXPIRY_KEY = "certificate_expires"
_KEYS = (*OAUTH2_KEYS, EXPIRY_KEY, *TBA_KEYS)
SHORTEST_RSA_BITS = 2048

_CURVE_ALGORITHMS = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_SHAPE = (
    f"Give one JSON object with {', '.join(OAUTH2_KEYS)} for OAuth 2.0, "
    f"or with {', '.join(TBA_KEYS)} for token-based authentication."
)


@dataclass(frozen=True)
class OAuth2Credentials:
    client_id: str = field(repr=False)
    certificate_id: str = field(repr=False)
    private_key: RSAPrivateKey | EllipticCurvePrivateKey = field(repr=False)
    algorithm: str
    fingerprint: str
    # SOAP takes no other login.
    tba: TbaCredentials | None = None
    certificate_expires: date | None = None


@dataclass(frozen=True)
class TbaCredentials:
    consumer_key: str = field(repr=False)
    consumer_secret: str = field(repr=False)
    token_id: str = field(repr=False)
    token_secret: str = field(repr=False)
    fingerprint: str


Credentials = OAuth2Credentials | TbaCredentials


def parse_credentials(text: str, origin: str) -> Credentials:
    values = _values(text, origin)
    for keys in (OAUTH2_KEYS, TBA_KEYS):
        missing = [key for key in keys if key not in values]
        if 0 < len(missing) < len(keys):
            raise UsageError(f"{origin} has no value for {', '.join(missing)}. {_SHAPE}")
    if not values.keys() - {EXPIRY_KEY}:
        raise UsageError(f"{origin} holds no credentials. {_SHAPE}")
    fingerprint = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
    tba = None
    if "token_id" in values:
        tba = TbaCredentials(**{key: values[key] for key in TBA_KEYS}, fingerprint=fingerprint)
        if "private_key" not in values:
            return tba
    private_key, algorithm = _signing_key(values["private_key"], origin)
    ids = values["client_id"], values["certificate_id"]
    return OAuth2Credentials(*ids, private_key, algorithm, fingerprint, tba, _expiry(values, origin))


def tidy_credentials(text: str, origin: str) -> str:
    """Returns the checked credentials as strict JSON, which any other reader of the secret can parse."""
    parse_credentials(text, origin)
    return json.dumps(_values(text, origin))


def completed(text: str, origin: str, certificate_id: str | None, read_stored: Callable[[], str]) -> str:
    """Returns the credentials with what a renewal leaves out: the integration's id, and any tokens for SOAP.

    Nothing that belongs to the stored certificate is taken over.
    """
    values = _values(text, origin)
    if certificate_id is not None:
        values["certificate_id"] = certificate_id
    if "private_key" in values and "client_id" not in values:
        if "certificate_id" not in values:
            raise UsageError(
                f"{origin} has no value for certificate_id. Upload the certificate to NetSuite, and pass the "
                "Certificate ID that it shows as --certificate-id."
            )
        stored = _values(read_stored(), "The stored secret")
        lasting = ("client_id", *(TBA_KEYS if values.keys().isdisjoint(TBA_KEYS) else ()))
        values |= {key: stored[key] for key in lasting if key in stored}
    return json.dumps(values)


def _values(text: str, origin: str) -> dict[str, str]:
    """Returns the keys that have a value; a blank one counts as absent."""
    try:
        # Parsing is not strict, as a pasted PEM brings its line breaks along.
        document = json.loads(text.removeprefix("\ufeff").strip() or "{}", strict=False)
    except json.JSONDecodeError as error:
        raise UsageError(f"{origin} is not JSON (line {error.lineno}, column {error.colno}). {_SHAPE}") from None
    except (RecursionError, ValueError):
        document = None
    if not isinstance(document, dict):
        raise UsageError(f"{origin} is not a JSON object. {_SHAPE}")
    for key, value in document.items():
        if key not in _KEYS:
            hint = f" Did you mean {match}?" if (match := nearest(key, _KEYS)) else ""
            raise UsageError(f"{origin} has the unknown key {key[:24]!r}.{hint} {_SHAPE}")
        if not isinstance(value, str):
            raise UsageError(f"{origin}: {key} is not text. Put its value in double quotes.")
    return {key: value.strip() for key, value in document.items() if value.strip()}


def _expiry(values: dict[str, str], origin: str) -> date | None:
    try:
        return date.fromisoformat(values[EXPIRY_KEY]) if EXPIRY_KEY in values else None
    except ValueError:
        raise UsageError(f'{origin}: {EXPIRY_KEY} is not a day. Write it like "2028-03-01", or leave it out.') from None


def _signing_key(pem: str, origin: str) -> tuple[RSAPrivateKey | EllipticCurvePrivateKey, str]:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        key = load_pem_private_key(pem.replace("\\r", "").replace("\\n", "\n").encode(), password=None)
    except TypeError:
        raise UsageError(f"{origin}: private_key has a passphrase. Remove it with `openssl pkey -in FILE`.") from None
    except (ValueError, UnsupportedAlgorithm):
        raise UsageError(
            f"{origin}: private_key is not a PEM private key. Give the whole text of the key file, "
            "with its BEGIN and END lines, not its path or the certificate."
        ) from None
    if isinstance(key, rsa.RSAPrivateKey) and key.key_size >= SHORTEST_RSA_BITS:
        return key, "PS256"
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVE_ALGORITHMS:
        return key, _CURVE_ALGORITHMS[key.curve.name]
    raise UsageError(
        f"{origin}: private_key is of a kind that NetSuite does not accept. "
        "Use an RSA key of 3072 or 4096 bits, or an EC key on P-256, P-384 or P-521."
    )
