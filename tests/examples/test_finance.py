"""A new project's sync of a simulated account, and the examples that read its tables."""

import configparser
import json
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import chdir
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from nsexport.cli.app import app
from nsexport.simulator import Simulator
from tests.support import tables
from tests.support.project import Project

pytestmark = pytest.mark.xdist_group("finance")

EXAMPLES = Path(__file__).parents[2] / "examples"
TODAY = date(2026, 3, 2)
UNKNOWN_TO_THE_SIMULATOR = ["budgetcategory", "budgets", "budgetsmachine", "currencyrate"]


def nsexport(folder, *arguments):
    with chdir(folder):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    """The project, and what the last of init's commands printed. The role may not read `nexus`."""
    folder, sim = tmp_path_factory.mktemp("finance"), Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC))
    sim.data.seed(customers=12, transactions=200)
    sim.ledger.book_documents()
    sim.data.insert("transactionaccountingline", transaction=1, transactionline=99, accountingbook=1, posting=True)
    unpaid = [row for row in sim.data.rows("transaction", recordtype="invoice") if row["foreignamountunpaid"]]
    for row, late in zip(unpaid[:8], (0, 1, 30, 31, 60, 61, 90, 91), strict=True):
        sim.data.update("transaction", row["id"], duedate=TODAY - timedelta(days=late))
    sim.clock.advance(timedelta(minutes=1))
    sim.faults.barred_tables = {"nexus"}
    *_, run, query = (shlex.split(line) for line in nsexport(folder, "init", "--simulator").splitlines())
    with sim.serve() as base_url, pytest.MonkeyPatch.context() as patch:
        project = Project(folder, sim, base_url)
        project.config_file.write_text(project.config_file.read_text().replace("http://127.0.0.1:8400", base_url))
        patch.setenv("NSEXPORT_CREDENTIALS", (folder / "credentials.simulator.json").read_text())
        nsexport(folder, *run[2:])
    return project, nsexport(folder, *query[1:])


@pytest.fixture
def project(synced):
    return synced[0]


def test_the_commands_that_init_prints_give_the_simulators_own_trial_balance(project, synced):
    theirs = nsexport(project.folder, "simulate", "--customers", "12", "--transactions", "200", "--trial-balance")
    assert (synced[1], len(theirs.splitlines())) == (theirs, 32)
    assert (project.folder / "trial_balance.sql").read_text() == (EXAMPLES / "reports/trial_balance.sql").read_text()


def test_the_aging_has_each_open_item_in_its_bucket_and_adds_up_to_the_ledger(project):
    data = project.sim.data
    buckets = {"not_due": 0, "days_1_30": 30, "days_31_60": 60, "days_61_90": 90, "over_90": 999}
    names = {row["id"]: row["name"] for row in data.rows("subsidiary")}
    expected = defaultdict(Counter)
    for entry in data.rows("transactionaccountingline", account=2, accountingbook=1, posting="T"):
        [header] = data.rows("transaction", id=entry["transaction"])
        [line] = data.rows("transactionline", transaction=header["id"], id=entry["transactionline"])
        late = (TODAY - (header["duedate"] or header["trandate"])).days
        if owed := (entry["amountunpaid"] or 0) - (entry["paymentamountunused"] or 0):
            bucket = next(name for name, most in buckets.items() if late <= most)
            expected[names[line["subsidiary"]], header["entity"]].update({bucket: owed, "total": owed})

    query = (EXAMPLES / "reports/receivables_aging.sql").read_text().replace("current_date", f"DATE '{TODAY}'")
    aged = {
        (row["subsidiary"], row["customer_id"]): Counter({name: Decimal(row[name]) for name in (*buckets, "total")})
        for row in project.report("sql", "--file", str(written(project, query)))["rows"]
    }
    assert aged == expected
    assert {name for amounts in expected.values() for name in amounts} == {*buckets, "total"}
    for id, name in names.items():
        owed = sum(amounts["total"] for (subsidiary, _), amounts in aged.items() if subsidiary == name)
        assert owed == project.sim.ledger.trial_balance()[1, id, 2]


