import json
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest

from nsexport.config.table_sets import TABLE_SETS
from nsexport.model.events import Refusal
from tests.support.cloud import Cloud

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
# These are tables of the set "finance" that the simulator has, and lacks.
FEW = ["account", "currency", "customer", "nexus", "vendor", "term", "budgets"]


def sync_of(tables, extra='to = "files"'):
    """Its tables come from the set, so the account may lack them."""
    others = [table for table in TABLE_SETS["finance"] if table not in tables]
    return f'[syncs.ledger]\ntables = ["finance"]\nexclude = {json.dumps(others)}\n{extra}\n'


@pytest.fixture
def cloud(sim):
    sim.data.seed(customers=20, transactions=20)
    sim.clock.advance(2 * DAY)
    with sim.serve() as base_url:
        cloud = Cloud(sim, base_url)
        cloud.deploy(sync_of(FEW), concurrency=4)
        yield cloud


def run(cloud, after=timedelta(minutes=15)):
    """Returns the queries that one trigger cost."""
    cloud.clock.advance(after)
    cloud.sim.traffic.reset()
    cloud.trigger("ledger")
    cloud.settle()
    cloud.sweep()
    return [request.query or "" for request in cloud.sim.traffic.requests]


def announced(cloud):
    return cloud.events("ledger", "sync.")


def test_one_trigger_runs_every_table_to_one_instant_and_announces_it(cloud):
    queries = run(cloud)
    assert sum("CURRENT_TIMESTAMP" in query for query in queries) == 1
    assert sum("AS nsx_part, id, name FROM subsidiary" in query for query in queries) == 1
    assert sum("FROM customfield" in query for query in queries) == 2
    [event] = announced(cloud)
    assert (event["exports"], event["absent"]) == (FEW[:-1], ["budgets"])
    assert event["rows"] == sum(len(cloud.rows(name)) for name in FEW[:-1])
    assert {cloud.manifests(name)[0].watermark for name in FEW[:-1]} == {cloud.state("term").complete_to}

    assert len(run(cloud)) == len(FEW)
    cloud.sweep()
    assert [one["rows"] for one in announced(cloud)] == [event["rows"], 0]


def test_failing_table_holds_back_the_event_and_no_other_table(cloud, sim):
    run(cloud)
    sim.faults.barred_tables = {"term"}
    sim.data.update("customer", 1, email="new@example.com")
    run(cloud)
    assert (cloud.state("term").run.status, cloud.state("term").absent_at) == ("failed", None)
    assert cloud.state("customer").run.rows == 1
    assert len(announced(cloud)) == 1
    sim.faults.barred_tables = set()
    run(cloud)
    assert [one["rows"] for one in announced(cloud)][1:] == [1]


