"""The SQLite database behind an account, and the description of its tables."""

import re
import sqlite3
import threading
from functools import cache

from nsexport.simulator import refusals
from nsexport.simulator.kinds import Kind
from nsexport.simulator.standard.build import standard_tables
from nsexport.simulator.tables import ENTITY_TABLES, RECORD_TABLES, TRANSACTION_TYPES, Column, Table

# SQLite allows a table 2,000 columns, and a query must have room to add some.
MAX_COLUMNS = 1900
_ENTITY_TYPES = {"customer": "CustJob", "job": "CustJob"}


class Database:
    """Hold `lock` while using `connection` or `tables`.

    SQLite reads its whole schema again for each added column, so new tables and columns wait until they are used.
    `transaction_types` holds every name under which a transaction may be in the deletion log.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.tables = {table.name: table.copy() for table in standard_tables()}
        self.transaction_types = set(TRANSACTION_TYPES)
        for computed in ("entity", "dual"):
            self.tables[computed].written.update(self.tables[computed].columns)
        self._waiting: set[str] = set()
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        # A deserialized database has a size limit, which its backup has not.
        template = sqlite3.connect(":memory:")
        template.deserialize(_empty_account())
        template.backup(self._connection)
        template.close()

    @property
    def connection(self) -> sqlite3.Connection:
        with self.lock:
            return self.prepare(*self._waiting)

    def prepare(self, *tables: str) -> sqlite3.Connection:
        """Returns the connection, on which at least these tables are as described."""
        for name in self._waiting.intersection(tables):
            _bring_up_to_date(self._connection, self.tables[name])
            self._waiting.remove(name)
        return self._connection

    def table(self, name: str) -> Table:
        if name not in self.tables:
            raise ValueError(f"The simulator has no table {name!r}. Add it with add_table.")
        return self.tables[name]

    def record_table(self, record_type: str) -> Table:
        """The Record API knows each type of transaction and item, and not the tables that they share."""
        table = self.tables.get(RECORD_TABLES.get(record_type.lower(), record_type.lower()))
        if table is None or not table.has_record_schema or record_type.lower() in RECORD_TABLES.values():
            raise refusals.not_found(record_type)
        return table

    def create(self, table: Table) -> None:
        with self.lock:
            if table.name in self.tables:
                raise ValueError(f"The simulator already has a table {table.name!r}.")
            if unknown := [name for name in table.key if name not in table.columns]:
                raise ValueError(f"The key of {table.name!r} names {unknown[0]!r}, which is none of its columns.")
            _check_width(table.name, len(table.columns))
            for name in (table.name, *table.columns):
                _check_name(name)
            self.tables[table.name] = table
            self._waiting.add(table.name)

    def add_column(self, table: str, name: str, column: Column, *, stored: bool = True) -> None:
        with self.lock:
            target = self.table(table)
            if table == "entity":
                raise ValueError(f"'entity' is a view. Add the column to one of: {', '.join(ENTITY_TABLES)}.")
            if name in target.columns or name in target.unstored:
                raise ValueError(f"The table {table!r} already has a column {name!r}.")
            _check_name(name)
            _check_width(table, len(target.columns) + stored)
            (target.columns if stored else target.unstored)[name] = column
            self._waiting.add(table)

    def drop_column(self, table: str, name: str) -> None:
        with self.lock:
            target = self.table(table)
            if target.unstored.pop(name, None) is None:
                self.prepare(table).execute(f"ALTER TABLE {quoted(table)} DROP COLUMN {quoted(name)}")
                del target.columns[name]
                target.written.discard(name)


@cache
def quoted(name: str) -> str:
    _check_name(name)
    return f"`{name}`"


@cache
def _empty_account() -> bytes:
    connection = sqlite3.connect(":memory:")
    tables = {table.name: table for table in standard_tables()}
    view = tables.pop("entity")
    for table in tables.values():
        _create(connection, table)
    members = (_entity_member(view, tables[name]) for name in ENTITY_TABLES)
    connection.execute(f"CREATE VIEW entity AS {' UNION ALL '.join(members)}")
    connection.executescript("INSERT INTO dual VALUES ('X')")
    image = connection.serialize()
    connection.close()
    return image


def _entity_member(view: Table, member: Table) -> str:
    derived = {
        member.name: "id",
        "recordtype": f"'{member.name}'",
        "type": f"'{_ENTITY_TYPES.get(member.name, member.name.title())}'",
        "isunavailable": "isinactive",
    }
    # SQLite uses the members' keys only if each column has the same affinity in all of them.
    selected = (
        quoted(name)
        if name in member.columns and name not in derived
        else f"CAST({derived.get(name, 'NULL')} AS {_affinity(column)}) AS {quoted(name)}"
        for name, column in view.columns.items()
    )
    return f"SELECT {', '.join(selected)} FROM {member.name}"


def _bring_up_to_date(connection: sqlite3.Connection, table: Table) -> None:
    name = quoted(table.name)
    present = {row[1] for row in connection.execute(f"PRAGMA table_info({name})")}
    if present and connection.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchall():
        for added, column in table.columns.items():
            if added not in present:
                connection.execute(f"ALTER TABLE {name} ADD COLUMN {quoted(added)} {_affinity(column)}")
    else:
        connection.execute(f"DROP TABLE IF EXISTS {name}")
        _create(connection, table)


def _create(connection: sqlite3.Connection, table: Table) -> None:
    parts = [f"{quoted(name)} {_affinity(column)}" for name, column in table.columns.items()]
    if table.key:
        parts.append(f"PRIMARY KEY ({', '.join(map(quoted, table.key))})")
    connection.execute(f"CREATE TABLE {quoted(table.name)} ({', '.join(parts)})")
    for index in table.indexes:
        columns = ", ".join(map(quoted, index))
        connection.execute(f"CREATE INDEX {table.name}_by_{index[0]} ON {quoted(table.name)} ({columns})")


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z_][a-z0-9_]*", name):
        raise ValueError(f"{name!r} cannot name a table or column. Use lower-case letters, digits and underscores.")


def _check_width(table: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"The table {table!r} cannot have over {MAX_COLUMNS} columns. Use add_foreign_custom_fields.")


def _affinity(column: Column) -> str:
    return "INTEGER" if column.kind is Kind.INTEGER else "TEXT"
