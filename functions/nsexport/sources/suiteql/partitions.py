"""Ids are lumpy, so partitions are cut by row count. They cover every key wherever the cuts fall."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from math import ceil
from typing import NotRequired, TypedDict

from nsexport.model.errors import IncompleteError, RefusedError, ServerFailedError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.counts import Preview
from nsexport.sources.suiteql.keys import Key, KeyValue

# Each partition costs one request to count, and cutting them costs one more.
_FEWEST_PAGES = 3
_MOST_PAGES = 100
# The cuts come in one reply.
_MOST_PARTITIONS = 1000


class KeyRange(TypedDict):
    after: KeyValue | None
    through: KeyValue | None


class Partition(KeyRange):
    """All that happened to a key is read in one partition, so that a run can give each key one row."""

    # What the plan found: "rows", "leavers", "deletions". With each, its `Tally` if that holds for this partition.
    parts: dict[str, list[int] | None]
    # Likewise, where the plan saw every one of the leavers or deletions.
    previews: NotRequired[dict[str, Preview]]


def cut(
    netsuite: NetSuite, key: Key, conditions: Sequence[str], *, rows: int, page_size: int, concurrency: int
) -> list[KeyRange]:
    pages = ceil(rows / page_size)
    # A multiple of the concurrency, so that the last of them still use every slot.
    wanted = min(ceil(pages / _MOST_PAGES / concurrency) * concurrency, pages // _FEWEST_PAGES, _MOST_PARTITIONS)
    cuts: list[KeyValue] = []
    if wanted > 1:
        # Only speed depends on the cuts, and some accounts refuse a subquery within a subquery.
        with suppress(RefusedError, ServerFailedError, IncompleteError):
            each = ceil(pages / wanted)
            if is_cut_by_pages(rows, page_size):
                cuts = page_ends(netsuite, key, conditions, page_size)[each - 1 : pages - 1 : each]
            else:
                cuts = _every_nth_key(netsuite, key, conditions, each * page_size)[: (rows - 1) // (each * page_size)]
    return [KeyRange(after=after, through=through) for after, through in pairwise([None, *cuts, None])]


def is_cut_by_pages(rows: int, page_size: int) -> bool:
    return 2 * _FEWEST_PAGES <= ceil(rows / page_size) <= _MOST_PARTITIONS


def page_ends(netsuite: NetSuite, key: Key, conditions: Sequence[str], page_size: int) -> list[KeyValue]:
    """It can be asked before the rows are counted."""
    return _every_nth_key(netsuite, key, conditions, page_size)


def _every_nth_key(netsuite: NetSuite, key: Key, conditions: Sequence[str], step: int) -> list[KeyValue]:
    position = f"ROW_NUMBER() OVER (ORDER BY {', '.join(key.expressions)}) AS nsx_position"
    numbered = sql.select([*key.selected, position], key.relation.table, conditions)
    at_cuts = [f"MOD(nsx_position, {step}) = 0"]
    page = netsuite.suiteql(sql.select(key.fields, f"({numbered})", at_cuts, ["nsx_position"]))
    cuts = key.values_of(page.items, key.fields)
    key.check_advances(None, cuts, None)
    return cuts
