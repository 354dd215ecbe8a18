"""Reads one range of keys, and shows that it was read whole."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace

from nsexport.model.errors import IncompleteError
from nsexport.model.source import RowOutput, Snooze
from nsexport.netsuite.characters import REPLACEMENT
from nsexport.netsuite.client import NetSuite
from nsexport.sources.keyset import KeysetPage, Prefetcher, pages
from nsexport.sources.suiteql.counts import Count, Tally, count, turned_empty_error
from nsexport.sources.suiteql.fetching import Fetcher, Items
from nsexport.sources.suiteql.keys import COMPOSITE_KEYS_PER_CONDITION, Key, KeyRange, KeyValue, stuck_cursor_error
from nsexport.sources.suiteql.projection import Projection


@dataclass(frozen=True)
class Place:
    """Holds the checkpoint: the last key paged past, and the tally of everything emitted."""

    after: KeyValue | None
    rows: int = 0
    checksum: int = 0
    # Rows fetched by key may lie past `after`, so from then on paging would repeat them.
    reconciling: bool = False


@dataclass
class RangeReader:
    netsuite: NetSuite
    key: Key
    projection: Projection
    conditions: Sequence[str]
    key_range: KeyRange
    # This is the plan's count, if it was of this very range and only late commits can enter it.
    planned: Tally | None
    page_size: int
    limit: int | None
    tables_with_rows: Sequence[str]
    output: RowOutput
    prefetcher: Prefetcher

    def __post_init__(self) -> None:
        self._place = Place(**self.output.cursor) if self.output.cursor else Place(self.key_range["after"])
        self._page_ends: set[tuple[str, ...]] = set()
        self._fetcher = Fetcher(self.netsuite, self.key, self.projection)

    def read(self) -> None:
        counting = self._page_to_end()
        if self.planned == (self._place.rows, self._place.checksum):
            return
        # Counted after reading, since rows leave a window while it is read.
        if self._is_full or self._agrees_with(counted := counting.result() if counting else self._count()):
            return
        # New records have the highest ids, and a page that was cut short ends early: both are past the cursor.
        if counted.rows > self._place.rows:
            counting = self._page_to_end()
            if self._is_full or self._agrees_with(counted := counting.result() if counting else self._count()):
                return
        self._reconcile(counted)

    @property
    def _is_full(self) -> bool:
        return self.limit is not None and self._place.rows >= self.limit

    def _agrees_with(self, counted: Count) -> bool:
        return (counted.rows, counted.checksum) == (self._place.rows, self._place.checksum)

    def _count(self, only: Sequence[KeyValue] = ()) -> Count:
        conditions = self._among(only) if only else self._where(self.key_range["after"])
        counted = count(self.netsuite, self.key, conditions)
        if not counted.shows_rows:
            raise turned_empty_error()
        counted.check_still_shows(self.tables_with_rows)
        return counted

    def _where(self, after: KeyValue | None) -> list[str]:
        return [*self.conditions, *self.key.between(after, self.key_range["through"])]

    def _page_to_end(self) -> Future[Count] | None:
        """A long read sends its count once the last page has come, and writes that page meanwhile."""
        counting = None
        if not self._is_full and not self._place.reconciling:
            for page in pages(self._fetch_page, self._place, self.output.may_continue, self.prefetcher):
                is_long = len(self._page_ends) > 1 and self.planned is None and self.limit is None
                if is_long and not page.has_more and self.output.may_continue():
                    counting = self.prefetcher.send(self._count)
                self._emit(page.content, page.cursor)
        return counting

    def _fetch_page(self, place: Place) -> KeysetPage[Place, Items]:
        wanted = self.page_size if self.limit is None else min(self.page_size, self.limit - place.rows)
        page = self._fetcher.rows(self._where(place.after), wanted)
        values = self.key.values_of(page.items, self.projection.key_fields)
        if not values:
            return KeysetPage([], place, has_more=False)
        self.key.check_advances(place.after, values, self.key_range["through"])
        if tuple(values[-1]) in self._page_ends:
            raise stuck_cursor_error()
        self._page_ends.add(tuple(values[-1]))
        following = replace(self._tally(place, values), after=list(values[-1]))
        # Without a checksum, rows that have left could hide from the count as many that a short page lost.
        has_more = page.has_more or len(self.key.columns) > 1 or not self.key.is_numeric
        return KeysetPage(page.items, following, has_more and following.rows != self.limit)

    def _tally(self, place: Place, values: Sequence[KeyValue]) -> Place:
        return replace(place, rows=place.rows + len(values), checksum=place.checksum + self.key.checksum(values))

    def _emit(self, items: Items, place: Place) -> None:
        if items:
            self.output.emit(self.projection.rows(items, self.output.add_column))
            self._place = place
            self.output.checkpoint(asdict(place))

    def _reconcile(self, counted: Count) -> None:
        """Compare key by key. Rows that were read and have since left are no fault; rows not read are fetched."""
        read = set(self.output.keys_read())
        if len(read) != self._place.rows:
            raise self.key.repeat_error()
        listed = 0
        for values in self._list_keys():
            listed += len(values)
            self._fetch_missing([value for value in values if self.key.text(value) not in read])
            if self._is_full:
                return
        # Rows only coming, or only going, cannot bring the listing under both counts.
        if listed < counted.rows and listed < (recounted := self._count().rows):
            raise self._shortfall(recounted - listed)

    def _list_keys(self) -> Iterator[list[KeyValue]]:
        # The listing ends on an empty page, not on `hasMore`, which is what may have been wrong.
        after = self.key_range["after"]
        while True:
            values = self._fetcher.keys(self._where(after))
            if not values:
                return
            self.key.check_advances(after, values, self.key_range["through"])
            yield values
            after = values[-1]

    def _fetch_missing(self, missing: list[KeyValue]) -> None:
        batch_size = self.page_size if len(self.key.columns) == 1 else min(self.page_size, COMPOSITE_KEYS_PER_CONDITION)
        while missing and not self._is_full:
            room = batch_size if self.limit is None else min(batch_size, self.limit - self._place.rows)
            batch, missing = missing[:room], missing[room:]
            items = self._fetcher.rows(self._among(batch)).items or self._fetcher.rows_by_star(self._among(batch))
            values = self.key.values_of(items, self.projection.key_fields)
            unmet = {tuple(value) for value in batch} - {tuple(value) for value in values}
            if len(unmet) + len(values) != len(batch):
                raise stuck_cursor_error()
            if items:
                self._emit(items, replace(self._tally(self._place, values), reconciling=True))
                missing = [value for value in batch if tuple(value) in unmet] + missing
                if not self.output.may_continue():
                    raise Snooze
            elif still_there := self._count(only=batch).rows:
                raise self._shortfall(still_there)
            elif any(REPLACEMENT in part for value in batch for part in value):
                # NetSuite holds another text than the corrected one, so finding no row does not show that it has left.
                raise IncompleteError(
                    "A row's key holds half a character, so the row cannot be asked for. "
                    "Fix that text in NetSuite, or set `key` to other columns."
                )

    def _among(self, values: Sequence[KeyValue]) -> list[str]:
        return [*self.conditions, self.key.one_of(values)]

    def _shortfall(self, rows: int) -> IncompleteError:
        return IncompleteError(
            f"NetSuite counts {rows:,} more rows than it returns, even when they are asked for by key. If that "
            "happens again, check that `key` is unique, and list fewer `columns` to find one that hides rows."
        )
