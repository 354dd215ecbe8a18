"""The SQL of docs/guides/files.md, run by DuckDB on files that real runs published."""

import json
from datetime import date
from decimal import Decimal

import duckdb
import pytest
import sqlglot

from tests.destinations.table.test_current_state import load
from tests.support.customers import IDS, add_customers
from tests.support.damage import failing_to_write
from tests.support.recipes import queries_under, select

READERS = {"parquet": ("read_parquet", "parquet"), "jsonl": ("read_json", "jsonl.gz")}
# A key has a row for each word of its name.
TRANSFORM = """
def words(row):
    if row["_op"] == "delete":
        return row
    return [row | {"entityid": word} for word in row["entityid"].split()]
"""


def essence(key, run, name, limit):
    return key, run, name, None if limit is None else Decimal(limit)


def results(format):
    reader, suffix = READERS[format]
    rows = f"{reader}('out/files/customers/data/*/*.{suffix}', union_by_name = true)"
    runs = "read_json('out/files/customers/runs/*.json')"
    picked = "_key, _run, entityid, creditlimit::VARCHAR"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        [own] = [sql for sql in queries_under("DuckDB") if f"*.{suffix}" in sql]
        found = {"DuckDB": db.sql(own).project(picked).fetchall()}

        db.sql(f"CREATE VIEW customers AS FROM {rows}; CREATE VIEW customers_runs AS FROM {runs}")
        [athena] = sqlglot.transpile(*queries_under("Athena"), read="athena", write="duckdb")
        found["Athena"] = db.sql(athena).project(picked).fetchall()

        db.sql(f"CREATE OR REPLACE VIEW customers AS SELECT to_json(t) AS v FROM {rows} t")
        db.sql(f"CREATE OR REPLACE VIEW customers_runs AS SELECT to_json(t) AS v FROM {runs} t")
        [snowflake] = sqlglot.transpile(*queries_under("Snowflake"), read="snowflake", write="duckdb")
        # Snowflake casts a variant's string to its bare text. DuckDB's -> keeps the quotes, and its ->> does not.
        snowflake = snowflake.replace(" -> ", " ->> ")
        found["Snowflake"] = [picked_of(json.loads(v, parse_float=Decimal)) for (v,) in db.sql(snowflake).fetchall()]
    return {engine: sorted(essence(*row) for row in rows) for engine, rows in found.items()}


def picked_of(row):
    return row["_key"], row["_run"], row["entityid"], row["creditlimit"]


@pytest.mark.parametrize("format", READERS)
def test_each_query_gives_what_cat_current_prints(project, monkeypatch, format):
    monkeypatch.chdir(project.folder)
    (project.folder / "split.py").write_text(TRANSFORM)
    data = project.sim.data

    def configure(where):
        project.configure(
            f"""
            [exports.customers]
            record = "customer"
            columns = ["entityid", "creditlimit"]
            mode = "delta"
            where = "{where}"
            transform = "split.py:words"
            format = "{format}"
            """
        )

    def check(names):
        current = sorted(essence(*picked_of(row)) for row in project.cat("customers", "--current"))
        assert [name for _, _, name, _ in current] == names
        assert results(format) == dict.fromkeys(("DuckDB", "Athena", "Snowflake"), current)

    add_customers(project.sim, IDS)
    configure("id > 0")
    project.run("customers")
    data.update("customer", 1, entityid="a b c", creditlimit=Decimal("2500.10"))
    data.delete("customer", 2)
    project.run("customers")
    check(["a", "b", "c", "Name-3", "Name-4", "Name-5", "Name-6"])

    # Only the start at the second full load takes 6 away.
    configure("id < 6")
    project.run("customers")
    data.update("customer", 1, entityid="d e")
    data.delete("customer", 3)
    project.run("customers")
    check(["d", "e", "Name-4", "Name-5"])

    data.update("customer", 4, entityid="unpublished")
    data.delete("customer", 5)
    with failing_to_write("/runs/"):
        project.fail("customers")
    check(["d", "e", "Name-4", "Name-5"])

    project.run("customers")
    sorted(project.state.glob("files/customers/runs/*"))[-2].unlink()
    with pytest.raises(duckdb.Error, match="manifest is missing"):
        results(format)


def test_query_of_json_lines_takes_its_types_from_the_manifests_and_guesses_none(project):
    project.configure('[exports.x]\nloader = "load.py:load"')
    columns = {"part": "text", "code": "text", "n": "integer", "day": "date", "amount": "decimal"}
    values = ["10-01-10", "12:30:00", 7, "2026-03-02", "0.12345678901234567890123"]
    load(project, columns, [dict(zip(columns, values, strict=True))])
    project.run("x")
    [recipe] = [sql for sql in queries_under("DuckDB") if "*.jsonl.gz" in sql]
    assert select(project, "x", recipe, ", ".join(columns)) == [(*values[:3], date(2026, 3, 2), values[4])]
