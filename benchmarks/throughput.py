"""Times `nsexport run`, as its own process, against the simulator. The latency is an assumption, not a measurement."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from nsexport.simulator import Simulator

PAGE_SIZE = 1000
TEXT_COLUMNS = [f"custentity_text{number}" for number in range(6)]
FIRST_STAMP = datetime(2025, 1, 1, tzinfo=UTC)


def customer(number: int) -> dict[str, object]:
    stamp = FIRST_STAMP + timedelta(seconds=number * 7)
    return {
        # Lumpy, as real ids are: runs of 5,000 with wide gaps between.
        "id": number + number // 5000 * 1_000_003,
        "entityid": f"C{number:07}",
        "companyname": f"Company {number * 7919 % 100_003} Ltd",
        "email": f"billing{number}@example.com",
        "phone": f"+1 555 {number % 10_000:04}",
        "comments": f"Reviewed in week {number % 52}; no change to terms.",
        "isinactive": number % 20 == 0,
        "isperson": number % 3 == 0,
        "creditlimit": Decimal(number * 37 % 1_000_000) / 100,
        "subsidiary": number % 3 + 1,
        "currency": number % 2 + 1,
        "startdate": date(2020, 1, 1) + timedelta(days=number % 2000),
        "datecreated": stamp,
        "lastmodifieddate": stamp,
        **{name: f"{name[-5:]}-{number * (place + 3) % 9973}" for place, name in enumerate(TEXT_COLUMNS)},
    }


def account_of(rows: int, latency: float, concurrency: int) -> Simulator:
    simulator = Simulator(concurrency=concurrency, latency=latency)
    for name in TEXT_COLUMNS:
        simulator.data.add_custom_field("customer", name, "Free-Form Text")
    simulator.data.insert_many("customer", map(customer, range(1, rows + 1)))
    return simulator


def time_export(simulator: Simulator, concurrency: int, file_format: str) -> dict[str, float]:
    with simulator.serve() as base_url, tempfile.TemporaryDirectory() as folder:
        Path(folder, "nsexport.toml").write_text(
            f'[netsuite]\naccount = "1234567"\nconcurrency = {concurrency}\nbase_url = "{base_url}"\n'
            f'[exports.customers]\nrecord = "customer"\nmode = "delta"\ncolumns = {json.dumps(list(customer(1)))}\n'
            f'format = "{file_format}"\n'
        )
        command = [sys.executable, "-m", "nsexport", "run", "customers", "--local", "out", "--json"]
        measured = subprocess.check_output(
            [sys.executable, Path(__file__).resolve().with_name("measure.py"), *command],
            cwd=folder,
            env=os.environ | {"NSEXPORT_CREDENTIALS": json.dumps(simulator.credentials("oauth2"))},
        )
    return json.loads(measured)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds a request")
    parser.add_argument("--concurrency", type=int, default=4)
    parser.add_argument("--format", choices=["jsonl", "parquet"], default="jsonl")
    options = parser.parse_args()

    simulator = account_of(options.rows, options.latency, options.concurrency)
    result = time_export(simulator, options.concurrency, options.format)
    rate = result["rows"] / result["seconds"]
    print(f"rows published    {result['rows']:,} of {options.rows:,}, with {len(customer(1))} columns")
    print(f"requests          {len(simulator.traffic.requests)}, at most {simulator.traffic.peak_in_flight} at once")
    print(f"time              {result['seconds']:.1f} s, {rate:,.0f} rows a second")
    if options.latency:
        print(f"share of limit    {rate / (options.concurrency * PAGE_SIZE / options.latency):.1%}")
    print(
        f"processor         {result['cpu_seconds']:.1f} s, {result['rows'] / result['cpu_seconds']:,.0f} rows a second"
    )
    print(f"peak memory       {result['peak_megabytes']:.0f} MB")


if __name__ == "__main__":
    main()
