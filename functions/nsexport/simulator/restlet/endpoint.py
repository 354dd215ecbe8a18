"""The saved-search RESTlet, and NetSuite's own replies when a call does not reach it."""

from typing import Any

from pydantic import ValidationError
from werkzeug import Request, Response

from nsexport.simulator.api import Answer, json_object, json_response, text_of
from nsexport.simulator.faults import Call, Outcome
from nsexport.simulator.logins import Logins
from nsexport.simulator.refusals import Refusal
from nsexport.simulator.restlet.commands import Command, Criteria, CutsCommand, PageCommand
from nsexport.simulator.restlet.paging import Pager
from nsexport.simulator.restlet.values import INSTANT, documents
from nsexport.simulator.searches.results import Results
from nsexport.simulator.searches.runner import Runner
from nsexport.simulator.searches.saved import SearchColumn, SearchError, no_such_search
from nsexport.simulator.tables import RECORD_TABLES

RESTLET_PATH = "/app/site/hosting/restlet.nl"
_DEPLOYMENT = ("customscript_nsexport_search", "customdeploy_nsexport_search")
_OWN_REFUSALS = {429: (400, "SSS_REQUEST_LIMIT_EXCEEDED"), 401: (401, "INVALID_LOGIN_ATTEMPT")}


class Restlet:
    def __init__(self, runner: Runner, logins: Logins) -> None:
        self._runner = runner
        self._logins = logins

    def read(self, request: Request) -> Call:
        body = json_object(request)
        return Call(request.path, None, text_of(body, "action"), text_of(body, "search"), body)

    def authenticate(self, request: Request) -> None:
        self._logins.authenticate(request, "restlets")

    def refuse(self, refusal: Refusal) -> Response:
        status, code = _OWN_REFUSALS.get(refusal.status, (refusal.status, refusal.code))
        response = _error(status, code, str(refusal))
        response.headers.update(refusal.headers)
        return response

    def answer(self, request: Request, call: Call, outcome: Outcome | None) -> Answer:
        faults = self._runner.faults()
        if faults.restlet_missing or (request.args.get("script"), request.args.get("deploy")) != _DEPLOYMENT:
            return Answer(_error(404, "SSS_INVALID_SCRIPTLET_ID", "That Suitelet is invalid, disabled, or gone."))
        if request.method != "POST":
            return Answer(_error(405, "METHOD_NOT_ALLOWED", "The script has no entry point for this method."))
        if not (request.content_type or "").startswith("application/json"):
            return Answer(_error(415, "UNSUPPORTED_MEDIA_TYPE", "The content type is not supported."))
        try:
            reply = {"ok": True, **self._run(call.body or {}, outcome)}
        except SearchError as error:
            reply = {"ok": False, "code": error.code, "message": str(error)}
        except ValidationError as error:
            reply = {"ok": False, "code": "BAD_REQUEST", "message": f"Invalid {error.errors()[0]['loc'][-1]}."}
        return Answer(json_response(reply | {"version": faults.restlet_version}), len(reply.get("rows", ())))

    def _run(self, body: dict[str, Any], outcome: Outcome | None) -> dict[str, Any]:
        faults = self._runner.faults()
        if body.get("version") != faults.restlet_version:
            raise SearchError("VERSION_MISMATCH", f"This script speaks version {faults.restlet_version}.")
        if body.get("action") == "list":
            ids = {saved.script_id or str(saved.internal_id): saved.type for saved in self._runner.searches.all()}
            listed = [{"id": id, "title": id.removeprefix("customsearch_"), "type": ids[id]} for id in sorted(ids)]
            return {"searches": listed, "has_more": False}
        command = Command.model_validate(body)
        with self._runner.open(command.search) as results:
            asked = (command.type or results.search.type).lower()
            if RECORD_TABLES.get(asked, asked) != results.search.table:
                raise no_such_search()
            if command.action == "describe":
                return self._describe(results)
            criteria = command.criteria or Criteria()
            if outcome is Outcome.IGNORE_CURSOR and (criteria.after, criteria.through) != (None, None):
                raise SearchError("CURSOR_IGNORED", "The search returned ids outside the range that was asked for.")
            added = criteria.conditions(results.fields, self._runner.preferences.zone)
            pager = Pager(results, added, faults.restlet_pages_per_call)
            if command.action == "cuts":
                return pager.cuts(CutsCommand.model_validate(body))
            return self._page(pager, PageCommand.model_validate(body), outcome)

    def _describe(self, results: Results) -> dict[str, Any]:
        search, hide_types = results.search, self._runner.faults().restlet_hides_types
        columns = [
            {
                "name": column.name.lower(),
                "join": column.join and column.join.lower(),
                "summary": column.summary and column.summary.upper(),
                "function": None,
                "label": column.label,
                "type": None if hide_types else field.type,
            }
            for column, field in zip(search.columns, results.columns, strict=True)
        ]
        return {
            "now": self._runner.clock.now().strftime(INSTANT),
            "zone": self._runner.preferences.zone.key,
            "search_type": search.type,
            "revision": search.revision,
            "is_summary": search.is_summary,
            "sorted_by_id": search.sorted_by_id,
            "columns": columns,
        }

    def _page(self, pager: Pager, command: PageCommand, outcome: Outcome | None) -> dict[str, Any]:
        results = pager.results
        timestamp = results.fields.column(SearchColumn(command.stamp_column)) if command.stamp_column else None
        page = pager.page(command, [timestamp] if timestamp else [])
        if self._runner.faults().short_search_pages and page.rows:
            raise SearchError("SHORT_RESULT", "A page held fewer rows than the search counted.")
        if outcome in (Outcome.SHORT_PAGE, Outcome.EMPTY_PAGE):
            page.rows = page.rows[: len(page.rows) // 2] if outcome is Outcome.SHORT_PAGE else []
            page.has_more, page.resume = False, None
        return {
            "revision": results.search.revision,
            "total": page.total,
            "rows": documents(page.rows, results.columns, timestamp, command.dates or {}, self._runner.preferences),
            "has_more": page.has_more,
            "resume": page.resume.model_dump() if page.resume else None,
        }


def _error(status: int, code: str, message: str) -> Response:
    return json_response({"error": {"code": code, "message": message}}, status)
