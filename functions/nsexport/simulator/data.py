"""Reading and editing the account as its users would, in Python values."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from nsexport.simulator.clock import Clock
from nsexport.simulator.database import Database, quoted
from nsexport.simulator.kinds import DECODERS, ENCODERS, Kind, encode_timestamp
from nsexport.simulator.searches.examples import add_examples
from nsexport.simulator.searches.saved import Searches
from nsexport.simulator.seed import seed_account
from nsexport.simulator.tables import ENTITY_TABLES, ITEM_TYPES, TYPE_LISTS, Column, Table

Row = Mapping[str, Any]

FIELD_KINDS = {
    "Check Box": Kind.BOOLEAN,
    "Date": Kind.DATE,
    "Date/Time": Kind.TIMESTAMP,
    "Integer Number": Kind.INTEGER,
    "List/Record": Kind.INTEGER,
    **dict.fromkeys(("Decimal Number", "Currency", "Percent"), Kind.DECIMAL),
    **dict.fromkeys(("Free-Form Text", "Text Area", "Long Text", "Rich Text", "Multiple Select"), Kind.TEXT),
    **dict.fromkeys(("Email Address", "Phone Number", "Hyperlink"), Kind.TEXT),
}
_FIELD_TYPES = {
    "transaction": "BODY",
    "transactionline": "COLUMN",
    "item": "ITEM",
    **dict.fromkeys(ENTITY_TABLES, "ENTITY"),
}
_ITEM_RECORDS = {code: record for record, code in ITEM_TYPES.items()}
_ADMINISTRATOR = -5
_CASCADES = {
    "transaction": (
        "DELETE FROM transactionline WHERE `transaction` = :id",
        "DELETE FROM transactionaccountingline WHERE `transaction` = :id",
    ),
    "transactionline": (
        "DELETE FROM transactionaccountingline WHERE `transaction` = :transaction AND transactionline = :id",
    ),
}


class Data:
    def __init__(self, database: Database, clock: Clock, searches: Searches) -> None:
        self._searches = searches
        self._database = database
        self._clock = clock
        self._highest_ids: Counter[str] = Counter()
        for name in database.tables:
            self._list_type(name)

    def seed(self, customers: int = 200, transactions: int = 500, seed: int = 1) -> None:
        """Fills an empty account; the same arguments and clock give the same rows."""
        seed_account(self, self._clock.now(), customers, transactions, seed)
        add_examples(self._searches)

    def insert(self, table: str, /, **values: Any) -> int:
        """Returns the id, or the row's number in a table that has no integer id."""
        with self._database.lock:
            self.insert_many(table, [values])
            return int(self._database.connection.execute("SELECT last_insert_rowid()").fetchone()[0])

    def insert_many(self, table: str, rows: Iterable[Row]) -> None:
        with self._database.lock, self._database.connection as connection:
            target = self._database.table(table)
            now = encode_timestamp(self._clock.now())
            for names, alike in groupby(self._numbered(target, rows), key=tuple):
                stamps = [stamp for stamp in target.stamps if stamp not in names]
                columns = ", ".join(map(quoted, [*names, *stamps]))
                values = ", ".join(["NULLIF(?, '')"] * len(names) + [f"'{now}'"] * len(stamps))
                statement = f"INSERT INTO {quoted(table)} ({columns}) VALUES ({values})"
                connection.executemany(statement, _encoded(target, names, alike))

    def update(self, table: str, id: Any, **values: Any) -> None:
        """`id` is a tuple where the key is composite."""
        with self._database.lock, self._database.connection as connection:
            target = self._database.table(table)
            values = {stamp: self._clock.now() for stamp in target.stamps if "modified" in stamp} | values
            changes = ", ".join(f"{quoted(name)} = NULLIF(?, '')" for name in values)
            [encoded] = _encoded(target, tuple(values), [values])
            connection.execute(f"UPDATE {quoted(table)} SET {changes} WHERE rowid = {self._find(target, id)}", encoded)

    def delete(self, table: str, id: Any, trace: bool = True) -> None:
        with self._database.lock, self._database.connection as connection:
            target = self._database.table(table)
            where = f"WHERE rowid = {self._find(target, id)}"
            [row] = self._select(target, where)
            connection.execute(f"DELETE FROM {quoted(table)} {where}")
            for statement in _CASCADES.get(table, ()):
                connection.execute(statement, row)
            if trace and target.numbers_its_rows:
                self.insert("deletedrecord", deleteddate=self._clock.now(), **_deletion(target, row))

    def rows(self, table: str, /, **equal_to: int | str) -> list[dict[str, Any]]:
        """The rows with these integer or text values, in key order, with None for null."""
        with self._database.lock:
            target = self._database.table(table)
            where = " AND ".join(f"{quoted(name)} = ?" for name in equal_to) or "TRUE"
            order = ", ".join(map(quoted, target.key)) or "rowid"
            return self._select(target, f"WHERE {where} ORDER BY {order}", *equal_to.values())

    def next_id(self, table: str) -> int:
        return self._highest_ids[_family(table)] + 1

    def add_custom_field(self, table: str, scriptid: str, fieldvaluetype: str, refers_to: str | None = None) -> None:
        if fieldvaluetype not in FIELD_KINDS:
            raise ValueError(f"Unknown field type {fieldvaluetype!r}. Use one of: {', '.join(FIELD_KINDS)}.")
        name = scriptid.lower()
        if fieldvaluetype == "List/Record":
            refers_to = refers_to or "customlist_region"
        with self._database.lock:
            self._database.add_column(table, name, Column(FIELD_KINDS[fieldvaluetype], name, refers_to, custom=True))
            fieldtype = _FIELD_TYPES.get(table, "RECORD")
            self.insert(
                "customfield", scriptid=name.upper(), name=name, fieldtype=fieldtype, fieldvaluetype=fieldvaluetype
            )

    def drop_custom_field(self, table: str, scriptid: str) -> None:
        with self._database.lock, self._database.connection as connection:
            self._database.drop_column(table, scriptid.lower())
            connection.execute("DELETE FROM customfield WHERE scriptid = ?", [scriptid.upper()])

    def add_column(self, table: str, name: str, kind: str) -> None:
        """A column that no metadata call mentions."""
        self._database.add_column(table, name, Column(Kind(kind)))

    def add_table(self, name: str, columns: Mapping[str, str], key: tuple[str, ...] = ("id",)) -> None:
        """A table that no metadata call mentions."""
        described = {column: Column(Kind(kind)) for column, kind in columns.items()}
        if key == ("id",):
            described = {"id": Column(Kind.INTEGER)} | described
        self._database.create(Table(name, described, key, has_record_schema=False))
        self._list_type(name)

    def _list_type(self, name: str) -> None:
        for prefix, listing in TYPE_LISTS.items():
            if name.startswith(prefix):
                self.insert(listing, scriptid=name.upper(), name=name.removeprefix(prefix).title())

    def _numbered(self, table: Table, rows: Iterable[Row]) -> Iterator[Row]:
        if not table.numbers_its_rows and table.name != "transactionline":
            yield from rows
            return
        # The key of a deleted row is never used again.
        family, [key] = _family(table.name), table.key
        for row in rows:
            highest = self._highest_ids[family]
            numbered = {**row, key: highest + 1} if row.get(key) is None else row
            self._highest_ids[family] = max(highest, numbered[key])
            yield numbered

    def _find(self, table: Table, key: Any) -> int:
        matches = " AND ".join(f"{quoted(name)} = ?" for name in table.key or ("rowid",))
        statement = f"SELECT rowid FROM {quoted(table.name)} WHERE {matches}"
        found = self._database.connection.execute(statement, key if isinstance(key, tuple) else [key]).fetchone()
        if found is None:
            raise LookupError(f"The table {table.name!r} has no row {key!r}.")
        return int(found[0])

    def _select(self, table: Table, clause: str, *values: int | str) -> list[dict[str, Any]]:
        decoders = [(name, DECODERS[column.kind]) for name, column in table.columns.items()]
        statement = f"SELECT {', '.join(map(quoted, table.columns))} FROM {quoted(table.name)} {clause}"
        return [
            {name: None if cell is None else decode(cell) for (name, decode), cell in zip(decoders, row, strict=True)}
            for row in self._database.connection.execute(statement, values)
        ]


