"""What a page says is true, and an action does what its question said, in states that are seldom met."""

from datetime import timedelta

import pytest

from nsexport.model.problems import Problem
from nsexport.operations.backfill import start_backfill
from nsexport.operations.verdicts import note_verdict
from nsexport.pipeline.problems import store_problem
from tests.console.orders import ORDERS, drain
from tests.console.test_pages import CUSTOMERS, OPS


@pytest.fixture
def operator(cloud):
    return cloud.visitor(OPS)


def press(operator, path):
    return operator.post(path, operator.get("/problems/settled").forms[0].fields)


def test_neither_a_pause_nor_a_cancelled_first_run_passes_for_health(cloud, sim, operator):
    cloud.deploy(CUSTOMERS)
    sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    cloud.sweep()
    assert "does not know the table" in press(operator, "/exports/customers/pause").text
    assert "1 thing needs attention" in operator.get("/").text
    press(operator, "/exports/customers/resume")
    operator.submit(press(operator, "/exports/customers/cancel"))
    overview = operator.get("/").text
    assert ("All is well" in overview, "1 cancelled before any data" in overview) == (False, True)


def test_only_what_can_be_resolved_is_counted_and_failed_reconciling_is_retried(cloud, sim, operator):
    cloud.deploy(CUSTOMERS)
    sim.data.insert("customer", id=1)
    cloud.run("customers")
    cloud.runtime.update_state("customers", lambda state: setattr(state, "reconcile_error", "It timed out."))
    note_verdict(cloud.runtime, "customers", at=cloud.clock.now(), differences=3)
    asked = operator.submit(operator.get("/problems"), to="/problems/resolve", scope="all")
    assert "Resolve 1 problem without" in asked.text
    page = operator.submit(asked)
    assert ("Resolved 1 problem." in page.text, "cannot be resolved now" in page.text) == (True, True)
    # The problem bears the time of the latest run, and is still the one that was shown.
    cloud.clock.advance(timedelta(minutes=1))
    cloud.runtime.update_state("customers", lambda state: setattr(state.run, "started_at", cloud.clock.now()))
    assert "Trying 1 problem again" in operator.submit(operator.submit(page, scope="all")).text
    drain(cloud)
    assert cloud.state("customers").reconcile_error is None


def wait_for_target(cloud, id):
    cloud.target.answer = lambda event: (429, "", {"Retry-After": "3600"})
    cloud.sim.data.insert("transaction", id=id, recordtype="salesorder")
    cloud.run("orders")
    while cloud.deliver():
        pass


def test_a_later_turn_of_resolving_discards_no_event_that_came_after_the_question(cloud, operator):
    cloud.deploy(ORDERS + cloud.target.setting)
    wait_for_target(cloud, 1)
    store_problem(cloud.runtime, cloud.state("orders").run, Problem(id="p", cause="Bad.", record_id="9"))
    asked = operator.submit(operator.get("/problems"), to="/problems/resolve", scope="all")
    cloud.intercept = lambda call: cloud.clock.sleep(13) if call.name == "table.put" else None
    page = operator.submit(asked)
    cloud.intercept = lambda call: None
    wait_for_target(cloud, 2)
    operator.submit(page)
    assert "Waiting to be posted1 event" in operator.get("/exports/orders").text


def test_events_with_no_target_left_are_not_said_to_be_tried_again(cloud, operator):
    cloud.deploy(ORDERS + cloud.target.setting)
    wait_for_target(cloud, 1)
    cloud.deploy(ORDERS.replace(', "http"', ""))
    page = operator.submit(operator.submit(operator.get("/problems"), scope="all"))
    assert ("Trying" in page.text, "Another try would not settle this" in page.text) == (False, True)


def test_cancelling_a_run_of_a_backfill_says_that_the_rest_is_given_up(cloud, sim, operator):
    cloud.deploy(CUSTOMERS)
    sim.data.insert("customer", id=1)
    cloud.run("customers")
    start_backfill(cloud.runtime, "customers", "2026-01-01", None)
    press(operator, "/exports/customers/run")
    asked = press(operator, "/exports/customers/cancel").text
    assert ("give up the rest of the backfill" in asked, "reads the same changes again" in asked) == (True, False)


def test_running_a_sync_names_the_tables_that_wait_for_a_retry(cloud, sim, operator):
    cloud.deploy('[syncs.books]\ntables = ["customer"]\nauto_retry = false\n')
    sim.faults.barred_tables = {"customer"}
    cloud.run("customer")
    page = press(operator, "/exports/books/run").text
    assert ("Started" in page, "must be retried first: customer" in page) == (False, True)
