"""Narrows from sums over wide spans of keys to the rows of the few small spans that differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from math import ceil

from nsexport.model.errors import NsexportError
from nsexport.operations.verify.checksums import Digest, Span
from nsexport.operations.verify.remote import Remote
from nsexport.operations.verify.state import EXACT, Entry, State

EVERYTHING = Span(None, None)

_SPANS_PER_REQUEST = 50
_ROWS_PER_FIRST_SPAN = 20_000
# So many rows are one page, with room for some that are missing.
_ROWS_LISTED = 900
_MOST_DIFFERENCES = 500_000


@dataclass
class Differences:
    # These are keys. Extra rows are `gone` from NetSuite, or have `left` the export's `where`.
    missing: dict[str, Entry] = field(default_factory=dict)
    stale: dict[str, Entry] = field(default_factory=dict)
    gone: dict[str, Entry] = field(default_factory=dict)
    left: dict[str, Entry] = field(default_factory=dict)

    @property
    def kinds(self) -> tuple[dict[str, Entry], ...]:
        return self.missing, self.stale, self.gone, self.left

    def __len__(self) -> int:
        return sum(map(len, self.kinds))


class Comparison:
    def __init__(self, state: State, remote: Remote, next_window: int | None) -> None:
        """A row with a timestamp from `next_window` on is still the next poll's to find."""
        self._state, self._remote, self._next_window = state, remote, next_window
        self.differences = Differences()
        self.rows_before_start = 0
        self.sums_in_netsuite = [Decimal(0)] * len(remote.shape.sums)

    def run(self, watermark: datetime) -> None:
        self._catch_up(self._remote.changed_since(watermark))
        if self._remote.shape.is_numeric:
            self._narrow(self._state.split(EVERYTHING, _ROWS_PER_FIRST_SPAN), is_first=True)
        else:
            self._list(EVERYTHING, adds_to_sums=True)
        if self.differences:
            self._confirm_extra_rows()
            self._excuse(self._remote.changed_since(watermark))

    def _catch_up(self, changed: set[str]) -> None:
        """Takes NetSuite's word for what changed after the watermark, so that it differs nowhere."""
        if not changed:
            return
        if self._remote.shape.parent:
            self._state.remove_lines_of(map(int, changed))
        else:
            self._state.remove(changed)
        self._remote.list_changed(changed, self._state.put)

    def _narrow(self, spans: list[Span], *, is_first: bool = False) -> None:
        for start in range(0, len(spans), _SPANS_PER_REQUEST):
            batch = spans[start : start + _SPANS_PER_REQUEST]
            for span, theirs in zip(batch, self._remote.digests(batch), strict=True):
                if is_first:
                    self._add_to_sums(theirs.sums)
                if theirs != (ours := self._state.digest(span)):
                    self._look_into(span, ours, theirs)

    def _look_into(self, span: Span, ours: Digest, theirs: Digest) -> None:
        parts = self._state.split(span, max(ceil(ours.rows / _SPANS_PER_REQUEST), _ROWS_LISTED // 2))
        if max(ours.rows, theirs.rows) <= _ROWS_LISTED or len(parts) == 1:
            self._list(span)
        else:
            self._narrow(parts)

    def _list(self, span: Span, *, adds_to_sums: bool = False) -> None:
        def take(entries: list[Entry]) -> None:
            for theirs in entries:
                self._judge(theirs, self._state.see(theirs))
                if adds_to_sums:
                    self._add_to_sums(theirs.amounts)

        self._remote.list_span(span, take)
        for ours in self._state.unseen(span):
            self._note(self.differences.gone, ours)

    def _judge(self, theirs: Entry, ours: Entry | None) -> None:
        if ours and ours.timestamp == theirs.timestamp:
            if ours.amounts != theirs.amounts:
                self._note(self.differences.stale, theirs)
        elif self._next_window is None or theirs.timestamp < self._next_window:
            self._note(self.differences.stale if ours else self.differences.missing, theirs)

    def _confirm_extra_rows(self) -> None:
        """Asks for each by its key, as it may only be older than `start_date`, or outside `where`."""
        gone = self.differences.gone

        def found(entries: list[Entry]) -> None:
            for theirs in entries:
                self._judge(theirs, gone.pop(theirs.key, None))
            agreeing = [one.key for one in entries if one.key not in self.differences.stale]
            self._state.remove(agreeing)
            self.rows_before_start += len(agreeing)

        def found_outside(entries: list[Entry]) -> None:
            self.differences.left |= {one.key: gone.pop(one.key) for one in entries if one.key in gone}

        self._remote.list_keys(list(gone), found)
        if self._remote.can_look_outside_where:
            self._remote.list_keys(list(gone), found_outside, even_outside_where=True)

    def _excuse(self, changed: set[str]) -> None:
        for entries in self.differences.kinds:
            for key, entry in list(entries.items()):
                if (str(entry.parent) if self._remote.shape.parent else key) in changed:
                    del entries[key]

    def _note(self, entries: dict[str, Entry], entry: Entry) -> None:
        entries[entry.key] = entry
        if len(self.differences) > _MOST_DIFFERENCES:
            raise NsexportError(
                f"Over {_MOST_DIFFERENCES:,} rows differ, which is more than a repair is for. "
                "Check the role's permissions, and then reload with `nsexport run --full`."
            )

    def _add_to_sums(self, sums: Sequence[Decimal]) -> None:
        self.sums_in_netsuite = [EXACT.add(*pair) for pair in zip(self.sums_in_netsuite, sums, strict=True)]