def _family(table: str) -> str:
    """All entities draw their ids from one sequence."""
    return "entity" if table in ENTITY_TABLES else table


def _encoded(table: Table, names: tuple[str, ...], rows: Iterable[Row]) -> Iterator[list[Any]]:
    if unknown := [name for name in names if name not in table.columns]:
        raise ValueError(f"The table {table.name!r} has no column {unknown[0]!r}. Add it with add_column.")
    kinds = (table.columns[name].kind for name in names)
    encoders = [(position, ENCODERS[kind]) for position, kind in enumerate(kinds) if kind in ENCODERS]
    for row in rows:
        cells = list(row.values())
        for position, encode in encoders:
            if cells[position] is not None:
                cells[position] = encode(cells[position])
        yield cells


def _deletion(table: Table, row: Row) -> Row:
    record_type = row.get("recordtype") or _ITEM_RECORDS.get(row.get("itemtype", ""), table.name)
    is_record, is_list = table.name.startswith("customrecord"), table.name.startswith("customlist")
    return {
        "recordid": row["id"],
        "recordtypeid": record_type,
        "type": record_type.upper(),
        "scriptid": table.name if is_record or is_list else None,
        "name": row.get(table.label),
        "deletedby": _ADMINISTRATOR,
        "context": "UIF",
        "iscustomrecord": is_record,
        "iscustomlist": is_list,
        "iscustomtransaction": False,
    }
