"""The account as one query sees it: the tables that the role may read, and the time."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlglot import exp

from nsexport.simulator import refusals
from nsexport.simulator.clock import SERVER_ZONE
from nsexport.simulator.database import Database, quoted
from nsexport.simulator.faults import Faults
from nsexport.simulator.kinds import Kind, encode_timestamp
from nsexport.simulator.suiteql.columns import table_source
from nsexport.simulator.suiteql.scope import Source
from nsexport.simulator.suiteql.terms import Term, as_local, as_text
from nsexport.simulator.tables import STOCK_COLUMNS, STOCKED_ITEM_TYPES, Table
from nsexport.simulator.visibility import visible_rows


@dataclass(frozen=True)
class Account:
    """`opened` gathers the tables that the query reads."""

    database: Database
    faults: Faults
    moment: datetime
    zone_name: str
    opened: set[str] = field(default_factory=set)

    def open(self, name: str, alias: str, sql_alias: str) -> tuple[str, Source]:
        """Returns a table's SQL for FROM, and its columns."""
        table = self.database.tables.get(name.lower())
        if name.lower() in self.faults.barred_tables or (name.lower() == "customfield" and self.faults.refuse_metadata):
            raise refusals.barred_table(name)
        if table is None:
            raise refusals.unknown_table(name)
        return self._rows(table), table_source(self.database, table, alias, sql_alias, self.faults)

    def label(self, term: Term) -> Term:
        table = self.database.tables.get(term.refers_to or "")
        if table is None:
            return as_text(term)
        is_referred = f"{quoted(table.key[0])} = {term.sql}"
        return Term(f"(SELECT {quoted(table.label)} FROM {self._rows(table)} WHERE {is_referred})", Kind.TEXT)

    def now(self, node: exp.Expr) -> Term:
        if node.args.get("sysdate"):
            return Term(f"'{self.moment.astimezone(SERVER_ZONE):%Y-%m-%d %H:%M:%S}'", Kind.DATE)
        now = Term(f"'{encode_timestamp(self.moment)}'", Kind.TIMESTAMP)
        return as_local(now) if isinstance(node, exp.CurrentDate) else now

    def item_filters(self, sources: list[Source]) -> list[str]:
        """Returns the conditions that drop items whose type lacks a column that was named."""
        return [
            f"{source.columns['itemtype'].sql} IN {STOCKED_ITEM_TYPES}"
            for source in sources
            if self.faults.foreign_item_columns_drop_rows and source.table == "item"
            if source.named.intersection(STOCK_COLUMNS) and "itemtype" in source.columns
        ]

    def _rows(self, table: Table) -> str:
        self.opened.add(table.name)
        hidden = table.name in self.faults.hidden_tables
        return f"(SELECT * FROM {quoted(table.name)} WHERE 0)" if hidden else visible_rows(table.name, self.faults)
