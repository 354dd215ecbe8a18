from datetime import UTC, datetime

from nsexport.keyindex.classify import classify
from nsexport.model.records import Record
from nsexport.model.request import Backfill, Incremental, Window

WINDOW = Window(start=datetime(2026, 3, 1, tzinfo=UTC), full=False)
SEEN_FROM = "2026-03-02T10:17:14Z"


def row_of_search(changed_by):
    record = Record({"_key": "7", "_op": "upsert", "_changed_at": None})
    record.changed_by, record.content = changed_by, "same"
    return record


def test_poll_does_not_repeat_a_row_with_no_timestamp_that_a_backfill_has_met():
    """A search's criteria take in the whole of their last minute, so a backfill meets rows past its end."""
    poll, backfill = (kind(window=WINDOW, seen_from=SEEN_FROM) for kind in (Incremental, Backfill))
    polled = classify(None, row_of_search("2026-03-02T10:18:14Z"), poll)
    backfilled = classify(polled.entry, row_of_search("2026-03-02T10:17:07Z"), backfill)
    assert backfilled.publish
    assert not classify(backfilled.entry, row_of_search("2026-03-02T10:20:33Z"), poll).publish
