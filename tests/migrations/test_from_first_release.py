"""The present code carries on from state that the first release wrote. make_fixtures.py tells how that was made."""

import json
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.migrations.account import AMOUNT, CUSTOMER, DAY, EXPORTS
from tests.operations.test_verify import CLEAN, verify
from tests.support.recipes import DOCUMENTED, OVER_ALL_FILES, select

LINE_AS_RELEASED = {"expectedshipdate": "2/3/2026", "quantitybilled": "1.250000055E7", "isclosed": "F"}
TYPED_LINE = {"expectedshipdate": "2026-03-02", "quantitybilled": "12500000.55", "isclosed": False}
TYPED_CUSTOMER = CUSTOMER | {
    "firstorderdate": "2026-03-02",
    "balancesearch": "12500000.55",
    "dateclosed": "2026-01-06T16:40:17Z",
}
LINES = [11, 12, 21, 22, 31, 32]
DELTAS = ["lines", "transactions", "orders", "json_lines", "named"]


def picked(rows, names):
    return [{name: row[name] for name in names} for row in rows]


def events(project, name, run):
    return sorted((one["change"], one["record_id"]) for one in project.cat(name, "--events", "--run", run["run"]))


def current_keys(project, name):
    return sorted(int(row["_key"]) for row in project.cat(name, "--current"))


def published_files(project):
    return {path: path.read_bytes() for path in (project.state / "files").rglob("*") if path.is_file()}


def run_once(project):
    run = project.report("run", "once", "--write-back")
    return project.manifest("once", run["run"]), project.cat("once", "--run", run["run"])


@pytest.mark.parametrize("name", EXPORTS)
def test_one_ordinary_run_succeeds_and_the_history_stays_as_it_was(project, sim, upgrade, name):
    upgrade(name)
    before = published_files(project)
    history = [json.loads(line) for line in (project.folder / "cat.jsonl").read_text().splitlines()]
    assert project.report("status", name)["last_run"]["rounded"] == 0
    sim.data.insert("customer", id=5, **CUSTOMER)
    sim.clock.advance(timedelta(seconds=1))

    run = project.report("run", name, "--write-back")
    assert (run["status"], run["problems"]) == ("succeeded", 0)
    assert before.items() <= published_files(project).items()
    assert project.cat(name) == history + project.cat(name, "--run", run["run"])


@pytest.mark.parametrize("name", DELTAS)
def test_no_event_is_sent_for_a_record_that_did_not_change(project, upgrade, name):
    upgrade(name)
    # A record that was saved within the overlap may have changed late, and hashes of other types cannot tell.
    retyped = {"lines": ["11", "12"], **{name: ["1"] for name in ("orders", "transactions", "json_lines")}}
    in_doubt = [("updated", key) for key in retyped.get(name, [])]
    assert events(project, name, project.run(name)) == in_doubt
    assert project.poll(name) == []
    assert current_keys(project, name) == (LINES if name == "lines" else [1, 2, 3])
    assert verify(project, name=name) == CLEAN


def test_lines_get_their_true_types_and_both_duckdb_queries_read_them(project, upgrade):
    upgrade("lines")
    assert picked(project.cat("lines", "--current"), TYPED_LINE) == [LINE_AS_RELEASED] * 6
    project.run("lines")

    assert picked(project.cat("lines", "--current"), TYPED_LINE) == [TYPED_LINE] * 6
    assert select(project, "lines", DOCUMENTED, ", ".join(TYPED_LINE)) == [(DAY, AMOUNT, False)] * 6
    assert select(project, "lines", OVER_ALL_FILES, "uniquekey, expectedshipdate") == [
        (key, "2026-03-02") for key in LINES
    ]


def test_lines_that_changed_since_the_last_old_poll_get_their_events_once(project, sim, upgrade):
    upgrade("lines")
    sim.data.delete("transactionline", 22)
    sim.data.update("transaction", 2)
    sim.data.delete("transaction", 3)
    sim.data.update("transactionline", 12, quantitybilled=Decimal(1))

    sent = events(project, "lines", project.run("lines"))
    assert [key for change, key in sent if change == "deleted"] == ["22", "31", "32"]
    # The hashes of the old index tell nothing, so the siblings of a changed line may get an event too.
    assert {"12"} <= {key for change, key in sent if change != "deleted"} <= {"11", "12", "21"}
    assert (current_keys(project, "lines"), project.poll("lines")) == ([11, 12, 21], [])


@pytest.mark.parametrize("name", ["transactions", "orders"])
def test_total_that_was_published_as_null_gets_its_value_in_every_row(project, upgrade, name):
    upgrade(name)
    assert [row["total"] for row in project.cat(name, "--current")] == [None] * 3
    project.run(name)

    assert [row["total"] for row in project.cat(name, "--current")] == ["12500000.55"] * 3
    for recipe in (DOCUMENTED, OVER_ALL_FILES):
        assert select(project, name, recipe, "total") == [(AMOUNT,)] * 3


@pytest.mark.parametrize("name", ["snapshot", "json_lines"])
def test_customers_get_their_true_types(project, upgrade, name):
    upgrade(name)
    assert {row["firstorderdate"] for row in project.cat(name, "--current")} == {"2/3/2026"}
    project.run(name)
    assert picked(project.cat(name, "--current"), CUSTOMER) == [TYPED_CUSTOMER] * 3


def test_both_duckdb_queries_read_a_snapshot(project, upgrade):
    upgrade("snapshot")
    project.run("snapshot")
    columns = "firstorderdate, balancesearch, oncredithold, reminderdays"
    assert select(project, "snapshot", DOCUMENTED, columns) == [(DAY, AMOUNT, True, 7)] * 3
    assert select(project, "snapshot", OVER_ALL_FILES, "id, firstorderdate") == [(id, "2026-03-02") for id in (1, 2, 3)]


def test_log_keeps_its_strings_and_repeats_no_record(project, sim, upgrade):
    upgrade("once")
    sim.data.insert("customer", id=5, **CUSTOMER)
    manifest, rows = run_once(project)

    assert picked(rows, ["id", *CUSTOMER]) == [TYPED_CUSTOMER | {"id": 5, "oncredithold": "T", "reminderdays": "7"}]
    assert {column["type"] for column in manifest["columns"] if column["name"] in CUSTOMER} == {"text"}
    for recipe in (DOCUMENTED, OVER_ALL_FILES):
        found = select(project, "once", recipe, "firstorderdate, oncredithold", is_log=True)
        assert found == [("2/3/2026", "T")] * 4 + [("2026-03-02", "T")]
    assert run_once(project)[1] == []


@pytest.mark.parametrize("polls_before", [0, 1])
def test_delta_whose_types_stay_does_not_reload_and_follows_a_deletion_once(project, sim, upgrade, polls_before):
    upgrade("named")
    runs = [project.run("named") for _ in range(polls_before)]
    sim.data.delete("customer", 2)
    runs += [project.run("named", after=timedelta(minutes=minutes)) for minutes in (1, 1, 60, 24 * 60)]

    assert [project.manifest("named", run["run"])["full_load"] for run in runs] == [False] * len(runs)
    rows = [row for run in runs for row in project.cat("named", "--run", run["run"])]
    assert [(row["id"], row["_op"]) for row in rows] == [(2, "delete")]
    assert [event for run in runs for event in events(project, "named", run)] == [("deleted", "2")]
    assert current_keys(project, "named") == [1, 3]
