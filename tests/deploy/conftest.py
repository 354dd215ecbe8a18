import json
from datetime import UTC, datetime, timedelta

import pytest

from nsexport.config.table_sets import TABLE_SETS
from nsexport.simulator import Simulator
from tests.deploy import loader_project
from tests.deploy.deployment import Deployment
from tests.deploy.emulator import running_emulator
from tests.deploy.rule_target import RuleTarget
from tests.deploy.subscriber import Subscriber
from tests.infra.templates import write_files
from tests.support.customers import add_customers
from tests.support.target import serving_target

DELTA = 'record = "customer"\ncolumns = ["entityid"]\nmode = "delta"\n'
SHIPMENTS = 'record = "itemfulfillment"\ncolumns = ["tranid"]\nmode = "delta"\nto = ["http"]\n'
NOT_YET = 'schedule = "cron(0 0 1 1 ? 2199)"\n'
# NetSuite will refuse `budgets`, and `fiscalcalendar` has no timestamp.
SYNC = f"""\
tables = ["finance"]
exclude = {json.dumps(sorted(set(TABLE_SETS["finance"]) - {"customer", "fiscalcalendar", "budgets"}))}
schedule = "cron(* * * * ? *)"
overrides.customer = {{ columns = ["entityid"], page_size = 10, to = ["table", "files"] }}
"""


@pytest.fixture(scope="session")
def deployment(tmp_path_factory):
    """Deployed once for all tests, so each keeps to exports of its own."""
    sim = Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC))
    add_customers(sim, range(1, 61))
    sim.data.insert("fiscalcalendar", id=1, name="Standard")
    sim.faults.barred_tables = {"budgets", "vendor"}
    sim.clock.advance(timedelta(hours=1))
    exports = {
        "kept": DELTA + NOT_YET,
        "removed": DELTA + NOT_YET,
        "numerals": loader_project.EXPORT,
        "vendors": 'record = "vendor"\n',
        "orders": 'record = "salesorder"\ncolumns = ["tranid"]\nmode = "delta"\nto = ["files", "events"]\n',
    }
    listeners = {
        "approvals": 'record = "salesorder"\ncontexts = "User Interface"\non = "approve"\nto = ["files", "events"]'
    }
    with (
        sim.serve() as base_url,
        running_emulator(tmp_path_factory.mktemp("ministack")) as aws,
        serving_target() as target,
    ):
        deployment = Deployment(tmp_path_factory.mktemp("project"), aws, sim, base_url, exports, listeners)
        deployment.syncs["ledger"] = SYNC
        deployment.target = target
        exports["shipments"] = SHIPMENTS + target.setting
        write_files(deployment.folder, loader_project.FILES)
        deployment.bootstrap()
        deployment.deploy()
        # Every trigger is skipped until the credentials are stored, so this rule misses no event.
        deployment.sync_events = RuleTarget(deployment, "ledger", {"detail-type": ["sync.succeeded"]})
        deployment.cli("credentials", stdin=json.dumps(sim.credentials("oauth2")))
        # The sweep tells of this failure while the other tests run.
        deployment.alerts = Subscriber(deployment)
        with pytest.raises(AssertionError, match="does not know the table 'vendor'"):
            deployment.cli("run", "vendors")
        yield deployment
