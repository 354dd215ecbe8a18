"""A poll whose overlap holds many rows leaves out only those that NetSuite shows to be as they were published."""

from datetime import timedelta

import pytest

from nsexport.simulator.faults import Outcome

ROWS = 120
DELTA = ('mode = "delta"', "page_size = 20")
CUSTOMERS = ('record = "customer"', *DELTA, 'columns = ["email", "comments"]')
QUERY = (
    'query = "SELECT entityid, email, lastmodifieddate FROM customer"',
    *DELTA,
    'key = "entityid"',
    'date_field = "lastmodifieddate"',
)


@pytest.fixture
def mass_update(project, sim, export, customers):
    """Loads the customers, and saves them all in one second, which it returns."""

    def arrange(settings=CUSTOMERS, **values):
        customers(ROWS)
        export(*settings)
        project.run("x", after=timedelta(hours=1))
        for id in range(1, ROWS + 1):
            sim.data.update("customer", id, email="mass", **values)
        return sim.clock.now()

    return arrange


def poll(project, **timing):
    project.sim.traffic.reset()
    return sorted((row["_key"], row["_op"], row.get("email")) for row in project.poll("x", **timing))


def pages_read(sim):
    ordered = [one for one in sim.traffic.requests if "ORDER BY" in (one.query or "")]
    return [one for one in ordered if "FROM customer" in one.query and "nsx_position" not in one.query]


def rows_read(sim):
    return sum(page.rows for page in pages_read(sim))


def sums_asked(sim):
    return sum("GROUP BY" in (request.query or "") for request in sim.traffic.requests)


@pytest.mark.parametrize("settings", [('record = "customer"', *DELTA), QUERY], ids=["every column", "query"])
def test_polls_do_not_read_a_published_mass_update_again(project, sim, mass_update, settings):
    mass_update(settings)
    assert len(poll(project)) == ROWS
    for _ in range(2):
        assert poll(project, after=timedelta(minutes=1)) == []
        assert (pages_read(sim), sums_asked(sim)) == ([], 1)
        assert len(sim.traffic.requests) <= 10


def test_poll_does_not_read_again_what_a_full_load_published(project, sim, export, customers):
    customers(ROWS)
    export(*CUSTOMERS)
    project.run("x")
    assert (poll(project), pages_read(sim)) == ([], [])


def test_small_poll_asks_for_no_sums(project, sim, export, customers):
    customers(ROWS - 1)
    export(*CUSTOMERS)
    project.run("x")
    assert (poll(project), sums_asked(sim), rows_read(sim)) == ([], 0, ROWS - 1)


def test_changes_inside_a_mass_update_are_published_once_and_the_rest_is_not_read(project, sim, mass_update):
    saved_at = mass_update()
    poll(project)
    late = sim.data.insert("customer", email="late", lastmodifieddate=saved_at)
    sim.data.update("customer", 7, email="second", lastmodifieddate=saved_at)
    sim.data.delete("customer", 8)
    sim.data.update("customer", 9, email="later")
    assert poll(project) == [
        (str(late), "upsert", "late"),
        ("7", "upsert", "second"),
        ("8", "delete", None),
        ("9", "upsert", "later"),
    ]
    assert rows_read(sim) < 10

    sim.data.update("customer", 7, email="mass", lastmodifieddate=saved_at)
    assert poll(project) == [("7", "upsert", "mass")]
    assert rows_read(sim) < 10
    assert poll(project) == []
    assert project.report("run", "x", "--reconcile")["rows"] == 0


def test_late_save_that_changes_only_the_timestamp_is_published(project, sim, mass_update):
    saved_at = mass_update()
    poll(project, after=timedelta(seconds=5))
    sim.data.update("customer", 7, lastmodifieddate=saved_at + timedelta(seconds=1))
    assert poll(project) == [("7", "upsert", "mass")]


def test_second_save_is_published_however_deep_in_a_long_text(project, sim, mass_update):
    saved_at = mass_update()
    sim.data.update("customer", 7, comments="x" * 1000 + "a")
    poll(project)
    sim.data.update("customer", 7, comments="x" * 1000 + "b", lastmodifieddate=saved_at)
    assert poll(project) == [("7", "upsert", "mass")]
    assert rows_read(sim) < 10


