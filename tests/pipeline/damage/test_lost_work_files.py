from datetime import timedelta

import pytest

from nsexport.model.errors import NsexportError
from nsexport.operations.cancel_run import cancel_run
from nsexport.operations.start_run import retry_run, start_full_load
from tests.support.cloud import Fault
from tests.support.customers import add_customers
from tests.support.damage import (
    emptied,
    failing_to_write,
    harm_blob,
    harm_file,
    missing,
    replacing,
    truncated,
    without_last_line,
)
from tests.support.searches import add_orders
from tests.support.webhooks import ORDERS, save

BOTH = 'to = ["files", "events"]\nmax_tries = 1\n'
CUSTOMERS = '[exports.x]\nrecord = "customer"\ncolumns = ["entityid"]\nmode = "delta"\n' + BOTH
PARQUET = CUSTOMERS + 'format = "parquet"\n'
LINES = '[exports.x]\nrecord = "transactionline"\nmode = "delta"\ncolumns = ["id"]\n' + BOTH
ONCE = '[exports.x]\nrecord = "salesorder"\ncolumns = ["tranid"]\nmode = "once"\nexported_field = "custbody_x"\n' + BOTH
HOUR = timedelta(hours=1)
CHANGES = [("created", "4"), ("deleted", "2"), ("updated", "1")]


def reads(suffix):
    return lambda call: call.name == "blobs.open" and call.args[0].endswith(suffix)


def load_and_change(cloud, tables=CUSTOMERS):
    add_customers(cloud.sim, [1, 2, 3])
    cloud.deploy(tables)
    cloud.clock.advance(HOUR)
    first = cloud.run("x")
    cloud.bus.events.clear()
    cloud.clock.advance(HOUR)
    change(cloud.sim)
    cloud.clock.advance(HOUR)
    return first


def change(sim):
    sim.data.update("customer", 1, entityid="New")
    sim.data.delete("customer", 2)
    add_customers(sim, [4])


def announced(cloud):
    return sorted((event["change"], event["record_id"]) for event in cloud.events("x"))


def run_while_the_bus_is_down(cloud, start):
    cloud.intercept = lambda call: Fault.FAIL if call.name == "bus.put" else None
    start()
    cloud.intercept = lambda call: None


@pytest.mark.parametrize(
    ("tables", "part", "harm"),
    [
        (CUSTOMERS, ".jsonl.gz", truncated),
        (CUSTOMERS, ".jsonl.gz", without_last_line),
        (CUSTOMERS, ".jsonl.gz", missing),
        (CUSTOMERS, ".events.gz", emptied),
        (CUSTOMERS, ".events.gz", without_last_line),
        (CUSTOMERS, "commit.json", missing),
        (PARQUET, ".parquet", truncated),
    ],
    ids=lambda value: {CUSTOMERS: "jsonl", PARQUET: "parquet"}.get(value),
)
def test_commit_that_lost_a_file_publishes_nothing_and_the_next_poll_has_its_changes(cloud, tables, part, harm):
    first = load_and_change(cloud, tables)
    # The sweep must spare the files that the earlier bookmark needs.
    cloud.once(reads("commit.json"), lambda: cloud.sweep() or harm_blob(cloud, part, harm))

    failed = cloud.run("x")
    assert (failed.status, part in (failed.error or "")) == ("failed", True)
    assert (cloud.state("x").bookmark.watermark, len(cloud.manifests("x")), announced(cloud)) == (
        first.watermark,
        1,
        [],
    )

    assert cloud.run("x").status == "succeeded"
    assert [(one.full_load, one.rows) for one in cloud.manifests("x")] == [(True, 3), (False, 3)]
    assert announced(cloud) == CHANGES


@pytest.mark.parametrize(
    ("tables", "part", "harm"),
    [
        (PARQUET, ".arrows", replacing(b"Name-", b"Fake-")),
        (CUSTOMERS, "slices.json", replacing(b'"rows":1', b'"rows":7')),
    ],
    ids=["piece", "slice list"],
)
def test_file_that_was_altered_before_the_commit_is_not_used(cloud, tables, part, harm):
    add_customers(cloud.sim, [1])
    cloud.deploy(tables)
    cloud.once(reads("slices.json"), lambda: harm_blob(cloud, part, harm))
    assert (cloud.run("x").status, cloud.rows("x")) == ("failed", [])
    assert (cloud.run("x").status, [row["entityid"] for row in cloud.rows("x")]) == ("succeeded", ["Name-1"])


