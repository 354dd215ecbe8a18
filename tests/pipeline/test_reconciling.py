from datetime import timedelta
from decimal import Decimal
from itertools import count

import pytest

from nsexport.simulator.faults import Outcome
from tests.support.cloud import Cloud, Fault
from tests.support.searches import COLUMNS, add_orders, add_search, search_export

DELTA = 'mode = "delta"\nto = ["files", "events"]\n'
CUSTOMERS = f'[exports.x]\nrecord = "customer"\ncolumns = ["entityid", "balance", "subsidiary"]\n{DELTA}'
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def add_customers(sim, ids, **values):
    sim.data.insert_many("customer", [{"id": id, "entityid": f"C{id}", "subsidiary": 1, **values} for id in ids])


def drift(sim, table, id, **values):
    """Changes a row, and leaves its timestamp."""
    [row] = sim.data.rows(table, id=id)
    sim.data.update(table, id, lastmodifieddate=row["lastmodifieddate"], **values)


def vanish(sim, ids, table="customer"):
    for id in ids:
        sim.data.delete(table, id, trace=False)


def load(project, tables, name="x"):
    """The rows then lie before the overlap, and before the day whose changes a first load announces."""
    project.configure(tables)
    return project.run(name, after=2 * DAY)


def reconcile(project, name="x"):
    project.sim.clock.advance(HOUR)
    report = project.report("run", name, "--reconcile")
    assert report["purpose"] == "reconcile"
    return sorted((row["_key"], row["_op"]) for row in project.cat(name, "--run", report["run"]))


def events(project, name="x"):
    return sorted((event["record_id"], event["change"]) for event in project.cat(name, "--events"))


def test_pass_publishes_only_what_differs_and_announces_what_was_missed(project, sim):
    add_customers(sim, [-2, *range(1, 31)])
    long_ago = sim.clock.now() + HOUR
    load(project, CUSTOMERS + "page_size = 4")
    drift(sim, "customer", 3, balance=Decimal("7.25"))
    sim.data.update("customer", 14, entityid="late", lastmodifieddate=long_ago)
    add_customers(sim, [40], lastmodifieddate=long_ago, datecreated=long_ago)
    vanish(sim, [-2, 25])
    assert project.poll("x", after=HOUR) == []

    assert reconcile(project) == [
        ("-2", "delete"),
        ("14", "upsert"),
        ("25", "delete"),
        ("3", "upsert"),
        ("40", "upsert"),
    ]
    assert events(project) == [("-2", "deleted"), ("14", "updated"), ("25", "deleted"), ("40", "created")]
    found = project.report("status", "x")["reconciled"]
    assert (found["compared"], found["published"], found["removed"]) == (30, 3, 2)
    assert "3 were missing or differed" in project.cli("status").stdout
    assert reconcile(project) == []


def test_change_that_a_pass_meets_before_a_poll_has_one_event(project, sim):
    add_customers(sim, range(1, 21))
    load(project, CUSTOMERS)
    sim.data.update("customer", 1, entityid="new")
    sim.data.delete("customer", 2)
    assert reconcile(project) == [("1", "upsert"), ("2", "delete")]
    assert project.poll("x") == []
    assert events(project) == [("1", "updated"), ("2", "deleted")]


def test_row_that_drifts_out_of_where_and_back_has_no_event(project, sim):
    add_customers(sim, range(1, 5), balance=1)
    load(project, CUSTOMERS + 'where = "balance > 0"')
    drift(sim, "customer", 1, balance=0)
    drift(sim, "customer", 2, balance=0)
    vanish(sim, [3])
    assert reconcile(project) == [("1", "delete"), ("2", "delete"), ("3", "delete")]
    drift(sim, "customer", 1, balance=2)
    assert reconcile(project) == [("1", "upsert")]
    assert events(project) == [("3", "deleted")]


