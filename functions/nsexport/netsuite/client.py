import re
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, Self, TypeVar
from urllib.parse import urlencode
from xml.etree.ElementTree import Element

import orjson
import requests
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from nsexport.model.clock import Clock
from nsexport.model.errors import RequestAbandonedError, ThrottledError, TransientError, UsageError
from nsexport.netsuite.auth import OAuth2Login, TbaLogin
from nsexport.netsuite.credentials import TBA_KEYS, Credentials, OAuth2Credentials
from nsexport.netsuite.failures import demanded_language, passing_failure, refusal, refusal_to_write
from nsexport.netsuite.row_sizes import MOST_PAGE_BYTES, RowSizes, rows_in
from nsexport.netsuite.soap import ENDPOINT, Soap
from nsexport.netsuite.transport import Reply, Request, Transport

ATTEMPTS = 5
# The wait doubles each time, with as much again of jitter: 4.75 seconds in all at most.
FIRST_WAIT_SECONDS = 0.25
OPTIONAL_ATTEMPTS = 2
OPTIONAL_SECONDS = 60.0

_RESTLET = "/app/site/hosting/restlet.nl?script=customscript_nsexport_search&deploy=customdeploy_nsexport_search"
_RECORD_TYPE = re.compile(r"\w+", re.ASCII)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Page:
    # Keys are lower case, and a null column is absent.
    items: list[dict[str, str]] = field(repr=False)
    has_more: bool


class NetSuite:
    """Holds NetSuite's three APIs. Threads share one; each call has one request in flight at a time."""

    def __init__(
        self,
        *,
        rest_url: str,
        account: str,
        credentials: Credentials,
        restlet_host: str | None = None,
        clock: Clock,
        session: requests.Session | None = None,
        timeout: float = 300,
    ) -> None:
        self._rest_url = rest_url
        self._clock = clock
        self._attempts, self._timeout = ATTEMPTS, timeout
        self._sits_out_throttling = True
        self._transport = transport = Transport(rest_url, session, timeout)
        host = rest_url.removesuffix("/services/rest")
        self._restlet_url = f"{restlet_host or host}{_RESTLET}"
        self._login: OAuth2Login | TbaLogin
        self._restlet_login: OAuth2Login | TbaLogin
        if isinstance(credentials, OAuth2Credentials):
            # Each scope has a token, so that an integration needs only those that its exports use.
            self._login = OAuth2Login(credentials, rest_url, transport, clock)
            self._restlet_login = OAuth2Login(credentials, rest_url, transport, clock, "restlets")
        else:
            self._login = self._restlet_login = TbaLogin(credentials, account, transport, clock)
        tba = credentials.tba if isinstance(credentials, OAuth2Credentials) else credentials
        self._soap = (
            None if tba is None else Soap(f"{host}/services/NetSuitePort_{ENDPOINT}", account, tba, transport, clock)
        )
        # Each API has its own, so that what the Record API demands cannot change the labels that SuiteQL returns in
        # mid-run.
        self._languages: dict[str, str] = {}
        self._row_sizes = RowSizes()

    @property
    def last_reply(self) -> Reply:
        """The reply may be to any thread. It has no body, and a document only if it is a failure."""
        return self._transport.last_reply

    def impatient(self, attempts: int = OPTIONAL_ATTEMPTS) -> Self:
        """Returns a client with the same login, which gives a call up sooner."""
        other = copy(self)
        other._attempts, other._timeout = attempts, min(OPTIONAL_SECONDS, self._timeout)
        return other

    def yielding(self) -> Self:
        """Returns a client with the same login, which gives up at the first throttling."""
        other = copy(self)
        other._sits_out_throttling = False
        return other

    def suiteql(self, query: str, *, limit: int = 1000) -> Page:
        """Returns the first `limit` rows of the query."""
        return self._call("query", self._query(query, limit), _page)

    def suiteql_that_fits(self, query: str, *, shape: str, limit: int = 1000, parts: int = 1) -> Page:
        """Returns fewer rows than `limit` where they are large, and then `has_more`.

        Queries of one `shape` have rows of a like size. The caller holds `parts` such pages at a time.
        """

        def attempt(rows: int) -> Page | None:
            most_bytes = MOST_PAGE_BYTES // parts if rows > 1 else None
            request = replace(self._query(query, rows), timeout=self._timeout, most_bytes=most_bytes)
            reply = self._send_in_company_language("query", request)
            if reply.status == 200 and reply.bytes_dropped:
                self._row_sizes.note(shape, len(reply.body) + reply.bytes_dropped, rows_in(reply.body, rows))
                return None
            page = _page(_document(reply))
            self._row_sizes.note(shape, len(reply.body), len(page.items))
            return page

        while True:
            limit = min(limit, self._row_sizes.rows_that_fit(shape, parts) or limit)
            if page := self._retrying(partial(attempt, limit)):
                return page
            limit -= 1

    def record_schema(self, record_type: str) -> dict[str, dict[str, Any]]:
        url = f"{self._rest_url}/record/v1/metadata-catalog/{_checked(record_type)}"
        return self._call("record", Request("GET", url, {"Accept": "application/schema+json"}), _properties)

    def record_field(self, record_type: str, record_id: int, name: str) -> Any:
        url = f"{self._rest_url}/record/v1/{_checked(record_type)}/{record_id:d}?{urlencode({'fields': name})}"
        return self._call("record", Request("GET", url, {}), lambda record: record.get(name))

    def set_checkbox(self, record_type: str, record_id: int, checkbox: str) -> None:
        """This is the only write that nsexport makes."""
        # Without this, a field that the record lacks only draws a warning.
        headers = {"Content-Type": "application/json", "X-NetSuite-PropertyNameValidation": "error"}
        url = f"{self._rest_url}/record/v1/{_checked(record_type)}/{record_id:d}"
        request = Request("PATCH", url, headers, orjson.dumps({checkbox: True}))

        def attempt() -> None:
            if (reply := self._send_in_company_language("record", request)).status != 204:
                raise passing_failure(reply) or refusal_to_write(reply)

        self._retrying(attempt)

    def restlet(self, document: dict[str, Any]) -> dict[str, Any]:
        request = Request("POST", self._restlet_url, {"Content-Type": "application/json"}, orjson.dumps(document))
        return self._retrying(lambda: _document(self._restlet_login.send(request)))

    def soap(self, operation: Element, *headers: Element) -> Element:
        if (soap := self._soap) is None:
            raise UsageError(
                f"SOAP takes only token-based authentication. Add {', '.join(TBA_KEYS)} to the credentials, "
                'or use api = "restlet".'
            )
        return self._retrying(lambda: soap.send(operation, headers))

    def _query(self, query: str, limit: int) -> Request:
        return Request(
            "POST",
            f"{self._rest_url}/query/v1/suiteql?limit={limit}&offset=0",
            {"Prefer": "transient", "Content-Type": "application/json"},
            orjson.dumps({"q": query}),
        )

    def _call(self, api: str, request: Request, parse: Callable[[dict[str, Any]], Result]) -> Result:
        timed = replace(request, timeout=self._timeout)
        return self._retrying(lambda: parse(_document(self._send_in_company_language(api, timed))))

    def _retrying(self, attempt: Callable[[], Result]) -> Result:
        return Retrying(
            retry=retry_if_exception(self._is_worth_retrying),
            stop=stop_after_attempt(self._attempts),
            wait=wait_exponential(multiplier=FIRST_WAIT_SECONDS) + wait_random(0, FIRST_WAIT_SECONDS),
            sleep=self._clock.sleep,
            reraise=True,
        )(attempt)

    def _is_worth_retrying(self, error: BaseException) -> bool:
        if isinstance(error, ThrottledError):
            return self._sits_out_throttling
        # NetSuite may still be working on an abandoned request, so a second one would exceed the caller's slot.
        return isinstance(error, TransientError) and not isinstance(error, RequestAbandonedError)

    def _send_in_company_language(self, api: str, request: Request) -> Reply:
        known = self._languages.get(api)
        reply = self._login.send(_in_language(request, known) if known else request)
        demanded = demanded_language(reply)
        if demanded is None or demanded == known:
            return reply
        self._languages[api] = demanded
        return self._login.send(_in_language(request, demanded))