def test_second_save_while_the_mass_update_is_read_is_published_by_the_next_poll(project, sim, mass_update, on_page):
    saved_at = mass_update()
    on_page([3], lambda: sim.data.update("customer", 1, email="second", lastmodifieddate=saved_at))
    poll(project)
    poll(project)
    assert [row["email"] for row in project.cat("x", "--current") if row["id"] == 1] == ["second"]


def test_row_that_commits_between_the_count_and_the_sums_is_published(project, sim, mass_update):
    mass_update()
    poll(project)
    saved_at = sim.clock.now()

    def commit_late(call):
        if "GROUP BY" in (call.query or ""):
            sim.faults.intercept = None
            sim.data.insert("customer", email="late", lastmodifieddate=saved_at)

    sim.faults.intercept = commit_late
    assert poll(project) == [(str(ROWS + 1), "upsert", "late")]


@pytest.mark.parametrize("earlier_polls", [0, 1])
def test_row_that_was_summed_and_then_hidden_from_the_count_is_not_taken_for_published(
    project, sim, mass_update, earlier_polls
):
    saved_at = mass_update((*CUSTOMERS, "where = \"entityid <> 'hidden'\""))
    for _ in range(earlier_polls):
        poll(project)
    sim.data.update("customer", 50, email="again", lastmodifieddate=saved_at)

    def hide_after_the_sums(call):
        if sums_asked(sim) and "GROUP BY" not in (call.query or ""):
            sim.faults.intercept = None
            sim.data.update("customer", 50, entityid="hidden", lastmodifieddate=saved_at)

    sim.faults.intercept = hide_after_the_sums
    assert ("50", "upsert", "again") not in poll(project)
    sim.data.update("customer", 50, entityid="C0050", lastmodifieddate=saved_at)
    assert poll(project) == [("50", "upsert", "again")]


def test_row_that_was_summed_and_then_hidden_from_the_read_is_not_taken_for_published(
    project, sim, mass_update, on_page
):
    saved_at = mass_update((*CUSTOMERS, "where = \"entityid <> 'hidden'\""))
    on_page([1], lambda: sim.data.update("customer", 50, entityid="hidden", lastmodifieddate=saved_at))
    assert len(poll(project)) == ROWS - 1
    sim.data.update("customer", 50, entityid="C0050", lastmodifieddate=saved_at)
    assert poll(project) == [("50", "upsert", "mass")]


@pytest.mark.parametrize("outcome", [Outcome.SERVER_ERROR, Outcome.SHORT_PAGE, Outcome.EMPTY_PAGE, None])
def test_overlap_is_read_when_the_sums_fail_and_they_are_not_asked_for_again(project, sim, mass_update, outcome):
    saved_at = mass_update()
    poll(project)
    sim.faults.refuse_group_by = outcome is None
    sim.faults.intercept = lambda call: outcome if "ORA_HASH" in (call.query or "") else None
    sim.data.update("customer", 7, email="second", lastmodifieddate=saved_at)
    assert (poll(project), rows_read(sim)) == ([("7", "upsert", "second")], ROWS)
    assert (poll(project), sums_asked(sim)) == ([], 0)


def test_second_save_of_an_item_that_the_sums_lose_is_published(project, sim, export):
    sim.faults.foreign_item_columns_drop_rows = True
    sim.data.insert_many("item", [{"itemtype": "InvtPart"}] * ROWS)
    service, saved_at = sim.data.insert("item", itemtype="Service"), sim.clock.now()
    export('record = "item"', *DELTA, 'columns = ["itemid", "averagecost"]')
    project.run("x")
    sim.data.update("item", service, itemid="second", lastmodifieddate=saved_at)
    assert [row["itemid"] for row in project.poll("x")] == ["second"]


def test_rewound_watermark_sends_the_mass_update_again(project, sim, mass_update):
    saved_at = mass_update()
    poll(project)
    assert project.cli("watermark", "x", "--set", saved_at.isoformat(), "--yes").exit_code == 0
    assert len(poll(project)) == ROWS


def test_sums_are_not_trusted_once_a_backfill_has_published_other_versions(project, sim, mass_update):
    saved_at = mass_update()
    poll(project)
    sim.data.update("customer", 7, email="second", lastmodifieddate=saved_at)
    project.report("run", "x", "--from", saved_at.date().isoformat())
    sim.data.update("customer", 7, email="mass", lastmodifieddate=saved_at)
    assert poll(project) == [("7", "upsert", "mass")]
