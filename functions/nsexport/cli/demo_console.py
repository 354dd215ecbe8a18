"""`demo --console`: an account that keeps changing, a target that refuses two orders, and a loader that fails once."""

import os
import secrets
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from random import Random

import orjson
from werkzeug import Request, Response

from nsexport.cli.console_server import LocalConsole
from nsexport.cli.demo_account import approval_of
from nsexport.cli.serving import serve
from nsexport.cli.webhook_server import serve_webhooks
from nsexport.config import load_config
from nsexport.config.feeds import feeds_of
from nsexport.operations.start_run import start_on_trigger
from nsexport.operations.sync_runs import start_sync_on_trigger
from nsexport.pipeline.runtime import Runtime
from nsexport.simulator import Simulator
from nsexport.simulator.webhooks import post_save
from nsexport.wiring.local import LocalDeployment

_CONFIG = """\
[netsuite]
account = "{account}"
base_url = "{base_url}"

[syncs.ledger]
tables = ["account", "currency", "subsidiary", "transactionline", "transactionaccountingline"]
schedule = "rate(1 minute)"

[exports.customers]
record = "customer"
columns = ["companyname", "email", "creditlimit", "isinactive"]
mode = "delta"
to = ["table", "events"]
schedule = "rate(1 minute)"

[exports.orders_to_shipping]
record = "salesorder"
columns = ["tranid", "trandate", "memo"]
mode = "delta"
on = ["updated"]
to = ["http"]
http = {{ url = "{shipping}/orders", secret = "shipping/hook" }}
schedule = "rate(1 minute)"

[exports.bank_rates]
loader = "rates.py:load"
partitioner = "rates.py:partition"
key = "currency"
auto_retry = false

[listeners.order_approved]
record = "salesorder"
contexts = ["User Interface"]
on = ["approve"]
to = ["events"]
"""
_LOADER = """\
from pathlib import Path

RATES = {"EUR": "1.0842", "GBP": "1.2711", "JPY": "0.0067"}
WAS_DOWN = Path(__file__).with_name("was_down")


def partition(ctx):
    for currency in RATES:
        ctx.parallel_job_loader.add({"currency": currency})


def load(ctx):
    currency = ctx.partition_info["currency"]
    ctx.import_log.info(f"Asking the bank for {currency}")
    if currency == "JPY" and not WAS_DOWN.exists():
        WAS_DOWN.touch()
        raise ConnectionError("the bank's rate service is down for maintenance")
    ctx.import_set_table.add_column("currency")
    ctx.import_set_table.add_column("rate", type="decimal")
    ctx.import_set_table.insert({"currency": currency, "rate": RATES[currency]})
"""
_REFUSALS = 2
# The first rounds follow each other closely, so that there is soon a history to look at.
_QUICK_ROUNDS, _QUICK_SECONDS, _ROUND_SECONDS = 8, 2, 60


def show_console() -> None:
    simulator, signing_key = Simulator(latency=0.05), secrets.token_hex(16)
    simulator.data.seed(customers=500, transactions=300)
    simulator.ledger.book_documents()
    credentials = orjson.dumps(simulator.credentials("tba")).decode()
    os.environ["NSEXPORT_HTTP_SECRET_ORDERS_TO_SHIPPING"] = orjson.dumps({"signing_key": signing_key}).decode()
    refusals = iter(range(_REFUSALS))

    @Request.application
    def shipping(request: Request) -> Response:
        return Response(status=204) if next(refusals, None) is None else Response("The address has no postcode.", 422)

    # After Ctrl-C a worker may still be writing in the folder.
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with simulator.serve() as base_url, serve(lambda host: shipping, 0) as url, scratch as name:
        folder = Path(name)
        (folder / "rates.py").write_text(_LOADER)
        (folder / "nsexport.toml").write_text(
            _CONFIG.format(account=simulator.account, base_url=base_url, shipping=url)
        )
        config = load_config(folder / "nsexport.toml", None)
        with (
            closing(LocalDeployment(config, folder / "out", lambda: credentials)) as deployment,
            serve_webhooks(deployment.runtime, signing_key, port=0) as webhooks,
        ):
            deployment.description = "demo's simulated account"
            console = LocalConsole(deployment, folder, write_back=False)
            console.serve(0, _Office(simulator, deployment.runtime, console, webhooks, signing_key).work)


@dataclass
class _Office:
    """It stands in for the people who use NetSuite, and for the stack's schedules."""

    simulator: Simulator
    runtime: Runtime
    console: LocalConsole
    webhooks: str
    signing_key: str
    rounds: int = 0
    due_at: float = 0
    random: Random = field(default_factory=lambda: Random(1))

    def work(self) -> None:
        runtime, is_quick = self.runtime, self.rounds < _QUICK_ROUNDS
        is_busy = any(state.run and state.run.is_active for state in runtime.exports.scan())
        if time.monotonic() < self.due_at or (is_quick and is_busy):
            return
        self.due_at = time.monotonic() + (_QUICK_SECONDS if is_quick else _ROUND_SECONDS)
        self.console.attend_to(list(feeds_of(runtime.config)))
        if self.rounds:
            self._edit_records()
        else:
            start_on_trigger(runtime, "bank_rates", runtime.clock.now())
        for name in ("customers", "orders_to_shipping"):
            start_on_trigger(runtime, name, runtime.clock.now())
        start_sync_on_trigger(runtime, runtime.config.syncs["ledger"], runtime.clock.now())
        self.rounds += 1

    def _edit_records(self) -> None:
        data, random = self.simulator.data, self.random
        self.simulator.ledger.churn(random.randint(1, 12), seed=self.rounds)
        for customer in random.sample(data.rows("customer"), random.randint(1, 40)):
            data.update("customer", customer["id"], creditlimit=Decimal(random.randrange(1000, 90_000, 500)))
        orders = [row for row in data.rows("transaction") if row["recordtype"] == "salesorder"]
        for order in random.sample(orders, random.randint(_REFUSALS, 6)):
            data.update("transaction", order["id"], memo="Approved")
            save = approval_of(order, self.simulator.account, self.runtime.clock.now())
            post_save(f"{self.webhooks}/listeners/order_approved", self.signing_key, secrets.token_hex(8), save)