def test_lost_rejections_fail_the_run_and_are_found_again(cloud):
    add_customers(cloud.sim, [1, 2, 3])
    cloud.sim.data.update("customer", 1, creditlimit=1234)
    columns = '["creditlimit"]\ncolumn_types = { creditlimit = "decimal(3,1)" }\nmax_rejected = 1'
    cloud.deploy(PARQUET.replace('["entityid"]', columns))
    cloud.once(reads(".rejections.gz"), lambda: harm_blob(cloud, ".rejections.gz", emptied))
    assert "rejections.gz is damaged" in (cloud.run("x").error or "")
    assert ((run := cloud.run("x")).status, run.problems) == ("succeeded", 1)


@pytest.mark.parametrize("way_out", ["restore", "cancel"])
def test_events_lost_after_the_files_are_out_wait_for_a_person_and_are_then_sent(cloud, way_out):
    load_and_change(cloud)
    run_while_the_bus_is_down(cloud, lambda: cloud.run("x"))
    backup = dict(cloud.blobs.files)
    harm_blob(cloud, ".events.gz", missing)
    failed = cloud.run("x")
    assert (cloud.run("x").id, "nsexport cancel x" in failed.error) == (failed.id, True)

    if way_out == "restore":
        cloud.blobs.files |= backup
        retry_run(cloud.runtime, "x")
        cloud.settle()
    else:
        cancel_run(cloud.runtime, failed, "ops")
        assert cloud.run("x").status == "succeeded"
    assert (announced(cloud), cloud.state("x").failing) == (CHANGES, False)


def test_commit_of_the_first_release_is_given_up_for_a_full_load_with_the_same_events(cloud):
    load_and_change(cloud)
    cloud.intercept = lambda call: Fault.FAIL if call.name == "blobs.copy" else None
    cloud.run("x")
    cloud.intercept = lambda call: None
    cloud.runtime.update_state("x", lambda state: setattr(state.run, "bookmark_before", None))
    harm_blob(cloud, ".jsonl.gz", missing)
    cloud.clock.advance(timedelta(days=3))
    assert "An earlier release" in cloud.run("x").error

    start_full_load(cloud.runtime, "x")
    cloud.settle()
    assert cloud.manifests("x")[-1].full_load
    assert {"1", "2", "4"} <= {record for _, record in announced(cloud)}


def test_repair_that_publishes_nothing_leaves_its_problem_open(project, sim):
    add_customers(sim, [1, 2, 3])
    transform = project.folder / "shape.py"
    transform.write_text("def shape(row):\n    return row | {'n': 1 // (row['id'] - 1)}\n")
    project.configure(CUSTOMERS + 'transform = "shape.py:shape"\nmax_rejected = 1')
    project.run("x")
    transform.write_text("def shape(row):\n    return row\n")
    with failing_to_write("/data/"):
        assert project.cli("retry", "x").exit_code == 1
    harm_file(project.state / "work", "*.jsonl.gz", missing)

    assert project.cli("retry", "x").exit_code == 1
    project.report("retry", "x")
    assert sorted(row["id"] for row in project.cat("x", "--current")) == [1, 2, 3]


@pytest.mark.parametrize(
    ("stop_at", "pattern", "harm"),
    [
        ("commit.json", "*plan.json", truncated),
        ("commit.json", "*slices.json", missing),
        ("/data/", "*commit.json", truncated),
        ("/data/", "*.jsonl.gz", missing),
        (None, "*keys.json.gz", truncated),
        (None, "*schema.json", emptied),
        (None, "*.shard.json.gz", truncated),
    ],
)
def test_one_full_load_gets_past_any_lost_work_file(project, sim, stop_at, pattern, harm):
    add_customers(sim, [1, 2, 3])
    project.configure(CUSTOMERS + 'where = "id > 0"')
    project.run("x")
    change(sim)
    if stop_at:
        with failing_to_write(stop_at):
            project.fail("x")
    harm_file(project.state / "work", pattern, harm)

    sim.clock.advance(timedelta(seconds=1))
    project.report("run", "x", "--full")
    assert {row["id"]: row["entityid"] for row in project.cat("x", "--current")} == {1: "New", 3: "Name-3", 4: "Name-4"}
    assert project.report("status", "x")["last_run"]["status"] == "succeeded"


def test_full_load_replaces_a_damaged_list_of_parquet_types(cloud):
    load_and_change(cloud, PARQUET)
    harm_blob(cloud, "parquet-types", truncated)
    assert "--full" in cloud.run("x").error
    start_full_load(cloud.runtime, "x")
    cloud.settle()
    assert (cloud.state("x").run.rows, cloud.run("x").status) == (4, "succeeded")


