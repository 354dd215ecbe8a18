"""A saved search over SOAP. A page of one search id is run anew, so each page is a search of its own, by id."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from xml.etree.ElementTree import Element

from nsexport.model.errors import TransientError
from nsexport.model.remembered import Remembered
from nsexport.model.rows import timestamp_text
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.searches.model import (
    Criteria,
    Description,
    PageRequest,
    SearchPage,
    SearchRow,
    check_none_came_twice,
    rising_ids,
    short_error,
)
from nsexport.netsuite.searches.soap_custom_records import internal_id_of
from nsexport.netsuite.searches.soap_rows import RowParser
from nsexport.netsuite.searches.soap_types import CUSTOM_RECORD, SoapType, soap_type
from nsexport.netsuite.soap import node

_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class SoapSearches:
    netsuite: NetSuite
    search: str
    search_type: str

    def describe(self) -> Description:
        result = self.netsuite.soap(node("m:getServerTime"))
        try:
            now = datetime.fromisoformat(result.findtext("{*}serverTime", "")).astimezone(UTC)
        except ValueError:
            raise TransientError("NetSuite did not answer a request for its own clock. Try again.") from None
        # Every time has its offset, so no hour repeats.
        return Description(now=now.replace(microsecond=0), zone="UTC", search_type=self.search_type)

    def page(self, request: PageRequest) -> SearchPage:
        criteria, size = request.criteria, request.size
        parser = RowParser(self.search_type, criteria.timestamp.column if criteria.timestamp else None, request.kind_of)
        rows, total, _ = self._ask(self._search(criteria), size, 0, parser)
        if total > len(rows) and not request.sample:
            ids = rising_ids(rows)
            rows = rows[: ids.index(ids[-1])] or self._all_of(ids[-1], criteria, size, parser)
        return SearchPage(rows, list(parser.fields.values()), total, has_more=total > len(rows))

    def cuts(self, criteria: Criteria, size: int, pages_each: int) -> list[int]:
        return []

    def _all_of(self, id_: int, criteria: Criteria, size: int, parser: RowParser) -> list[SearchRow]:
        rows, total, search_id = self._ask(self._search(replace(criteria, after=id_ - 1, through=id_)), size, 0, parser)
        for index in range(2, -(-total // size) + 1):
            asked = node("m:searchMoreWithId", [node("m:searchId", search_id), node("m:pageIndex", index)])
            more, total_now, _ = self._ask(asked, size, len(rows), parser)
            rows += more
            if total_now != total:
                raise short_error(total, total_now)
        if not rows or len(rows) != total or any(row.id != id_ for row in rows):
            raise short_error(sum(row.id == id_ for row in rows), total)
        check_none_came_twice(rows, size)
        return rows

    def _ask(self, operation: Element, size: int, before: int, parser: RowParser) -> tuple[list[SearchRow], int, str]:
        preferences = node("m:searchPreferences", [node("m:returnSearchColumns", "true"), node("m:pageSize", size)])
        result = self.netsuite.soap(operation, preferences)
        if not (total := result.findtext("{*}totalRecords", "").strip()).isdecimal():
            raise TransientError("NetSuite's reply does not say how many rows the search has. Try again.")
        rows = [parser.parse(row) for row in result.iterfind("{*}searchRowList/{*}searchRow")]
        if len(rows) < min(size, int(total) - before):
            raise short_error(before + len(rows), int(total))
        return rows, int(total), result.findtext("{*}searchId", "")

    def _search(self, criteria: Criteria) -> Element:
        type_ = soap_type(self.search_type)
        id_name = "savedSearchScriptId" if self.search.startswith("customsearch") else "savedSearchId"
        # The schema's order is the alphabet's, with the record type first and custom fields last.
        terms = sorted(_terms(criteria, type_), key=lambda term: term.tag)
        basic = [term for term in terms if term.tag != "c:customField"]
        if custom := [term for term in terms if term.tag == "c:customField"]:
            basic.append(node("k:customFieldList", custom))
        if basic and self.search_type.startswith(CUSTOM_RECORD):
            basic.insert(0, node("k:recType", internalId=self._record_type_id))
        added = [node("r:criteria", [node("r:basic", basic)])] if basic else []
        attributes = {"xmlns:r": type_.namespace, "xsi:type": f"r:{type_.name}SearchAdvanced", id_name: self.search}
        return node("m:search", [node("m:searchRecord", added, **attributes)])

    @Remembered
    def _record_type_id(self) -> str:
        return internal_id_of(self.netsuite, self.search_type)


def _terms(criteria: Criteria, type_: SoapType) -> Iterator[Element]:
    after, through = criteria.after, criteria.through
    if through is None:
        if after is not None:
            yield _term("k:internalIdNumber", after, operator="greaterThan")
    elif after is None:
        yield _term("k:internalIdNumber", through, operator="lessThanOrEqualTo")
    elif after + 1 == through:
        yield _term("k:internalIdNumber", through, operator="equalTo")
    else:
        yield _term("k:internalIdNumber", after + 1, through, operator="between")
    if criteria.timestamp and criteria.start:
        # Whether seconds count, and whether `within` takes its ends, is not documented.
        bounds = [criteria.start - _MINUTE, *([criteria.end + _MINUTE] if criteria.end else [])]
        name = type_.time_filter(criteria.timestamp.filter)
        custom = {} if name else {"xsi:type": "c:SearchDateCustomField", "scriptId": criteria.timestamp.filter}
        operator = "within" if criteria.end else "onOrAfter"
        yield _term(f"k:{name}" if name else "c:customField", *map(timestamp_text, bounds), operator=operator, **custom)
    if criteria.unchecked:
        yield _term(
            "c:customField", "false", **{"xsi:type": "c:SearchBooleanCustomField", "scriptId": criteria.unchecked}
        )


def _term(tag: str, *values: object, **attributes: str) -> Element:
    names = ("c:searchValue", "c:searchValue2")
    return node(tag, [node(name, value) for name, value in zip(names, values, strict=False)], **attributes)
