"""A day or a time, as a person gives it in an option."""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from nsexport.config import Export, Feed
from nsexport.config.days import parse_day
from nsexport.model.errors import UsageError

_FIRST_YEAR = 1970


def parse_time(feed: Feed, option: str, text: str, *, is_end: bool = False) -> datetime:
    """A day is in the export's `timezone`, and stands for its start or, with `is_end`, its end."""
    instant, zone = None, ZoneInfo(feed.timezone if isinstance(feed, Export) else "UTC")
    with suppress(ValueError, OverflowError):
        instant = datetime.combine(parse_day(text) + timedelta(days=is_end), time.min, zone).astimezone(UTC)
    with suppress(ValueError, OverflowError):
        if instant is None and (parsed := datetime.fromisoformat(text.strip().upper())).tzinfo:
            instant = parsed.astimezone(UTC)
    if instant is None or instant.year < _FIRST_YEAR:
        raise UsageError(
            f"{option} takes a day, such as 2026-03-02, or a time with its zone, such as 2026-03-02T10:00:00Z."
        )
    return instant
