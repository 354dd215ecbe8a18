import gzip
import hashlib
import json
import re

import pytest
from typer.testing import CliRunner

from nsexport.cli.app import app

EXPORT = '[exports.customers]\nrecord = "customer"\n'


@pytest.mark.parametrize(
    ("tables", "named"),
    [
        (EXPORT + "colums = []", "columns"),
        (EXPORT + "mode = \n", "line 7"),
        (EXPORT + 'query = "SELECT id FROM vendor"', "query"),
        (EXPORT + 'mode = "limit"\nlimit = 101', "exports.customers.limit"),
        (EXPORT + 'schedule = "*/5 * * * *"', "cron("),
        (EXPORT + 'timezone = "Mars/Olympus"', "exports.customers.timezone"),
        ('[exports."a/b"]\nrecord = "customer"', "a/b"),
        ('[exports.customers]\nrecord = "nexus"\nmode = "delta"\nstart_date = 2026-01-01', "customers.start_date"),
        ('[exports.customers]\nquery = "SELECT entityid FROM customer"\nkey = "id"', "exports.customers.key"),
    ],
)
@pytest.mark.parametrize("command", [["check"], ["run", "customers"]])
def test_a_wrong_file_exits_2_and_names_the_key(project, tables, named, command):
    project.configure(tables)
    result = project.cli(*command)
    assert (result.exit_code, named in result.stderr) == (2, True), result.stderr
    assert project.sim.traffic.requests == []


def test_an_account_id_cannot_name_another_host(project):
    project.configure(EXPORT, account="example.com/1234567")
    result = project.cli("check")
    assert (result.exit_code, "netsuite.account" in result.stderr) == (2, True)


def test_missing_credentials_exit_2(project, monkeypatch):
    project.configure(EXPORT)
    monkeypatch.delenv("NSEXPORT_CREDENTIALS")
    result = project.cli("run", "customers")
    assert (result.exit_code, "NSEXPORT_CREDENTIALS" in result.stderr) == (2, True)
    assert project.report("status")["exports"][0]["last_run"] is None


def test_a_file_saved_on_windows_just_works(project):
    project.sim.data.insert("transaction", recordtype="salesorder", tranid="SO1")
    project.sim.data.insert("transaction", recordtype="invoice", tranid="INV1")
    project.configure('[exports.orders]\nrecord = "SalesOrder"\nmode = "Delta"\n')
    project.config_file.write_text(project.config_file.read_text(), encoding="utf-8-sig", newline="\r\n")

    assert [row["tranid"] for row in project.poll("orders")] == ["SO1"]


@pytest.mark.parametrize("command", ["run", "cat", "status"])
def test_state_of_another_account_is_refused(project, command):
    project.configure(EXPORT)
    project.run("customers")
    project.configure(EXPORT, account="1234567_SB1")
    result = project.cli(command, "customers")
    assert (result.exit_code, "belongs to account 1234567" in result.stderr) == (2, True)


def test_cat_with_nothing_published_prints_nothing(project):
    project.configure(EXPORT)
    project.cli("status")
    assert project.cat("customers") == project.cat("customers", "--current") == []
    assert project.cli("cat", "customers", "--run", "../x").exit_code == 2


def test_current_counts_from_the_latest_full_load(project):
    kept, dropped = (project.sim.data.insert("customer", entityid=name) for name in ("kept", "dropped"))
    project.configure(EXPORT)
    project.run("customers")
    project.sim.data.delete("customer", dropped)
    project.run("customers")

    assert [row["id"] for row in project.cat("customers")] == [kept, dropped, kept]
    assert [row["id"] for row in project.cat("customers", "--current")] == [kept]


def test_the_manifest_lists_exactly_the_published_files(project):
    project.sim.data.seed(customers=300, transactions=0)
    project.configure(EXPORT + "page_size = 10")
    manifest = project.manifest("customers", project.run("customers")["run"])

    root = project.state / "files"
    assert {root / file["path"] for file in manifest["files"]} == set((root / "customers" / "data").rglob("*.*"))
    for file in manifest["files"]:
        content = (root / file["path"]).read_bytes()
        assert (len(content), hashlib.sha256(content).hexdigest()) == (file["bytes"], file["sha256"])
        assert len(gzip.decompress(content).splitlines()) == file["rows"]
    assert manifest["rows"] == manifest["expected"] == len(project.sim.data.rows("customer"))
    assert list((project.state / "work").rglob("*.gz")) == []


def test_check_shows_the_next_triggers_in_the_exports_zone(project):
    project.configure(EXPORT + 'schedule = "cron(30 6 * * ? *)"\ntimezone = "Asia/Tokyo"')
    assert "06:30 JST" in project.cli("check").stdout
    assert [time[11:] for time in project.report("check")["exports"][0]["next_triggers"]] == ["21:30:00Z"] * 3


def test_text_from_the_file_is_never_an_escape_or_markup(project):
    project.configure(EXPORT)
    result = project.cli("run", "[red]\x1b[2J")
    assert "\x1b" not in result.output
    assert "[red]" in result.stderr


def test_the_demo_runs_with_no_set_up():
    result = CliRunner().invoke(app, ["demo"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    _, _, changed, unchanged, _, webhook, ledger = re.split(r"^\d\. ", result.stdout, flags=re.MULTILINE)
    rows, events = changed.split("As events:")
    assert sorted(re.findall(r"\b(upsert|delete)\b", rows)) == ["delete", "upsert"]
    assert sorted(re.findall(r"(\w+) +customer", events)) == ["deleted", "updated"]
    assert "2500.75" in rows
    assert (ledger.count("rows of 5 tables") == 2, "balances agree to the cent" in ledger) == (True, True)
    assert ("published 0 rows" in unchanged, "As events:" in unchanged) == (True, False)
    assert (webhook.count(": 202"), len(re.findall(r"updated +salesorder .* approve", webhook))) == (2, 1)


def test_simulate_serves_an_account_that_run_can_export(project, monkeypatch):
    project.configure(EXPORT)
    server = project.spawn("simulate", "--port", "0", "--customers", "30", "--transactions", "0")
    try:
        secret = server.stdout.readline().partition("=")[2].strip().strip("'")
        project.base_url = next(line for line in server.stderr if line.startswith("base_url")).split('"')[1]
        monkeypatch.setenv("NSEXPORT_CREDENTIALS", secret)
        project.configure(EXPORT)
        assert json.loads(project.cli("run", "customers", "--json").stdout)["rows"] == 30
    finally:
        server.kill()
        server.communicate()