def test_event_that_the_bus_refuses_is_sent_by_a_later_sweep(cloud, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(cloud.bus, "put", lambda events: [Refusal("AccessDenied")] * len(events))
        run(cloud)
    assert announced(cloud) == []
    cloud.sweep()
    cloud.sweep()
    assert len(announced(cloud)) == 1


def test_absent_table_is_tried_again_daily(cloud, sim):
    run(cloud)
    sim.data.add_table("budgets", {"total": "decimal"})
    sim.data.insert("budgets", total=1)
    assert not any("budgets" in query for query in run(cloud, 23 * HOUR))
    run(cloud, HOUR)
    assert len(cloud.rows("budgets")) == 1
    assert announced(cloud)[-1]["absent"] == []


def test_empty_table_costs_one_request_and_no_merge_until_it_has_rows(cloud, sim):
    sim.data.add_table("budgets", {"total": "decimal"})
    cloud.deploy(sync_of(["budgets"], 'to = ["table", "files"]'))
    run(cloud)
    assert len(run(cloud)) == 2
    assert not any(job.worker for job in cloud.jobs("budgets").values())
    sim.data.insert("budgets", total=1)
    run(cloud)
    assert len(cloud.rows("budgets")) == 1


def test_run_and_status_show_a_sync_as_one_thing(project, sim):
    sim.data.seed(customers=5, transactions=0)
    project.configure(sync_of(["currency", "term", "budgets"], 'prefix = "ns_"\nto = "files"'))
    report = project.report("run")
    assert (report["name"], report["status"], report["rows"], report["absent"]) == (
        "ledger",
        "succeeded",
        6,
        ["budgets"],
    )
    assert [run["name"] for run in report["exports"]] == ["ns_currency", "ns_term"]
    assert [event["watermark"] for event in project.cat("ledger", "--events")] == [report["watermark"]]

    overall = project.cli("status").stdout
    assert "ledger" in overall
    assert "ns_term" not in overall
    detail = project.report("status", "ledger")
    assert (detail["health"], [one["health"] for one in detail["exports"]]) == ("ok", ["ok", "ok", "absent"])
    assert project.report("run", "ns_budgets")["status"] == "absent"


@pytest.mark.parametrize("sync", ['[syncs.ledger]\ntables = ["term", "budgets"]', sync_of(["budgets"])])
def test_named_table_that_is_missing_fails_as_does_a_sync_with_none(project, sync):
    project.configure(sync)
    assert "budgets" in project.fail("ledger")
    assert project.report("status")["syncs"][0]["health"] == "failed"


def test_passing_refusal_of_every_query_makes_no_table_absent(cloud, sim):
    def refuse_after_the_clock(call):
        sim.faults.refuse_rest = "DUAL" not in (call.query or "")

    sim.faults.intercept = refuse_after_the_clock
    run(cloud)
    assert [name for name in FEW if cloud.state(name).absent_at] == []
    assert announced(cloud) == []


def test_table_that_was_partly_read_or_that_every_account_has_is_never_absent(cloud, sim):
    def bar_on_reading(call):
        sim.faults.barred_tables |= {"vendor"} if (call.query or "").endswith("ORDER BY vendor.id") else set()

    sim.faults.barred_tables, sim.faults.intercept = {"account"}, bar_on_reading
    for _ in range(4):
        run(cloud)
    assert [name for name in FEW if cloud.state(name).failing] == ["account", "vendor"]


def test_event_names_the_tables_that_show_no_row(cloud, sim):
    sim.faults.hidden_tables = {"term"}
    run(cloud)
    assert announced(cloud)[0]["empty"] == ["term"]


def test_event_is_sent_though_every_sweep_meets_a_poll(cloud):
    run(cloud)
    for _ in range(2):
        cloud.clock.sleep(60)
        cloud.trigger("ledger")
        cloud.sweep()
        cloud.settle()
    assert len(announced(cloud)) == 2


def test_retry_of_a_sync_carries_on_and_finds_the_tables_that_the_role_was_given(project, sim):
    sim.data.seed(customers=5, transactions=0)
    project.configure(sync_of(["account", "term"], 'to = "files"\nauto_retry = false'))
    sim.faults.barred_tables = {"account", "term"}
    assert "nsexport retry ledger" in project.fail("ledger")
    sim.faults.barred_tables = set()
    report = project.report("retry", "ledger")
    assert (report["status"], report["absent"]) == ("succeeded", [])


HEALED = [
    "customer",
    "entityaddress",
    "nexttransactionlinelink",
    "transaction",
    "transactionaccountingline",
    "transactionline",
]


def change_unseen(sim, random):
    """Makes changes that move no timestamp and leave no log. Returns how many rows of each table then differ."""
    data, long_ago = sim.data, sim.clock.now() - 3 * DAY
    for row in random.sample(data.rows("customer"), 3):
        data.update(
            "customer",
            row["id"],
            balance=Decimal(random.randrange(10**6)) / 100,
            lastmodifieddate=row["lastmodifieddate"],
        )
    data.insert("customer", entityid="Late commit", datecreated=long_ago, lastmodifieddate=long_ago)
    data.delete("entityaddress", random.choice(data.rows("entityaddress"))["nkey"])
    gone = random.choice(
        [row["id"] for row in data.rows("transaction") if data.rows("transactionaccountingline", transaction=row["id"])]
    )
    lines, postings = (
        len(data.rows(table, transaction=gone)) for table in ("transactionline", "transactionaccountingline")
    )
    data.delete("transaction", gone, trace=False)
    merged = random.sample(data.rows("transactionaccountingline"), 5)
    for row in merged:
        key = (row["transaction"], row["transactionline"], row["accountingbook"])
        data.update(
            "transactionaccountingline",
            key,
            account=random.randrange(100, 10**6),
            lastmodifieddate=row["lastmodifieddate"],
        )
    return dict(zip(HEALED, (4, 1, 0, 1, postings + 5, lines), strict=True))


def test_one_period_of_polls_heals_changes_that_no_poll_can_see(cloud, sim):
    random = Random(18)
    sim.ledger.seed(60)
    sim.clock.advance(DAY)
    cloud.deploy(sync_of(HEALED, 'to = "files"\npage_size = 15'), concurrency=4)
    run(cloud)
    # The second round of changes comes in the middle of a pass.
    for _ in range(2):
        published = {name: len(cloud.rows(name)) for name in HEALED}
        differing = change_unseen(sim, random)
        for _ in range(7):
            run(cloud, DAY - timedelta(minutes=5))
            cloud.settle()
        assert {name: len(cloud.rows(name)) - published[name] for name in HEALED} == differing

    cloud.deploy(sync_of(HEALED, 'to = "files"\nprefix = "new_"\nstart_afresh = true'), concurrency=4)
    run(cloud)
    for name in HEALED:
        healed, loaded = (
            {row["_key"]: row | {"_run": None} for row in cloud.rows(one)} for one in (name, f"new_{name}")
        )
        assert {key: row for key, row in healed.items() if row["_op"] == "upsert"} == loaded
        assert len(loaded) == len(sim.data.rows(name))
