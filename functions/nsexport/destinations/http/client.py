"""One signed post, with no retry and no redirect."""

import base64
import hmac
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import orjson
import requests
from urllib3.exceptions import HTTPError

from nsexport.config.netsuite import is_loopback
from nsexport.model.clock import Clock
from nsexport.model.errors import UsageError

LONGEST_POST = timedelta(seconds=30)
_CONNECT_SECONDS, _READ_SECONDS, _BODY_SECONDS = 5, 20, 2
# A reply that is read to its end leaves the connection open for the next post.
_BYTES_READ, _CHARACTERS_KEPT = 2**16, 300
_SHORTEST_SECRET = 8
_LONGEST_RETRY_AFTER = timedelta(days=1)
_TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
_KEY = re.compile(r"(whsec_)?([A-Za-z0-9+/]{4}){4,}([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[!-~]([ -~]*[!-~])?", re.ASCII)
_OUR_HEADERS = re.compile(r"webhook-.*|content-length|transfer-encoding", re.IGNORECASE)


class Answer(NamedTuple):
    outcome: Literal["taken", "refused", "failed"]
    # The cause quotes nothing that the target wrote, so it may be logged. The start of the reply may quote the record.
    cause: str = ""
    reply: str = ""
    retry_at: datetime | None = None
    status: int | None = None


@dataclass(frozen=True)
class Target:
    url: str = field(repr=False)
    key: bytes = field(repr=False)
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, url: str, secret: str, origin: str) -> "Target":
        fields = None
        with suppress(orjson.JSONDecodeError):
            fields = orjson.loads(secret.removeprefix("\ufeff"))
        if not isinstance(fields, dict) or not fields.keys() <= {"signing_key", "headers"}:
            raise UsageError(
                f"{origin} is not a JSON object with `signing_key` and, optionally, `headers`. Correct it."
            )
        key, headers = fields.get("signing_key"), fields.get("headers", {})
        if not isinstance(key, str) or not _KEY.fullmatch(key.strip()):
            raise UsageError(f"{origin} has no `signing_key` in base64. Make one with `openssl rand -base64 32`.")
        if not isinstance(headers, dict) or not all(_is_header(*header) for header in headers.items()):
            raise UsageError(
                f"{origin} has `headers` that cannot be sent. Give each a name and one line of ASCII text, and none "
                "a name that starts with webhook-."
            )
        return cls(url, base64.b64decode(key.strip().removeprefix("whsec_") + "=="), headers)

    def post(self, event_id: str, body: bytes, clock: Clock) -> Answer:
        host = urlsplit(self.url).hostname or ""
        timestamp = str(int(clock.now().timestamp()))
        signature = hmac.digest(self.key, f"{event_id}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "nsexport",
            **self.headers,
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        settings = _session().merge_environment_settings(self.url, {}, True, None, None)
        proxies = {} if is_loopback(host) else settings["proxies"]
        timeouts, verify = (_CONNECT_SECONDS, _READ_SECONDS), settings["verify"] or True
        try:
            request = requests.Request("POST", self.url, headers=headers, data=body).prepare()
            # The adapter is called by itself, since a session adds ~/.netrc and reads a redirect's whole body.
            adapter = _session().get_adapter(self.url)
            with adapter.send(request, stream=True, timeout=timeouts, verify=verify, proxies=proxies) as response:
                # A Retry-After in seconds counts from the reply.
                answer = _answer(host, response, clock.now())
                return answer._replace(reply=self._masked(answer.reply)[:_CHARACTERS_KEPT])
        except (OSError, HTTPError) as error:
            # Only the class is named, as the text quotes the URL.
            return Answer("failed", f"The post to {host} failed ({type(error).__name__}).")

    def _masked(self, reply: str) -> str:
        """A target may echo the request, whose headers and address can hold secrets."""
        parts = urlsplit(self.url)
        values = [*self.headers.values(), parts.path, *(pair.partition("=")[2] for pair in parts.query.split("&"))]
        for secret in sorted({word for value in values for word in value.split()}, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                reply = reply.replace(secret, "***")
        return reply


@cache
def _session() -> requests.Session:
    return requests.Session()


def _is_header(name: str, value: object) -> bool:
    return isinstance(value, str) and bool(_HEADER.fullmatch(f"{name}:{value}")) and not _OUR_HEADERS.fullmatch(name)


def _answer(host: str, response: requests.Response, now: datetime) -> Answer:
    status, start, ends_at = response.status_code, b"", time.monotonic() + _BODY_SECONDS
    # The status has come, and it stands whatever becomes of the body.
    with suppress(OSError, HTTPError):
        while len(start) < _BYTES_READ and time.monotonic() < ends_at:
            if not (chunk := response.raw.read1(_BYTES_READ, decode_content=True)):
                break
            start += chunk
    if HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
        return Answer("taken")
    cause, reply = f"{host} answered {status}.", " ".join(start.decode(errors="replace").split())
    if status in _TRANSIENT or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Answer("failed", cause, reply, _retry_at(response.headers.get("Retry-After", "").strip(), now), status)
    cause += " Redirects are not followed." if status < HTTPStatus.BAD_REQUEST else ""
    return Answer("refused", cause, reply, status=status)


def _retry_at(text: str, now: datetime) -> datetime | None:
    with suppress(ValueError, TypeError, OverflowError):
        wait = timedelta(seconds=int(text)) if text.isdecimal() else parsedate_to_datetime(text) - now
        return now + min(wait, _LONGEST_RETRY_AFTER)
    return None
