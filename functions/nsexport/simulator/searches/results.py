"""Running a saved search with added criteria. Each call reads the tables afresh, as each page does in NetSuite."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from nsexport.simulator.database import Database
from nsexport.simulator.faults import Faults
from nsexport.simulator.kinds import Kind
from nsexport.simulator.searches.fields import Field, Fields
from nsexport.simulator.searches.saved import SavedSearch, SearchColumn, SearchError, not_permitted
from nsexport.simulator.visibility import visible_rows


class Row(NamedTuple):
    id: int | None
    type: str | None
    cells: Sequence[Any]
    texts: Sequence[Any]


@dataclass(frozen=True)
class Condition:
    sql: str
    values: tuple[Any, ...] = ()


class Results:
    """Hold the database's lock from building one to its last use."""

    def __init__(self, database: Database, search: SavedSearch, faults: Faults) -> None:
        table = database.tables.get(search.table)
        if table is None or search.table in faults.barred_tables:
            raise not_permitted()
        self.search = search
        self.fields = Fields(database, table, faults)
        self.columns = [_summarised(self.fields.column(column), column.summary) for column in search.columns]
        self._connection = database.connection
        self._rows = visible_rows(search.table, faults)
        self._saved = [Condition(search.where or "1"), Condition(str(search.table not in faults.hidden_tables))]
        if search.type != search.table:
            self._saved.append(Condition(f"{self.fields.record_type()} = ?", (search.type,)))
        for join in re.findall(r"\b(line|contact)_", search.where or ""):
            self.fields.join(join)
        self._order = self._summary_order() if search.is_summary else self._row_order()

    def count(self, added: Sequence[Condition]) -> int:
        return int(self._run("COUNT(*)" if self.search.is_summary else "1", added, "SELECT COUNT(*) FROM ({})")[0][0])

    def rows(self, added: Sequence[Condition], size: int, offset: int = 0, extra: Sequence[Field] = ()) -> list[Row]:
        fields = [*self.columns, *extra]
        identity = ["NULL", "NULL"] if self.search.is_summary else ["id", self.fields.record_type()]
        selected = ", ".join([*identity, *(field.sql for field in fields), *(field.text_sql for field in fields)])
        found = self._run(selected, added, f"{{}} ORDER BY {self._order} LIMIT {size} OFFSET {offset}")
        return [Row(row[0], row[1], row[2 : 2 + len(fields)], row[2 + len(fields) :]) for row in found]

    def _row_order(self) -> str:
        first = _sort_key(self.fields.column(self.search.sort)) + " DESC" * self.search.descending
        return ", ".join(dict.fromkeys([first, "id", *(f"{join}_id" for join in self.fields.joins)]))

    def _summary_order(self) -> str:
        sort = self.search.sort
        pairs = zip(self.search.columns, self.columns, strict=True)
        first = [field for column, field in pairs if (column.name, column.join) == (sort.name, sort.join)][:1]
        keys = [_sort_key(field) + " DESC" * self.search.descending for field in first]
        return ", ".join([*keys, *map(_sort_key, self.columns)])

    def _run(self, selected: str, added: Sequence[Condition], frame: str) -> list[Any]:
        conditions = [*self._saved, *added]
        sql = f"SELECT {selected} FROM {self._rows} {' '.join(self.fields.joins.values())}"
        sql += f" WHERE {' AND '.join(f'({condition.sql})' for condition in conditions)}"
        pairs = zip(self.search.columns, self.columns, strict=True)
        if groups := [field.sql for column, field in pairs if _is_grouped(column)]:
            sql += f" GROUP BY {', '.join(groups)}"
        values = [value for condition in conditions for value in condition.values]
        try:
            return self._connection.execute(frame.format(sql), values).fetchall()
        except (sqlite3.Error, OverflowError) as error:
            raise SearchError("UNEXPECTED_ERROR", f"An unexpected error occurred. [{error}]") from error


class ExactSum:
    def __init__(self) -> None:
        self._total: Decimal | None = None

    def step(self, cell: Any) -> None:
        if cell is not None:
            self._total = (self._total or 0) + Decimal(str(cell))

    def finalize(self) -> Any:
        return None if self._total is None else str(self._total)


def _is_grouped(column: SearchColumn) -> bool:
    return (column.summary or "").upper() == "GROUP"


def _sort_key(field: Field) -> str:
    return f"CAST({field.sql} AS REAL)" if field.kind is Kind.DECIMAL else field.sql


def _summarised(field: Field, summary: str | None) -> Field:
    match (summary or "GROUP").upper():
        case "GROUP":
            return field
        case "COUNT":
            return Field(f"COUNT(DISTINCT {field.sql})", Kind.INTEGER, "integer")
        case "SUM":
            return replace(field, sql=f"search_sum({field.sql})", text_sql="NULL")
        case "MIN" | "MAX" as extreme:
            return replace(field, sql=f"{extreme}({_sort_key(field)})", text_sql="NULL")
    raise SearchError("SSS_INVALID_SRCH_COLUMN_SUM", f"A search column has an invalid summary type: {summary}.")