def _in_language(request: Request, language: str) -> Request:
    request = request.with_header("Accept-Language", language)
    return request.with_header("Content-Language", language) if request.method == "PATCH" else request


def _checked(record_type: str) -> str:
    if not _RECORD_TYPE.fullmatch(record_type):
        raise UsageError(f"{record_type!r} is not a record type. Use its id, of letters, digits and underscores.")
    return record_type


def _document(reply: Reply) -> dict[str, Any]:
    if reply.status == 200 and reply.document is not None:
        return reply.document
    raise passing_failure(reply) or refusal(reply)


def _page(document: dict[str, Any]) -> Page:
    items, has_more, total = document.get("items"), document.get("hasMore"), document.get("totalResults", 0)
    if not (isinstance(items, list) and isinstance(has_more, bool) and isinstance(total, int)):
        raise _malformed("is not a page of rows")
    if document.get("count") != len(items):
        raise _malformed("does not hold as many rows as it says")
    # At NetSuite's cap on a query's rows, hasMore can be false while totalResults is larger.
    return Page(_rows(items), has_more or total > len(items))


def _rows(items: list[Any]) -> list[dict[str, str]]:
    """Every exported value passes through here, so a page is rebuilt only when it has to be."""
    if not set(map(type, items)) <= {dict}:
        raise _malformed("holds something other than rows")
    for item in items:
        if type(item.get("links")) is list:
            del item["links"]
    kinds = set(map(type, chain.from_iterable(map(dict.values, items))))
    # A JSON number has already passed through a float, and may have lost digits.
    if not kinds <= {str, type(None)}:
        raise _malformed("holds a value that is not text")
    if kinds <= {str} and all(name == name.lower() for name in set().union(*items)):
        return items
    return [{name.lower(): value for name, value in item.items() if value is not None} for item in items]


def _properties(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    properties = document.get("properties")
    if not (isinstance(properties, dict) and all(isinstance(entry, dict) for entry in properties.values())):
        raise _malformed("is not a record schema")
    return properties


def _malformed(flaw: str) -> TransientError:
    return TransientError(f"NetSuite's reply {flaw}. If this lasts, check netsuite.base_url and any proxy on the way.")