@pytest.mark.parametrize(("part", "harm"), [(".shard.json.gz", missing), ("keys.json.gz", truncated)])
def test_lost_index_of_lines_brings_a_full_load_and_a_problem_for_the_deletions(cloud, sim, part, harm):
    add_orders(sim, {1: 2})
    cloud.deploy(LINES)
    cloud.run("x")
    cloud.sweep()
    harm_blob(cloud, part, harm)
    sim.data.delete("transactionline", 2)
    sim.data.update("transaction", 1, memo="saved")

    if (run := cloud.run("x")).status == "failed":
        run = cloud.run("x")
    assert (run.status, run.rows, run.problems, cloud.manifests("x")[-1].full_load) == ("succeeded", 1, 1, True)


def test_lost_schema_cache_costs_a_delta_of_lines_no_event(cloud, sim):
    add_orders(sim, {1: 2})
    cloud.deploy(LINES)
    cloud.clock.advance(HOUR)
    cloud.run("x")
    cloud.bus.events.clear()
    harm_blob(cloud, "schema.json", missing)
    sim.data.delete("transactionline", 2)
    sim.data.update("transaction", 1, memo="saved")
    assert (cloud.run("x").problems, ("deleted", "2") in announced(cloud)) == (0, True)


@pytest.fixture
def once(cloud, sim):
    sim.data.add_custom_field("transaction", "custbody_x", "Check Box")
    add_orders(sim, {1: 1, 2: 1})
    cloud.deploy(ONCE)
    return cloud


def exported_and_ticked(cloud):
    ticked = [row["id"] for row in cloud.sim.data.rows("transaction") if row["custbody_x"]]
    return sorted(row["id"] for row in cloud.rows("x")), ticked


@pytest.mark.parametrize("part", [".jsonl.gz", "ticks-0.json"])
def test_once_ticks_nothing_that_it_could_not_publish(once, part):
    once.once(reads("commit.json"), lambda: harm_blob(once, part, missing))
    assert (f"{part} is missing" in once.run("x").error, exported_and_ticked(once)) == (True, ([], []))
    assert (once.run("x").status, exported_and_ticked(once)) == ("succeeded", ([1, 2], [1, 2]))


def test_once_that_loses_its_commit_after_publishing_leaves_the_write_backs_to_the_next_run(once):
    once.once(lambda call: call.name == "bus.put", lambda: harm_blob(once, "commit.json", missing))
    assert (once.run("x").status, exported_and_ticked(once)) == ("failed", ([1, 2], []))
    assert (once.run("x").status, exported_and_ticked(once)) == ("succeeded", ([1, 2], [1, 2]))


def test_once_that_loses_its_schema_cache_exports_nothing_twice(once, sim):
    sim.faults.locked_records = {("transaction", 2)}
    assert once.run("x").problems == 1
    harm_blob(once, "schema.json", missing)
    assert (once.run("x").status, exported_and_ticked(once)) == ("succeeded", ([1, 2], [1]))


def test_once_that_loses_its_unticked_list_stops_until_a_person_gives_the_list_up(once, sim):
    sim.faults.locked_records = {("transaction", 2)}
    once.run("x")
    harm_blob(once, "unticked.json", missing)
    sim.faults.locked_records = set()
    assert "nsexport run x --full" in (once.run("x").error or "")
    assert exported_and_ticked(once) == ([1, 2], [1])

    sim.data.update("transaction", 2, custbody_x=True)
    start_full_load(once.runtime, "x")
    once.settle()
    assert (once.state("x").run.status, exported_and_ticked(once)) == ("succeeded", ([1, 2], [1, 2]))
    assert not once.state("x").full_load_owed
    with pytest.raises(NsexportError, match="no full load"):
        start_full_load(once.runtime, "x")


def test_listener_keeps_the_saves_of_a_run_that_lost_its_file_and_publishes_them_once(cloud):
    cloud.deploy(ORDERS)
    cloud.once(reads("commit.json"), lambda: harm_blob(cloud, ".jsonl.gz", truncated))
    cloud.post("first", save(901))
    cloud.settle(until=lambda: (run := cloud.state("orders").run) and not run.is_active)
    assert cloud.state("orders").run.status == "failed"

    cloud.post("second", save(902))
    cloud.settle(until=lambda: cloud.state("orders").run.status == "succeeded")
    assert [row["_key"] for row in cloud.rows("orders")] == ["901", "902"]
    assert [event["record_id"] for event in cloud.events("orders")] == ["901", "902"]
