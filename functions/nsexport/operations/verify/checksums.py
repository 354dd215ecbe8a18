"""The same arithmetic in SuiteQL and in Python. Sums stay under 2**53, as NetSuite may answer through a double."""

from collections.abc import Sequence
from decimal import Decimal
from operator import mul
from typing import NamedTuple

from nsexport.model.errors import IncompleteError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.keys import Key

_PRIME = 2**31 - 1
_FACTORS = (48271, 69621, 16807, 39373, 40692)
# Rows are weighted so that two lines of a journal which change by opposite amounts do not cancel out.
_WEIGHTS = 251
MOST_KEY_COLUMNS = len(_FACTORS)


class Span(NamedTuple):
    """The bounds are on the first key column. None is no bound."""

    after: int | None
    through: int | None

    def conditions(self, column: str) -> list[str]:
        bounds = ((">", self.after), ("<=", self.through))
        return [f"{column} {operator} {bound:d}" for operator, bound in bounds if bound is not None]


class Digest(NamedTuple):
    rows: int
    checksum: int
    sums: tuple[Decimal, ...]
    weighted_sums: tuple[Decimal, ...]


def mark(key: Sequence[int], timestamp: int) -> int:
    """Returns a row's share of a checksum. It is not linear in the key, so missing and extra rows do not cancel out."""
    return _scatter(key) * (timestamp + 1) % _PRIME


def weight(key: Sequence[int]) -> int:
    return _scatter(key) % _WEIGHTS + 1


def _scatter(key: Sequence[int]) -> int:
    mixed = sum(map(mul, key, _FACTORS)) + 11
    return mixed * mixed % _PRIME


def timestamp_number(text: str | None) -> int:
    return int(text[:4] + text[5:7] + text[8:10] + text[11:13] + text[14:16] + text[17:19]) if text else 0


def read_digests(
    netsuite: NetSuite,
    key: Key,
    timestamps: Sequence[str],
    sums: Sequence[str],
    rounds: Sequence[int | None],
    conditions: Sequence[str],
    spans: Sequence[Span],
) -> list[Digest]:
    """Makes one request. It is a union, since some accounts fail on GROUP BY, and each part can use the key's index."""
    relation, first = key.relation, key.expressions[0]
    summed = [
        f"ROUND({column}, {places})" if places else column
        for column, places in zip(map(relation.column, sums), rounds, strict=True)
    ]
    measures = [
        f"COUNT({first})",
        f"SUM({_mark_sql(key, timestamps)})",
        *(f"SUM({value})" for value in summed),
        *(f"SUM({value} * (MOD({_scatter_sql(key)}, {_WEIGHTS}) + 1))" for value in summed),
    ]
    named = [f"{measure} AS nsx_{number}" for number, measure in enumerate(measures)]
    parts = [
        sql.select([f"'{place}' AS nsx_part", *named], relation.table, [*conditions, *span.conditions(first)])
        for place, span in enumerate(spans)
    ]
    items = {item.get("nsx_part"): item for item in netsuite.suiteql(" UNION ALL ".join(parts)).items}
    digests = []
    for place in range(len(spans)):
        if "nsx_0" not in (item := items.get(str(place), {})):
            raise IncompleteError("NetSuite answered a count with no number, so nothing can be compared. Try again.")
        rows, checksum, *totals = (Decimal(item.get(f"nsx_{number}", "0")) for number in range(len(measures)))
        digests.append(Digest(int(rows), int(checksum), tuple(totals[: len(sums)]), tuple(totals[len(sums) :])))
    return digests


def _scatter_sql(key: Key) -> str:
    terms = " + ".join(f"{part} * {factor}" for part, factor in zip(key.expressions, _FACTORS, strict=False))
    mixed = f"MOD({terms} + 11, {_PRIME})"
    return f"MOD({mixed} * {mixed}, {_PRIME})"


def _mark_sql(key: Key, timestamps: Sequence[str]) -> str:
    numbers = [
        f"NVL(TO_NUMBER(TO_CHAR(SYS_EXTRACT_UTC({key.relation.column(timestamp)}), 'YYYYMMDDHH24MISS')), 0)"
        for timestamp in timestamps
    ]
    latest = f"GREATEST({', '.join(numbers)})" if len(numbers) > 1 else next(iter(numbers), "0")
    return f"MOD({_scatter_sql(key)} * MOD({latest} + 1, {_PRIME}), {_PRIME})"
