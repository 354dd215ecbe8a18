"""NetSuite leaves out the rows of a subsidiary or a book that the role may not see, with no error."""

import shutil
from datetime import timedelta
from itertools import count

import pytest

from nsexport.simulator import Outcome

HOUR = timedelta(hours=1)
SEARCH = 'saved_search = "customsearch_customers"\nsearch_type = "customer"\n'
SOURCES = {
    "record": 'record = "customer"\ncolumns = ["entityid"]\n',
    "query": 'query = "SELECT id, lastmodifieddate FROM customer"\ndate_field = "lastmodifieddate"\n',
    "restlet": SEARCH,
    "soap": SEARCH + 'api = "soap"\n',
}
LOADER = """
def load(ctx):
    ctx.import_set_table.add_column("id", 10)
    for after in (0, 20):
        for row in ctx.netsuite.query(f"SELECT id FROM customer WHERE id > {after} AND id <= {after + 20}"):
            ctx.import_set_table.insert({"id": row["id"]})
"""
LOST = "no longer sees the subsidiary 'Europe' (2)"
EVERYONE = list(range(1, 31))


@pytest.fixture
def account(project, sim):
    """Thirty customers, of which those with even ids are Europe's."""
    sim.data.insert_many("subsidiary", [{"id": 1, "name": "Home"}, {"id": 2, "name": "Europe"}])
    sim.data.insert_many("customer", ({"id": id, "entityid": f"C{id}", "subsidiary": 2 - id % 2} for id in EVERYONE))
    sim.searches.add("customsearch_customers", type="customer", columns=["internalid", "entityid"])
    sim.clock.advance(HOUR)
    (project.folder / "customers.py").write_text(LOADER)

    def configure(source, settings=""):
        table = (SOURCES | {"loader": 'loader = "customers.py:load"\nkey = ["id"]\n'})[source]
        project.configure(f"[exports.customers]\n{table}{settings}")

    return configure


def current(project):
    return sorted(int(row["id"]) for row in project.cat("customers", "--current"))


def is_listing(call):
    return "name FROM subsidiary" in (call.query or "")


@pytest.mark.parametrize("source", SOURCES)
def test_what_is_posted_while_a_subsidiary_is_hidden_arrives_once_it_is_back(project, sim, account, source):
    account(source, 'mode = "delta"')
    watermark = project.run("customers")["watermark"]
    sim.faults.hidden_subsidiaries = {2}
    sim.data.insert("customer", id=32, entityid="New", subsidiary=2)

    assert LOST in project.fail("customers", after=HOUR)
    assert project.report("status", "customers")["watermark"] == watermark
    sim.faults.hidden_subsidiaries = set()
    assert [row["id"] for row in project.poll("customers", after=HOUR)] == [32]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("fault", "hidden"), [("hidden_subsidiaries", {2}), ("hidden_tables", {"customer"})])
def test_no_change_is_lost_whichever_request_of_a_poll_alone_sees_less(project, sim, account, source, fault, hidden):
    account(source, 'mode = "delta"\nreconcile = "off"')
    project.run("customers")
    for blind in range(10):
        sim.clock.advance(HOUR)
        sim.data.insert("customer", id=(new := 100 + blind), entityid="New", subsidiary=2)
        calls = count()
        sim.faults.intercept = lambda _, calls=calls, blind=blind: setattr(
            sim.faults, fault, hidden if next(calls) == blind else set()
        )
        sim.clock.advance(HOUR)
        project.cli("run", "customers")
        sim.faults.intercept = None
        setattr(sim.faults, fault, set())
        project.run("customers", after=HOUR)
        assert new in current(project)


@pytest.mark.parametrize("outcome", [Outcome.EMPTY_PAGE, Outcome.SHORT_PAGE])
def test_a_loss_is_noticed_although_the_first_listing_was_cut_short(project, sim, account, outcome):
    account("record")
    outcomes = iter([outcome])
    sim.faults.intercept = lambda call: next(outcomes, None) if is_listing(call) else None
    project.run("customers")
    sim.faults.hidden_subsidiaries = {2}
    assert LOST in project.fail("customers")


@pytest.mark.parametrize("source", [*SOURCES, "loader"])
def test_a_short_full_load_is_published_only_when_a_person_accepts_the_loss(project, sim, account, source):
    account(source)
    project.run("customers")
    sim.faults.hidden_subsidiaries = {2}

    assert LOST in project.fail("customers")
    assert project.cli("run", "customers", "--full").exit_code == 1
    assert current(project) == EVERYONE
    project.report("run", "customers", "--accept-lost-access")
    assert current(project) == EVERYONE[::2]
    assert project.run("customers")["rows"] == 15


