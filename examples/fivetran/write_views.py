"""Prints SQL for the 28 views that fivetran/dbt_netsuite reads, given the output of `nsexport tables --json`.

Accounts differ in their tables and columns, so the views are written for the account at hand.
"""

import argparse
import configparser
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Table = dict[str, Any]


class Dialect(NamedTuple):
    quoted: Callable[[str], str]
    ending: str = ""


DIALECTS = {
    "duckdb": Dialect('"{}"'.format),
    # The package does not quote names, and Snowflake takes such a name for upper case.
    "snowflake": Dialect(lambda name: f'"{name.upper()}"'),
    # Redshift allows no other kind of view over an external table.
    "redshift": Dialect('"{}"'.format, ending="\nWITH NO SCHEMA BINDING"),
    "databricks": Dialect("`{}`".format),
}


def columns_read() -> dict[str, list[str]]:
    listing = configparser.ConfigParser()
    listing.read_string(Path(__file__).with_name("columns.ini").read_text(encoding="utf-8"))
    return {table: names.split() for table, names in listing["columns"].items()}


def expressions(table: Table, dialect: Dialect, *, has_id: bool) -> Iterator[str]:
    """Every column is kept, for the package's pass-through variables and for models of your own."""
    for column in table["columns"]:
        name = dialect.quoted(column["name"])
        if column["type"] == "boolean":
            yield f"CASE WHEN {name} THEN 'T' WHEN NOT {name} THEN 'F' END AS {name}"
        elif column["name"] not in ("_key", "_changed_at", "_run", "_synced_at"):
            yield name
    if has_id:
        yield f"{dialect.quoted('_key')} AS _fivetran_id"
    yield f"{dialect.quoted('_synced_at')} AS _fivetran_synced"
    # A deleted row leaves nsexport's table.
    yield "FALSE AS _fivetran_deleted"


def query_of(name: str, read: list[str], table: Table | None, source: str, dialect: Dialect) -> str:
    """The package puts nulls in place of the columns that a view lacks."""
    if table is None or table["is_absent"]:
        warn(f"{name}: {'NetSuite refuses it' if table else 'no export has it'}, so its view is empty.")
        return "SELECT CAST(NULL AS TIMESTAMP) AS _fivetran_synced, FALSE AS _fivetran_deleted WHERE FALSE"
    if not table["columns"]:
        sys.exit(table["error"] or f"The table {table['name']} is not made yet. Run the sync, and try again.")
    if lacking := sorted({*read} - {"_fivetran_id", *(column["name"] for column in table["columns"])}):
        warn(f"{name}: the package will see nulls for {', '.join(lacking)}.")
    selected = ",\n    ".join(expressions(table, dialect, has_id="_fivetran_id" in read))
    return f"SELECT\n    {selected}\nFROM {source}.{dialect.quoted(table['name'])}"


def warn(message: str) -> None:
    print(message, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="netsuite", help="the schema in which your engine sees nsexport's tables")
    parser.add_argument("--target", default="netsuite_fivetran", help="the schema of the views")
    parser.add_argument("--prefix", default="", help="the sync's `prefix`")
    parser.add_argument("--dialect", choices=DIALECTS, default="duckdb")
    options = parser.parse_args()
    if options.source.lower() == options.target.lower():
        parser.error("The views have the names of the tables. Give --target another schema than --source.")
    try:
        exports = {table["export"]: table for table in json.load(sys.stdin)["tables"] if table["is_kept_up"]}
    except (ValueError, KeyError, TypeError):
        sys.exit("The input is not a list of tables. Pipe `nsexport tables --json` into this script.")
    wanted, dialect = columns_read(), DIALECTS[options.dialect]
    if f"{options.prefix}transaction" not in exports:
        sys.exit(f'There is no export {options.prefix}transaction. Sync "finance", and pass its `prefix` as --prefix.')

    statements = [f"CREATE SCHEMA IF NOT EXISTS {options.target};"]
    for name, read in wanted.items():
        query = query_of(name, read, exports.get(options.prefix + name), options.source, dialect)
        view = f"{options.target}.{dialect.quoted(name)}"
        statements.append(f"CREATE OR REPLACE VIEW {view} AS\n{query}{dialect.ending};")
    print("\n\n".join(statements))


if __name__ == "__main__":
    main()
