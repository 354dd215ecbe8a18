import tomllib

import pytest

from nsexport.config.document import parse_config
from nsexport.model.errors import UsageError
from tests.support.webhooks import ORDERS

FILE = f"""
[netsuite]
account = "1234567"
[syncs.s]
tables = ["vendor", "account"]
[syncs.t]
tables = ["employee"]
{ORDERS}
[exports.a]
record = "customer"
"""


def test_an_environment_leaves_out_an_export_a_listener_a_sync_or_one_of_its_tables():
    off = ("exports.a", "listeners.orders", "syncs.t", "syncs.s.overrides.vendor")
    document = tomllib.loads(FILE + "[environments.dev]\n" + "".join(f"{one}.enabled = false\n" for one in off))
    dev = parse_config(document, "dev")
    assert (list(dev.exports), list(dev.syncs), list(dev.syncs["s"].exports)) == (["account"], ["s"], ["account"])
    assert (dev.listeners, len(parse_config(document).feeds)) == ({}, 5)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ('renamed_from = "vendor"', "still a name in this file"),
        ('renamed_from = "A"', "differs only in case"),
        ('renamed_from = "x"\n[exports.b]\nrecord = "vendor"\nrenamed_from = "x"', "only one can carry on"),
    ],
)
def test_an_earlier_name_has_one_heir_and_no_other_use(keys, fault):
    with pytest.raises(UsageError, match=fault):
        parse_config(tomllib.loads(FILE + keys))
