"""The demo's last step: a sync, and the trial balance of a new project."""

from datetime import timedelta

from nsexport.cli.demo_account import deployed
from nsexport.cli.results import show_aligned
from nsexport.cli.run_sync import run_sync
from nsexport.cli.terminal import show
from nsexport.model.errors import NsexportError
from nsexport.operations.sync_runs import start_sync_by_hand
from nsexport.starter.project import TRIAL_BALANCE_FILE, trial_balance_query

# The whole set "finance" would double the demo's time, so it names the tables that the trial balance reads.
_SYNC = """\
[syncs.ledger]
tables = ["account", "currency", "subsidiary", "transactionline", "transactionaccountingline"]
schedule = "rate(15 minutes)"
"""
_BALANCES_SHOWN = 5


def show_sync() -> None:
    """It has a small account of its own, since the tour's customers would take most of its time."""
    from nsexport.operations.sql.query import run_query
    from nsexport.simulator import Simulator
    from nsexport.simulator.ledger.report import trial_balance_rows

    show(f"\n{_SYNC}", "cyan")
    show("6. A sync copies a ledger to tables. Then entries are edited, lose lines and are deleted.", "bold")
    simulator = Simulator()
    simulator.data.seed(customers=50, transactions=300)
    simulator.ledger.book_documents()
    with deployed(simulator, _SYNC, "tba") as deployment:
        sync = deployment.runtime.config.syncs["ledger"]
        for changes in (0, 35):
            simulator.ledger.churn(changes, seed=1)
            simulator.clock.advance(timedelta(minutes=1))
            run_sync(deployment, sync, start_sync_by_hand, reconciles=False, no_wait=False, as_json=False)
        with run_query(deployment.runtime, trial_balance_query()) as result:
            balances = [tuple(row) for batch in result.batches for row in batch]
    show(f"\nnsexport sql --file {TRIAL_BALANCE_FILE}", "cyan")
    show_aligned(result.columns, iter([balances[:_BALANCES_SHOWN]]))
    if balances != trial_balance_rows(simulator.data, simulator.ledger):
        raise NsexportError("The tables do not hold the ledger that the simulator does. Please report this.")
    show(f"\nAll {len(balances)} balances agree to the cent with the simulator's own.", "green")
