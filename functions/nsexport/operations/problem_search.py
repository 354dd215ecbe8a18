"""Finds open problems by name, kind and text, and groups them by cause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from pydantic import AwareDatetime, BaseModel

from nsexport.config.feeds import feeds_of
from nsexport.model.fingerprint import fingerprint
from nsexport.model.problems import gist_of
from nsexport.operations.discretion import discreet, discreet_link
from nsexport.operations.errors import RECONCILE_ID, Open, open_problems
from nsexport.pipeline.runtime import Runtime

MOST_FOUND = 25_000


class Search(BaseModel):
    """A field that is empty narrows nothing."""

    name: str = ""
    kind: str = ""
    run: str = ""
    text: str = ""
    # This is the id of a group.
    cause: str = ""
    keys: frozenset[str] = frozenset()
    # A person acts on what they were shown, so later problems are left out.
    until: AwareDatetime | None = None


@dataclass
class Group:
    id: str
    # The newest comes first.
    problems: list[Open]


def find(runtime: Runtime, search: Search, *, with_records: bool) -> list[Group]:
    """Returns up to MOST_FOUND problems. Without records, the text is looked for only in what is left to see."""
    problems: Iterable[Open] = open_problems(runtime, search.name or None)
    problems = problems if with_records else _without_records(runtime, problems)
    id_of, words = cache(lambda *alike: fingerprint({"alike": alike})), search.text.casefold().split()
    named = (
        (id_of(one.name, one.report.kind, gist_of(one.stored.cause if one.stored else one.report.cause)), one)
        for one in problems
        if _matches(search, words, one)
    )
    groups: dict[str, Group] = {}
    for id_, one in islice((pair for pair in named if search.cause in ("", pair[0])), MOST_FOUND):
        groups.setdefault(id_, Group(id_, [])).problems.append(one)
    for group in groups.values():
        group.problems.sort(key=lambda one: one.report.at, reverse=True)
    return sorted(groups.values(), key=lambda group: group.problems[0].report.at, reverse=True)


def all_in(groups: Sequence[Group]) -> list[Open]:
    return [one for group in groups for one in group.problems]


def _matches(search: Search, words: Sequence[str], one: Open) -> bool:
    report = one.report
    if search.kind not in ("", report.kind) or search.run not in ("", report.run):
        return False
    # These bear the time of the latest run, however long they have lasted.
    is_undated = one.stored is None and (report.kind == "sync" or report.id == RECONCILE_ID)
    is_later = search.until and report.at > search.until and not is_undated
    if is_later or (search.keys and one.key not in search.keys):
        return False
    text = " ".join(filter(None, (one.name, report.cause, report.record_type, report.record_id))).casefold()
    return all(word in text for word in words)


def _without_records(runtime: Runtime, problems: Iterable[Open]) -> Iterable[Open]:
    """A key and a `link` can hold any column, so a record is named only where it goes by its internal id."""
    feeds, account, cause_of = feeds_of(runtime.config), runtime.config.netsuite.account, cache(discreet)
    for name, report, stored in problems:
        link = discreet_link(account, feeds[name], stored) if stored and name in feeds else None
        cause = cause_of(stored.cause if stored else report.cause)
        shown = {"cause": cause, "link": link, "record_id": link and report.record_id, "data_url": None}
        yield Open(name, report.model_copy(update=shown), stored)
