"""Between the user's Python values and those of a row. A ValueError here quotes no value."""

import json
import math
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Self

import orjson

from nsexport.model.columns import Kind
from nsexport.model.json_text import DEEPEST, TooDeepError, is_deeper_than
from nsexport.model.rows import timestamp_text

_DEEPEST_ROW = DEEPEST + 1
_LARGEST_EXPONENT = 400
_LARGEST_RETRY_DATA = 10 * 2**20
_KINDS: dict[type, Kind] = {
    str: "text",
    bool: "boolean",
    int: "integer",
    Decimal: "decimal",
    datetime: "timestamp",
    date: "date",
}

# Unlike `repr`, this stops at a fixed depth, so it describes a row however deeply that is nested.
_DESCRIBER = reprlib.Repr()
vars(_DESCRIBER).update(dict.fromkeys(("maxdict", "maxlist", "maxstring", "maxother"), _LARGEST_RETRY_DATA))


class _WrittenNumber(float):
    """This is a number inside JSON. Unless the user replaces it, it keeps digits that a float cannot hold."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def as_python(value: Any) -> Any:
    """Returns a copy of a row's value, as a reader of the file would parse it."""
    if isinstance(value, orjson.Fragment | dict | list):
        return json.loads(orjson.dumps(value), parse_float=_WrittenNumber)
    return value


def publishable(value: Any, levels: int = DEEPEST) -> Any:
    match value:
        case None | bool():
            return value
        case str():
            return whole_text(value)
        case int() | float() | Decimal():
            return _number(value)
        case date():
            return instant_text(value) if isinstance(value, datetime) else value.isoformat()
        case Mapping() | list() | tuple() if not levels:
            raise TooDeepError
        case Mapping() if all(isinstance(name, str) for name in value):
            return {whole_text(name): publishable(member, levels - 1) for name, member in value.items()}
        case list() | tuple():
            return [publishable(member, levels - 1) for member in value]
    what = "a dict whose keys are not all text" if isinstance(value, Mapping) else f"a {type(value).__name__}"
    raise ValueError(f"holds {what}, which JSON cannot")


def kind_of(value: object) -> Kind:
    return _KINDS.get(type(value), "json")


def whole_text(text: str) -> str:
    try:
        return text if text.isascii() else text.encode().decode()
    except UnicodeEncodeError:
        raise ValueError("holds half of a character, which UTF-8 cannot") from None


def instant_text(instant: datetime) -> str:
    if instant.utcoffset() is None:
        raise ValueError("holds a time with no zone")
    try:
        return timestamp_text(instant)
    except OverflowError:
        raise ValueError("holds a time that is out of range") from None


def retry_data(row: object) -> bytes:
    """Returns a rejected row as JSON, or null if it is too large. What JSON cannot hold is described in text."""
    data = _as_json(row)
    return data if len(data) <= _LARGEST_RETRY_DATA else b"null"


def row_to_replay(data: bytes) -> Any:
    """Returns the row of `retry_data`.

    A value that floats would change comes as JSON text, which a `json` column accepts.
    """
    if is_deeper_than(_DEEPEST_ROW, data):
        return data.decode()
    if not isinstance(row := orjson.loads(data), dict):
        return row
    for name, value in json.loads(data, parse_float=orjson.Fragment, parse_int=orjson.Fragment).items():
        if _exactly(written := orjson.dumps(value)) != _exactly(orjson.dumps(row[name])):
            row[name] = written.decode()
    return row


def _as_json(row: object) -> bytes:
    # Only this way keeps the digits of a number inside JSON, and a row that holds one was fit to publish.
    with suppress(ValueError):
        return orjson.dumps(publishable(row, _DEEPEST_ROW))
    with suppress(TypeError, ValueError, RecursionError):
        data = json.dumps(row, default=str, allow_nan=False, ensure_ascii=False).encode()
        if not is_deeper_than(_DEEPEST_ROW, data):
            return data
    return json.dumps(_DESCRIBER.repr(row)).encode()


def _exactly(text: bytes) -> Any:
    return json.loads(text, parse_float=Decimal)


def _number(number: int | float | Decimal) -> Any:
    match number:
        case _WrittenNumber():
            return orjson.Fragment(number.text)
        case int():
            return int(number) if -(2**63) <= number < 2**63 else orjson.Fragment(str(int(number)))
        case float() if math.isfinite(number):
            return float(number)
        case Decimal() if number.is_finite() and abs(number.adjusted()) <= _LARGEST_EXPONENT:
            return f"{number:f}"
    raise ValueError("holds a number that is not finite, or is out of range")
