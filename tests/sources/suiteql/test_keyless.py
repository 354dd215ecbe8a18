"""Rows that have no key."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest

from nsexport.simulator import Outcome
from tests.support.cloud import Cloud, Fault
from tests.support.customers import stores_slice

LINKS = ("previousdoc", "nextdoc", "linktype")


def links(count):
    return [{"previousdoc": n % 7 or None, "nextdoc": n // 3 or None, "linktype": "OrdBill"} for n in range(count)]


def tally(rows, names=LINKS):
    return Counter(tuple(row.get(name) for name in names) for row in rows)


@pytest.mark.parametrize("seed", range(8))
def test_rows_with_nulls_and_repeats_all_come_out(project, sim, export, seed):
    random = Random(seed)
    choices = {
        "n": [None, -1, 0, 7, 10],
        "word": [None, "a", "B", "O'Hara", "10", "9"],
        "amount": [None, Decimal("12500000.55"), Decimal("0.5")],
        "day": [None, date(2026, 3, 2), date(2026, 2, 3)],
    }
    sim.data.add_table("heap", {"n": "integer", "word": "text", "amount": "decimal", "day": "date"}, key=())
    distinct = [{name: random.choice(values) for name, values in choices.items()} for _ in range(random.randint(1, 25))]
    rows = random.choices(distinct, k=60)
    sim.data.insert_many("heap", rows)
    types = 'column_types = { n = "integer", amount = "decimal" }'
    export('record = "heap"', types, f"page_size = {random.choice([2, 5, 9, 1000])}")
    project.run("x")
    published = project.cat("x", "--current")
    as_text = [{name: value if name == "n" else value and str(value) for name, value in row.items()} for row in rows]
    assert tally(published, choices) == tally(as_text, choices)
    assert len({row["_key"] for row in published}) == 60


def test_totals_by_group_keep_the_group_that_is_null(project, sim, export):
    sim.data.insert("customer", entityid="Ann")
    sim.data.insert_many("transaction", [{"entity": one, "foreigntotal": Decimal("1.5")} for one in (1, 1, None)])
    by_entity = "BUILTIN.DF(entity) AS who, SUM(foreigntotal) AS total FROM transaction GROUP BY BUILTIN.DF(entity)"
    for key in ("", 'key = "who"'):
        export(f'query = "SELECT {by_entity}"', key)
        assert tally(project.poll("x"), ["who", "total"]) == {("Ann", "3"): 1, (None, "1.5"): 1}


def test_a_join_that_repeats_its_id_exports_every_row(project, sim, export):
    sim.data.insert("customer")
    sim.data.insert_many("transaction", [{"entity": 1}] * 3)
    export('query = "SELECT c.id FROM customer c JOIN transaction t ON t.entity = c.id"')
    run = project.run("x")
    assert [row["id"] for row in project.cat("x", "--current")] == [1, 1, 1]
    assert project.manifest("x", run["run"]).items() >= {"key": [], "expected": 3}.items()


@pytest.mark.parametrize("style", ["silent", "has_more", "total"])
@pytest.mark.parametrize("cap", [7, 30])
def test_netsuite_s_cap_on_a_query_loses_nothing(project, sim, export, style, cap):
    sim.data.insert_many("nexttransactionlink", rows := [*links(100), *[links(1)[0]] * 40])
    sim.faults.cap, sim.faults.cap_style = cap, style
    export('record = "nexttransactionlink"', "page_size = 20")
    assert tally(project.poll("x")) == tally(rows)


@pytest.mark.parametrize("outcome", [Outcome.SHORT_PAGE, Outcome.EMPTY_PAGE, Outcome.IGNORE_CURSOR])
def test_whichever_reply_is_wrong_a_success_is_whole(project, sim, export, outcome):
    sim.data.insert_many("nexttransactionlink", rows := links(25))
    export('record = "nexttransactionlink"', "page_size = 10")
    project.run("x")
    sim.traffic.reset()
    project.run("x")
    for wrong in range(1, len(sim.traffic.requests) + 1):
        sim.traffic.reset()
        sim.faults.intercept = lambda call, wrong=wrong: outcome if len(sim.traffic.requests) == wrong else None
        if project.cli("run", "x").exit_code:
            project.cli("cancel", "x", "--yes")
        assert tally(project.cat("x", "--current")) == tally(rows), wrong


def test_rows_that_are_counted_and_never_returned_fail_the_run(project, sim, export):
    sim.data.insert_many("nexttransactionlink", links(5))
    sim.faults.intercept = lambda call: Outcome.EMPTY_PAGE if "nsx_mark" in (call.query or "") else None
    export('record = "nexttransactionlink"')
    assert "counts 5 rows where it returns 0" in project.fail("x")


def test_a_row_that_comes_while_its_span_is_read_is_not_lost(project, sim, export):
    def add_behind_the_cursor(call):
        if "nsx_mark" in (call.query or "") and ">" in call.query:
            sim.faults.intercept = None
            sim.data.insert("nexttransactionlink", previousdoc=1, nextdoc=1)

    sim.data.insert_many("nexttransactionlink", links(25))
    sim.faults.intercept = add_behind_the_cursor
    export('record = "nexttransactionlink"', "page_size = 10")
    assert tally(project.poll("x")) == tally(sim.data.rows("nexttransactionlink"))
    assert len(project.cat("x")) == 26


def test_a_worker_that_dies_goes_on_from_its_checkpoint(sim):
    sim.data.insert_many("nexttransactionlink", rows := links(300))
    with sim.serve() as base_url:
        cloud = Cloud(sim, base_url)
        cloud.deploy('[exports.x]\nrecord = "nexttransactionlink"\npage_size = 5', concurrency=1)
        sim.faults.intercept = lambda call: sim.clock.advance(timedelta(seconds=2))
        cloud.once(stores_slice, lambda: cloud.once(stores_slice, Fault.DIE_AFTER))
        assert cloud.run("x").status == "succeeded"
    assert tally(cloud.rows("x")) == tally(rows)


def test_a_sample_needs_no_key(project, sim, export):
    sim.data.insert_many("nexttransactionlink", links(25))
    export('record = "nexttransactionlink"', 'mode = "limit"', "limit = 4")
    assert len(project.poll("x")) == 4


def test_a_delta_and_a_comparison_ask_for_a_key_and_blame_no_id(project, sim, export):
    sim.data.fill("inventoryitemlocations")
    export('record = "inventoryitemlocations"')
    project.run("x")
    assert "no key" in project.cli("verify", "x").stderr
    export('record = "inventoryitemlocations"', 'mode = "delta"', 'date_field = "lastmodifieddate"')
    result = project.cli("check")
    assert (result.exit_code, "Set `key`" in result.stderr, "'id'" in result.stderr) == (2, True, False)
    export('record = "inventoryitemlocations"', 'mode = "delta"', 'key = ["item", "location"]')
    assert project.run("x")["rows"] == 3


def test_a_rejected_row_is_retried_by_a_plain_run(project, sim, export):
    (project.folder / "fix.py").write_text("def fix(row):\n    return {'n': 1 // row['nextdoc']}\n")
    sim.data.insert_many("nexttransactionlink", [{"nextdoc": 1}, {"nextdoc": 0}])
    export('record = "nexttransactionlink"', 'transform = "fix.py:fix"', "max_rejected = 1")
    assert project.run("x")["rejected"] == 1
    sim.data.update("nexttransactionlink", 2, nextdoc=1)
    assert project.report("retry", "x")["rows"] == 2


def before_pages(sim, numbers, action):
    pages = []

    def intercept(call):
        if "nsx_mark" in (call.query or ""):
            pages.append(call)
            if len(pages) in numbers:
                action()

    sim.faults.intercept = intercept


TOTALS = "SELECT COUNT(id) AS n, BUILTIN.DF(entity) AS who FROM transaction GROUP BY BUILTIN.DF(entity)"


@pytest.mark.parametrize(
    "query",
    [
        TOTALS,
        f"WITH a AS ({TOTALS}) SELECT * FROM a",
        f"{TOTALS} UNION ALL SELECT id, 'none' FROM customer WHERE id = 0",
        "SELECT (SELECT COUNT(t.id) FROM transaction t WHERE t.entity = c.id) n, entityid who, c.id c FROM customer c",
    ],
)
def test_totals_that_change_during_the_read_move_no_row(project, sim, export, customers, query):
    def swap_totals():
        for row in sim.data.rows("transaction", entity=3)[1:]:
            sim.data.update("transaction", row["id"], entity=4)

    customers(60)
    sim.data.insert_many("transaction", [{"entity": n} for n in range(1, 61) for _ in range(n % 4 + 1)])
    export(f'query = "{query}"', "page_size = 5")
    before_pages(sim, {7}, swap_totals)
    assert sorted(row["who"] for row in project.poll("x")) == [f"C{n:04}" for n in range(1, 61)]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT entityid, CURRENT_TIMESTAMP AS at FROM customer", 40),
        ("SELECT * FROM (SELECT SYSDATE - datecreated AS age, isinactive FROM customer)", 40),
        ("SELECT CURRENT_TIMESTAMP AS at FROM customer", 40),
        ("SELECT COUNT(*), MAX(datecreated), SYSDATE FROM customer", 1),
    ],
)
def test_a_column_that_reads_the_clock_moves_no_row(project, sim, export, customers, query, rows):
    customers(40)
    export(f'query = "{query}"', "page_size = 5")
    sim.faults.intercept = lambda call: sim.clock.advance(timedelta(seconds=1))
    published = project.poll("x")
    assert len(published) == len({row["_key"] for row in published}) == rows


def swap_emails(sim):
    first, last = sim.data.rows("customer")[0], sim.data.rows("customer")[-1]
    sim.data.update("customer", first["id"], email=last["email"])
    sim.data.update("customer", last["id"], email=first["email"])


def people(count):
    return [{"email": f"{n:03}@example.com", "entityid": f"C{n}"} for n in range(count)]


def test_rows_without_an_id_that_move_in_a_long_read_fail_the_run(project, sim, export):
    sim.data.insert_many("customer", people(60))
    export('query = "SELECT email, entityid FROM customer"', "page_size = 5")
    before_pages(sim, {9}, lambda: swap_emails(sim))
    assert "Rows changed while they were read" in project.fail("x")
    assert project.cat("x") == []
    assert tally(project.poll("x"), ["email", "entityid"]) == tally(sim.data.rows("customer"), ["email", "entityid"])


def test_rows_without_an_id_that_move_in_a_short_read_are_read_again(project, sim, export):
    sim.data.insert_many("customer", people(15))
    export('query = "SELECT email, entityid FROM customer"', "page_size = 5")
    before_pages(sim, {3}, lambda: swap_emails(sim))
    assert tally(project.poll("x"), ["email", "entityid"]) == tally(sim.data.rows("customer"), ["email", "entityid"])


def test_rows_that_move_among_those_of_one_id_fail_the_run(project, sim, export):
    sim.data.insert_many("transaction", [{}, {}])
    sim.data.insert_many("customer", people(60))
    export('query = "SELECT t.id, c.email, c.entityid FROM transaction t, customer c"', "page_size = 5")
    with_hash = []

    def intercept(call):
        with_hash.extend([call] if "nsx_hash" in (call.query or "") else [])
        if len(with_hash) == 8 and with_hash[-1] is call:
            swap_emails(sim)

    sim.faults.intercept = intercept
    assert "Rows changed while they were read" in project.fail("x")


@pytest.mark.parametrize(
    "source", ['record = "nexttransactionlink"', 'query = "SELECT linktype, nextdoc FROM nexttransactionlink"']
)
def test_links_may_come_and_go_throughout_a_long_read(project, sim, export, source):
    def churn():
        sim.data.delete("nexttransactionlink", gone.pop())
        sim.data.insert("nexttransactionlink", previousdoc=len(gone), nextdoc=len(gone), linktype="New")

    gone = list(range(1, 200, 20))
    rows = [{"previousdoc": n, "nextdoc": n, "linktype": "Old" if n in gone else "Kept"} for n in range(1, 201)]
    sim.data.insert_many("nexttransactionlink", rows)
    # With several readers, the threads' timing would decide how often one range is hit.
    export(source, "page_size = 5", concurrency=1)
    before_pages(sim, range(3, 43, 4), churn)
    kept = [row["nextdoc"] for row in project.poll("x") if row["linktype"] == "Kept"]
    assert (gone, sorted(kept)) == ([], [row["nextdoc"] for row in rows if row["linktype"] == "Kept"])


def test_a_worker_that_dies_keeps_the_sum_of_the_rows_that_it_has_read(sim):
    sim.data.insert_many("customer", rows := people(300))
    with sim.serve() as base_url:
        cloud = Cloud(sim, base_url)
        cloud.deploy('[exports.x]\nquery = "SELECT email FROM customer"\npage_size = 5', concurrency=1)
        sim.faults.intercept = lambda call: sim.clock.advance(timedelta(seconds=2))
        cloud.once(stores_slice, lambda: cloud.once(stores_slice, Fault.DIE_AFTER))
        assert cloud.run("x").status == "succeeded"
    assert tally(cloud.rows("x"), ["email"]) == tally(rows, ["email"])


@pytest.mark.parametrize("format_", ["jsonl", "parquet"])
@pytest.mark.parametrize(("column", "type_"), [("createddate", "date"), ("memo", "integer"), ("memo", "decimal")])
def test_rows_that_a_declared_type_makes_alike_have_keys_of_their_own(project, sim, export, column, type_, format_):
    rows = [{"createddate": datetime(2026, 3, 1, 18, n, tzinfo=UTC), "memo": "0" * n + "7"} for n in range(30)]
    sim.data.insert_many("transaction", rows)
    types = f'column_types = {{ {column} = "{type_}" }}'
    export(f'query = "SELECT {column} FROM transaction"', types, f'format = "{format_}"', "page_size = 3")
    published = project.poll("x")
    assert (len(published), len({row["_key"] for row in published}), len(tally(published, [column]))) == (30, 30, 1)


@pytest.mark.parametrize(
    ("query", "rows", "times"),
    [
        ("SELECT trandate FROM transaction", 30, 30),
        ("SELECT trandate FROM transaction", 1100, 1100),
        ("SELECT * FROM (SELECT trandate FROM transaction)", 1100, 30),
    ],
)
def test_rows_that_differ_only_in_a_date_s_time_of_day_are_copies(project, sim, export, query, rows, times):
    day = datetime(2026, 3, 2, tzinfo=UTC).replace(tzinfo=None)
    sim.data.insert_many("transaction", [{"trandate": day + timedelta(seconds=n % times)} for n in range(rows)])
    export(f'query = "{query}"', "page_size = 5")
    assert project.cli("doctor").exit_code == 0
    assert tally(project.poll("x"), ["trandate"]) == {("2026-03-02",): rows}


def test_too_many_rows_that_differ_only_by_the_clock_fail_with_their_cause(project, sim, export):
    sim.data.insert_many("transaction", [{"trandate": date(2026, 1, 1 + n % 2)} for n in range(1001)])
    export('query = "SELECT SYSDATE - trandate AS age FROM transaction"')
    assert "columns that read the clock" in project.fail("x")
