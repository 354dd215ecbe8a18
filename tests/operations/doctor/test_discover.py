import pytest

from nsexport.config import load_config
from nsexport.operations.custom_sync import sync_block


@pytest.fixture(autouse=True)
def configured(project):
    project.configure("")


def test_only_readable_types_are_listed_and_custom_ones_among_them(project, sim):
    sim.faults.barred_tables = {"vendor", "customlist_region"}
    sim.data.insert("customrecord_shipment", name="Crate")
    found = {one["name"]: one["shows_rows"] for one in project.report("discover")["record_types"]}
    assert found.items() >= {"customer": True, "salesorder": True, "customrecord_shipment": True, "job": False}.items()
    assert not found.keys() & {"vendor", "customlist_region", "invoice"}


def test_a_role_that_may_query_nothing_gets_an_error_and_no_empty_list(project, sim):
    sim.faults.refuse_rest = True
    result = project.cli("discover")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "REST Web Services" in result.stderr


def test_columns_come_with_their_types_even_where_every_value_is_null(project):
    types = {column["name"]: column["type"] for column in project.report("discover", "Customer")["columns"]}
    assert types.items() >= {"custentity_sent": "boolean", "creditlimit": "decimal", "datecreated": "timestamp"}.items()
    assert "refname" not in types


def test_a_column_that_stays_text_for_want_of_a_type_is_named(project, sim):
    sim.data.add_column("customer", "secret", "integer")
    sim.data.insert("customer", secret=7)
    assert "want of a type, unless `column_types` has one: secret." in project.cli("discover", "customer").stderr
    assert '# column_types.secret = "text"' in project.cli("discover", "customer", "--block").stdout


def test_saved_searches_are_listed(project):
    assert "customsearch_orders" in project.cli("discover", "--searches").stdout


@pytest.mark.parametrize(
    ("source", "name"),
    [("salesorder",) * 2, ("transactionline",) * 2, ("rates",) * 2, ("customsearch_orders", "orders")],
)
def test_a_printed_block_passes_check_and_runs(project, sim, source, name):
    sim.data.add_table("rates", {"code": "text", "rate": "decimal"}, key=("code",))
    sim.data.insert("rates", code="EUR")
    project.configure(project.cli("discover", source, "--block").stdout)
    assert project.cli("check").exit_code == 0
    assert project.run(name)["rows"] > 0


def test_the_sync_of_custom_tables_can_be_appended_whatever_names_the_file_has_taken(project, sim):
    sim.data.insert("customrecord_shipment", name="Crate")
    sim.data.insert("customrecordtype", internalid=900, scriptid='CUSTOMRECORD_X"]\n[aws')
    sim.data.add_table(long := "customrecord_" + "x" * 35, {"name": "text"})
    taken = '[exports.Custom]\nrecord = "job"\n[environments.test.exports.CustomList-Region]\nrecord = "job"\n'
    project.configure(taken)
    assert "With --block" in project.cli("discover").stderr
    printed = project.cli("discover", "--block")
    assert f"{long!r} is too long" in printed.stderr
    assert project.report("discover")["block"] == printed.stdout.strip()

    project.configure(taken + printed.stdout)
    exports = load_config(project.config_file, "test").syncs["custom2"].exports
    assert list(exports) == ["ns_customlist_region", "ns_customrecord_shipment"]
    assert project.run("ns_customrecord_shipment")["rows"] == 1
    sim.faults.barred_tables = {long}
    assert project.cli("discover", "--block").stdout == ""


def test_more_custom_tables_than_a_sync_holds_are_divided(project):
    block, _ = sync_block([f"customlist_{n}" for n in range(501)], [load_config(project.config_file)])
    project.configure(block)
    assert [len(sync.exports) for sync in load_config(project.config_file).syncs.values()] == [500, 1]


@pytest.mark.parametrize("arguments", [["customer; --"], ["--block", "--searches"], ["customer", "--searches"]])
def test_a_wrong_call_reaches_no_netsuite(project, sim, arguments):
    assert project.cli("discover", *arguments).exit_code == 2
    assert not sim.traffic.requests
