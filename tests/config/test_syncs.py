import tomllib
from datetime import timedelta

import pytest

from nsexport.config import parse_config
from nsexport.config.table_sets import NEVER_ABSENT
from nsexport.model.errors import UsageError


def parse(text, environment=None):
    return parse_config(tomllib.loads(f'[netsuite]\naccount = "1"\n[syncs.ledger]\n{text}'), environment)


def test_sync_expands_into_one_export_for_each_table():
    config = parse("""
        tables = ["Finance", "customrecord_contract", "TERM"]
        exclude = "employee"
        prefix = "ns_"
        schedule = "rate(15 minutes)"
        reconcile = "1d"
        max_tries = 5
        overrides.Customer = { where = "isinactive = 'F'", to = ["table", "events"] }
        overrides.nexus = { mode = "all" }
    """)
    exports = config.exports
    assert len(exports) == 39
    assert "ns_employee" not in exports
    assert {(one.sync, one.schedule, one.jobs.max_tries) for one in exports.values()} == {
        ("ledger", "rate(15 minutes)", 5)
    }
    assert [name for name, one in exports.items() if not one.is_optional] == [
        f"ns_{table}" for table in (*sorted(NEVER_ABSENT), "term", "customrecord_contract")
    ]
    item = exports["ns_item"]
    assert (item.record, item.mode, item.to, item.reconcile) == ("item", "delta", ("table",), timedelta(days=1))
    assert (exports["ns_customer"].where, exports["ns_nexus"].mode) == ("isinactive = 'F'", "all")


def test_named_table_stays_when_its_set_is_excluded():
    exports = parse('tables = ["finance", "customer"]\nexclude = "crm"').exports
    assert ("customer" in exports, "employee" in exports) == (True, False)


def test_environment_can_leave_out_a_table_that_has_overrides():
    text = 'tables = "crm"\noverrides.task = { page_size = 5 }\n[environments.sb.syncs.ledger]\nexclude = ["task"]'
    assert parse(text).exports.keys() - parse(text, "sb").exports.keys() == {"task"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            'tables = "crm"\n[exports.Customer]\nrecord = "job"',
            "exports.Customer has that name. Give the sync a `prefix`",
        ),
        ('tables = "crm"\n[syncs.more]\ntables = "customer"', "syncs.ledger has that name"),
        ('tables = "crm"\n[exports.ledger]\nrecord = "job"', "syncs.ledger: is also the name of an export"),
        ('tables = "crm"\nexclude = "custmer"', "Did you mean 'customer'?"),
        ('tables = "crm"\nexclude = "crm"', "syncs.ledger.tables: leaves no table"),
        ('tables = "crm"\noverrides.item = {}', "syncs.ledger.overrides.item: is not one of"),
        (
            'tables = "crm"\noverrides.task = { page_size = 0 }',
            "syncs.ledger.overrides.task.page_size: is out of range",
        ),
        (
            'tables = "crm"\noverrides.task = { record = "job" }',
            "syncs.ledger.overrides.task.record: is not for a sync",
        ),
        ('tables = "crm"\nreconcile = "weekly"', "syncs.ledger.reconcile: 'weekly' is not a duration"),
        ('tables = "crm"\noverrides.task = {}\noverrides.Task = {}', "in two spellings"),
        ('tables = "crm"\nwhere = "id > 1"', "syncs.ledger.where: unknown key"),
    ],
)
def test_fault_is_told_once_and_of_the_place_where_it_was_written(text, told):
    with pytest.raises(UsageError) as raised:
        parse(text)
    assert told in str(raised.value)
    assert "\n" not in str(raised.value)
