"""DuckDB, as merging and `nsexport sql` use it. It is large, so this module is imported only where it is needed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from nsexport.destinations.table.columns import LARGEST_IN_DOUBLE, Field, sized

_TYPES = {"text": "VARCHAR", "json": "VARCHAR", "integer": "BIGINT", "timestamp": "TIMESTAMPTZ"}


def connect(scratch: Path, **settings: str) -> duckdb.DuckDBPyConnection:
    """It uses only the extensions that are built in, and downloads none."""
    fixed = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    database = duckdb.connect(config={**fixed, "temp_directory": str(scratch / "spilled"), **settings})
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def literal(text: str) -> str:
    # DuckDB's parser ends a statement at a NUL.
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def sql_type(type_: str) -> str:
    return _TYPES.get(type_, sized(type_).upper())


def cast(column: str, before: str, now: str) -> str:
    """A value that becomes text is written as `cat` prints it."""
    if now == "text" and before == "decimal":
        return f"rtrim(rtrim({column}::VARCHAR, '0'), '.')"
    if now == "text" and before == "timestamp":
        return f"strftime({column}, '%Y-%m-%dT%H:%M:%SZ')"
    if now == "double" and before == "integer":
        return f"if(abs({column}::HUGEINT) > {LARGEST_IN_DOUBLE}, error('inexact'), {column})::DOUBLE"
    return f"{column}::{sql_type(now)}"


def select_list(fields: Sequence[Field], sources: Mapping[str, tuple[str, str]]) -> str:
    """`sources` has an expression and its type for each label that has values."""
    return ", ".join(
        f"{cast(*sources.get(field.label, ('NULL', field.type)), field.type)} AS {name(field.name)}" for field in fields
    )


def sources_in(written_with: Sequence[Field], fields: Sequence[Field]) -> dict[str, tuple[str, str]]:
    """A data file's column counts only while the table has a field of its id."""
    ids = {field.id for field in fields}
    return {field.label: (name(field.name), field.type) for field in written_with if field.id in ids}
