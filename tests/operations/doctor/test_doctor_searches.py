import json

import pytest

from nsexport.simulator import SearchColumn
from tests.support.searches import add_orders, add_search, search_export

DELTA = 'mode = "delta"\n'
BOTH_APIS = pytest.mark.parametrize("api", ["restlet", "soap"])


def search_check(project):
    checks = json.loads(project.cli("doctor", "--json").stdout)["checks"]
    return next(check for check in checks if check["check"] == "search")


def verdict(project):
    check = search_check(project)
    return check["status"], check["cause"]


def test_a_date_field_that_only_a_poll_sends_is_tried(project, sim):
    project.configure(search_export("soap", DELTA + 'date_field = "custbody_typo"'))
    assert verdict(project) == ("failed", "search_failed")
    project.run("orders")
    assert "custbody_typo" in project.fail("orders")


def test_the_restlet_is_sent_the_criteria_of_a_first_run_and_of_a_poll(project, sim):
    project.configure(search_export("restlet", DELTA + "start_date = 2026-01-01\npage_size = 5"))
    calls = []
    sim.faults.intercept = calls.append
    assert verdict(project) == ("ok", None)
    pages = [call.body for call in calls if call.action == "page"]
    sent = {tuple(name for name, value in page["criteria"].items() if value) for page in pages}
    first_run, poll = ("stamp_filter", "from", "or_unstamped"), ("stamp_filter", "from", "to")
    assert sent == {(), first_run, ("after", *first_run), poll, ("after", *poll)}
    assert {(page["size"], page["sample"]) for page in pages} == {(5, True)}


@BOTH_APIS
def test_a_checkbox_of_another_record_type_fails(project, sim, api):
    project.configure(search_export(api, 'mode = "once"\nexported_field = "custentity_sent"'))
    assert verdict(project) == ("failed", "search_failed")


def test_a_delta_whose_rows_have_no_id_fails(project, sim):
    add_search(sim, ["tranid"])
    project.configure(search_export("soap", DELTA))
    assert search_check(project)["status"] == "failed"
    assert "returns no Internal ID" in project.fail("orders")


@BOTH_APIS
def test_a_large_search_is_not_read(project, sim, api):
    add_orders(sim, dict.fromkeys(range(10, 400), 1))
    project.configure(search_export(api, DELTA + "page_size = 5"))
    assert verdict(project) == ("ok", None)
    rows = sorted(request.rows for request in sim.traffic.requests if request.search)
    assert (len(rows) <= 16, rows[-2], rows[-1]) == (True, 5, 100 if api == "soap" else 5)


@pytest.mark.parametrize(("extra", "cause"), [("", None), ("page_size = 5", "record_type_unknown")])
def test_custom_records_need_their_type_once_they_outgrow_a_page(project, sim, extra, cause):
    sim.data.insert_many("customrecord_shipment", [{"name": "Crate"}] * 7)
    sim.searches.add("customsearch_orders", "customrecord_shipment", ["internalid", "name"])
    sim.faults.barred_tables = {"customrecordtype"}
    project.configure(search_export("soap", extra).replace("salesorder", "customrecord_shipment"))
    assert verdict(project) == ("failed" if cause else "ok", cause)


def test_labels_that_parquet_cannot_tell_apart_fail(project, sim):
    add_search(sim, ["internalid", SearchColumn("tranid", label="No."), SearchColumn("entity", label="No")])
    project.configure(search_export("restlet", 'format = "parquet"'))
    assert verdict(project) == ("failed", "column_name")


@BOTH_APIS
def test_a_column_with_no_type_is_named_until_it_is_given_one(project, sim, api):
    sim.faults.restlet_hides_types = True
    sim.data.add_column("transaction", "novelty", "decimal")
    sim.data.update("transaction", 8, novelty=1)
    add_search(sim, ["internalid", "tranid", SearchColumn("novelty", label="New")])
    project.configure(search_export(api))
    check = search_check(project)
    assert (check["status"], check["cause"]) == ("warning", "untyped_columns")
    assert check["summary"].endswith("type: 'New'.")
    assert "`column_types`" in check["remedy"]
    project.configure(search_export(api, 'column_types = { New = "decimal" }'))
    assert verdict(project) == ("ok", None)
