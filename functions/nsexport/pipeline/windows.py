"""Which timestamps a run reads."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from nsexport.config import Export
from nsexport.model.request import Window
from nsexport.model.source import Moment

_HOUR = timedelta(hours=1)


def window_for(export: Export, watermark: datetime | None, moment: Moment, earliest: datetime | None) -> Window:
    """`watermark` is None unless this is a delta that can build on its earlier runs."""
    if watermark is None:
        # There is no upper bound: a row that is edited during a full load must not go missing from it.
        return Window(start=export.starts_at, full=True)
    start = look_back(watermark, export.overlap, moment.zone)
    start = max(start, export.starts_at or start, earliest or start)
    return Window(start=start, end=max(moment.now, watermark), full=False)


def first_events_from(export: Export, moment: Moment, left_off: datetime | None) -> datetime:
    """Returns where a full load's events begin.

    `left_off` is where a poll would have begun, had one followed the earlier runs.
    """
    if left_off is not None:
        return max(left_off, export.starts_at or left_off)
    zone = ZoneInfo(export.timezone)
    return export.starts_at or datetime.combine(moment.now.astimezone(zone).date(), time.min, zone).astimezone(UTC)


def change_window_of_full_load(export: Export, moment: Moment, events_from: datetime) -> Window:
    """It covers the next overlap too, which then finds nothing from before the load to publish."""
    start = min(events_from, look_back(moment.now, export.overlap, moment.zone))
    return Window(start=max(start, export.starts_at or start), end=moment.now, full=False)


def look_back(watermark: datetime, overlap: timedelta, zone_name: str | None) -> datetime:
    """Returns where the window after `watermark` starts. It never moves back as the watermark moves on.

    In the hour that daylight saving repeats, a timestamp may read as if it were from the first pass.
    """
    start = watermark - overlap
    try:
        zone = ZoneInfo(zone_name or "")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return start - _HOUR

    local = start.astimezone(zone)
    first_pass, second_pass = local.replace(fold=0).utcoffset(), local.replace(fold=1).utcoffset()
    if first_pass is None or second_pass is None or first_pass == second_pass:
        return start
    repeated = first_pass - second_pass
    if local.fold:
        return start - repeated
    # In the first pass, any later save may yet read as early as the start of the repeated span.
    earliest = start.replace(second=0, microsecond=0)
    while (earliest - timedelta(minutes=1) + repeated).astimezone(zone).utcoffset() == second_pass:
        earliest -= timedelta(minutes=1)
    return earliest
