"""Which of a run's rows get an event."""

from collections.abc import Iterable

from nsexport.engine.attempt import Attempt
from nsexport.engine.plans import Plan
from nsexport.engine.versions import Versions, latest_stamp
from nsexport.model.rows import EVENT, EventHint, Row, stamp_text


class RowEvents:
    def __init__(self, attempt: Attempt, plan: Plan, published: Versions) -> None:
        self._build = attempt.runtime.detail_builder_for(attempt.export)
        self._run, self._published = attempt.run.id, published
        self._is_delta = attempt.run.mode == "delta"
        # A line, or a repaired record, can change and keep its stamp.
        self._stamps_tell = self._is_delta and not plan.families and not attempt.run.purpose
        self._default = EventHint(change="updated" if self._is_delta else "snapshot")
        self._earliest = stamp_text(plan.events_from) if self._is_delta and plan.events_from else ""

    def details(self, rows: Iterable[Row]) -> list[bytes]:
        details = []
        for row in rows:
            hint = self._default | row[EVENT] if EVENT in row else self._default
            if hint["change"] is not None and latest_stamp(row) >= self._earliest:
                details.append(self._build(row, hint, self._occasion(row)))
        return details

    def _occasion(self, row: Row) -> str | None:
        """Where no new stamp sets a version apart, its run must: a record that goes A, B, A would be left at B."""
        stamp = row["_changed_at"] and latest_stamp(row)
        has_new_stamp = self._stamps_tell and stamp and not self._published.get(row["_key"], "").startswith(stamp)
        return None if has_new_stamp else self._run
