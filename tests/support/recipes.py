"""The SQL of docs/guides/files.md."""

import re
from pathlib import Path

import duckdb

PAGE = (Path(__file__).parents[2] / "docs/guides/files.md").read_text(encoding="utf-8")
# The Parquet query that the first release documented, which users have copied.
OVER_ALL_FILES = """
WITH runs AS (
  SELECT run, full_load FROM read_json('out/files/customers/runs/*.json', union_by_name = true)
), counted AS (
  SELECT run FROM runs
  WHERE run >= (SELECT max(run) FROM runs WHERE full_load)
)
SELECT * FROM read_parquet('out/files/customers/data/*/*.parquet', union_by_name = true)
WHERE _run IN (SELECT run FROM counted)
QUALIFY _run = max(_run) OVER (PARTITION BY _key) AND _op <> 'delete'
"""


def queries_under(heading):
    return re.findall(r"```sql\n(.*?)```", PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0], re.DOTALL)


[DOCUMENTED] = [sql for sql in queries_under("DuckDB") if "read_parquet" in sql]


def select(project, name, recipe, columns, *, is_log=False):
    """Follows the page's instructions for another export, and returns the rows in the order of their keys."""
    lines = [line for line in recipe.splitlines() if not (is_log and "run >=" in line)]
    sql = "\n".join(lines).replace("/customers/", f"/{name}/").replace("'out/", f"'{project.state}/")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        return db.sql(sql).order("_key").project(columns).fetchall()
