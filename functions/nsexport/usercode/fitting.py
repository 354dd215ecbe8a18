"""Whether a value of the user's is of a column's type. Nothing is rounded or guessed, and only a timestamp is cut."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID
from xml.parsers import expat

import orjson

from nsexport.model.columns import Column, Kind
from nsexport.model.json_text import TooDeepError
from nsexport.netsuite.values import CONVERTERS
from nsexport.usercode.values import instant_text, publishable, whole_text

# Any decimal of this many digits comes back from a float as it was written.
_DIGITS_OF_A_FLOAT = 15
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def fitter(column: Column) -> Callable[[Any], Any]:
    """Returns the converter for values other than None. Its ValueError completes "The column ...", and quotes none."""
    if column.kind == "text":
        return _text
    if column.kind == "json":
        return _json
    convert, size = _CONVERTERS[column.kind], None if column.rounds else column.decimal_size
    misfit = f"holds a value that is no {column.type}{_HINTS.get(column.kind, '')}"

    def fit(value: Any) -> Any:
        # Blank text is an empty cell of a CSV file.
        if isinstance(value, str) and not (value := value.strip()):
            return None
        try:
            fitted = convert(value)
        except ValueError:
            raise ValueError(misfit) from None
        if size and not _has_room(fitted, *size):
            raise ValueError(misfit)
        return fitted

    return fit


def fit_xml(value: Any) -> str:
    def refuse_entity(*_: object) -> None:
        raise ValueError("holds XML that declares entities")

    if not isinstance(value, str):
        raise ValueError(f"holds a {type(value).__name__}, and not the text of an XML document")
    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text := whole_text(value), True)
    except expat.ExpatError as error:
        raise ValueError(f"holds invalid XML ({error})") from None
    return text


def _text(value: Any) -> str:
    if isinstance(value, str):
        return whole_text(value)
    if isinstance(value, UUID):
        return str(value)
    if not isinstance(value, int | float | Decimal | date):
        raise ValueError(f"holds a {type(value).__name__}, which is no text")
    written = publishable(value)
    return written if isinstance(written, str) else orjson.dumps(written).decode()


def _json(value: Any) -> Any:
    if not isinstance(value, str):
        return orjson.Fragment(orjson.dumps(publishable(value)))
    try:
        return CONVERTERS["json"](value)
    except TooDeepError:
        raise
    except ValueError:
        raise ValueError("holds text that is not valid JSON") from None


def _digits(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise ValueError
    if isinstance(value, float) and isinstance(written := publishable(value), orjson.Fragment):
        return orjson.dumps(written).decode()
    if isinstance(value, float) and float(f"{value:.{_DIGITS_OF_A_FLOAT}g}") != value:
        raise ValueError
    return str(value)


def _boolean(value: Any) -> bool:
    if not isinstance(value, str | int) or (word := str(value).lower()) not in _BOOLEANS:
        raise ValueError
    return _BOOLEANS[word]


def _date(value: Any) -> str:
    if isinstance(value, datetime) or not isinstance(value, str | date):
        raise ValueError
    return date.fromisoformat(str(value)).isoformat()


def _timestamp(value: Any) -> str:
    if not isinstance(value, str | datetime):
        raise ValueError
    return instant_text(datetime.fromisoformat(value) if isinstance(value, str) else value)


def _has_room(decimal: str, precision: int, scale: int) -> bool:
    whole, _, fraction = decimal.removeprefix("-").partition(".")
    return len(whole.lstrip("0")) <= precision - scale and len(fraction.rstrip("0")) <= scale


_CONVERTERS: dict[Kind, Callable[[Any], Any]] = {
    "integer": lambda value: CONVERTERS["integer"](_digits(value)),
    "decimal": lambda value: CONVERTERS["decimal"](_digits(value)),
    "boolean": _boolean,
    "date": _date,
    "timestamp": _timestamp,
}
_HINTS: dict[Kind, str] = {
    "decimal": f" (a Decimal, plain digits, or a float of up to {_DIGITS_OF_A_FLOAT} digits)",
    "date": " (a date, or text such as 2026-03-02)",
    "timestamp": " (a datetime with a zone, or text such as 2026-03-02T10:00:00Z)",
}
