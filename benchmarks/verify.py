"""Counts the requests of `nsexport verify`, and measures its memory and that of `cat --current`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from nsexport.simulator import Simulator

FIRST_STAMP = datetime(2025, 1, 1, tzinfo=UTC)
# Linux counts a parent's memory at the fork towards its child's peak, so a small process starts the command.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:], stdout=open(sys.argv[1], "wb"), stderr=subprocess.DEVNULL)
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def customer(number: int) -> dict[str, object]:
    return {
        "id": 2 * number + number // 5000 * 1_000_003,
        "creditlimit": Decimal(number * 37 % 1_000_000) / 100,
        "lastmodifieddate": FIRST_STAMP + timedelta(seconds=number),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", default="jsonl")
    parser.add_argument("--unchanged-only", action="store_true")
    options = parser.parse_args()

    simulator = Simulator()
    simulator.data.insert_many("customer", map(customer, range(1, options.rows + 1)))
    environment = os.environ | {"NSEXPORT_CREDENTIALS": json.dumps(simulator.credentials("oauth2"))}
    with simulator.serve() as base_url, tempfile.TemporaryDirectory() as folder:
        Path(folder, "nsexport.toml").write_text(
            f'[netsuite]\naccount = "1234567"\nbase_url = "{base_url}"\n[exports.customers]\nrecord = "customer"\n'
            f'mode = "delta"\nformat = "{options.format}"\ncolumns = ["creditlimit"]\nverify_sums = ["creditlimit"]\n'
        )

        def measure(label: str, command: str, *flags: str) -> None:
            simulator.traffic.reset()
            began, output = time.monotonic(), Path(folder, "output")
            nsexport = [sys.executable, "-m", "nsexport", command, "customers", "--local", "out", *flags]
            launched = subprocess.check_output(
                [sys.executable, "-c", LAUNCHER, output, *nsexport], cwd=folder, env=environment
            )
            (status, megabytes), seconds = map(int, launched.split()), time.monotonic() - began
            with output.open("rb") as printed:
                if command == "cat":
                    found = f"{sum(1 for _ in printed):,} rows"
                else:
                    found = str(
                        {k: v for k, v in json.load(printed).items() if k in ("rows", "missing", "extra", "stale")}
                    )
            requests = len(simulator.traffic.requests)
            print(
                f"{label:<16} exit {status}  {requests:>6,} requests  {seconds:>4.0f} s  {megabytes:>4} MB  {found}",
                flush=True,
            )

        measure("load", "run", "--json")
        measure("current state", "cat", "--current")
        measure("unchanged", "verify", "--json")
        if options.unchanged_only:
            return
        removed, beside, back_dated = (customer(options.rows * part // 4) for part in (1, 2, 3))
        simulator.data.delete("customer", removed["id"], trace=False)
        simulator.data.insert("customer", **beside | {"id": int(str(beside["id"])) + 1})
        simulator.data.update("customer", back_dated["id"], lastmodifieddate=FIRST_STAMP)
        measure("three differ", "verify", "--json")
        measure("repair", "verify", "--json", "--repair")
        measure("repaired", "verify", "--json")


if __name__ == "__main__":
    main()
