"""SOAP web services: getServerTime, getCustomizationId, and saved searches through search and searchMoreWithId."""

from collections.abc import Callable
from math import ceil
from uuid import uuid4
from xml.sax.saxutils import quoteattr

from werkzeug import Request, Response

from nsexport.simulator.api import Answer
from nsexport.simulator.faults import Call, Outcome
from nsexport.simulator.logins import PASSPORT_FIELDS, Logins
from nsexport.simulator.refusals import Refusal
from nsexport.simulator.searches.runner import Runner
from nsexport.simulator.searches.saved import SearchError, not_permitted
from nsexport.simulator.soap.criteria import SearchRequest
from nsexport.simulator.soap.envelopes import Envelope, Malformed, fault, namespace, reply, tag
from nsexport.simulator.soap.rows import RowWriter, pacific

SOAP_PATH = "/services/NetSuitePort_2025_2"
SEARCH_ID_SECONDS = 900
_PASSPORT = "soapenv:Header/platformMsgs:tokenPassport/platformCore:"
_PAGE_SIZE = "soapenv:Header/platformMsgs:searchPreferences/platformMsgs:pageSize"
_MORE = "soapenv:Body/platformMsgs:searchMoreWithId/platformMsgs:"
_CUSTOMIZATION = "soapenv:Body/platformMsgs:getCustomizationId/platformMsgs:"
_SUCCESS = '<platformCore:status isSuccess="true"/>'
_FAULTS = {
    401: ("Invalid login attempt.", "invalidCredentialsFault", "USER_ERROR"),
    403: ("Permission Violation.", "insufficientPermissionFault", "WS_PERMISSION_REQD"),
    429: (
        "SuiteTalk concurrent request limit exceeded. Request blocked.",
        "exceededConcurrentRequestLimitFault",
        "WS_REQUEST_BLOCKED",
    ),
}


