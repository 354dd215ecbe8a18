"""A table with no timestamp cannot say what changed. NetSuite can sum its rows' hashes, which shows where to read."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from nsexport.model.errors import IncompleteError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.ordering import Ordering
from nsexport.sources.suiteql.schema_notes import Checksum, Checksums

# This names the call among those that a plan has given up.
CHECKSUMS = "checksums"
_EQUAL_RANGES = 8
_FEWEST_ROWS_TO_CUT = 4000
_NARROWEST_RANGE = 1024


def read_checksums(netsuite: NetSuite, ordering: Ordering, conditions: Sequence[str], cuts: Sequence[int]) -> Checksums:
    """Makes one request. It is a union, since some accounts fail on GROUP BY."""
    highest = f"MAX({ordering.expressions[0]})" if ordering.has_lead else "0"
    measures = ["COUNT(1) AS nsx_rows", f"SUM({ordering.row_hash}) AS nsx_sum", f"{highest} AS nsx_high"]
    spans = list(pairwise([None, *([str(cut)] for cut in cuts), None]))
    parts = [
        sql.select([f"'{at}' AS nsx_part", *measures], ordering.relation.table, [*conditions, *ordering.between(*span)])
        for at, span in enumerate(spans)
    ]
    by_part = {item.get("nsx_part"): item for item in netsuite.suiteql(" UNION ALL ".join(parts)).items}
    items = [by_part.get(str(at), {}) for at in range(len(spans))]
    if any("nsx_rows" not in item or (_number(item, "nsx_rows") and "nsx_sum" not in item) for item in items):
        raise IncompleteError("NetSuite answered a checksum with no number.")
    ranges = [
        Checksum(through=through, rows=_number(item, "nsx_rows"), total=_number(item, "nsx_sum"))
        for through, item in zip([*cuts, None], items, strict=True)
    ]
    return Checksums(ranges=ranges, highest=max(_number(item, "nsx_high") for item in items))


def best_cuts(known: Checksums) -> list[int]:
    """Ids rise and changes fall on the recent ones, so the ranges narrow towards the highest.

    Each cut is a round binary number, so most of them stay as the table grows.
    """
    if sum(one.rows for one in known.ranges) < _FEWEST_ROWS_TO_CUT:
        return []
    width = max(1 << (known.highest // _EQUAL_RANGES).bit_length(), _NARROWEST_RANGE)
    cuts = set(range(width, known.highest, width))
    while (width := width // 2) >= _NARROWEST_RANGE:
        cuts.add(known.highest // width * width)
    return sorted(cuts - {0})


def joined(fine: Checksums, cuts: Sequence[int]) -> Checksums:
    """`cuts` are some of those of `fine`."""
    ranges, rows, total = [], 0, 0
    for one in fine.ranges:
        rows, total = rows + one.rows, total + one.total
        if one.through is None or one.through in cuts:
            ranges.append(Checksum(through=one.through, rows=rows, total=total))
            rows = total = 0
    return Checksums(ranges=ranges, highest=fine.highest)


def mark_read(sums: Checksums, read: Sequence[tuple[int | None, int | None]]) -> None:
    for after, one in zip([None, *sums.cuts], sums.ranges, strict=True):
        one.was_read = any(_is_below(after, through) and _is_below(start, one.through) for start, through in read)


def _is_below(after: int | None, through: int | None) -> bool:
    return after is None or through is None or after < through


def _number(item: dict[str, str], column: str) -> int:
    return int(Decimal(item.get(column, "0")))
