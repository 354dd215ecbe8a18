"""Reads rows that have no key: they may hold nulls, and may be identical.

They are paged by the fewest leading columns that tell one page from the next, and a page ends only where those
columns change. The spans between such ends cover every row, and NetSuite counts each span after it is read.

A row cannot cross an end that is set by steady columns, so rows may come and go meanwhile. Where other columns have to
set the ends, a row that moves looks like one that goes and one that comes. There, the rows that were read must be the
very rows that NetSuite holds afterwards.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from nsexport.model.errors import IncompleteError, NotResumableError, NsexportError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.records import Record
from nsexport.model.source import RowOutput, Snooze
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.counts import Tally, count, turned_empty_error
from nsexport.sources.suiteql.fetching import Items, ask_page
from nsexport.sources.suiteql.keys import Key, KeyRange
from nsexport.sources.suiteql.ordering import Ordering, Prefix
from nsexport.sources.suiteql.projection import Projection

# A span is held in memory until it is counted.
_PAGES_PER_SPAN = 5
_READS_OF_A_SPAN = 4
_LARGEST_PAGE = 1000
_HASH = "nsx_hash"
_ADD_AN_ID = "Add the records' `id` to the columns or, beside GROUP BY, all that the rows are grouped by."


@dataclass(frozen=True)
class _Span:
    items: Items
    # None is the end of the crowd or, outside one, of the partition. So is an empty prefix.
    through: Prefix | None
    # Its rows agree in the columns by which they were sorted, and the page may not have held them all.
    is_one_group: bool = False
    copies: int = 1


class _Crowd(NamedTuple):
    """Holds more rows than a page holds, which agree in every steady column. Where there is none, that is all rows."""

    after: Prefix | None
    through: Prefix | None
    rows: int = 0
    checksum: int = 0

    def plus(self, span: _Span) -> "_Crowd":
        checksum = sum(int(Decimal(item[_HASH])) for item in span.items) * span.copies
        return self._replace(rows=self.rows + len(span.items) * span.copies, checksum=self.checksum + checksum)


@dataclass
class KeylessReader:
    netsuite: NetSuite
    ordering: Ordering
    projection: Projection
    conditions: Sequence[str]
    key_range: KeyRange
    page_size: int
    tables_with_rows: Sequence[str]
    output: RowOutput

    def __post_init__(self) -> None:
        cursor = self.output.cursor or {"after": self.key_range["after"]}
        self._conditions = [*self.conditions, *self.ordering.between(None, self.key_range["through"])]
        self._after: Prefix | None = cursor["after"]
        self._crowd = _Crowd(*cursor["crowd"]) if cursor.get("crowd") else None
        self._depth = len(self._after) if self._after else min(1, self.ordering.steady)

    def read(self) -> None:
        while through := self._read_span():
            self._after = through
            self.output.checkpoint({"after": list(through), "crowd": self._crowd and list(self._crowd)})
            if not self.output.may_continue():
                raise Snooze

    def read_first(self, limit: int) -> None:
        self._depth = 1
        items = self._page(None, None, limit)[0]
        if len(items) < min(limit, counted := self._count(self._between(None, None))):
            raise _mismatch(counted, len(items))
        self._emit(_Span(items, None))

    def _read_span(self) -> Prefix | None:
        for _ in range(_READS_OF_A_SPAN):
            span = self._counted_span()
            crowd = self._crowd and self._crowd.plus(span)
            if crowd is None or span.through:
                self._emit(span)
                self._crowd = crowd
                return span.through
            if self._tally(crowd) == (crowd.rows, crowd.checksum):
                self._emit(span)
                self._crowd, self._depth = None, self.ordering.steady
                return crowd.through
            if crowd.rows > len(span.items):
                raise NotResumableError(
                    "Rows changed while they were read, and no id tells them apart, so some may have come twice or "
                    f"not at all. The next run starts afresh. {_ADD_AN_ID}"
                )
        raise IncompleteError(f"Rows changed each time that they were read, and no id tells them apart. {_ADD_AN_ID}")

    def _counted_span(self) -> _Span:
        failures = 0
        while True:
            span = self._fetch_span(trusts_end=not failures)
            if (counted := self._count(self._between(self._after, span.through))) == len(span.items):
                return span
            if span.is_one_group and counted > len(span.items):
                if self._sorts_further(span, counted):
                    if self._depth == self.ordering.steady:
                        self._crowd = _Crowd(self._after, span.through)
                    self._depth += 1
                    continue
                if whole := self._whole_group(span, counted):
                    return whole
            # Rows came or went between the read and the count, or a page was cut short.
            if (failures := failures + 1) == _READS_OF_A_SPAN:
                raise _mismatch(counted, len(span.items))

    def _sorts_further(self, group: _Span, counted: int) -> bool:
        """A group that fits one page is read whole, however large, before it is sorted by long text."""
        if self._depth >= len(self.ordering.types):
            return False
        return counted > _LARGEST_PAGE or not self.ordering.is_long(self._depth, group.items)

    def _fetch_span(self, *, trusts_end: bool) -> _Span:
        items: Items = []
        after = self._after
        for _ in range(_PAGES_PER_SPAN if trusts_end else 1):
            page, prefixes, has_more = self._page(after, None, self.page_size, may_end_early=True)
            if not page or (trusts_end and not has_more):
                return _Span(items + page, None)
            # The last group may go on in the next page, so all of it is left to that page.
            if not (whole := prefixes.index(prefixes[-1])):
                return _Span(items, after) if items else _Span(page, prefixes[0], is_one_group=True)
            items, after = items + page[:whole], prefixes[whole - 1]
            # A page of large rows ends early, and takes all the memory that a span may.
            if has_more and len(page) < self.page_size:
                break
        return _Span(items, after)

    def _page(
        self, after: Prefix | None, through: Prefix | None, limit: int, *, may_end_early: bool = False
    ) -> tuple[Items, list[Prefix], bool]:
        order = self.ordering.expressions[: self._depth]
        fields = [f"nsx_key{at}" for at in range(len(order))]
        leading = [f"{expression} AS {field}" for expression, field in zip(order, fields, strict=True)]
        hashed = [f"{self.ordering.row_hash} AS {_HASH}"] if self._crowd else []
        conditions, table = self._between(after, through), self.ordering.relation.table
        while True:
            selected = [*self.projection.selected(), *leading, *hashed]
            page = ask_page(
                self.netsuite,
                selected,
                table,
                conditions,
                order,
                limit,
                marked=True,
                parts=1 if may_end_early else None,
            )
            if hashed and any(_HASH not in item for item in page.items):
                raise IncompleteError("NetSuite answered with other columns than those that were asked for.")
            prefixes: list[Prefix] = [[item.pop(field, None) for field in fields] for item in page.items]
            if not self.projection.widen(page.items):
                return page.items, prefixes, page.has_more

    def _whole_group(self, span: _Span, counted: int) -> _Span | None:
        """No order can tell these rows apart. Returns None if they are no longer those that were counted."""
        if counted <= _LARGEST_PAGE:
            items = self._page(self._after, span.through, _LARGEST_PAGE)[0]
            if len(items) == counted:
                return replace(span, items=items)
        where = [*self._between(self._after, span.through), *self.ordering.starting_with(span.through or ())]
        if self._count(where) != counted:
            return None
        if not (self.ordering.is_whole or self._are_alike(where)):
            raise NsexportError(
                f"{counted:,} rows cannot be paged, as they differ only in columns that read the clock or were empty "
                f"when the run began, or in a date's time of day. {_ADD_AN_ID} Or name the columns that you need."
            )
        return replace(span, items=span.items[:1], copies=counted)

    def _are_alike(self, where: Sequence[str]) -> bool:
        first, *others = self.projection.selected()
        query = sql.select([f"DISTINCT {first}", *others], self.ordering.relation.table, where)
        page = self.netsuite.suiteql(query, limit=_LARGEST_PAGE)
        # A star also brings each date bare, where DISTINCT sees a time of day that is not published.
        bare = dict.fromkeys(named.sql_name for named in self.projection.named if named.is_formatted)
        return not page.has_more and len({fingerprint(item | bare) for item in page.items}) == 1

    def _emit(self, span: _Span) -> None:
        """Identical rows lie in one span, where they are numbered so that each has a `_key` of its own."""
        items = span.items
        if items and _HASH in items[0]:
            items = [{field: text for field, text in item.items() if field != _HASH} for item in items]
        met: Counter[str] = Counter()
        for start in range(0, span.copies if items else 0, self.page_size):
            rows = self.projection.rows(items * min(self.page_size, span.copies - start), self.output.add_column)
            for record in rows:
                met[record.key] += 1
                record.row["_key"] = f"{self._lead_of(record)}{record.key}-{met[record.key]}"
            self.output.emit(rows)

    def _lead_of(self, record: Record) -> str:
        if not (self.ordering.has_lead and (lead := self.ordering.relation.lead)):
            return ""
        return f"{'null' if record.row[lead] is None else record.row[lead]}-"

    def _between(self, after: Prefix | None, through: Prefix | None) -> list[str]:
        through = through or (self._crowd.through if self._crowd else None)
        return [*self._conditions, *self.ordering.between(after, through)]

    def _count(self, where: Sequence[str]) -> int:
        counted = count(self.netsuite, Key(self.ordering.relation, ()), where)
        if not counted.shows_rows:
            raise turned_empty_error()
        counted.check_still_shows(self.tables_with_rows)
        return counted.rows

    def _tally(self, crowd: _Crowd) -> Tally:
        measures = ["COUNT(1) AS nsx_rows", f"SUM({self.ordering.row_hash}) AS nsx_sum"]
        query = sql.select(measures, self.ordering.relation.table, self._between(crowd.after, crowd.through))
        item = next(iter(self.netsuite.suiteql(query).items), {})
        if "nsx_rows" not in item:
            raise IncompleteError("NetSuite answered a count with no number, so the read cannot be shown to be whole.")
        return Tally(int(Decimal(item["nsx_rows"])), int(Decimal(item.get("nsx_sum", "0"))))


def _mismatch(counted: int, read: int) -> IncompleteError:
    return IncompleteError(
        f"NetSuite counts {counted:,} rows where it returns {read:,}, and they have no key to compare them by. "
        "If that happens again, name a `key`, or fewer columns."
    )
