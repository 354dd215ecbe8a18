"""The account's business time, which timestamps records and answers CURRENT_TIMESTAMP."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

# SYSDATE and SOAP give times in this zone, whatever the account's is.
SERVER_ZONE = ZoneInfo("America/Los_Angeles")


class Clock:
    """Stands still when given a start; otherwise follows real time at an offset."""

    def __init__(self, start: datetime | None) -> None:
        self._start = None if start is None else in_utc(start)
        self._offset = timedelta()

    def now(self) -> datetime:
        return self._base() + self._offset

    def advance(self, by: timedelta) -> None:
        self._offset += by

    def set(self, moment: datetime) -> None:
        self._offset = in_utc(moment) - self._base()

    def _base(self) -> datetime:
        return self._start or datetime.now(UTC)


def in_utc(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise ValueError("The simulator needs a datetime with a time zone. Give it a tzinfo.")
    return moment.astimezone(UTC)
