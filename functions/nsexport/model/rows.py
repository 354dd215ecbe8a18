from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import orjson

# A row has a record's columns as JSON values, followed by `_key`, `_op`, `_changed_at` and, once in a file, `_run`.
Row = dict[str, Any]

ADDED_FIELDS = frozenset(("_key", "_op", "_changed_at", "_run"))
ADDED_TO_SAVES = ADDED_FIELDS | {"_id", "_record_type", "_type", "_context", "_truncated"}
_LONGEST_LABEL = 255


def check_label(label: object) -> str:
    if not isinstance(label, str) or not label.strip() or len(label) > _LONGEST_LABEL or not label.isprintable():
        raise ValueError(f"a column's name is one line of 1 to {_LONGEST_LABEL} characters. Choose another.")
    if label.lower() in ADDED_FIELDS:
        raise ValueError(f"{label!r} is a name that nsexport adds to rows. Choose another.")
    return label


def key_text(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else orjson.dumps(parts).decode()


def key_parts(key: str, columns: int) -> list[str]:
    return [key] if columns <= 1 else orjson.loads(key)


def timestamp_text(instant: datetime) -> str:
    """The text is fixed-width UTC, so that timestamps sort as text."""
    return instant.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"
