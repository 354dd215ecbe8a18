import json

import pytest

from nsexport.config.table_sets import TABLE_SETS
from nsexport.operations.doctor.access import access_to

FINANCE = '[syncs.ledger]\ntables = ["finance"]\n'


def only(*tables, named=()):
    """These tables of a set, and others by name."""
    left_out = [table for table in TABLE_SETS["finance"] if table not in (*tables, *named)]
    return f"[syncs.ledger]\ntables = {json.dumps(['finance', *named])}\nexclude = {json.dumps(left_out)}\n"


def examine(project):
    """The exit status, and what each check with a cause is about."""
    result = project.cli("doctor", "--json")
    return result.exit_code, [
        (check["status"], check["cause"], [one["table"] for one in check["tables"]] or check["name"])
        for check in json.loads(result.stdout)["checks"]
        if check["cause"]
    ]


def test_a_sync_is_a_few_checks_at_about_a_request_a_table_and_absent_tables_fail_nothing(project, sim):
    project.configure(FINANCE)
    sim.faults.barred_tables = {"budgets", "budgetsmachine"}
    result = project.cli("doctor")
    assert result.exit_code == 0, result.stdout
    subjects = [line.split(":")[0].split() for line in result.stdout.splitlines() if line[0] != " "]
    assert [(words[0], words[2]) for words in subjects if words[1].endswith(",")] == [
        *(("ok", "tables"), ("note", "absent"), ("warning", "rows"), ("ok", "deletions"), ("ok", "stamps"))
    ]
    assert 'budgets, budgetsmachine: View on "Set Up Budgets" (Transactions), and the feature Acc' in result.stdout
    assert len(sim.traffic.requests) <= len(TABLE_SETS["finance"]) + 15


def test_each_table_of_a_set_has_a_named_permission():
    assert [table for tables in TABLE_SETS.values() for table in tables if '"' not in access_to(table).permission] == []


def test_a_refused_table_fails_the_check_if_the_file_names_it_or_a_run_has_read_it(project, sim):
    project.configure(only("customer", "subsidiary", "job", named=["vendor"]))
    project.run("customer")
    sim.faults.barred_tables = {"customer", "vendor", "job"}
    assert examine(project) == (
        1,
        [("failed", "table_refused", ["customer", "vendor"]), ("note", "table_absent", ["job"])],
    )


def test_a_table_without_rows_is_a_warning_unless_it_had_some(project, sim):
    project.configure(only("customer", "subsidiary", "transaction", "job") + "overrides.job.allow_empty = true")
    project.run("customer")
    sim.faults.hidden_tables = {"customer", "transaction"}
    assert examine(project) == (
        1,
        [("failed", "table_empty", ["customer"]), ("warning", "table_empty", ["transaction"])],
    )


@pytest.mark.parametrize(
    ("override", "faults", "cause", "name"),
    [
        ('overrides.customer.where = "emial IS NULL"', {}, "query_refused", "customer"),
        ("", {"poisoned_columns": {"customer.email"}}, "column_poisoned", "customer"),
        ("", {"barred_tables": {"deletedrecord"}}, "deletions_refused", "ledger"),
        ("", {"barred_tables": {"transaction"}}, "table_refused", ["transaction"]),
    ],
)
def test_what_would_fail_a_run_of_a_sync_is_named_once(project, sim, override, faults, cause, name):
    project.configure(only("customer", "transaction") + override)
    for fault, value in faults.items():
        setattr(sim.faults, fault, value)
    status, findings = examine(project)
    assert (status, [one for one in findings if one[0] == "failed"]) == (1, [("failed", cause, name)])
