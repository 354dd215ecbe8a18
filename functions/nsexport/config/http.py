from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, StrictFloat

from nsexport.config.aws import SecretId
from nsexport.config.netsuite import is_loopback
from nsexport.config.section import Section


def _url(text: str) -> str:
    """A URL may hold a token, so no message quotes it."""
    url = text.strip()
    try:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0 and url.isprintable() and not {" ", "\\"} & set(url)
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in ("http", "https"):
        raise ValueError('is not an address. Write it like "https://ship.example.com/orders".')
    if parts.username is not None:
        raise ValueError("holds a login, which does not belong in this file. Put it in the secret's `headers`.")
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise ValueError("would send records unencrypted. Use https, unless the host is this machine.")
    return url


def _rate(rate: float) -> float:
    if not 0.001 <= rate <= 1000:
        raise ValueError("is out of range. Use a number of posts a second from 0.001 to 1000.")
    return rate


class Http(Section):
    url: Annotated[str, AfterValidator(_url)]
    """Where each record's event is posted. https unless loopback."""
    secret: SecretId
    """The name or ARN of a secret that holds `signing_key`, and any `headers`."""
    rate: Annotated[StrictFloat, AfterValidator(_rate)] = 50
    """Most posts a second."""
