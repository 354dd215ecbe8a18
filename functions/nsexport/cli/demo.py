import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import orjson
from typer import Option

from nsexport.cli.demo_account import approval_of, deployed
from nsexport.cli.demo_sync import show_sync
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment
from nsexport.cli.outcomes import conclude
from nsexport.cli.status import show_runs
from nsexport.cli.terminal import show, show_table
from nsexport.cli.watching import watch
from nsexport.model.errors import NsexportError
from nsexport.operations.read_events import record_events
from nsexport.operations.read_rows import current_rows, rows_of_run
from nsexport.operations.start_run import start_by_hand
from nsexport.operations.status import export_status
from nsexport.sources.saves import inbox_of
from nsexport.wiring.local import LocalDeployment

if TYPE_CHECKING:
    from nsexport.simulator import Simulator

_EXPORT = """\
[exports.customers]
record = "customer"
columns = ["companyname", "creditlimit", "isinactive"]
mode = "delta"
to = ["files", "events"]
"""
_LISTENER = """\
[listeners.order_approved]
record = "salesorder"
contexts = ["User Interface"]
on = ["approve"]
to = ["events"]
"""
_SHOWN = ("id", "companyname", "creditlimit", "isinactive", "_op", "_changed_at")
_SHOWN_OF_EVENTS = ("change", "record_type", "record_id", "changed_at")


def demo(
    console: Annotated[
        bool, Option("--console", help="Serve the console, over an account that keeps changing.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
) -> None:
    """Run real exports against a simulated NetSuite. Needs no account and no set-up, and reads no file.

    Example: nsexport demo
    """
    from nsexport.simulator import Simulator

    if console:
        from nsexport.cli.demo_console import show_console

        with suppress(KeyboardInterrupt):
            show_console()
        return
    simulator = Simulator(latency=0.05)
    simulator.data.seed(customers=20_000, transactions=200)
    with deployed(simulator, _EXPORT + _LISTENER, "oauth2") as deployment:
        _tour(simulator, deployment)
        _listen(simulator, deployment)
    show_sync()


def _tour(simulator: "Simulator", deployment: LocalDeployment) -> None:
    show(_EXPORT, "cyan")
    show("1. The first run loads everything, in parallel partitions. Events begin with today's changes.", "bold")
    _run(simulator, deployment)

    show("\n2. In NetSuite, one customer is edited and another deleted. The next run publishes only that.", "bold")
    edited, deleted = simulator.data.rows("customer")[7:9]
    simulator.data.update("customer", edited["id"], creditlimit=Decimal("2500.75"))
    simulator.data.delete("customer", deleted["id"])
    _run(simulator, deployment)

    show("\n3. Nothing changed, so nothing is published.", "bold")
    _run(simulator, deployment)

    show("\n4. Each run is on record, and the files add up to the account.", "bold")
    show_runs(export_status(deployment.runtime, "customers"))
    in_files = sorted(orjson.loads(line)["id"] for line in current_rows(deployment.runtime, "customers"))
    if in_files != sorted(row["id"] for row in simulator.data.rows("customer")):
        raise NsexportError("The files do not hold the customers that the simulator does. Please report this.")
    show(f"\nThe files hold all {len(in_files):,} customers of the simulated account, each once.", "green")


def _listen(simulator: "Simulator", deployment: LocalDeployment) -> None:
    from nsexport.cli.webhook_server import serve_webhooks
    from nsexport.simulator.webhooks import post_save

    show(f"\n{_LISTENER}", "cyan")
    show("5. An order is approved. Its signed webhook comes twice, and becomes one event.", "bold")
    runtime, name, secret = deployment.runtime, "order_approved", secrets.token_hex(16)
    order = next(row for row in simulator.data.rows("transaction") if row["recordtype"] == "salesorder")
    save = approval_of(order, simulator.account, runtime.clock.now())
    with deployment.working_on(name) as upkeep, serve_webhooks(runtime, secret, port=0) as url:
        for _ in range(2):
            show(f"POST /listeners/{name}: {post_save(f'{url}/listeners/{name}', secret, 'approval-1', save)}")
        while next(inbox_of(runtime, name).waiting(), None):
            if (run := runtime.state_of(name).run) and run.error:
                raise NsexportError(run.error)
            runtime.clock.sleep(deployment.poll_seconds)
            upkeep()
    events = record_events(runtime, deployment.sent_events(name), name, None)
    _show_first("As events:", (*_SHOWN_OF_EVENTS, "type", "context"), events)


def _run(simulator: "Simulator", deployment: LocalDeployment) -> None:
    simulator.clock.advance(timedelta(minutes=1))
    runtime = deployment.runtime
    run = watch(deployment, start_by_hand(runtime, "customers"))
    conclude(run, as_json=False)
    _show_first("In the files:", _SHOWN, rows_of_run(runtime.blobs, run.export, run.id))
    events = record_events(runtime, deployment.sent_events(run.export), run.export, run.id)
    _show_first("As events:", _SHOWN_OF_EVENTS, events)


def _show_first(title: str, fields: Sequence[str], lines: Iterable[bytes]) -> None:
    if first := [orjson.loads(line) for line in islice(lines, 3)]:
        show(title)
        show_table(fields, [["" if one.get(name) is None else str(one[name]) for name in fields] for one in first])