@pytest.mark.parametrize("source", [*SOURCES, "loader"])
def test_a_loss_in_the_middle_of_a_read_makes_the_run_start_afresh(project, sim, account, source):
    account(source, "page_size = 20")
    project.run("customers")
    sim.traffic.reset()

    def hide_from_the_second_page(call):
        # A search's plan takes a page as its sample.
        is_soap_s = call.action == "search" and sum(one.rows >= 20 for one in sim.traffic.requests) == 2
        if is_soap_s or "id > 20" in (call.query or "") or (call.body or {}).get("criteria", {}).get("after"):
            sim.faults.hidden_subsidiaries = {2}

    sim.faults.intercept = hide_from_the_second_page
    assert LOST in project.fail("customers")
    sim.faults.intercept, sim.faults.hidden_subsidiaries = None, set()
    project.run("customers")
    assert current(project) == EVERYONE


@pytest.mark.parametrize("source", SOURCES)
def test_a_subsidiary_that_becomes_visible_brings_its_history(project, sim, account, source):
    account(source, 'mode = "delta"')
    sim.faults.hidden_subsidiaries = {2}
    project.run("customers")
    sim.faults.hidden_subsidiaries = set()

    project.run("customers", after=HOUR)
    assert current(project) == EVERYONE
    assert project.poll("customers", after=HOUR) == []


def test_the_loss_of_the_work_files_or_a_change_of_source_accepts_nothing(project, sim, account):
    account("record", 'mode = "delta"')
    project.run("customers")
    sim.faults.hidden_subsidiaries = {2}
    shutil.rmtree(project.state / "work")
    assert LOST in project.fail("customers")
    account("query")
    assert LOST in project.fail("customers")


def test_a_role_that_may_no_longer_list_subsidiaries_has_lost_them(project, sim, account):
    account("record", 'mode = "delta"')
    project.run("customers")
    sim.faults.barred_tables = {"subsidiary"}
    assert "no longer sees the subsidiary 'Home' (1) and 1 more" in project.fail("customers")


@pytest.mark.parametrize("source", ["record", "restlet"])
def test_a_subsidiary_that_netsuite_logs_as_deleted_is_no_loss(project, sim, account, source):
    sim.data.insert("subsidiary", id=3, name="Never used")
    account(source, 'mode = "delta"')
    project.run("customers")
    sim.data.delete("subsidiary", 3)
    assert project.poll("customers", after=HOUR) == []
    sim.faults.hidden_subsidiaries = {2}
    assert f"{LOST}, whose" in project.fail("customers")


@pytest.mark.parametrize("source", ["record", "restlet"])
def test_the_next_full_load_uses_a_permission_that_was_given_meanwhile(project, sim, account, source):
    account(source)
    sim.faults.barred_tables = {"subsidiary"}
    project.run("customers")
    sim.faults.barred_tables = set()
    project.run("customers")
    sim.faults.hidden_subsidiaries = {2}
    assert LOST in project.fail("customers")


def test_a_passing_500_on_the_check_is_no_lost_permission(project, sim, account):
    account("restlet", "max_tries = 1")
    project.run("customers")
    sim.faults.intercept = lambda call: Outcome.SERVER_ERROR if is_listing(call) else None

    error = project.fail("customers")
    assert ("failed to list" in error, "no longer sees" in error) == (True, False)
    sim.faults.intercept = None
    assert project.run("customers")["rows"] == 30


def test_a_500_on_the_first_look_is_made_good_by_the_next_poll(project, sim, account):
    account("record", 'mode = "delta"')
    sim.faults.intercept = lambda call: Outcome.SERVER_ERROR if is_listing(call) else None
    project.run("customers")
    sim.faults.intercept = None
    project.run("customers")
    sim.faults.hidden_subsidiaries = {2}
    assert LOST in project.fail("customers")


def test_the_check_costs_a_poll_of_a_record_no_request(project, sim, account):
    account("record", 'mode = "delta"')
    project.run("customers")
    sim.traffic.reset()
    project.run("customers", after=HOUR)
    assert len(sim.traffic.requests) == 2


@pytest.mark.parametrize("mode", ["all", "delta"])
def test_a_ledger_without_one_of_its_books_is_not_published(project, sim, mode):
    sim.ledger.seed(5)
    project.configure(
        f'[exports.postings]\nrecord = "transactionaccountingline"\nmode = "{mode}"\ncolumns = ["amount"]'
    )
    rows = project.run("postings")["rows"]
    sim.faults.hidden_books = {2}
    assert "no longer sees the accounting book" in project.fail("postings")
    assert len(project.cat("postings", "--current")) == rows
