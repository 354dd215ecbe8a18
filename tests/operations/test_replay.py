from datetime import UTC, datetime, timedelta

import pytest

from nsexport.operations.read_events import stored_events
from tests.support.cloud import Cloud
from tests.support.searches import add_orders, add_search, search_export

CUSTOMERS = '[exports.x]\nrecord = "customer"\ncolumns = ["entityid"]\nmode = "delta"\nto = "events"\n'
HOUR = timedelta(hours=1)


def test_replay_asks_and_sends_the_period_again_unchanged(project, sim):
    project.configure(CUSTOMERS)
    sim.data.insert_many("customer", [{"id": 1}, {"id": 2}])
    project.run("x")
    between = datetime.now(UTC).isoformat()
    sim.data.update("customer", 1, entityid="edited")
    sim.data.delete("customer", 2)
    project.run("x")
    first = project.cat("x", "--events")

    declined = project.cli("replay", "x", "--from", between, stdin="n\n")
    assert ("2 events will be sent again" in declined.stderr, project.cat("x", "--events")) == (True, first)
    assert project.report("replay", "x", "--from", between, "--yes")["events"] == 2
    assert project.report("replay", "x", "--from", "2020-01-01", "--to", between, "--yes")["events"] == 2
    assert project.cat("x", "--events") == [*first, *first[2:], *first[:2]]


def test_without_retry_data_nothing_is_stored_and_replay_says_so(project, sim):
    project.configure(CUSTOMERS + "keep_retry_data = false")
    sim.data.insert("customer", id=1)
    project.run("x")
    result = project.cli("replay", "x", "--from", "2020-01-01", "--yes")
    assert (result.exit_code, "keep_retry_data = false" in result.stderr) == (2, True)
    assert list(project.state.rglob("sent/*")) == []


def test_stack_stores_events_for_keep(sim):
    sim.data.insert("customer", id=1)
    with sim.serve() as base_url:
        cloud = Cloud(sim, base_url)
        cloud.deploy(CUSTOMERS + 'keep = "3d"')
        cloud.run("x")
    for days, sent in ((2, cloud.bus.events[:1]), (2, [])):
        cloud.clock.advance(timedelta(days=days))
        cloud.sweep()
        assert list(stored_events(cloud.runtime, "x", None)) == sent
    assert list(cloud.blobs.keys(".work/x/sent/")) == []


def rewind(project, name, to):
    """Returns the events before, and those that moving the watermark back sends."""
    first = project.cat(name, "--events")
    project.report("watermark", name, "--set", to.isoformat(), "--yes")
    project.run(name, after=HOUR)
    sent = project.cat(name, "--events")
    return [
        sorted((one["record_id"], one["change"], one["id"]) for one in part) for part in (first, sent[len(first) :])
    ]


@pytest.mark.parametrize("where", ["", "where = \"isinactive = 'F'\""])
def test_moving_the_watermark_back_sends_each_change_as_it_was(project, sim, where):
    project.configure(CUSTOMERS + where)
    sim.data.insert_many("customer", [{"id": id, "isinactive": id == 5} for id in (1, 2, 5)])
    project.run("x", after=48 * HOUR)
    sim.clock.advance(HOUR)
    start = sim.clock.now()
    sim.data.insert("customer", id=3, isinactive=False)
    sim.data.update("customer", 1, entityid="edited")
    sim.data.delete("customer", 2)
    sim.data.delete("customer", 5)
    project.run("x")
    for _ in range(2):
        sim.data.update("customer", 1, entityid="edited", lastmodifieddate=start)
        project.run("x", after=48 * HOUR)
    first, again = rewind(project, "x", start)
    assert {change for _, change, _ in first} == {"created", "updated", "deleted"}
    assert again == first


def test_moving_the_watermark_back_keeps_a_creation_that_only_its_key_shows(project, sim):
    project.configure('[exports.x]\nrecord = "department"\nmode = "delta"\nto = "events"')
    sim.data.insert("department", name="Sales")
    project.run("x", after=48 * HOUR)
    start = sim.clock.now()
    sim.data.insert("department", name="Legal")
    project.run("x")
    first, again = rewind(project, "x", start)
    assert (again, first[0][1]) == (first, "created")


def test_moving_the_watermark_back_keeps_an_update_an_update(project, sim):
    project.configure(CUSTOMERS)
    start = sim.clock.now()
    sim.data.insert("customer", id=1)
    project.run("x")
    sim.data.update("customer", 1, entityid="edited")
    project.run("x")
    first, again = rewind(project, "x", start)
    assert again == first[1:]


@pytest.mark.parametrize("api", ["restlet", "soap"])
def test_moving_the_watermark_back_sends_a_searchs_new_records_again(project, sim, api):
    add_search(sim)
    add_orders(sim, {1: 1})
    project.configure(search_export(api, 'mode = "delta"\nto = "events"\non = "created"'))
    project.run("orders", after=48 * HOUR)
    sim.clock.advance(HOUR)
    start = sim.clock.now()
    add_orders(sim, {2: 1})
    sim.data.update("transaction", 1, memo="only edited")
    project.run("orders")
    project.run("orders", after=HOUR)
    first, again = rewind(project, "orders", start)
    assert [one[:2] for one in again] == [one[:2] for one in first] == [("2", "created")]
