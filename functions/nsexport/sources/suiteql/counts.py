from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from nsexport.model.errors import IncompleteError, NsexportError, RefusedError, SourceEmptyError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.values import CONVERTERS
from nsexport.netsuite.visibility import has_changed, read_visibility, visibility_counts
from nsexport.sources.suiteql.keys import Key

# The previews share one page with the counts, and are then stored in a job's table item.
_MOST_PREVIEWED = 200
_TIMESTAMP = "nsx_stamp"

# A preview has each row's integer key, in order, and its latest timestamp if it has any.
Preview = list[tuple[int, str | None]]


class _Part(NamedTuple):
    columns: dict[str, str]
    table: str
    where: Sequence[str]


class Tally(NamedTuple):
    rows: int
    checksum: int


@dataclass(frozen=True)
class Count:
    rows: int
    checksum: int
    # A role that has lost a permission is told of no rows, not of an error. Asked in the same statement as the
    # count, this tells "none here" from "none anywhere".
    shows_rows: bool
    # These are the relation's named tables that show some row.
    tables_with_rows: frozenset[str]
    others: Mapping[str, Tally]
    # Only the others that are listed whole have a preview.
    previews: Mapping[str, Preview]
    key_fault: NsexportError | None = None
    # A subsidiary or a book has become visible, or was deleted.
    visibility_has_changed: bool = False
    recent: int = 0

    @property
    def tally(self) -> Tally:
        return Tally(self.rows, self.checksum)

    def check_still_shows(self, tables: Collection[str]) -> None:
        if gone := sorted(set(tables) - self.tables_with_rows):
            raise SourceEmptyError(
                f"The table {gone[0]!r} had rows, and NetSuite now shows none. That is how it answers a role that has "
                "lost a permission. Restore it or, if the table really is empty, set `allow_empty = true`."
            )


def turned_empty_error() -> SourceEmptyError:
    return SourceEmptyError(
        "NetSuite stopped showing any row of the source while it was being read. That is how it answers a "
        "role that has lost a permission. Restore the role's View permission and subsidiaries."
    )


def count(
    netsuite: NetSuite,
    key: Key,
    conditions: Sequence[str],
    *,
    check_key: bool = False,
    others: Mapping[str, tuple[Key, Sequence[str]]] | None = None,
    tables: Sequence[str] = (),
    preview: bool = False,
    recent: str | None = None,
    recent_among: Sequence[str] | None = None,
) -> Count:
    """With `check_key`, also find whether the key repeats or is null among these rows.

    The same request tallies `others`, whose keys are of the same types, and looks for a row in each of `tables`.
    With `preview`, it also lists the others where they are few. They must have one integer for a key.
    It counts the `recent` ones among these rows, or among those that meet `recent_among`.
    It raises if, at the instant of the count, the role saw less than the relation's `visibility`.
    """
    relation, others = key.relation, others or {}
    check_key = check_key and bool(key.columns)
    tables = [*relation.named_tables, *tables]
    visible = visibility_counts(relation.visibility)
    has_key = [f"{first} IS NOT NULL" for first in key.expressions[:1]]
    measures = _tally_columns(key) | (_key_checks(key) if check_key else {})
    measures |= {"nsx_recent": f"SUM(CASE WHEN {recent} THEN 1 ELSE 0 END)"} if recent else {}
    parts = {
        "here": _Part(measures, relation.table, conditions),
        "anywhere": _Part({"nsx_rows": _row_count(key)}, relation.table, [*relation.scope, *has_key, "ROWNUM <= 1"]),
        **{f"table {table}": _Part({}, table, ["ROWNUM <= 1"]) for table in tables},
        **{name: _Part(_tally_columns(other), other.relation.table, where) for name, (other, where) in others.items()},
        **{f"preview of {name}": _preview_part(*other) for name, other in others.items() if preview},
        **{name: _Part({"nsx_rows": "COUNT(id)"}, table, where) for name, (table, where) in visible.items()},
    }
    if recent and recent_among is not None:
        parts["recent"] = _Part({"nsx_recent": _row_count(key)}, relation.table, [*recent_among, recent])
    try:
        items = netsuite.suiteql(_union(parts)).items
    except RefusedError:
        if visible:
            read_visibility(netsuite, relation.visibility)
        raise
    answers = {item.get("nsx_part"): item for item in items}
    if any("nsx_rows" not in answers.get(name, {}) for name in ("here", "anywhere", *others, *visible)):
        raise IncompleteError("NetSuite answered a count with no number, so the read cannot be shown to be complete.")
    is_changed = has_changed(netsuite, relation.visibility, {name: _tally(answers[name]).rows for name in visible})
    here, fault = _tally(answers["here"]), _key_fault(key, answers["here"]) if check_key else None
    shows_rows = bool(fault) or here.rows > 0 or _tally(answers["anywhere"]).rows > 0
    tables_with_rows = frozenset(table for table in tables if f"table {table}" in answers)
    tallies = {name: _tally(answers[name]) for name in others}
    previews = {name: listed for name in others if len(listed := _preview(name, items)) == tallies[name].rows}
    recent_rows = _number(answers.get("recent" if "recent" in parts else "here", {}), "nsx_recent")
    return Count(*here, shows_rows, tables_with_rows, tallies, previews, fault, is_changed, recent_rows)


