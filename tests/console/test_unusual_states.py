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
