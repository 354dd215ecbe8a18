"""A delta of a table that has no timestamp, or no key."""

from datetime import timedelta

import pytest

from nsexport.simulator.faults import Outcome

DELTA = 'mode = "delta"\nto = ["table", "files", "events"]\n'
LINKS = f'[exports.x]\nrecord = "nexttransactionlink"\n{DELTA}'


def add_links(sim, pairs):
    sim.data.insert_many(
        "nexttransactionlink", [{"nextdoc": a, "previousdoc": b, "linktype": "OrdBill"} for a, b in pairs]
    )


def links_in(rows):
    return sorted(((row["nextdoc"], row["previousdoc"]) for row in rows), key=str)


def poll(project):
    project.sim.traffic.reset()
    return project.poll("x", after=timedelta(minutes=15))


@pytest.mark.parametrize("sums", [True, False], ids=["checksums", "checksums refused"])
def test_poll_publishes_only_what_differs(project, sim, sums):
    sim.faults.intercept = lambda call: Outcome.SERVER_ERROR if not sums and "ORA_HASH" in (call.query or "") else None
    sim.data.insert_many("nexus", [{"id": id, "country": "US"} for id in (1, 2, 3)])
    project.configure(f'[exports.x]\nrecord = "nexus"\n{DELTA}')
    assert "compares all of it" in project.cli("check").stderr
    assert project.run("x")["rows"] == 3
    assert poll(project) == []
    assert (len(sim.traffic.requests) == 2) == sums

    sim.data.update("nexus", 1, state="OR")
    sim.data.delete("nexus", 2)
    sim.data.insert("nexus", id=4, country="NL")
    assert len(poll(project)) == 3
    assert [(event["record_id"], event["change"]) for event in project.cat("x", "--events")] == [
        ("1", "updated"),
        ("4", "created"),
        ("2", "deleted"),
    ]
    assert [(row["id"], row["state"]) for row in sorted(project.cat("x", "--current"), key=lambda row: row["id"])] == [
        (1, "OR"),
        (3, None),
        (4, None),
    ]


def test_rows_without_a_key_keep_their_copies_and_nulls(project, sim):
    add_links(sim, [(1, 2), (1, 2), (1, 2), (None, 3), (-4, None)])
    project.configure(LINKS)
    project.run("x")
    sim.data.delete("nexttransactionlink", 1)
    sim.data.update("nexttransactionlink", 4, previousdoc=9)
    assert sorted(row["_op"] for row in poll(project)) == ["delete", "delete", "upsert"]
    assert links_in(project.cat("x", "--current")) == links_in(sim.data.rows("nexttransactionlink"))
    assert project.report("run", "x", "--reconcile")["rows"] == 0


def test_poll_of_a_large_table_reads_only_the_ranges_that_changed(project, sim):
    add_links(sim, [(id * 3, id) for id in range(1, 6001)])
    project.configure(LINKS)
    project.run("x")
    for new in (18_001, 40_000, 40_001):
        add_links(sim, [(new, 1)])
        sim.data.delete("nexttransactionlink", new % 100 + 7 + new // 40_000 * 5)
        assert len(poll(project)) == 2
        assert sum(request.rows for request in sim.traffic.requests) < 2500
    assert poll(project) == []
    assert links_in(project.cat("x", "--current")) == links_in(sim.data.rows("nexttransactionlink"))


def test_poll_stops_before_it_removes_much_of_a_table(project, sim):
    add_links(sim, [(id, id) for id in range(1, 301)])
    project.configure(LINKS)
    project.run("x")
    for number in range(1, 151):
        sim.data.delete("nexttransactionlink", number)
    assert "150 of the 300" in project.fail("x")
    assert project.report("run", "x", "--accept-removals")["rows"] == 150
    assert poll(project) == []


def test_key_that_begins_to_repeat_is_given_up(project, sim):
    sim.data.add_table("currencyrate", {"id": "integer", "rate": "text"}, key=())
    sim.data.insert_many("currencyrate", [{"id": 1, "rate": "a"}, {"id": 2, "rate": "b"}])
    project.configure(f'[exports.x]\nrecord = "currencyrate"\n{DELTA}')
    project.run("x")
    sim.data.insert("currencyrate", id=2, rate="c")
    project.run("x")
    assert sorted(row["rate"] for row in project.cat("x", "--current")) == ["a", "b", "c"]


def test_change_that_is_read_and_then_undone_is_put_right_by_the_next_poll(project, sim):
    def add_while_reading(call):
        if "ORDER BY" in (call.query or "") and "nextdoc" in call.query:
            sim.faults.intercept = None
            add_links(sim, [(7, 7)])

    add_links(sim, [(1, 2)])
    project.configure(LINKS)
    sim.faults.intercept = add_while_reading
    assert project.run("x")["rows"] == 2
    sim.data.delete("nexttransactionlink", 2)
    assert [row["_op"] for row in poll(project)] == ["delete"]

    sim.data.update("nexttransactionlink", 1, previousdoc=3)
    assert project.report("run", "x", "--reconcile")["rows"] == 2
    sim.data.update("nexttransactionlink", 1, previousdoc=2)
    poll(project)
    assert links_in(project.cat("x", "--current")) == [(1, 2)]


def test_full_load_for_a_new_column_announces_the_changes_since_the_last_poll(project, sim):
    sim.data.insert_many("nexus", [{"id": id, "country": "US"} for id in (1, 2, 3)])
    project.configure(f'[exports.x]\nrecord = "nexus"\n{DELTA}')
    project.run("x")
    sim.data.add_column("nexus", "region", "text")
    sim.data.update("nexus", 1, region="West")
    sim.data.delete("nexus", 2)
    project.report("run", "x", "--full")
    assert [(one["record_id"], one["change"]) for one in project.cat("x", "--events")] == [
        ("1", "updated"),
        ("2", "deleted"),
    ]
