"""What the script in NetSuite posts, and the queue message that tells of it."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, StrictBool, ValidationError

from nsexport.model.errors import NsexportError
from nsexport.model.rows import ADDED_TO_SAVES
from nsexport.model.stored import Stored

LARGEST_BODY = 2**20
_DEEPEST = 32
# Every JavaScript number fits.
_LARGEST_EXPONENT = 400
_LONGEST_WORD = 200
# JavaScript leaves one behind when text is cut inside an emoji, and UTF-8 cannot hold it.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"is nested more than {_DEEPEST} levels deep"


class MalformedError(NsexportError):
    def __init__(self, fault: str) -> None:
        super().__init__(f"The body {fault}. docs/reference/events.md describes a webhook's body.")


class Arrival(Stored):
    listener: str


def _word(value: object) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    if not 0 < len(text) <= _LONGEST_WORD or not text.isprintable():
        raise ValueError(f"it should be one line of 1 to {_LONGEST_WORD} characters")
    return text


def _iso_text(value: object) -> datetime:
    # pydantic would take a number for seconds or milliseconds, by its size.
    try:
        instant = datetime.fromisoformat(value if isinstance(value, str) else "")
        return instant.astimezone(UTC) if instant.tzinfo else instant
    except (ValueError, OverflowError):
        raise ValueError("it should be a time such as 2026-03-02T10:00:00Z") from None


def _no_row_fields(data: dict[str, Any]) -> dict[str, Any]:
    if taken := ADDED_TO_SAVES & data.keys():
        raise ValueError(f"the name {min(taken)} is reserved")
    return data


_Word = Annotated[str, BeforeValidator(_word)]
_Name = Annotated[_Word, AfterValidator(str.lower)]


class Save(BaseModel):
    """Holds a webhook's body. Fields that a later script adds are ignored."""

    account: Annotated[_Word, AfterValidator(lambda account: account.upper().replace("-", "_"))]
    record_type: _Name
    record_id: _Word
    type: _Name
    context: _Name
    changed_at: Annotated[AwareDatetime, BeforeValidator(_iso_text)]
    data: Annotated[dict[str, Any], AfterValidator(_no_row_fields)] | None = None
    truncated: StrictBool = False
    # This is the fingerprint of the listener's settings, as the script has them.
    settings: _Word | None = None


def parse_save(body: bytes) -> Save:
    """An error quotes nothing of the record."""
    try:
        document = _publishable(json.loads(body.decode("utf-8-sig"), parse_float=Decimal), _DEEPEST)
    except RecursionError:
        raise MalformedError(_TOO_DEEP) from None
    except (ValueError, InvalidOperation):
        raise MalformedError("is not JSON in UTF-8") from None
    if not isinstance(document, dict):
        raise MalformedError("is not a JSON object")
    try:
        save = Save.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise MalformedError(f"has no valid `{first['loc'][0]}`: {cause}") from None
    if save.data is None and not save.truncated and save.type != "delete":
        raise MalformedError("has no `data`, and is not marked `truncated`")
    return save


def _publishable(value: Any, levels: int) -> Any:
    """As in an export's rows, a decimal is a string with no exponent, and a number fits 64 bits."""
    match value:
        case str():
            return _HALF_CHARACTER.sub("\ufffd", value)
        case dict() | list() if not levels:
            raise MalformedError(_TOO_DEEP)
        case dict():
            return {_publishable(name, 0): _publishable(member, levels - 1) for name, member in value.items()}
        case list():
            return [_publishable(member, levels - 1) for member in value]
        case Decimal() if abs(value.adjusted()) <= _LARGEST_EXPONENT:
            return f"{value:f}"
        case Decimal() | float():
            raise MalformedError("holds a number that is not finite, or is out of range")
        case int() if not -(2**63) <= value < 2**63:
            return str(value)
    return value