@pytest.mark.parametrize("key", ['"entityid"', '["subsidiary", "id"]', '["id", "entityid"]'])
def test_query_is_reconciled_by_any_key(project, sim, key):
    for id in range(1, 41):
        add_customers(sim, [id], subsidiary=id // 10)
    query = "SELECT id, entityid, subsidiary, balance, lastmodifieddate FROM customer"
    load(
        project, f'[exports.x]\nquery = "{query}"\ndate_field = "lastmodifieddate"\nkey = {key}\npage_size = 3\n{DELTA}'
    )
    drift(sim, "customer", 20, balance=1)
    vanish(sim, [1, 9, 10, 11, 40])
    assert sorted(op for _, op in reconcile(project)) == ["delete"] * 5 + ["upsert"]
    assert {row["id"] for row in project.cat("x", "--current")} == {row["id"] for row in sim.data.rows("customer")}
    assert events(project) == []


@pytest.mark.parametrize(("api", "timestamp"), [("restlet", []), ("soap", ["lastmodifieddate"])])
def test_record_that_left_a_saved_search_is_removed(project, sim, api, timestamp):
    add_orders(sim, dict.fromkeys(range(1, 31), 2))
    add_search(sim, COLUMNS + timestamp)
    load(project, search_export(api, DELTA + 'page_size = 5\nreconcile = "10h"'), "orders")
    project.run("orders", after=HOUR)
    sim.data.delete("transaction", 17)
    sim.data.update("transactionline", 1, netamount=Decimal("1.5"))
    shares = [share for _ in range(9) for share in project.run("orders", after=HOUR)["reconciling"]]
    rows = [row for share in shares for row in project.cat("orders", "--run", share["run"])]
    assert sorted((row["id"], row["_op"]) for row in rows) == [(1, "upsert"), (1, "upsert"), (17, "delete")]
    assert events(project, "orders") == []


def test_polls_share_a_pass_among_them(project, sim):
    add_customers(sim, range(1, 61))
    load(project, CUSTOMERS + 'page_size = 1\nreconcile = "8h"')
    for id in (1, 30, 60):
        drift(sim, "customer", id, balance=1)
    shares = [share["rows"] for _ in range(8) for share in project.run("x", after=HOUR)["reconciling"]]
    assert sum(shares) == 3
    assert len(shares) >= 4
    assert project.report("status", "x")["reconciled"]["compared"] == 60


def test_off_reconciles_nothing(project, sim):
    add_customers(sim, [1])
    load(project, CUSTOMERS + 'reconcile = "Off"')
    assert project.run("x", after=30 * DAY)["reconciling"] == []


def test_nothing_is_removed_while_the_role_sees_less(project, sim):
    sim.data.insert_many("subsidiary", [{"id": 1, "name": "Home"}, {"id": 2, "name": "Abroad"}])
    add_customers(sim, range(1, 31))
    add_customers(sim, [31], subsidiary=2)
    load(project, CUSTOMERS)

    def lose_access_while_reading(call):
        if "ORDER BY customer.id" in (call.query or ""):
            sim.faults.hidden_subsidiaries = {2}

    sim.faults.intercept = lose_access_while_reading
    result = project.cli("run", "x", "--reconcile")
    assert (result.exit_code, "Abroad" in result.stderr) == (1, True)
    assert len(project.cat("x", "--current")) == 31


def test_removing_over_a_tenth_waits_for_a_person_while_polls_go_on(project, sim):
    add_customers(sim, range(1, 101))
    load(project, CUSTOMERS + 'page_size = 2\nreconcile = "8h"')
    vanish(sim, range(1, 100, 8))
    for _ in range(2):
        sim.data.update("customer", 2, entityid=f"at {sim.clock.now()}")
        assert "--accept-removals" in project.fail("x", after=2 * HOUR)
        current = project.cat("x", "--current")
        assert len(current) == 100
        assert sim.data.rows("customer", id=2)[0]["entityid"] in {row["entityid"] for row in current}
    project.cli("cancel", "x", "--yes")
    assert project.report("status", "x")["health"] == "failed"
    assert "over a tenth" in project.cli("errors").stdout

    assert project.report("run", "x", "--accept-removals")["rows"] == 13
    assert project.report("status", "x")["health"] == "ok"
    assert sum(change == "deleted" for _, change in events(project)) == 13


def test_pass_that_was_asked_for_and_failed_is_tried_again_by_the_next_poll(project, sim):
    add_customers(sim, range(1, 21))
    load(project, CUSTOMERS)
    gone = [row for row in sim.data.rows("customer") if row["id"] > 10]
    vanish(sim, range(11, 21))
    assert project.cli("run", "x", "--reconcile").exit_code == 1
    assert "over a tenth" in project.fail("x")
    sim.data.insert_many("customer", gone)
    assert [share["rows"] for share in project.run("x")["reconciling"]] == [0]
    assert project.report("status", "x")["health"] == "ok"


def test_failure_to_reconcile_ends_with_the_mode_delta(project, sim):
    add_customers(sim, range(1, 21))
    load(project, CUSTOMERS)
    vanish(sim, range(11, 21))
    assert project.cli("run", "x", "--reconcile").exit_code == 1
    load(project, CUSTOMERS.replace('"delta"', '"all"'))
    assert project.report("status", "x")["health"] == "ok"


def test_changes_that_a_person_skipped_come_with_no_events(project, sim):
    add_customers(sim, [1, 2])
    load(project, CUSTOMERS)
    sim.data.update("customer", 1, entityid="mass update")
    sim.clock.advance(HOUR)
    project.report("watermark", "x", "--set", sim.clock.now().isoformat(), "--yes")
    project.run("x")
    assert reconcile(project) == [("1", "upsert")]
    assert events(project) == []


def test_rows_that_were_backfilled_from_before_the_start_date_stay(project, sim):
    add_customers(sim, [1, 9])
    sim.data.delete("customer", 9)
    sim.clock.advance(2 * DAY)
    add_customers(sim, [2, 3])
    load(project, CUSTOMERS + "start_date = 2026-03-04")
    project.report("run", "x", "--from", "2026-03-01", "--to", "2026-03-03")
    vanish(sim, [3])
    assert reconcile(project) == [("3", "delete")]


def test_start_date_leaves_no_published_row_out(project, sim):
    add_customers(sim, [1])
    add_customers(sim, [2, 3], lastmodifieddate=None)
    sim.clock.advance(2 * DAY)
    add_customers(sim, [4])
    load(project, CUSTOMERS + "start_date = 2026-03-04")
    project.report("run", "x", "--from", "2026-03-01", "--to", "2026-03-03")
    drift(sim, "customer", 2, balance=1)
    vanish(sim, [1, 3])
    assert reconcile(project) == [("1", "delete"), ("2", "upsert"), ("3", "delete")]


def test_drift_that_a_backfill_published_is_not_published_again(project, sim):
    add_customers(sim, [1])
    load(project, CUSTOMERS)
    drift(sim, "customer", 1, balance=1)
    project.report("run", "x", "--from", "2026-03-01")
    assert reconcile(project) == []


def test_full_load_that_nobody_asked_for_removes_no_more_than_a_pass(project, sim):
    add_customers(sim, range(1, 41))
    load(project, '[exports.x]\nrecord = "customer"\nmode = "delta"\nto = "table"')
    vanish(sim, range(11, 41))
    sim.data.add_custom_field("customer", "custentity_seats", "Integer Number")
    sim.data.update("customer", 1, custentity_seats=3)
    assert "30 of the 40" in project.fail("x")
    assert project.report("run", "x", "--accept-removals")["rows"] == 10


def test_first_share_stops_for_rows_that_a_later_one_would_remove(project, sim):
    add_customers(sim, range(1, 61))
    load(project, CUSTOMERS + 'page_size = 1\nreconcile = "8h"')
    vanish(sim, range(51, 61))
    assert "10 of the 60" in project.fail("x", after=HOUR)


def test_new_column_of_a_table_turns_the_pass_into_a_full_load(project, sim):
    add_customers(sim, [1])
    load(project, '[exports.x]\nrecord = "customer"\nmode = "delta"\nto = "table"')
    sim.data.add_custom_field("customer", "custentity_seats", "Integer Number")
    drift(sim, "customer", 1, custentity_seats=3)
    [share] = project.run("x", after=7 * DAY)["reconciling"]
    assert share["purpose"] is None
    assert project.cat("x")[0]["custentity_seats"] == 3


@pytest.fixture
def cloud(sim):
    with sim.serve() as base_url:
        yield Cloud(sim, base_url)


def owe_a_pass(cloud):
    add_customers(cloud.sim, range(1, 31))
    cloud.clock.advance(2 * DAY)
    cloud.deploy(CUSTOMERS + "page_size = 5")
    cloud.run("x")
    drift(cloud.sim, "customer", 1, balance=1)
    vanish(cloud.sim, [2, 30])
    cloud.clock.advance(7 * DAY)
    cloud.run("x")


def test_share_that_keeps_dying_publishes_each_difference_once(cloud):
    owe_a_pass(cloud)
    writes = count()
    cloud.intercept = lambda call: Fault.DIE_AFTER if call.name.endswith(".put") and next(writes) % 29 == 11 else None
    for _ in range(5):
        cloud.run("x")
    published = sorted((row["id"], row["_op"]) for row in cloud.rows("x")[30:])
    assert published == [(1, "upsert"), (2, "delete"), (30, "delete")]


def test_share_that_keeps_failing_holds_back_no_poll(cloud, sim):
    def fail_pages_of_no_window(call):
        query = call.query or ""
        return Outcome.SERVER_ERROR if query.endswith("ORDER BY customer.id") and "TO_DATE" not in query else None

    owe_a_pass(cloud)
    sim.faults.intercept = fail_pages_of_no_window
    cloud.sweep()
    cloud.settle()
    assert (cloud.state("x").run.purpose, cloud.state("x").run.status) == ("reconcile", "failed")
    sim.data.update("customer", 5, entityid="new")
    assert cloud.run("x").rows == 1
    assert cloud.state("x").is_failing
