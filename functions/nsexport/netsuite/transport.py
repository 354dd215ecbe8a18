"""One HTTP exchange, with no retry and no redirect."""

import re
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

import orjson
import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ReadTimeoutError

from nsexport.config.netsuite import is_loopback
from nsexport.model.errors import NsexportError, RequestAbandonedError, TransientError
from nsexport.netsuite.characters import fixed_json

POOL_SIZE = 64
CONNECT_SECONDS = 5
# After each read a thread waits for the interpreter, so a page should take few of them.
_CHUNK_BYTES = 2**22
_START_BYTES = 2**12
_OPENS_OBJECT = re.compile(rb"\s*\{")


@dataclass(frozen=True)
class Request:
    method: Literal["GET", "POST", "PATCH"]
    url: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes | None = field(default=None, repr=False)
    # The timeout is in seconds. None leaves the transport's own in force.
    timeout: float | None = None
    # A longer body is read to its end, which frees NetSuite's slot, and only its start is kept.
    most_bytes: int | None = None

    def with_header(self, name: str, value: str) -> "Request":
        return replace(self, headers={**self.headers, name: value})


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    # This is None unless the body is a whole JSON object.
    document: dict[str, Any] | None = field(repr=False)
    body: bytes = field(default=b"", repr=False)
    bytes_dropped: int = 0


class Transport:
    def __init__(self, base_url: str, session: requests.Session | None, timeout: float) -> None:
        self._host = urlsplit(base_url).hostname or ""
        self._session = session or _pooled_session()
        self._timeout = timeout
        self.last_reply = Reply(0, {}, None)
        self._settings = self._session.merge_environment_settings(base_url, {}, True, None, None)
        if is_loopback(self._host):
            self._settings["proxies"] = {}

    def send(self, request: Request) -> Reply:
        # The request is prepared apart from the session, which would put a ~/.netrc login in place of our Authorization
        # header.
        prepared = requests.Request(
            request.method, request.url, headers={**self._session.headers, **request.headers}, data=request.body
        ).prepare()
        timeout = self._timeout if request.timeout is None else request.timeout
        timeouts = (min(CONNECT_SECONDS, timeout), timeout)
        try:
            response = self._session.send(prepared, allow_redirects=False, timeout=timeouts, **self._settings)
            body, dropped = _start_of(response, request.most_bytes)
            reply = Reply(
                response.status_code, response.headers, None if dropped else _json_object(body), body, dropped
            )
        except requests.RequestException as error:
            raise self._failure(error, timeout) from error
        self.last_reply = Reply(reply.status, reply.headers, None if reply.status == 200 else reply.document)
        return reply

    def _failure(self, error: requests.RequestException, timeout: float) -> NsexportError:
        causes = list(_causes(error))
        # requests reports a timeout in the middle of a body as a connection error.
        if any(isinstance(cause, requests.ReadTimeout | ReadTimeoutError) for cause in causes):
            return RequestAbandonedError(
                f"NetSuite did not answer within {timeout:g} seconds. "
                "If this lasts, lower page_size, export fewer columns or simplify the query."
            )
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            return NsexportError(
                f"The TLS certificate of {self._host} is not trusted. Check netsuite.account and netsuite.base_url; "
                "behind a proxy that inspects TLS, name its CA file in REQUESTS_CA_BUNDLE."
            )
        # Only the class is named: the text may quote part of a reply, or a proxy's password.
        return TransientError(
            f"The connection to {self._host} failed ({type(causes[-1]).__name__}). "
            "If this lasts, check the network, netsuite.account and netsuite.base_url."
        )


def _pooled_session() -> requests.Session:
    session = requests.Session()
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=POOL_SIZE))
    return session


def _start_of(response: requests.Response, most_bytes: int | None) -> tuple[bytes, int]:
    """Returns the body and 0 or, if it is too long, its start and the size of the rest."""
    chunks, size = [], 0
    for chunk in response.iter_content(_CHUNK_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        if most_bytes is not None and size > most_bytes:
            chunks = [chunks[0][:_START_BYTES]]
    body = b"".join(chunks)
    return body, size - len(body)


def _json_object(body: bytes) -> dict[str, Any] | None:
    if not _OPENS_OBJECT.match(body):
        return None
    try:
        try:
            document: dict[str, Any] = orjson.loads(body)
        except orjson.JSONDecodeError:
            document = orjson.loads(fixed_json(body))
    except (ValueError, RecursionError):
        return None
    return document


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Gives the error and what it wraps, but not `__context__`, which may lead to a failure that is being handled."""
    yield error
    wrapped = next((cause for cause in (error.__cause__, *error.args) if isinstance(cause, BaseException)), None)
    if wrapped:
        yield from _causes(wrapped)
