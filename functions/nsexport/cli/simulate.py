import shlex
import threading
from contextlib import suppress
from typing import Annotated

import orjson
from typer import Option

from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment
from nsexport.cli.results import show_aligned
from nsexport.cli.terminal import show, tell
from nsexport.config import load_config
from nsexport.starter.project import EXAMPLE_ACCOUNT, SIMULATOR_PORT
from nsexport.wiring.local import CREDENTIALS_VARIABLE


def simulate(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = SIMULATOR_PORT,
    customers: Annotated[int, Option(min=1, max=1_000_000, help="How many customers to make up.")] = 2000,
    transactions: Annotated[int, Option(min=0, max=1_000_000, help="How many transactions to make up.")] = 5000,
    latency: Annotated[float, Option(min=0, max=60, help="Seconds that each request takes.")] = 0.0,
    trial_balance: Annotated[
        bool, Option("--trial-balance", help="Print the account's own trial balance, and serve nothing.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
) -> None:
    """Serve a stand-in NetSuite with made-up data, as the account in the configuration file if there is one.

    Example: nsexport simulate --port 8400
    """
    from nsexport.simulator import Simulator
    from nsexport.simulator.ledger.report import TRIAL_BALANCE_COLUMNS, trial_balance_rows

    has_config = config.exists() or config != DEFAULT_CONFIG or env is not None
    netsuite = load_config(config, env).netsuite if has_config else None
    account = netsuite.account if netsuite else EXAMPLE_ACCOUNT
    simulator = Simulator(account=account, latency=latency)
    simulator.data.seed(customers=customers, transactions=transactions)
    simulator.ledger.book_documents()
    if trial_balance:
        # The amounts depend on the two counts alone, so they are those of a simulator that is already serving.
        show_aligned(TRIAL_BALANCE_COLUMNS, iter([trial_balance_rows(simulator.data, simulator.ledger)]))
        return
    with simulator.serve(port) as base_url, suppress(KeyboardInterrupt):
        if netsuite and netsuite.base_url == base_url:
            tell(f"Serving account {account} at {base_url}, where {config} points.\n")
        else:
            tell(f'Put this in the configuration file:\n\n[netsuite]\naccount = "{account}"\nbase_url = "{base_url}"\n')
        tell("Run this where you run nsexport. Ctrl-C stops the simulator.\n")
        show(f"export {CREDENTIALS_VARIABLE}={shlex.quote(orjson.dumps(simulator.credentials('tba')).decode())}")
        threading.Event().wait()
