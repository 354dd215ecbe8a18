"""Runs one DuckDB query over local copies of the exports that it names."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import orjson

from nsexport.config.feeds import feeds_of
from nsexport.config.spelling import suggest
from nsexport.destinations.table import sql
from nsexport.model.errors import UsageError
from nsexport.operations.sql.result import Result, result_of
from nsexport.operations.sql.views import Views, feed_called
from nsexport.operations.sql.waiting import interruptibly
from nsexport.pipeline.runtime import Runtime

# A PIVOT is several statements to DuckDB.
_QUERIES = ("SELECT", "MULTI", "EXPLAIN")
_MISSING_TABLE = re.compile(r'Catalog Error: Table with name "?(.+?)"? does not exist')
# DuckDB says this of `WITH x AS (FROM x)` while there is no table x.
_HIDDEN_TABLE = re.compile(r'Binder Error: Circular reference to CTE "(.+?)"')


@contextmanager
def run_query(runtime: Runtime, query: str) -> Iterator[Result]:
    """The rows can be read until the block ends, which deletes the copies."""
    with tempfile.TemporaryDirectory(prefix="nsexport-") as folder, sql.connect(Path(folder)) as database:
        # DuckDB would otherwise take one of this program's variables for a table of that name.
        database.execute("SET python_enable_replacements = false")
        try:
            _check_is_one_query(database, query)
            views = Views(runtime, database, Path(folder))
            views.add({name for name in _tables_named(database, query) if feed_called(runtime.config, name)})
            yield result_of(database, _bound(runtime, database, views, _without_semicolons(query)))
        except duckdb.Error as error:
            raise UsageError(f"DuckDB could not run the query. {str(error).strip()}") from error


def _check_is_one_query(database: duckdb.DuckDBPyConnection, query: str) -> None:
    if re.search(r"[\ud800-\udfff]", query):
        raise UsageError("The query is not UTF-8 text. Check the encoding of your terminal or script.")
    statements = database.extract_statements(query)
    if len(statements) != 1 or statements[0].type.name not in _QUERIES:
        raise UsageError(
            "`nsexport sql` runs one query, and changes nothing. Pass one SELECT, with WITH for any steps before it. "
            "To keep its rows, pass --csv or --json."
        )


def _without_semicolons(query: str) -> str:
    """The statement becomes a subquery, which cannot hold one. DuckDB counts a token's place in bytes."""
    text = bytearray(query.encode())
    for place, _ in duckdb.tokenize(query):
        if text[place : place + 1] == b";":
            text[place] = ord(" ")
    return text.decode()


def _tables_named(database: duckdb.DuckDBPyConnection, query: str) -> set[str]:
    """These are sure to be needed, so they can be fetched together. Only binding the query finds any others."""
    [(tree,)] = database.execute(f"SELECT json_serialize_sql({sql.literal(query)})").fetchall()
    tables, defined = set[str](), set[str]()
    try:
        nodes: list[Any] = [orjson.loads(tree)]
    except orjson.JSONDecodeError:
        return set()
    while nodes:
        if isinstance(node := nodes.pop(), list):
            nodes += node
        elif isinstance(node, dict):
            nodes += node.values()
            if node.get("type") == "BASE_TABLE" and not node.get("schema_name"):
                tables.add(node.get("table_name", "").lower())
            defined.update(one["key"].lower() for one in node.get("cte_map", {}).get("map", ()))
    return tables - defined


def _bound(runtime: Runtime, database: duckdb.DuckDBPyConnection, views: Views, query: str) -> duckdb.DuckDBPyRelation:
    while True:
        try:
            return interruptibly(database, lambda: database.sql(query))
        except (duckdb.CatalogException, duckdb.BinderException) as error:
            missing = _MISSING_TABLE.match(str(error))
            name = found[1].lower() if (found := missing or _HIDDEN_TABLE.match(str(error))) else ""
            if name not in views.names and feed_called(runtime.config, name):
                views.add({name})
            elif missing and name in runtime.config.syncs:
                raise UsageError(f"{name} is a sync. Query its tables, which `nsexport tables` lists.") from error
            elif missing and name not in views.names:
                known = suggest(name, feeds_of(runtime.config))
                raise UsageError(f"There is no export or listener {missing[1]!r}. {known}") from error
            else:
                raise
