"""The SQLite database behind an account, and the description of its tables."""

import re
import sqlite3
import threading

from nsexport.simulator.kinds import Kind
from nsexport.simulator.tables import ENTITY_TABLES, Column, Table, entity_view, standard_tables

_INDEXES = {
    "lines_of_transaction": "transactionline (`transaction`, id)",
    "lines_by_stamp": "transactionline (linelastmodifieddate, `transaction`)",
    "accounting_lines_by_stamp": "transactionaccountingline (lastmodifieddate, `transaction`)",
    "contacts_of_company": "contact (company)",
}


class Database:
    """Hold `lock` while using `connection` or `tables`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.connection = sqlite3.connect(":memory:", check_same_thread=False)
        self.tables: dict[str, Table] = {}
        for table in standard_tables():
            self.create(table)
        self._create_entity_view()
        for name, columns in _INDEXES.items():
            self.connection.execute(f"CREATE INDEX {name} ON {columns}")
        self.connection.executescript("INSERT INTO dual VALUES ('X')")

    def table(self, name: str) -> Table:
        if name not in self.tables:
            raise ValueError(f"The simulator has no table {name!r}. Add it with add_table.")
        return self.tables[name]

    def create(self, table: Table) -> None:
        parts = [_definition(name, column) for name, column in table.columns.items()]
        if table.key:
            parts.append(f"PRIMARY KEY ({', '.join(map(quoted, table.key))})")
        with self.lock:
            self.connection.execute(f"CREATE TABLE {quoted(table.name)} ({', '.join(parts)})")
            self.tables[table.name] = table

    def add_column(self, table: str, name: str, column: Column) -> None:
        with self.lock:
            columns = self.table(table).columns
            self.connection.execute(f"ALTER TABLE {quoted(table)} ADD COLUMN {_definition(name, column)}")
            columns[name] = column

    def drop_column(self, table: str, name: str) -> None:
        with self.lock:
            self.connection.execute(f"ALTER TABLE {quoted(table)} DROP COLUMN {quoted(name)}")
            del self.tables[table].columns[name]

    def _create_entity_view(self) -> None:
        view = self.tables["entity"] = entity_view()
        shared = ", ".join(name for name in view.columns if name != "recordtype")
        members = (f"SELECT {shared}, '{table}' AS recordtype FROM {table}" for table in ENTITY_TABLES)
        self.connection.execute(f"CREATE VIEW entity AS {' UNION ALL '.join(members)}")


def quoted(name: str) -> str:
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        raise ValueError(f"{name!r} cannot name a table or column. Use lower-case letters, digits and underscores.")
    return f"`{name}`"


def _definition(name: str, column: Column) -> str:
    return f"{quoted(name)} {'INTEGER' if column.kind is Kind.INTEGER else 'TEXT'}"
