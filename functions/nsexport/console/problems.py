"""The open problems, what is done about them, and what was settled."""

import csv
import gzip
import io
import json
from collections.abc import Callable, Sequence
from itertools import groupby, islice
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from pydantic import ValidationError
from werkzeug import Response
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest, NotFound

from nsexport.config.feeds import feeds_of
from nsexport.console.asking import ask, form_with, tell
from nsexport.console.showing import web_address
from nsexport.console.site import person, runtime, site
from nsexport.console.words import KINDS
from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text
from nsexport.model.spreadsheets import inert
from nsexport.model.words import counted
from nsexport.operations.errors import Open
from nsexport.operations.problem_search import MOST_FOUND, Group, Search, all_in, find
from nsexport.operations.settling import (
    NOT_BY_RESOLVING,
    Outcome,
    resolvable,
    resolve_some,
    retry_some,
    what_resolving_discards,
)
from nsexport.pipeline.problems import data_of
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.settlements import newest_settlements

pages = Blueprint("problems", __name__, url_prefix="/problems")

_FILTERS = ("name", "kind", "run", "text", "cause")
_GROUPS_IN_A_PAGE, _SHOWN_OF_EACH, _IN_A_PAGE = 20, 5, 50
# Lambda answers with 6 MB at most.
_LONGEST_DATA = 500_000


@pages.get("")
def listing() -> str:
    search = _search(request.args)
    problems = all_in(groups := _find(search))
    # One cause is paged by its problems, and several by their groups.
    size, count = (_IN_A_PAGE, len(problems)) if search.cause else (_GROUPS_IN_A_PAGE, len(groups))
    last_page = max((count - 1) // size + 1, 1)
    page = min(max(request.args.get("page", 1, int), 1), last_page)
    window = slice((page - 1) * size, page * size)
    if search.cause:
        shown = [(group, group.problems[window]) for group in groups]
    else:
        shown = [(group, group.problems[:_SHOWN_OF_EACH]) for group in groups[window]]
    return render_template(
        "problems.html",
        search=search,
        filters=_filters(search),
        shown=shown,
        total=len(problems),
        causes=len(groups),
        is_cut=len(problems) == MOST_FOUND,
        until=max((one.report.at for one in problems), default=None),
        page=page,
        last_page=last_page,
    )


@pages.get("/download")
def download() -> Response:
    rows = [("export", "kind", "at", "run", "id", "record_type", "record_id", "link", "cause")]
    for name, one, _ in all_in(_find(_search(request.args))):
        record = (one.record_type or "", one.record_id or "", web_address(one.link) or "")
        rows.append((name, one.kind, timestamp_text(one.at), one.run, one.id, *record, one.cause))
    csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in rows)
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    response = Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv")
    response.headers["Content-Disposition"] = "attachment; filename=problems.csv"
    if request.accept_encodings["gzip"]:
        response.data, response.content_encoding = gzip.compress(response.data), "gzip"
    return response


@pages.get("/one")
def one() -> str:
    key = request.args.get("key", "")
    if not (found := all_in(_find(Search(name=key.partition("/")[0], keys=frozenset([key]))))):
        raise NotFound("That problem is no longer open. It may be among the settled ones.")
    stored = found[0].stored
    data = data_of(runtime(), stored) if stored and person().is_operator else None
    return render_template("problem.html", problem=found[0], fields=data and _fields(data))


@pages.get("/settled")
def settled() -> str:
    entries = list(islice(newest_settlements(runtime(), request.args.get("before")), _IN_A_PAGE + 1))
    return render_template("settled.html", entries=entries[:_IN_A_PAGE], has_more=len(entries) > _IN_A_PAGE)


@pages.post("/retry")
def retry() -> Response | str:
    problems, back = _chosen()
    names = sorted({one.name for one in problems})
    feeds, syncs = feeds_of(site().config), site().config.syncs
    site().prepare(
        [one for name in names for one in (syncs[name].exports if name in syncs else [name]) if one in feeds]
    )
    if problems and "after" not in request.form:
        kinds = groupby(sorted((one.name, one.report.kind) for one in problems))
        lines = [f"{name}: {counted(len(list(alike)), KINDS[kind].noun)}" for (name, kind), alike in kinds]
        lines.append("An event is sent again as it first was. A record is read again, and a run is carried on.")
        ask(f"Retry {counted(len(problems), 'problem')}?", lines, "Retry", back, discards=False)
    return _settle(retry_some, problems, back, "Trying {} again. Whatever fails again will be listed here.")


@pages.post("/resolve")
def resolve() -> Response | str:
    problems, back = _chosen()
    if problems and "after" not in request.form:
        if not (parts := what_resolving_discards(runtime(), problems)):
            raise UsageError(NOT_BY_RESOLVING)
        lines = [f"{name}: {' and '.join(words)}" for name, words in parts.items()]
        lines.append("What they held back stays unpublished, and their stored data is deleted.")
        count = len(resolvable(runtime(), problems))
        ask(f"Resolve {counted(count, 'problem')} without a retry?", lines, "Resolve", back, discards=True)
    return _settle(resolve_some, problems, back, "Resolved {}.")


def _settle(
    act: Callable[[Runtime, Sequence[Open], str, str], Outcome], problems: list[Open], back: str, done: str
) -> Response | str:
    outcome = act(runtime(), problems, person().name, request.form.get("after", ""))
    count = request.form.get("done", 0, int) + outcome.done
    if outcome.stopped_at:
        tell(None, outcome.notes)
        return render_template(
            "going_on.html",
            count=count,
            notes=outcome.notes,
            fields=form_with(after=outcome.stopped_at, done=str(count)),
        )
    notes = outcome.notes if problems or count else ["Those problems are no longer open, so nothing was changed."]
    tell(done.format(counted(count, "problem")) if count else None, notes)
    return redirect(back, 303)


def _chosen() -> tuple[list[Open], str]:
    """Returns them with the address of the list that they were chosen from."""
    search, scope = _search(request.form), request.form["scope"]
    if scope == "selected":
        back = url_for("problems.listing", **_filters(search))
        if not search.keys:
            tell(None, ["Tick the problems that you mean first."])
            abort(redirect(back, 303))
    else:
        back = url_for("problems.listing", **_filters(search) | {"cause": None})
        search.keys, search.cause = frozenset(), search.cause if scope == "all" else scope
    return all_in(_find(search)), back


def _search(values: MultiDict[str, str]) -> Search:
    fields = {name: values[name].strip() for name in (*_FILTERS, "until") if values.get(name)}
    try:
        return Search.model_validate({**fields, "keys": values.getlist("key")})
    except ValidationError:
        raise BadRequest("That search cannot be read. Start again from the list of problems.") from None


def _filters(search: Search) -> dict[str, Any]:
    return search.model_dump(include=set(_FILTERS), exclude_defaults=True)


def _find(search: Search) -> list[Group]:
    return find(runtime(), search, with_records=person().is_operator)


def _fields(data: bytes) -> dict[str, str]:
    """Numbers keep the digits that they were stored with. An event's record comes after its other fields."""
    if len(data) > _LONGEST_DATA:
        return {"The start of it": data[:_LONGEST_DATA].decode(errors="replace")}
    document = json.loads(data, parse_float=str, parse_int=str)
    fields = dict(document) if isinstance(document, dict) else {"value": document}
    if isinstance(fields.get("data"), dict):
        fields |= {f"data.{name}": value for name, value in fields.pop("data").items()}
    return {name: one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for name, one in fields.items()}
