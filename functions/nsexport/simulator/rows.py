"""Reading and editing the account's rows as its users would, in Python values."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from itertools import groupby
from typing import Any

from nsexport.simulator import deletion_log
from nsexport.simulator.clock import Clock
from nsexport.simulator.database import Database, quoted
from nsexport.simulator.kinds import DECODERS, encoders
from nsexport.simulator.tables import ENTITY_TABLES, Table

Row = Mapping[str, Any]

# The tables of one family draw their ids from one sequence.
_FAMILIES = dict.fromkeys(ENTITY_TABLES, "entity") | {"customlist": "customrecordtype"}
_CASCADES = {
    "transaction": (
        "DELETE FROM transactionline WHERE `transaction` = :id",
        "DELETE FROM transactionaccountingline WHERE `transaction` = :id",
    ),
    "transactionline": (
        "DELETE FROM transactionaccountingline WHERE `transaction` = :transaction AND transactionline = :id",
    ),
}


class Rows:
    def __init__(self, database: Database, clock: Clock, zone: tzinfo) -> None:
        self._database = database
        self._clock = clock
        self._zone = zone
        self._encoders = encoders(zone)
        self._highest_ids: Counter[str] = Counter()

    def insert(self, table: str, /, **values: Any) -> int:
        """Returns the id, or the row's number in a table that has no integer id."""
        with self._database.lock:
            self.insert_many(table, [values])
            return int(self._database.prepare().execute("SELECT last_insert_rowid()").fetchone()[0])

    def insert_many(self, table: str, rows: Iterable[Row]) -> None:
        with self._database.lock, self._database.prepare(table) as connection:
            target, now = self._database.table(table), self._clock.now()
            timestamps = {name: self._encoders[target.columns[name].kind](now) for name in target.timestamps}
            target.written.update(timestamps)
            if table == deletion_log.TABLE:
                rows = (deletion_log.with_both_times(row, self._zone) for row in rows)
            for names, alike in groupby(self._numbered(target, rows), key=tuple):
                unset = [name for name in timestamps if name not in names]
                columns = ", ".join(map(quoted, [*names, *unset]))
                values = ", ".join(["NULLIF(?, '')"] * len(names) + [f"'{timestamps[name]}'" for name in unset])
                content = f"({columns}) VALUES ({values})" if columns else "DEFAULT VALUES"
                statement = f"INSERT INTO {quoted(table)} {content}"
                connection.executemany(statement, self._encoded(target, names, alike))

    def update(self, table: str, id: Any, **values: Any) -> None:
        """`id` is a tuple where the key is composite, and the row's number where there is no key."""
        with self._database.lock, self._database.prepare(table) as connection:
            target = self._database.table(table)
            row: Row = {name: self._clock.now() for name in target.timestamps if "modified" in name} | values
            if table == deletion_log.TABLE:
                row = deletion_log.with_both_times(row, self._zone)
            changes = ", ".join(f"{quoted(name)} = NULLIF(?, '')" for name in row)
            [encoded] = self._encoded(target, tuple(row), [row])
            connection.execute(f"UPDATE {quoted(table)} SET {changes} WHERE rowid = {self._find(target, id)}", encoded)

    def delete(self, table: str, id: Any, trace: bool = True) -> None:
        with self._database.lock, self._database.prepare(table) as connection:
            target = self._database.table(table)
            where = f"WHERE rowid = {self._find(target, id)}"
            [row] = self._select(target, where)
            connection.execute(f"DELETE FROM {quoted(table)} {where}")
            for statement in _CASCADES.get(table, ()):
                connection.execute(statement, row)
            if trace and target.logs_deletions and target.numbers_its_rows:
                entry = deletion_log.entry(target, row, self._clock.now())
                self.insert(deletion_log.TABLE, **entry)
                if table == "transaction":
                    self._database.transaction_types.add(entry["recordtypeid"].lower())

    def rows(self, table: str, /, **equal_to: int | str) -> list[dict[str, Any]]:
        """Returns the rows with these integer or text values, in key order, with None for null."""
        with self._database.lock:
            target = self._database.table(table)
            where = " AND ".join(f"{quoted(name)} = ?" for name in equal_to) or "TRUE"
            order = ", ".join(map(quoted, target.key)) or "rowid"
            return self._select(target, f"WHERE {where} ORDER BY {order}", *equal_to.values())

    def next_id(self, table: str) -> int:
        return self._highest_ids[_FAMILIES.get(table, table)] + 1

    def _numbered(self, table: Table, rows: Iterable[Row]) -> Iterator[Row]:
        if not table.numbers_its_rows:
            yield from rows
            return
        # The key of a deleted row is never used again.
        family, [key] = _FAMILIES.get(table.name, table.name), table.key
        for row in rows:
            highest = self._highest_ids[family]
            numbered = {**row, key: highest + 1} if row.get(key) is None else row
            self._highest_ids[family] = max(highest, numbered[key])
            yield numbered

    def _encoded(self, table: Table, names: tuple[str, ...], rows: Iterable[Row]) -> Iterator[list[Any]]:
        if unknown := [name for name in names if name not in table.columns]:
            raise ValueError(f"The table {table.name!r} has no column {unknown[0]!r}. Add it with add_column.")
        table.written.update(names)
        kinds = (table.columns[name].kind for name in names)
        converted = [(position, self._encoders[kind]) for position, kind in enumerate(kinds) if kind in self._encoders]
        for row in rows:
            cells = list(row.values())
            for position, encode in converted:
                if cells[position] is not None:
                    cells[position] = encode(cells[position])
            yield cells

    def _find(self, table: Table, key: Any) -> int:
        matches = " AND ".join(f"{quoted(name)} = ?" for name in table.key or ("rowid",))
        statement = f"SELECT rowid FROM {quoted(table.name)} WHERE {matches}"
        values = key if isinstance(key, tuple) else [key]
        found = self._database.prepare(table.name).execute(statement, values).fetchone()
        if found is None:
            raise LookupError(f"The table {table.name!r} has no row {key!r}.")
        return int(found[0])

    def _select(self, table: Table, clause: str, *values: int | str) -> list[dict[str, Any]]:
        blank = dict.fromkeys(table.columns)
        decoders = {name: DECODERS[table.columns[name].kind] for name in table.written}
        statement = f"SELECT {', '.join(map(quoted, decoders)) or 'NULL'} FROM {quoted(table.name)} {clause}"
        return [
            blank
            | {
                name: decode(cell)
                for (name, decode), cell in zip(decoders.items(), row, strict=False)
                if cell is not None
            }
            for row in self._database.prepare(table.name).execute(statement, values)
        ]
