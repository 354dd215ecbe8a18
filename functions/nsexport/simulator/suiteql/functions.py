"""Oracle's functions and arithmetic, as SQLite expressions."""

import re
from collections.abc import Callable
from functools import partial
from inspect import signature

from nsexport.simulator.kinds import MOMENTS, Kind
from nsexport.simulator.refusals import unsupported
from nsexport.simulator.suiteql.dates import STORED_MASK
from nsexport.simulator.suiteql.terms import Term, alternatives, as_local, as_number, as_text, unify

AGGREGATES = {"COUNT", "SUM", "AVG", "MIN", "MAX"}
RANKINGS = {"ROW_NUMBER", "RANK", "DENSE_RANK"}
_DIGITS_MASK = "YYYYMMDDHH24MISS"
# SQLite writes these masks by itself, far faster than through a call into Python.
_QUICK_MASKS = {
    STORED_MASK: "{}",
    "YYYY-MM-DD": "substr({}, 1, 10)",
    'YYYY-MM-DD"T"HH24:MI:SS': "replace({}, ' ', 'T')",
    'YYYY-MM-DD"T"HH24:MI:SS"Z"': "(replace({}, ' ', 'T') || 'Z')",
    _DIGITS_MASK: "replace(replace(replace({}, '-', ''), ' ', ''), ':', '')",
}
# On overflow these give a float, which survives further arithmetic until `exact_integer` refuses it.
_INTEGER_FORMS = {"ADD": "({} + {})", "SUBTRACT": "({} - {})", "MULTIPLY": "({} * {})"}


def call(name: str, arguments: list[Term]) -> Term:
    if name not in _FUNCTIONS:
        raise unsupported(f"unknown function {name}")
    try:
        signature(_FUNCTIONS[name]).bind(*arguments)
    except TypeError:
        raise unsupported(f"wrong number of arguments for {name}") from None
    return _FUNCTIONS[name](*arguments)


def aggregate(name: str, term: Term, *, distinct: bool, over: str) -> Term:
    prefix = "DISTINCT " if distinct else ""
    count = Term(f"COUNT({prefix}{term.sql}){over}", Kind.INTEGER)
    if name == "COUNT":
        return count
    if name in ("MIN", "MAX"):
        return Term(f"{name}({term.sortable}){over}", term.kind)
    number = as_number(term)
    if number.kind is Kind.INTEGER:
        total = Term(f"SUM({prefix}{number.sql}){over}", Kind.INTEGER)
    elif number.factors and not distinct:
        total = Term(f"decimal_sum({number.factors}){over}", Kind.DECIMAL)
    else:
        total = Term(f"decimal_sum({prefix}{number.sql}){over}", Kind.DECIMAL)
    return total if name == "SUM" else calculate("DIVIDE", total, count)


def calculate(operation: str, first: Term, *others: Term) -> Term:
    if first.kind in MOMENTS:
        return _calculate_date(operation, first, *others)
    numbers = [as_number(term) for term in (first, *others)]
    operands = ", ".join(number.sql for number in numbers)
    if all(number.kind is Kind.INTEGER for number in numbers):
        if operation in _INTEGER_FORMS:
            return Term(_INTEGER_FORMS[operation].format(*(number.sql for number in numbers)), Kind.INTEGER)
        if operation == "ABS":
            return Term(f"abs({operands})", Kind.INTEGER)
    return Term(f"decimal_{operation}({operands})", Kind.DECIMAL, factors=operands if operation == "MULTIPLY" else None)


def concatenate(*parts: Term) -> Term:
    joined = " || ".join(f"IFNULL({as_text(part).sql}, '')" for part in parts)
    return Term(f"NULLIF({joined}, '')", Kind.TEXT)


def _calculate_date(operation: str, moment: Term, *others: Term) -> Term:
    local = as_local(moment).sql
    if operation == "TRUNC" and not others:
        return Term(f"datetime({local}, 'start of day')", Kind.DATE)
    if operation not in ("ADD", "SUBTRACT"):
        raise unsupported("a date where a number belongs")
    [other] = others
    if operation == "SUBTRACT" and other.kind in MOMENTS:
        seconds = f"strftime('%s', {local}) - strftime('%s', {as_local(other).sql})"
        return Term(f"decimal_DIVIDE({seconds}, 86400)", Kind.DECIMAL)
    seconds_a_day = 86400 if operation == "ADD" else -86400
    return Term(f"datetime({local}, round({as_number(other).sql} * {seconds_a_day}) || ' seconds')", Kind.DATE)


