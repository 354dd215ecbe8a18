import os
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from nsexport.netsuite.searches import soap_types
from nsexport.simulator import Outcome
from nsexport.simulator.soap.schema import SEARCH_TYPES, TIMESTAMP_FILTERS
from tests.support.loaders import values
from tests.support.searches import add_orders, search_export

DELTA = 'mode = "delta"\n'
HOUR = timedelta(hours=1)


def export(search_type, extra="", api="soap"):
    return f'[exports.x]\nsaved_search = "customsearch_x"\nsearch_type = "{search_type}"\napi = "{api}"\n{extra}\n'


def add_type(sim, name, /, **kinds):
    sim.data.add_table(name, kinds)
    sim.searches.add("customsearch_x", name, ["internalid", *kinds])


def ids(rows):
    return [row["id"] for row in rows]


@pytest.fixture
def by_name_alone(monkeypatch):
    """Columns get the types that their names alone suggest, as in files of an earlier release, until `undo`."""
    with monkeypatch.context() as patch:
        patch.setattr(soap_types.SoapType, "column_type", lambda *_: None)
        yield patch


def test_a_fault_that_holds_only_a_java_exception_is_tried_again(project, sim):
    add_orders(sim, {1: 1})
    project.configure(search_export("soap"))
    outcomes = [Outcome.JAVA_ERROR]
    sim.faults.intercept = lambda call: outcomes.pop() if outcomes and call.action == "search" else None
    assert project.run("orders")["rows"] == 1
    assert [request.status for request in sim.traffic.requests].count(500) == 1


def test_time_entry_has_its_own_column_types(project, sim):
    add_type(sim, "timebill", item="text", date="date", durationdecimal="decimal", isbillable="boolean", hours="text")
    sim.data.insert(
        "timebill", item="Advice", date=date(2026, 3, 2), durationdecimal=Decimal("1.5"), isbillable=True, hours="1:30"
    )
    project.configure(export("timebill"))
    own = {"item": "Advice", "date": "2026-03-02", "durationdecimal": "1.5", "isbillable": True, "hours": "1:30"}
    assert values(project.poll("x")) == [{"id": 1, "record_type": "timebill", "internalid": 1, **own}]


@pytest.mark.parametrize(
    ("search_type", "timestamp"),
    [
        ("timebill", "lastmodified"),
        ("file", "modified"),
        ("charge", "modifieddate"),
        ("projecttask", "lastmodifieddate"),
        ("customrecord_contract", "lastmodified"),
    ],
)
def test_delta_follows_the_timestamp_of_its_type(project, sim, api, search_type, timestamp):
    add_type(sim, search_type, **{timestamp: "timestamp"})
    sim.data.insert_many(search_type, [{timestamp: sim.clock.now() - HOUR}] * 7)
    project.configure(export(search_type, DELTA + 'page_size = 5\nreconcile = "off"', api))
    assert project.run("x")["rows"] == 7

    sim.clock.set(edited := datetime(2026, 4, 1, 12, 30, tzinfo=UTC))
    sim.data.update(search_type, 3, **{timestamp: edited})
    assert [(row["id"], row["_changed_at"]) for row in project.poll("x")] == [(3, "2026-04-01T12:30:00Z")]
    assert sim.traffic.requests[-1].rows == 1


def test_type_with_only_a_time_of_creation_can_follow_that(project, sim):
    add_type(sim, "inboundshipment", createddate="timestamp")
    sim.data.insert("inboundshipment")
    project.configure(export("inboundshipment", DELTA + 'date_field = "createddate"'))
    project.run("x", after=HOUR)
    sim.data.insert("inboundshipment")
    assert ids(project.poll("x")) == [2]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (export("account", DELTA), "type Account on when a record last changed"),
        (export("bom", DELTA), 'date_field = "createddate"'),
        (export("timebill", DELTA + 'date_field = "lastmodifieddate"'), "one of: lastmodified, datecreated"),
        (export("file", DELTA + 'date_field = "custrecord_at"'), "one of: modified, created"),
        (export("term", 'mode = "once"\nexported_field = "custrecord_sent"'), "type Term on a custom field"),
        (export("customrecord", DELTA), "their own type"),
    ],
)
def test_criterion_that_the_type_lacks_is_refused_before_any_request(project, sim, tables, message):
    project.configure(tables)
    result = project.cli("run", "x", *(["--write-back"] if "once" in tables else []))
    assert (result.exit_code, message in " ".join(result.stderr.split())) == (2, True), result.stderr
    assert not sim.traffic.requests