def _union(parts: Mapping[str, _Part]) -> str:
    """Each row names its part in `nsx_part`. In another part's column it has a blank, which must be of that type."""
    blanks = {name: "''" if name.startswith(_TIMESTAMP) else "0" for part in parts.values() for name in part.columns}
    selects = []
    for label, part in parts.items():
        columns = {"nsx_part": sql.quoted(label), **blanks, **part.columns}
        selects.append(sql.select([f"{value} AS {name}" for name, value in columns.items()], part.table, part.where))
    return " UNION ALL ".join(selects)


def _preview_part(key: Key, conditions: Sequence[str]) -> _Part:
    relation = key.relation
    timestamps = {
        f"{_TIMESTAMP}{at}": sql.readable(relation.column(name), "timestamp")
        for at, name in enumerate(relation.timestamps)
    }
    return _Part(
        {"nsx_key": key.expressions[0], **timestamps}, relation.table, [*conditions, f"ROWNUM <= {_MOST_PREVIEWED}"]
    )


def _preview(name: str, items: Sequence[Mapping[str, str]]) -> Preview:
    listed = []
    for item in items:
        if item.get("nsx_part") == f"preview of {name}":
            latest = max((value for column, value in item.items() if column.startswith(_TIMESTAMP)), default="")
            listed.append((int(Decimal(item["nsx_key"])), CONVERTERS["timestamp"](latest) if latest else None))
    return sorted(listed, key=lambda entry: entry[0])


def _row_count(key: Key) -> str:
    # Some accounts refuse COUNT(*).
    return f"COUNT({key.expressions[0] if key.columns else 1})"


def _tally_columns(key: Key) -> dict[str, str]:
    return {"nsx_rows": _row_count(key)} | ({"nsx_sum": f"SUM({key.expressions[0]})"} if key.is_summable else {})


def _tally(item: Mapping[str, str]) -> Tally:
    return Tally(_number(item, "nsx_rows"), _number(item, "nsx_sum"))


def _number(item: Mapping[str, str], column: str) -> int:
    # The sum of no rows is null, and a reply leaves a null out.
    return int(Decimal(item.get(column, "0")))


def _key_checks(key: Key) -> dict[str, str]:
    has_null = " OR ".join(f"{expression} IS NULL" for expression in key.expressions)
    return {
        "nsx_nulls": f"SUM(CASE WHEN {has_null} THEN 1 ELSE 0 END)",
        "nsx_distinct": f"COUNT(DISTINCT {_as_one_value(key)})",
    }


def _key_fault(key: Key, item: Mapping[str, str]) -> NsexportError | None:
    if _number(item, "nsx_nulls"):
        return key.null_error()
    return key.repeat_error() if _number(item, "nsx_distinct") != _number(item, "nsx_rows") else None


def _as_one_value(key: Key) -> str:
    if len(key.columns) == 1:
        return key.expressions[0]
    parts = [sql.readable(key.relation.as_published(column.name), column.kind) for column in key.columns]
    # Each part follows its length, so no two keys join to the same text.
    return " || ".join(f"LENGTH({part}) || ':' || {part} || ';'" for part in parts)
