"""The standard tables of a real account, exported with nothing set but `record`."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from nsexport.simulator import Simulator

# Those that fivetran/dbt_netsuite reads, and the links between transactions.
TABLES = """
    account accountingbook accountingbooksubsidiaries accountingperiod accountingperiodfiscalcalendars accounttype
    classification consolidatedexchangerate currency customer customersubsidiaryrelationship department employee
    entity entityaddress fiscalcalendar item job location locationmainaddress nexus subsidiary transaction
    transactionaccountingline transactionline vendor vendorcategory vendorsubsidiaryrelationship
    nexttransactionlink nexttransactionlinelink nexttransactionaccountinglinelink
    previoustransactionlink previoustransactionlinelink previoustransactionaccountinglinelink
    inventoryitemlocations transactionstatus
""".split()  # noqa: SIM905


@pytest.fixture
def sim():
    return Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC), timezone="Pacific/Auckland", date_format="D/M/YYYY")


def as_json(value):
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return format(value, "f") if isinstance(value, Decimal) else value


def types_of(project, run):
    return {column["name"]: column["type"] for column in project.manifest("x", run["run"])["columns"]}


@pytest.mark.parametrize("table", TABLES)
def test_every_standard_column_comes_out_with_its_type_and_value(project, sim, export, table):
    sim.data.fill("customer" if table == "entity" else table)
    sim.faults.refuse_metadata = True
    export(f'record = "{table}"')
    kinds = {name: str(kind) for name, kind in sim.data.kinds(table, listed_only=True).items()}
    assert types_of(project, project.run("x")).items() >= kinds.items()
    held = [[as_json(row[name]) for name in kinds] for row in sim.data.rows(table)]
    assert len(held) == 3
    assert sorted(([row[name] for name in kinds] for row in project.cat("x")), key=repr) == sorted(held, key=repr)


@pytest.mark.parametrize("table", ["customer", "transaction", "transactionline", "item"])
def test_columns_that_hold_no_value_yet_come_out_too(project, sim, export, table):
    sim.data.insert(table)
    export(f'record = "{table}"')
    kinds = {name: str(kind) for name, kind in sim.data.kinds(table, listed_only=True).items()}
    assert types_of(project, project.run("x")).items() >= kinds.items()


def test_a_day_and_a_large_amount_come_out_exactly(project, sim, export):
    sim.data.insert("transactionline", transaction=1, id=1, expectedshipdate=date(2026, 3, 2))
    key = {"transaction": 1, "transactionline": 1, "accountingbook": 1}
    sim.data.insert("transactionaccountingline", amountunpaid=Decimal("12500000.55"), **key)
    export('record = "transactionline"')
    assert project.poll("x")[0]["expectedshipdate"] == "2026-03-02"
    export('record = "transactionaccountingline"')
    assert project.poll("x")[0]["amountunpaid"] == "12500000.55"


def test_an_account_that_lacks_many_standard_columns_exports_the_rest(project, sim, export):
    sim.data.insert("transaction", recordtype="salesorder", foreigntotal=Decimal(5), total=Decimal(6))
    held = {name: value for name, value in sim.data.rows("transaction")[0].items() if value is not None}
    lacking = sorted(sim.data.kinds("transaction").keys() - held.keys() - {"type", "status"})[::2]
    sim.faults.missing_columns = {f"transaction.{name}" for name in lacking}
    export('record = "salesorder"', 'mode = "delta"')
    (row,) = project.poll("x")
    assert {name: row[name] for name in held} == {name: as_json(value) for name, value in held.items()}
    assert not row.keys() & set(lacking)


@pytest.mark.parametrize("wide_select_is_empty", [False, True])
@pytest.mark.parametrize("columns", ["default", "all named"])
def test_no_column_is_null_because_a_star_leaves_it_out(project, sim, export, columns, wide_select_is_empty):
    sim.data.add_custom_field("transaction", "custbody_margin", "Currency")
    sim.faults.star_omits = {"transaction.custbody_margin", "transaction.shipdate"}
    sim.faults.wide_select_is_empty = wide_select_is_empty
    values = {"total": Decimal("7.5"), "custbody_margin": Decimal(2), "shipdate": date(2026, 3, 4)}
    sim.data.insert_many("transaction", [{"recordtype": "salesorder"} | values] * 5)
    named = f"columns = {list(sim.data.kinds('transaction'))}" if columns == "all named" else ""
    export('record = "salesorder"', 'mode = "delta"', "page_size = 2", 'verify_sums = ["total"]', named)
    assert [[row[name] for name in values] for row in project.poll("x")] == [["7.5", "2", "2026-03-04"]] * 5
    assert project.report("verify", "x")["sums"] == {"total": {"files": "37.5", "netsuite": "37.5"}}
    sim.data.update("transaction", 3, total=Decimal(9))
    assert [row["total"] for row in project.poll("x")] == ["9"]


def test_an_item_that_a_foreign_column_drops_still_gets_what_a_star_leaves_out(project, sim, export):
    sim.faults.foreign_item_columns_drop_rows = True
    sim.faults.star_omits = {"item.weight"}
    sim.data.insert("item", itemtype="Service", weight=Decimal(3))
    sim.data.insert("item", itemtype="Service")
    export('record = "item"')
    assert [(row["weight"], row["_changed_at"]) for row in project.poll("x")] == [
        ("3", "2026-03-02T10:00:00Z"),
        (None, "2026-03-02T10:00:00Z"),
    ]


def test_a_query_s_star_does_not_publish_a_column_that_it_lacks(project, sim, export):
    sim.data.insert("transaction", total=Decimal(6))
    export('query = "SELECT * FROM transaction"')
    assert "total" not in project.poll("x")[0]


def test_the_catalog_keys_a_delta_of_addresses(project, sim, export):
    sim.data.fill("entityaddress")
    export('record = "entityaddress"', 'mode = "delta"')
    first, *_ = project.poll("x")
    sim.data.update("entityaddress", first["nkey"], city="Lund")
    assert [(row["_key"], row["city"]) for row in project.poll("x")] == [(str(first["nkey"]), "Lund")]


def test_a_checkbox_of_the_catalog_that_holds_other_letters_stays_text(project, sim, export):
    sim.data.add_table("task", {"timedevent": "text"})
    sim.data.insert("task", timedevent="B")
    export('record = "task"')
    project.run("x")
    sim.data.update("task", 1, timedevent="T")
    project.run("x")
    assert [row["timedevent"] for row in project.cat("x")] == ["B", "T"]


def test_a_column_that_gains_a_type_reloads_the_delta(project, sim, export):
    sim.data.insert_many("customer", [{"daysoverdue": 4}] * 2)
    sim.clock.advance(timedelta(hours=1))
    sim.faults.refuse_metadata = True
    export('record = "customer"', 'mode = "delta"', 'to = ["files", "events"]')
    assert [row["daysoverdue"] for row in project.poll("x")] == ["4", "4"]
    sim.faults.refuse_metadata = False
    sim.data.update("customer", 1, daysoverdue=5)
    run = project.run("x")
    assert [row["daysoverdue"] for row in project.cat("x", "--current")] == [5, 4]
    events = project.cat("x", "--events", "--run", run["run"])
    assert [event["record_id"] for event in events if "record_id" in event] == ["1"]


def test_a_second_save_of_one_second_gets_its_event_from_the_reload_that_meets_it(project, sim, export):
    saved_at = sim.clock.now()
    sim.data.insert("customer", id=1, entityid="first")
    export('record = "customer"', 'mode = "delta"', 'to = "events"', 'columns = ["entityid"]')
    project.run("x")
    sim.data.update("customer", 1, entityid="second", lastmodifieddate=saved_at)
    export('record = "customer"', 'mode = "delta"', 'to = "events"', 'columns = ["entityid", "email"]')
    events = project.cat("x", "--events", "--run", project.run("x")["run"])
    assert [event["data"]["entityid"] for event in events] == ["second"]
