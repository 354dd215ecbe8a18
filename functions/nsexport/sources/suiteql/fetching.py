"""Gets whole rows out of an account that may drop rows for the columns that are named."""

from collections.abc import Sequence
from functools import partial

from nsexport.model.fingerprint import fingerprint
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite, Page
from nsexport.sources.suiteql.keys import Key, KeyValue, stuck_cursor_error
from nsexport.sources.suiteql.projection import Named, Projection
from nsexport.sources.suiteql.relation import MOST_NAMED_COLUMNS

Items = list[dict[str, str]]

_LARGEST_PAGE = 1000
_PARTS_PER_UNION = 50


class Fetcher:
    def __init__(self, netsuite: NetSuite, key: Key, projection: Projection) -> None:
        self._netsuite, self._key, self._projection = netsuite, key, projection
        # Beside the named columns go the key's, and a mark.
        self._most_named = MOST_NAMED_COLUMNS - len(key.columns) - 1
        # This is None until a long list of columns has been answered with rows, whole or in parts.
        self._takes_long_lists: bool | None = None
        self._holds_values: dict[str, bool] = {}

    def rows(self, conditions: Sequence[str], limit: int = _LARGEST_PAGE) -> Page:
        while self._projection.widen((page := self._rows(conditions, limit)).items):
            continue
        return page

    def keys(self, conditions: Sequence[str]) -> list[KeyValue]:
        return self._key.values_of(self._ask(self._key.selected, conditions).items, self._key.fields)

    def rows_by_star(self, conditions: Sequence[str]) -> Items:
        """Serves items that are dropped for a column foreign to their type. Each column is then asked for by itself."""
        if not self._projection.may_star:
            return []
        rows = self._by_key(self._ask([self._key.relation.star, *self._key.selected], conditions).items)
        self._projection.widen(list(rows.values()))
        shown: set[str] = set().union(*rows.values())
        named = self._projection.named
        self._find_values([one for one in named if one.sql_name not in shown])
        for one in named:
            if one.sql_name in shown and not one.is_formatted:
                for row in rows.values():
                    row |= {one.field: row[one.sql_name]} if one.sql_name in row else {}
            elif one.sql_name in shown or self._holds_values[one.sql_name]:
                part = self._by_key(self._ask([one.selected, *self._key.selected], conditions).items)
                # A row that has lost this value meanwhile is left to the next try.
                rows = {
                    key: row | part.get(key, {})
                    for key, row in rows.items()
                    if one.sql_name not in row or one.field in part.get(key, ())
                }
        return list(rows.values())

    def _rows(self, conditions: Sequence[str], limit: int) -> Page:
        if len(self._projection.named) <= self._most_named:
            return self._ask(self._projection.selected(), conditions, limit, parts=1)
        if self._takes_long_lists is not False:
            page = self._ask(self._projection.selected(), conditions, limit, parts=1)
            if page.items or self._takes_long_lists:
                self._takes_long_lists = True
                return page
        if (page := self._rows_in_parts(conditions, limit)).items:
            self._takes_long_lists = False
        return page

    def _rows_in_parts(self, conditions: Sequence[str], limit: int) -> Page:
        """Timestamps go in the first part, so the next poll reads again a row that is saved between two parts."""
        named = sorted(self._projection.named, key=lambda one: one.field not in self._projection.timestamp_fields)
        first, *others = (named[at : at + self._most_named] for at in range(0, len(named), self._most_named))
        ask = partial(self._ask, conditions=conditions, limit=limit, parts=1 + len(others))
        page = ask([*self._projection.star, *self._with_key(first)])
        rows, has_more = self._by_key(page.items), page.has_more
        for group in others:
            part = self._by_key(ask(self._with_key(group)).items) if rows else {}
            # The page ends before the first row that a part lacks, and the next page starts there.
            joined = {}
            for key, row in rows.items():
                if key not in part:
                    has_more = True
                    break
                joined[key] = row | part[key]
            rows = joined
        return Page(list(rows.values()), has_more)

    def _find_values(self, named: Sequence[Named]) -> None:
        """Tells whether any row holds a value.

        Each part of the union names one column, so none hides another's rows.
        """
        relation = self._key.relation
        unknown = list({one.sql_name: one for one in named if one.sql_name not in self._holds_values}.values())
        for start in range(0, len(unknown), _PARTS_PER_UNION):
            group = unknown[start : start + _PARTS_PER_UNION]
            parts = [
                sql.select(
                    [f"{sql.quoted(one.sql_name)} AS nsx_part"],
                    relation.table,
                    [*relation.scope, f"{one.expression} IS NOT NULL", "ROWNUM <= 1"],
                )
                for one in group
            ]
            found = {item.get("nsx_part") for item in self._netsuite.suiteql(" UNION ALL ".join(parts)).items}
            self._holds_values |= {one.sql_name: one.sql_name in found for one in group}

    def _with_key(self, named: Sequence[Named]) -> list[str]:
        return [*(one.selected for one in named), *self._key.selected]

    def _by_key(self, items: Items) -> dict[tuple[str, ...], dict[str, str]]:
        values = self._key.values_of(items, self._key.fields)
        for item in items:
            for field in self._key.fields:
                del item[field]
        if len(rows := dict(zip(map(tuple, values), items, strict=True))) < len(items):
            raise self._key.repeat_error()
        return rows

    def _ask(
        self, selected: Sequence[str], conditions: Sequence[str], limit: int = _LARGEST_PAGE, parts: int | None = None
    ) -> Page:
        # Only NetSuite knows how text sorts, so such rows carry a mark that shows which range they answer.
        table, order = self._key.relation.table, self._key.expressions
        return ask_page(
            self._netsuite, selected, table, conditions, order, limit, marked=not self._key.is_numeric, parts=parts
        )


def ask_page(
    netsuite: NetSuite,
    selected: Sequence[str],
    table: str,
    conditions: Sequence[str],
    order: Sequence[str],
    limit: int,
    *,
    marked: bool,
    parts: int | None = None,
) -> Page:
    """With `parts`, the page is one of so many that have to fit in memory together, and may end before `limit`."""
    mark = fingerprint({"conditions": conditions})[:8] if marked else None
    columns = [*selected, f"{sql.quoted(mark)} AS nsx_mark"] if mark else selected
    query = sql.select(columns, table, conditions, order)
    if parts:
        page = netsuite.suiteql_that_fits(query, shape=sql.select(selected, table), limit=limit, parts=parts)
    else:
        page = netsuite.suiteql(query, limit=limit)
    if mark and any(item.pop("nsx_mark", None) != mark for item in page.items):
        raise stuck_cursor_error()
    return page