def written(project, query):
    (path := project.folder / "query.sql").write_text(query)
    return path


def test_tables_and_sql_say_which_tables_are_absent(project):
    listed, absent = project.cli("tables"), sorted([*UNKNOWN_TO_THE_SIMULATOR, "nexus"])
    *made, total, last = listed.stdout.splitlines()
    assert (listed.exit_code, total.startswith("34 tables, "), "complete up to" in total) == (0, True, True)
    assert last.endswith(f"{', '.join(absent)}.")
    assert max(map(len, made)) <= 80
    for name, status, cause in (("budgets", 1, "budgets is absent"), ("ledger", 2, "ledger is a sync")):
        refused = project.cli("sql", f"FROM {name}")
        assert (refused.exit_code, cause in refused.stderr) == (status, True)


def write_views(report, *options):
    command = [sys.executable, EXAMPLES / "fivetran/write_views.py", *options]
    return subprocess.run(command, input=json.dumps(report), capture_output=True, text=True, check=False)


def test_the_fivetran_views_have_the_accounts_rows_in_the_shape_that_dbt_reads(project):
    report, data, database = project.report("tables"), project.sim.data, duckdb.connect()
    database.execute("CREATE SCHEMA netsuite")
    for name in (table["name"] for table in report["tables"] if not table["is_absent"]):
        files = [str(path) for path in (project.state / "files" / name / "table").rglob("*.parquet")]
        database.execute(f"CREATE TABLE netsuite.{name} AS FROM read_parquet(?)", [files])
    printed = write_views(report)
    database.execute(printed.stdout)
    assert "nexus: NetSuite refuses it" in printed.stderr
    assert "account: the package will see nulls for cashflowrate, currency, generalrate." in printed.stderr

    listing = configparser.ConfigParser()
    listing.read(EXAMPLES / "fivetran/columns.ini")
    assert len(listing["columns"]) == 28
    assert database.sql("FROM netsuite_fivetran.nexus").fetchall() == []
    for name in listing["columns"].keys() - {"nexus"}:
        view, read = database.sql(f"FROM netsuite_fivetran.{name}"), listing["columns"][name].split()
        kinds, types = data.kinds(name), dict(zip(view.columns, map(str, view.types), strict=True))
        assert {column for column in read if column in kinds or column == "_fivetran_id"} <= types.keys(), name
        assert [column for column in types if types[column] == "BOOLEAN"] == ["_fivetran_deleted"], name
        current = view.filter("_fivetran_synced IS NOT NULL AND NOT _fivetran_deleted")
        assert len(current) == len(tables.rows(project, name)) > 0, name
        if "_fivetran_id" in read:
            assert view.aggregate("count(DISTINCT _fivetran_id)").fetchall() == [(len(current),)]

    flags = database.sql("SELECT DISTINCT posting, isreversal FROM netsuite_fivetran.transaction").fetchall()
    assert set(flags) == {("T", None), ("F", None)}
    balances = database.sql("""
        SELECT a.accountingbook, l.subsidiary, a.account, sum(a.amount)
        FROM netsuite_fivetran.transactionaccountingline a
        JOIN netsuite_fivetran.transactionline l ON l.transaction = a.transaction AND l.id = a.transactionline
        WHERE a.posting = 'T' GROUP BY ALL
    """)
    assert {tuple(key): total for *key, total in balances.fetchall()} == project.sim.ledger.trial_balance()


def test_no_fivetran_view_is_written_while_a_table_is_not_made(project):
    report = project.report("tables")
    assert "pass its `prefix`" in write_views(report, "--prefix", "ns_").stderr
    report["tables"][0]["columns"] = []
    refused = write_views(report)
    assert (refused.returncode, refused.stdout, "is not made yet" in refused.stderr) == (1, "", True)
