"""Ids are lumpy, so partitions are cut by row count. They cover every key wherever the cuts fall."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, pairwise
from math import ceil
from typing import NotRequired

from nsexport.model.errors import IncompleteError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.buckets import Skipped
from nsexport.sources.suiteql.counts import Preview
from nsexport.sources.suiteql.keys import Key, KeyRange, KeyValue
from nsexport.sources.suiteql.ordering import Ordering

# Each partition costs one request to count, and cutting them costs one more.
_FEWEST_PAGES = 3
_MOST_PAGES = 100
# The cuts come in one reply.
_MOST_PARTITIONS = 1000


class Partition(KeyRange):
    """All that happened to a key is read in one partition, so that a run can give each key one row."""

    # This is what the plan found: "rows" and each kind of removal. With each, its `Tally` if that holds for this
    # partition.
    parts: dict[str, list[int] | None]
    # A kind of removal has a preview where the plan saw every one of them.
    previews: NotRequired[dict[str, Preview]]
    # Every row in the range is read, whatever `parts` says, and any other that was published is removed.
    is_compared: NotRequired[bool]
    skipped: NotRequired[Skipped]


def is_cut_by_pages(rows: int, page_size: int) -> bool:
    return 2 * _FEWEST_PAGES <= ceil(rows / page_size) <= _MOST_PARTITIONS


@dataclass
class Cutter:
    """Only speed depends on the cuts. Rows without a key are cut on the first column of their `ordering`."""

    key: Key
    conditions: Sequence[str]
    page_size: int
    concurrency: int
    ordering: Ordering | None = None
    _page_ends: list[KeyValue] | None = None

    def find_page_ends(self, netsuite: NetSuite) -> None:
        """It can be asked before the rows are counted."""
        self._page_ends = self._every_nth(netsuite, self.page_size)

    def needs_netsuite(self, rows: int) -> bool:
        return self._wanted(rows) > 1 and not (self._page_ends is not None and is_cut_by_pages(rows, self.page_size))

    def by_pages(self, rows: int) -> list[KeyRange]:
        if (wanted := self._wanted(rows)) <= 1:
            return _ranges([])
        pages = ceil(rows / self.page_size)
        each = ceil(pages / wanted)
        return _ranges((self._page_ends or [])[each - 1 : pages - 1 : each])

    def by_numbering(self, netsuite: NetSuite, rows: int) -> list[KeyRange]:
        step = ceil(ceil(rows / self.page_size) / self._wanted(rows)) * self.page_size
        return _ranges(self._every_nth(netsuite, step)[: (rows - 1) // step])

    def by_extent(self, netsuite: NetSuite, rows: int) -> list[KeyRange]:
        """Cuts equal stretches of the first column, which takes no sort and no subquery."""
        if self.ordering:
            first, is_integer = self.ordering.expressions[0], next(iter(self.ordering.types.values())) == "integer"
        else:
            first, is_integer = self.key.expressions[0], self.key.is_summable
        if not is_integer:
            return _ranges([])
        query = sql.select([f"MIN({first}) AS nsx_low", f"MAX({first}) AS nsx_high"], self._table, self.conditions)
        extent = next(iter(netsuite.suiteql(query).items), {})
        low, high = (int(Decimal(extent.get(name, "0"))) for name in ("nsx_low", "nsx_high"))
        wanted = self._wanted(rows)
        return _ranges([[str(low + (high - low) * number // wanted)] for number in range(1, wanted)])

    @property
    def _table(self) -> str:
        return self.key.relation.table

    def _wanted(self, rows: int) -> int:
        pages, concurrency = ceil(rows / self.page_size), self.concurrency
        # The count is a multiple of the concurrency, so that the last of them still use every slot.
        return min(ceil(pages / _MOST_PAGES / concurrency) * concurrency, pages // _FEWEST_PAGES, _MOST_PARTITIONS)

    def _every_nth(self, netsuite: NetSuite, step: int) -> list[KeyValue]:
        key, conditions = self.key, list(self.conditions)
        order, selected, fields = key.expressions, key.selected, key.fields
        if self.ordering:
            order, fields = self.ordering.expressions[:1], ["nsx_key0"]
            selected, conditions = [f"{order[0]} AS nsx_key0"], [*conditions, f"{order[0]} IS NOT NULL"]
        position = f"ROW_NUMBER() OVER (ORDER BY {', '.join(order)}) AS nsx_position"
        numbered = sql.select([*selected, position], self._table, conditions)
        at_cuts = [f"MOD(nsx_position, {step}) = 0"]
        items = netsuite.suiteql(sql.select(fields, f"({numbered})", at_cuts, ["nsx_position"])).items
        if any(item.keys() != set(fields) for item in items):
            raise IncompleteError("NetSuite answered with other rows than the cuts that were asked for.")
        cuts: list[KeyValue] = [[item[field] for field in fields] for item in items]
        if not self.ordering:
            key.check_advances(None, cuts, None)
        return cuts


def _ranges(cuts: Sequence[KeyValue]) -> list[KeyRange]:
    distinct = [cut for cut, _ in groupby(cuts)]
    return [KeyRange(after=after, through=through) for after, through in pairwise([None, *distinct, None])]
