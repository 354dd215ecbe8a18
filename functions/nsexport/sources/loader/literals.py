"""A loader's values as SuiteQL. `nsexport.testing` shares this, so a test sees the very text that a run sends."""

from datetime import UTC, date, datetime
from decimal import Decimal

from nsexport.netsuite import sql
from nsexport.usercode.values import publishable


class Literals:
    def literal(self, value: str | int | Decimal | date | datetime) -> str:
        match value:
            case bool():
                return sql.quoted("T" if value else "F")
            case str():
                return sql.quoted(value)
            case int() | Decimal():
                # After a minus, a bare negative number would start a comment.
                return f"({publishable(Decimal(value))})"
            case datetime() if value.utcoffset() is not None:
                return sql.literal(value.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds"), "timestamp")
            case date() if not isinstance(value, datetime):
                return sql.literal(value.isoformat(), "date")
        raise TypeError("a literal is text, an int, a Decimal, a date, or a datetime with a zone.")
