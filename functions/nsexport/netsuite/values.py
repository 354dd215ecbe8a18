"""SuiteQL returns every value as text. Each converter gives the JSON value, or raises ValueError."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import orjson

from nsexport.model.columns import Kind
from nsexport.model.json_text import DEEPEST, TooDeepError, is_deeper_than

_PLAIN_DECIMAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_LONGEST_SURE_INTEGER = 18
_BOOLEANS = {"T": True, "F": False}
_USUAL_LINES = {
    kind: re.compile(rf"(?:{form}\n)*+", re.ASCII)
    for kind, form in {
        "integer": rf"-?\d{{1,{_LONGEST_SURE_INTEGER}}}",
        "decimal": _PLAIN_DECIMAL.pattern,
        "date": r"\d{4}-\d\d-\d\d",
        "timestamp": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
    }.items()
}


def _number(text: str) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise ValueError
    return Decimal(text)


def _integer(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) <= _LONGEST_SURE_INTEGER:
        return int(text)
    number = _number(text)
    if number != number.to_integral_value() or not -(2**63) <= number < 2**63:
        raise ValueError
    return int(number)


def _decimal(text: str) -> str:
    return text if _PLAIN_DECIMAL.fullmatch(text) else format(_number(text), "f")


def _boolean(text: str) -> bool:
    if text not in _BOOLEANS:
        raise ValueError
    return _BOOLEANS[text]


def _date(text: str) -> str:
    return date.fromisoformat(text).isoformat()


def _timestamp(text: str) -> str:
    if len(text) != len("YYYY-MM-DD HH:MM:SS"):
        raise ValueError
    datetime.fromisoformat(text)
    return f"{text[:10]}T{text[11:]}Z"


def _json(text: str) -> Any:
    if is_deeper_than(DEEPEST, text.encode()):
        raise TooDeepError
    orjson.loads(text)
    # JSON is passed on as written, so that its numbers never go through a float. Valid JSON has line ends only as
    # spacing.
    return orjson.Fragment(text.replace("\r", " ").replace("\n", " "))


CONVERTERS: dict[Kind, Callable[[str], Any]] = {
    "text": str,
    "integer": _integer,
    "decimal": _decimal,
    "boolean": _boolean,
    "date": _date,
    "timestamp": _timestamp,
    "json": _json,
}


def convert_all(kind: Kind, texts: Sequence[str | None]) -> Sequence[Any]:
    """Converts a whole column, with None for null. Every exported value passes here, so the usual forms stay in C."""
    if kind == "text":
        return texts
    found: set[Any] = set(texts)
    found.discard(None)
    # Ids and timestamps seldom repeat, and are then converted in their own order.
    distinct: Sequence[Any] = texts if len(found) == len(texts) else list(found)
    lines = "\n".join(distinct) + "\n"
    usual = _USUAL_LINES.get(kind)
    converted: Iterable[Any]
    if usual is None or lines.count("\n") != len(distinct) or not usual.fullmatch(lines):
        converted = map(CONVERTERS[kind], distinct)
    elif kind == "integer":
        converted = map(int, distinct)
    elif kind == "decimal":
        return texts
    else:
        deque(map(datetime.fromisoformat, distinct), maxlen=0)
        if kind == "date":
            return texts
        converted = lines.replace(" ", "T").replace("\n", "Z\n").split()
    if distinct is texts:
        return list(converted)
    return list(map(dict[str | None, Any](zip(distinct, converted, strict=True)).get, texts))
