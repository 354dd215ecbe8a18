"""Exports a changing ledger to Parquet, and compares DuckDB's trial balance with the simulator's."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from nsexport.cli.demo_ledger import EXPORTS, trial_balance
from nsexport.simulator import Simulator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transactions", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--changes", type=int, default=700)
    options = parser.parse_args()

    simulator = Simulator()
    simulator.ledger.seed(options.transactions)
    environment = os.environ | {"NSEXPORT_CREDENTIALS": json.dumps(simulator.credentials("oauth2"))}
    with simulator.serve() as base_url, tempfile.TemporaryDirectory() as folder:
        Path(folder, "nsexport.toml").write_text(f'[netsuite]\naccount = "1234567"\nbase_url = "{base_url}"\n{EXPORTS}')
        for number in range(options.rounds + 1):
            if number:
                simulator.ledger.churn(options.changes, number)
            simulator.clock.advance(timedelta(minutes=15))
            for name in ("lines", "postings"):
                simulator.traffic.reset()
                began = time.monotonic()
                command = [sys.executable, "-m", "nsexport", "run", name, "--local", "out", "--json"]
                run = json.loads(
                    subprocess.check_output(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
                )
                requests, seconds = len(simulator.traffic.requests), time.monotonic() - began
                print(f"round {number}  {name:<8} {run['rows']:>9,} rows  {requests:>4} requests  {seconds:.0f} s")
            ours, theirs = trial_balance(Path(folder, "out", "files")), simulator.ledger.trial_balance()
            agreeing = sum(ours.get(key) == total for key, total in theirs.items())
            print(f"round {number}  {agreeing} of {len(theirs)} balances agree")
            if ours != theirs:
                raise SystemExit(1)


if __name__ == "__main__":
    main()