@pytest.mark.parametrize("fault", ["barred_tables", "hidden_tables"])
def test_custom_record_type_is_looked_up_only_for_criteria(project, sim, fault):
    add_type(sim, "customrecord_contract", name="text")
    sim.data.insert_many("customrecord_contract", [{"name": "Lease"}] * 7)
    setattr(sim.faults, fault, {"customrecordtype"})
    project.configure(export("customrecord_contract"))
    assert list(values(project.poll("x"))[0]) == ["id", "record_type", "internalid", "name"]
    project.configure(export("customrecord_contract", "page_size = 5"))
    assert '"Custom Record Types"' in " ".join(project.fail("x").split())


def test_every_search_type_is_known_as_the_simulator_knows_it():
    assert len(SEARCH_TYPES) == 95
    for name, theirs in SEARCH_TYPES.items():
        ours = soap_types.soap_type("paychecksearch" if name == "paycheck" else name)
        timestamps = [timestamp for timestamp in (ours.modified, ours.created) if timestamp]
        assert (ours.name, ours.namespace) == (theirs.name, theirs.namespace)
        assert {
            ours.time_filter(timestamp.filter) for timestamp in timestamps
        } == theirs.filters & TIMESTAMP_FILTERS.keys()
        assert ours.has_custom_filters == ("customFieldList" in theirs.filters)
        assert all(ours.column_type(None, timestamp.column) == "timestamp" for timestamp in timestamps)
        assert ours.column_type(None, "internalid") == "integer"
        assert all(map(soap_types.row_types, ours.joins.values()))


@pytest.mark.parametrize(
    ("search_type", "name"),
    [("paycheck", "Transaction"), ("opportunity", "Opportunity"), ("lead", "Customer"), ("servicesaleitem", "Item")],
)
def test_record_type_is_searched_with_its_family(search_type, name):
    assert soap_types.soap_type(search_type).name == name


def test_earlier_column_gets_its_type_though_the_first_page_lacks_it(project, sim, by_name_alone):
    add_type(sim, "timebill", durationdecimal="decimal")
    sim.data.insert_many("timebill", [{"durationdecimal": None}] * 7 + [{"durationdecimal": Decimal("1.5")}])
    project.configure(export("timebill", "page_size = 5"))

    def published_type():
        return project.manifest("x", project.run("x")["run"])["columns"][-1]["type"]

    assert published_type() == "text"
    by_name_alone.undo()
    assert published_type() == "decimal"


@pytest.mark.parametrize(("extra", "item"), [('format = "parquet"', 1001), ("", "1001")])
def test_only_parquet_keeps_a_number_that_the_schema_calls_text(project, sim, by_name_alone, extra, item):
    add_type(sim, "timebill", item="text")
    sim.data.insert("timebill", item="1001")
    project.configure(export("timebill", extra))
    assert project.poll("x")[0]["item"] == 1001
    by_name_alone.undo()
    assert [project.poll("x")[0]["item"] for _ in range(2)] == [item, item]


def test_full_load_sees_the_new_type_of_a_custom_field_in_the_latest_changes(project, sim):
    add_orders(sim, dict.fromkeys(range(1, 9), 1))
    sim.data.add_custom_field("transaction", "custbody_size", "Integer Number")
    sim.searches.add("customsearch_x", "salesorder", ["internalid", "lastmodifieddate", "custbody_size"])
    sim.data.update("transaction", 8, custbody_size=3)
    settings = DELTA + "page_size = 5\n"
    project.configure(export("salesorder", settings + 'column_types = { custbody_size = "text" }'))
    assert project.poll("x", after=HOUR)[-1]["custbody_size"] == "3"

    sim.data.update("transaction", 8, custbody_size=4)
    project.configure(export("salesorder", settings))
    assert [row["custbody_size"] for row in project.poll("x")] == [None] * 7 + [4]


def test_the_webhook_starts_without_reading_the_schema():
    script = (
        "import nsexport.handlers.webhook\n"
        "from nsexport.netsuite.searches import soap_types\n"
        "print(soap_types._facts.cache_info().currsize)"
    )
    environment = os.environ | {"AWS_DEFAULT_REGION": "us-east-1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "0"
