"""The search that a SOAP request names, and the criteria that it adds."""

from dataclasses import dataclass
from datetime import datetime
from xml.etree.ElementTree import Element
from zoneinfo import ZoneInfo

from nsexport.simulator.clock import SERVER_ZONE
from nsexport.simulator.kinds import Kind, encode_timestamp
from nsexport.simulator.searches.fields import Fields
from nsexport.simulator.searches.results import Condition
from nsexport.simulator.searches.saved import SearchError, no_such_search
from nsexport.simulator.soap.envelopes import NAMESPACES, Envelope, Malformed, local_name, namespace
from nsexport.simulator.soap.schema import SEARCH_TYPES, TIMESTAMP_FILTERS, SearchType, search_type_of

# Only some search types have these filters.
_OF_SOME_TYPES = {name.lower() for name in (*TIMESTAMP_FILTERS, "customFieldList", "recType")}
_NUMBER_TESTS = {
    "equalTo": "= ?",
    "greaterThan": "> ?",
    "greaterThanOrEqualTo": ">= ?",
    "lessThan": "< ?",
    "lessThanOrEqualTo": "<= ?",
    "between": "BETWEEN ? AND ?",
}
_DATE_TESTS = {
    "after": "> ?",
    "before": "< ?",
    "onOrAfter": ">= ?",
    "onOrBefore": "<= ?",
    "within": "BETWEEN ? AND ?",
    "empty": "IS NULL",
}


@dataclass(frozen=True)
class SearchRequest:
    envelope: Envelope
    record: Element

    @property
    def search_id(self) -> str:
        return self.record.get("savedSearchId") or self.record.get("savedSearchScriptId", "")

    def search_type(self, table: str) -> SearchType:
        home, name = self.envelope.type_of(self.record)
        named = SEARCH_TYPES.get(name.removesuffix("SearchAdvanced").lower())
        if named is None or (home, name) != (named.namespace, f"{named.name}SearchAdvanced"):
            raise Malformed(f"{{{home}}}{name} is not a legal value for searchRecord.")
        if not self.record.get("savedSearchId", "0").removeprefix("-").isdecimal() or named != search_type_of(table):
            raise no_such_search()
        return named

    def check_record_type(self, internal_id: int | None) -> None:
        """`recType` is the one criterion of custom records that the schema does not let a request leave out."""
        if (basic := self.record.find("{*}criteria/{*}basic")) is None:
            return
        if len(basic) == 0 or local_name(basic[0]) != "recType":
            raise Malformed("The criteria of a CustomRecordSearchBasic must begin with recType.")
        if basic[0].get("internalId") != str(internal_id):
            raise SearchError("INVALID_RCRD_TYPE", "The record type is invalid.")

    def conditions(self, type_: SearchType, fields: Fields, zone: ZoneInfo, *, ignore_ids: bool) -> list[Condition]:
        home = type_.namespace
        if any(child.tag != f"{{{home}}}criteria" for child in self.record):
            raise Malformed("The simulator takes only criteria in a searchRecord, in the namespace of its type.")
        terms = self.record.findall(f"{{{home}}}criteria/{{{home}}}basic/*")
        names = [local_name(term) for term in terms]
        common = self.record.findall(f"{{{home}}}criteria/{{{home}}}basic/platformCommon:*", NAMESPACES)
        if len(set(names)) < len(names) or len(common) < len(self.record.findall("*/*/*")):
            raise Malformed("A criterion is repeated, or is in the wrong namespace.")
        conditions = []
        for name, term in zip(names, terms, strict=True):
            if name.lower() in _OF_SOME_TYPES and name not in type_.filters:
                raise Malformed(f"Invalid element in {type_.name}SearchBasic - {name}")
            if name == "customFieldList":
                conditions += [self._custom(custom, fields, zone) for custom in term]
            elif name == "internalIdNumber":
                conditions += [] if ignore_ids else [_compare("id", term, _NUMBER_TESTS, _numbers(term))]
            elif name != "recType":
                conditions.append(_standard(name, term, fields, zone))
        return conditions

    def _custom(self, term: Element, fields: Fields, zone: ZoneInfo) -> Condition:
        home, name = self.envelope.type_of(term)
        if home != namespace("core") or name not in ("SearchBooleanCustomField", "SearchDateCustomField"):
            raise Malformed(f"The simulator does not search by {name}.")
        kinds = (Kind.BOOLEAN,) if "Boolean" in name else (Kind.DATE, Kind.TIMESTAMP)
        field = fields.filter(term.get("scriptId", ""), *kinds)
        return _test(field.sql, field.kind, term, zone)


def _standard(name: str, term: Element, fields: Fields, zone: ZoneInfo) -> Condition:
    try:
        field = fields.filter(name, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP)
    except SearchError as error:
        raise Malformed(f"Invalid element {name}.") from error
    # A table may know its column only in lower case.
    if field.custom_id is not None or (name not in TIMESTAMP_FILTERS and field.element not in (name, name.lower())):
        raise Malformed(f"Invalid element {name}.")
    return _test(field.sql, field.kind, term, zone)


def _test(sql: str, kind: Kind, term: Element, zone: ZoneInfo) -> Condition:
    if kind is Kind.BOOLEAN:
        if _values(term) not in (["true"], ["false"]):
            raise Malformed("A checkbox is searched for true or false.")
        return Condition(f"{sql} IS {'NOT ' * (_values(term) == ['false'])}'T'")
    try:
        moments = [datetime.fromisoformat(value) for value in _values(term)]
    except ValueError as error:
        raise Malformed("Invalid dateTime format.") from error
    moments = [moment if moment.tzinfo else moment.replace(tzinfo=SERVER_ZONE) for moment in moments]
    days = [f"{moment.astimezone(zone):%Y-%m-%d} 00:00:00" for moment in moments]
    return _compare(sql, term, _DATE_TESTS, tuple(days if kind is Kind.DATE else map(encode_timestamp, moments)))


def _compare(sql: str, term: Element, tests: dict[str, str], values: tuple[object, ...]) -> Condition:
    operator = term.get("operator", "")
    negated = {f"not{name[0].upper()}{name[1:]}": test for name, test in tests.items()}
    test = (tests | negated).get(operator)
    if test is None or test.count("?") != len(values):
        raise Malformed(f"The operator or the values of {local_name(term)} are invalid.")
    return Condition(f"{'NOT ' * (operator in negated)}({sql} {test})", values)


def _values(term: Element) -> list[str]:
    found = (term.findtext(f"platformCore:{name}", None, NAMESPACES) for name in ("searchValue", "searchValue2"))
    return [value for value in found if value is not None]


def _numbers(term: Element) -> tuple[int, ...]:
    try:
        return tuple(map(int, _values(term)))
    except ValueError as error:
        raise Malformed("internalIdNumber takes whole numbers.") from error
