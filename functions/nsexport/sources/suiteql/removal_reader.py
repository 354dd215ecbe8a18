"""Reads the removals in one range of keys, after its rows, and shows that none was missed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from nsexport.model.errors import IncompleteError
from nsexport.model.records import Record, deletion_of
from nsexport.model.remembered import Remembered
from nsexport.model.source import Output, Reading, Snooze
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.counts import Preview, Tally, count, turned_empty_error
from nsexport.sources.suiteql.fetching import Items
from nsexport.sources.suiteql.keys import KeyRange, KeyValue
from nsexport.sources.suiteql.removals import LEAVERS, Removals, log_turned_empty_error


def removals_in_hand(output: Output) -> str | None:
    name: str | None = (output.cursor or {}).get("removals")
    return name


@dataclass
class RemovalReader:
    netsuite: NetSuite
    removals: Removals
    reading: Reading
    key_range: KeyRange
    # This is the plan's count, if it was of this very range.
    planned: Tally | None
    page_size: int
    output: Output

    def __post_init__(self) -> None:
        self._key = self.removals.key
        self._cursor: dict[str, Any] = {"after": self.key_range["after"], "tally": [0, 0]}
        if removals_in_hand(self.output) == self.removals.name:
            self._cursor = self.output.cursor

    def read(self, preview: Preview | None) -> None:
        """A `preview` with nothing new, as when the overlap meets the last poll's removals, saves the request."""
        previewed = self._records(([str(key)], None) for key, *_ in preview or ())
        if preview and not self.output.would_publish(previewed):
            self._emit_records(previewed)
            return
        tally = Tally(*self._cursor["tally"])
        for items, values, has_more in self._pages(self._cursor["after"]):
            tally = Tally(tally.rows + len(values), tally.checksum + self._key.checksum(values))
            self._cursor = {"after": list(values[-1]), "tally": list(tally)}
            self._emit(items)
            if not has_more:
                break
            if not self.output.may_continue():
                raise Snooze
        if tally != self.planned and tally != (counted := self._count()):
            self._reconcile(counted)

    def _reconcile(self, counted: Tally) -> None:
        listed = 0
        for items, _, _ in self._pages(self.key_range["after"]):
            listed += len(items)
            if self._emit(items) and not self.output.may_continue():
                raise Snooze
        # Rows only coming, or only going, cannot bring the listing under both counts.
        if listed < counted.rows and listed < (recounted := self._count().rows):
            raise IncompleteError(
                f"NetSuite counts {recounted - listed:,} more deleted or departed records than it returns. Try again."
            )

    def _pages(self, after: KeyValue | None) -> Iterator[tuple[Items, list[KeyValue], bool]]:
        """Ends on an empty page, not on `hasMore`, which may be wrong."""
        key, relation = self._key, self._key.relation
        selected, order = [*key.selected, *self.removals.selected], [*key.expressions, *self.removals.order]
        while True:
            query = sql.select(selected, relation.table, self._where(after), order)
            page = self.netsuite.suiteql(query, limit=self.page_size)
            values = key.values_of(page.items, key.fields)
            if not values:
                return
            key.check_advances(after, [value for value, _ in groupby(values)], self.key_range["through"])
            if page.has_more and values[0] != values[-1]:
                # The last key's entries may go on in the next page, so all of them are left to it.
                values = values[: values.index(values[-1])]
            yield page.items[: len(values)], values, page.has_more
            after = values[-1]

    def _records(self, listing: Iterable[tuple[KeyValue, Mapping[str, str] | None]]) -> list[Record]:
        """A key gets one row in a run. If it changed since that was read, the next window holds the change."""
        records: dict[str, Record] = {}
        for value, item in listing:
            if (key := self._key.text(value)) not in self._keys_read and key not in records:
                records[key] = deletion_of(key, self.reading.key, self.reading.columns, None)
                self.removals.fill(records[key], item)
        return list(records.values())

    def _emit(self, items: Items) -> bool:
        return self._emit_records(self._records(zip(self._key.values_of(items, self._key.fields), items, strict=True)))

    def _emit_records(self, records: list[Record]) -> bool:
        self._keys_read.update(record.key for record in records)
        self.output.emit(records)
        self.output.checkpoint(self._cursor | {"removals": self.removals.name})
        return bool(records)

    @Remembered
    def _keys_read(self) -> set[str]:
        return set(self.output.keys_read())

    def _count(self) -> Tally:
        counted = count(self.netsuite, self._key, self._where(self.key_range["after"]))
        if not counted.shows_rows:
            raise turned_empty_error() if self.removals.name == LEAVERS else log_turned_empty_error()
        return counted.tally

    def _where(self, after: KeyValue | None) -> Sequence[str]:
        return [*self.removals.conditions, *self._key.between(after, self.key_range["through"])]