def _to_char(term: Term, mask: Term | None = None) -> Term:
    if mask is None:
        return as_text(term)
    local = as_local(term).sql
    sql = (
        _QUICK_MASKS[mask.literal].format(local)
        if mask.literal in _QUICK_MASKS
        else f"format_date({local}, {mask.sql})"
    )
    return Term(sql, Kind.TEXT, is_digits=mask.literal == _DIGITS_MASK, is_blank=term.is_blank)


def _to_moment(kind: Kind, text: Term, mask: Term) -> Term:
    return Term(f"parse_date({as_text(text).sql}, {mask.sql})", kind)


def _extract_utc(term: Term) -> Term:
    if term.kind not in (Kind.TIMESTAMP, Kind.UNZONED, None):
        raise unsupported("SYS_EXTRACT_UTC needs a timestamp")
    # Oracle takes a timestamp without a zone for session time.
    sql = f"to_utc({term.sql})" if term.kind is Kind.UNZONED else term.sql
    return Term(sql, Kind.UNZONED, is_blank=term.is_blank)


def _mod(number: Term, divisor: Term) -> Term:
    if number.kind is divisor.kind is Kind.INTEGER:
        if re.fullmatch(r"\(-?[1-9]\d*\)", divisor.sql):
            return Term(f"({number.sql} % {divisor.sql})", Kind.INTEGER)
        return Term(f"IIF({divisor.sql} = 0, {number.sql}, {number.sql} % {divisor.sql})", Kind.INTEGER)
    return calculate("MOD", number, divisor)


def _coalesce(first: Term, second: Term, *others: Term) -> Term:
    terms = alternatives([first, second, *others])
    return Term(f"COALESCE({', '.join(term.sql for term in terms)})", terms[0].kind)


def _nvl(term: Term, fallback: Term) -> Term:
    return _coalesce(term, as_text(fallback)) if term.kind is Kind.TEXT else _coalesce(*unify([term, fallback]))


def _pick(function: str, first: Term, second: Term, *others: Term) -> Term:
    terms = unify([first, second, *others])
    return Term(f"{function}({', '.join(term.sortable for term in terms)})", terms[0].kind)


def _text(function: str, first: Term, *others: Term) -> Term:
    return Term(f"NULLIF({function}({', '.join(as_text(term).sql for term in (first, *others))}), '')", Kind.TEXT)


def _substring(text: Term, start: Term, length: Term | None = None) -> Term:
    # Oracle reads position 0 as 1.
    position = Term(f"IIF({as_number(start).sql} = 0, 1, {as_number(start).sql})", Kind.INTEGER)
    return _text("substr", text, position, *([length] if length else []))


_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "TO_CHAR": _to_char,
    "TO_DATE": partial(_to_moment, Kind.DATE),
    "TO_TIMESTAMP": partial(_to_moment, Kind.UNZONED),
    "TO_NUMBER": as_number,
    "SYS_EXTRACT_UTC": _extract_utc,
    "MOD": _mod,
    "NVL": _nvl,
    "COALESCE": _coalesce,
    "CONCAT": concatenate,
    "SUBSTR": _substring,
    "ORA_HASH": lambda term: Term(f"ora_hash({as_text(term).sql})", Kind.INTEGER),
    "LENGTH": lambda text: Term(f"length({as_text(text).sql})", Kind.INTEGER),
    "INSTR": lambda text, part: Term(f"instr({as_text(text).sql}, {as_text(part).sql})", Kind.INTEGER),
    "REPLACE": lambda text, old, new: _text("replace", text, old, Term(f"IFNULL({as_text(new).sql}, '')", Kind.TEXT)),
    "LOWER": partial(_text, "unicode_lower"),
    "UPPER": partial(_text, "unicode_upper"),
    "NULLIF": partial(_pick, "NULLIF"),
    "GREATEST": partial(_pick, "MAX"),
    "LEAST": partial(_pick, "MIN"),
    **{name: partial(_text, name) for name in ("TRIM", "LTRIM", "RTRIM")},
    **{name: partial(calculate, name) for name in ("ABS", "ROUND", "TRUNC", "FLOOR", "CEIL")},
}