class Soap:
    def __init__(self, runner: Runner, logins: Logins, now: Callable[[], float]) -> None:
        self._runner = runner
        self._logins = logins
        self._now = now
        self._jobs: dict[str, tuple[SearchRequest, float]] = {}

    def read(self, request: Request) -> Call:
        envelope = Envelope.parse(request.get_data())
        search = _search_in(envelope)
        return Call(request.path, None, envelope.operation, search.search_id if search else None)

    def authenticate(self, request: Request) -> None:
        envelope = Envelope.parse(request.get_data())
        signature = envelope.find(f"{_PASSPORT}signature")
        passport = {name: envelope.text(_PASSPORT + name) for name in (*PASSPORT_FIELDS, "signature")}
        passport["algorithm"] = "" if signature is None else signature.get("algorithm", "")
        self._logins.check_passport(passport)

    def refuse(self, refusal: Refusal) -> Response:
        return fault(*_FAULTS.get(refusal.status, (str(refusal), "unexpectedErrorFault", "UNEXPECTED_ERROR")))

    def answer(self, request: Request, call: Call, outcome: Outcome | None) -> Answer:
        if request.mimetype != "text/xml" or request.headers.get("SOAPAction", "").strip('"') != call.action:
            return Answer(fault("The Content-Type or the SOAPAction header does not fit the request."))
        if outcome is Outcome.JAVA_ERROR:
            return Answer(fault("java.lang.NullPointerException"))
        if call.action == "getServerTime":
            time = tag("platformCore:serverTime", pacific(self._runner.clock.now()))
            return Answer(_result("getServerTime", "getServerTimeResult", _SUCCESS + time))
        envelope, is_listing = Envelope.parse(request.get_data()), call.action == "getCustomizationId"
        try:
            content, rows = (self._record_types(envelope), 0) if is_listing else self._search(envelope, outcome)
        except Malformed as error:
            return Answer(fault(f"org.xml.sax.SAXException: {error}"))
        except SearchError as error:
            detail = tag("platformCore:code", error.code) + tag("platformCore:message", error)
            detail = f'<platformCore:statusDetail type="ERROR">{detail}</platformCore:statusDetail>'
            content, rows = f'<platformCore:status isSuccess="false">{detail}</platformCore:status>', 0
        name = "getCustomizationIdResult" if is_listing else "searchResult"
        return Answer(_result(str(call.action), name, content), rows)

    def _record_types(self, envelope: Envelope) -> str:
        kind, faults = envelope.find(f"{_CUSTOMIZATION}customizationType"), self._runner.faults()
        if kind is None or kind.get("getCustomizationType") != "customRecordType":
            raise Malformed("Of the customizations, the simulator lists only customRecordType.")
        if envelope.text(f"{_CUSTOMIZATION}includeInactives") not in ("true", "false"):
            raise Malformed("includeInactives must be true or false.")
        if "customrecordtype" in faults.barred_tables:
            raise not_permitted()
        types = {} if "customrecordtype" in faults.hidden_tables else self._runner.custom_record_types()
        listed = "".join(
            f'<platformCore:customizationRef scriptId={quoteattr(name)} internalId="{id_}" type="customRecordType"/>'
            for name, id_ in types.items()
        )
        total = tag("platformCore:totalRecords", len(types))
        return f"{_SUCCESS}{total}<platformCore:customizationRefList>{listed}</platformCore:customizationRefList>"

    def _search(self, envelope: Envelope, outcome: Outcome | None) -> tuple[str, int]:
        job, search, index = self._job(envelope)
        size = envelope.text(_PAGE_SIZE, "1000")
        if not size.isdecimal() or not 5 <= int(size) <= 1000:
            raise SearchError("WS_INVALID_SEARCH_PAGE_SIZE", "The page size must be from 5 to 1000.")
        faults, zone = self._runner.faults(), self._runner.preferences.zone
        with self._runner.open(search.search_id) as results:
            type_, record_type_id = search.search_type(results.search.table), None
            if "recType" in type_.filters:
                record_type_id = self._runner.custom_record_types().get(results.search.table)
                search.check_record_type(record_type_id)
            writer = RowWriter(results, type_, record_type_id, zone, faults.soap_hidden_fields)
            if results.search.is_summary:
                raise SearchError("USER_ERROR", "We cannot return search columns for summary saved search.")
            added = search.conditions(type_, results.fields, zone, ignore_ids=outcome is Outcome.IGNORE_CURSOR)
            total = results.count(added)
            pages = ceil(total / int(size))
            if not 1 <= index <= max(pages, 1):
                raise SearchError("INVALID_PAGE_INDEX", "The page index is out of range.")
            rows = results.rows(added, int(size), (index - 1) * int(size))
        if outcome in (Outcome.SHORT_PAGE, Outcome.EMPTY_PAGE) or faults.short_search_pages:
            rows = [] if outcome is Outcome.EMPTY_PAGE else rows[: len(rows) // 2]
        self._jobs[job] = (search, self._now() + SEARCH_ID_SECONDS)
        counts = {"totalRecords": total, "pageSize": size, "totalPages": pages, "pageIndex": index, "searchId": job}
        absent = () if total else ("pageSize", "pageIndex")
        head = "".join(tag(f"platformCore:{name}", value) for name, value in counts.items() if name not in absent)
        listed = "".join(map(writer.write, rows))
        return f"{_SUCCESS}{head}<platformCore:searchRowList>{listed}</platformCore:searchRowList>", len(rows)

    def _job(self, envelope: Envelope) -> tuple[str, SearchRequest, int]:
        if search := _search_in(envelope):
            return f"WEBSERVICES_{uuid4().hex}", search, 1
        job, index = envelope.text(f"{_MORE}searchId"), envelope.text(f"{_MORE}pageIndex")
        if not index.isdecimal():
            raise Malformed("The simulator does not serve this operation, or its pageIndex is missing.")
        if job not in self._jobs or self._jobs[job][1] <= self._now():
            raise SearchError("INVALID_JOB_ID", "The search id is invalid or has expired.")
        return job, self._jobs[job][0], int(index)


def _search_in(envelope: Envelope) -> SearchRequest | None:
    record = envelope.find("soapenv:Body/platformMsgs:search/platformMsgs:searchRecord")
    return None if record is None else SearchRequest(envelope, record)


def _result(operation: str, name: str, content: str) -> Response:
    result = f"<platformCore:{name}>{content}</platformCore:{name}>"
    return reply(f'<{operation}Response xmlns="{namespace("messages")}">{result}</{operation}Response>')
