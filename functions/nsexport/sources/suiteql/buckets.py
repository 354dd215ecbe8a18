"""Rows fall into buckets by their key's hash, and NetSuite sums the hashes of the rows in each."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, TypedDict

from nsexport.model.errors import IncompleteError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.keys import Key
from nsexport.sources.suiteql.ordering import Ordering
from nsexport.sources.suiteql.schema_notes import BucketSums

# Three sums for each bucket have to fit one reply. A stored partition names buckets, so this number cannot change.
_BUCKETS = 330
_MEASURES = ("nsx_sets", "nsx_bucket", "nsx_rows", "nsx_sum", "nsx_partial")


class Skipped(TypedDict):
    """A poll leaves out the rows whose timestamps lie before this instant, unless they are in these buckets."""

    before: str
    except_buckets: list[int]


class Summed(NamedTuple):
    buckets: BucketSums
    rows: int


def bucket_of(key: Key) -> str:
    parts = [sql.readable(key.relation.as_published(column.name), column.kind) for column in key.columns]
    joined = " || ',' || ".join(parts)
    return f"MOD(ORA_HASH({joined}), {_BUCKETS})"


def sum_buckets(netsuite: NetSuite, key: Key, ordering: Ordering, sets: Sequence[Sequence[str]]) -> list[Summed]:
    """Takes the conditions of one or two sets of rows. One statement sums both, so they are seen at one instant."""
    table, members = key.relation.table, [" AND ".join(conditions) for conditions in sets]
    # Each set has a bit, so that a row which is in both is hashed once.
    bits = " + ".join(f"CASE WHEN {member} THEN {1 << at} ELSE 0 END" for at, member in enumerate(members))
    hashes = [
        f"{bits} AS nsx_bits",
        f"{bucket_of(key)} AS nsx_in",
        f"{ordering.row_hash} AS nsx_hash",
        f"CASE WHEN {ordering.is_hashed_in_part} THEN 1 ELSE 0 END AS nsx_long",
    ]
    hashed = f"({sql.select(hashes, table, [sql.any_of(members)])})"
    sums = _columns("sums", "nsx_bits", "nsx_in", "COUNT(1)", "SUM(nsx_hash)", "SUM(nsx_long)")
    parts = [f"{sql.select(sums, hashed)} GROUP BY nsx_bits, nsx_in"]
    # Naming a column can hide rows, and a reply can be cut short, so the rows are also counted by themselves.
    for at, conditions in enumerate(sets):
        counted = _columns("count", str(1 << at), "0", f"COUNT({key.expressions[0]})", "0", "0")
        parts.append(sql.select(counted, table, conditions))
    items = netsuite.suiteql(" UNION ALL ".join(parts)).items
    return [_sums_of(items, 1 << at) for at in range(len(sets))]


def _columns(part: str, *measures: str) -> list[str]:
    named = (f"{measure} AS {name}" for measure, name in zip(measures, _MEASURES, strict=True))
    return [f"{sql.quoted(part)} AS nsx_part", *named]


def _sums_of(items: Sequence[dict[str, str]], bit: int) -> Summed:
    rows, totals, partial = Counter[int](), Counter[int](), Counter[int]()
    for bucket, *measures in _numbers(items, "sums", bit):
        for counter, measure in zip((rows, totals, partial), measures, strict=True):
            counter[bucket] += measure
    if [counted for _, counted, _, _ in _numbers(items, "count", bit)] != [rows.total()]:
        raise IncompleteError("NetSuite's checksums do not cover the rows that it counts.")
    sums = {bucket: None if partial[bucket] else (rows[bucket], totals[bucket]) for bucket in rows}
    return Summed(sums, rows.total())


def _numbers(items: Sequence[dict[str, str]], part: str, bit: int) -> list[list[int]]:
    try:
        found = [[int(Decimal(item[name])) for name in _MEASURES] for item in items if item.get("nsx_part") == part]
    except KeyError:
        raise IncompleteError("NetSuite answered a checksum with no number.") from None
    return [measures for bits, *measures in found if bits & bit]
