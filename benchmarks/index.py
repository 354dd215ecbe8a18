"""Whether the key index costs more memory, or a poll more reading, as an export grows, and what a poll
asks of NetSuite after a mass update.
"""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.account import DEFAULT_EXPORT, account_of, export_of, narrow_customer, wide_customer
from benchmarks.figures import Figure, Sizes
from benchmarks.project import Measured, project

_WATCHED = [sys.executable, str(Path(__file__).with_name("watched.py"))]
_RUN = ["run", "customers", "--local", "out"]
_POLL = "A one-row poll"
_NOW = datetime(2026, 3, 2, 10, tzinfo=UTC)
_MOST_REQUESTS = 10


def _runs(keys: int) -> tuple[dict[str, Measured], int]:
    """Also returns the bytes that the one-row poll read."""
    simulator = account_of(keys, narrow_customer, now=_NOW)
    with project(simulator, export_of(narrow_customer)) as folder:

        def run(rows: int) -> Measured:
            simulator.clock.advance(timedelta(seconds=1))
            if (measured := folder.measure([*_WATCHED, *_RUN, "--json"], "oauth2")).rows != rows:
                raise SystemExit(f"The run published {measured.rows:,} rows, and not {rows:,}.")
            return measured

        folder.measure([*_WATCHED, "--die-at-commit", *_RUN], "oauth2")
        runs = {"A full load's commit": run(keys)}
        simulator.data.update("customer", narrow_customer(keys // 2)["id"])
        runs[_POLL], read = run(1), int((folder.folder / "bytes-read").read_text())
        for number in range(1, keys + 1):
            simulator.data.update("customer", narrow_customer(number)["id"])
        return runs | {"A mass update": run(keys), "The next poll, whose overlap holds it": run(0)}, read


def _after_mass_update(rows: int) -> Iterator[Figure]:
    simulator = account_of(rows, wide_customer, now=_NOW)
    with project(simulator, DEFAULT_EXPORT) as folder:

        def run(published: int) -> Measured:
            simulator.clock.advance(timedelta(seconds=1))
            return folder.run("customers", published)

        run(rows)
        saved_at = simulator.clock.now()
        for number in range(1, rows + 1):
            simulator.data.update("customer", narrow_customer(number)["id"], comments="Updated")
        yield Figure(f"A mass update of {rows:,} rows, default settings", str(run(rows)))
        after = run(0)
        yield Figure("The poll after it", str(after), f"{_MOST_REQUESTS} requests", after.requests <= _MOST_REQUESTS)
        simulator.data.insert("customer", lastmodifieddate=saved_at)
        simulator.data.update("customer", narrow_customer(1)["id"], comments="Again", lastmodifieddate=saved_at)
        simulator.data.delete("customer", narrow_customer(rows)["id"])
        yield Figure("The next, with a late commit, a second save and a deletion inside it", str(run(3)))


def index(sizes: Sizes) -> Iterator[Figure]:
    few, many = sizes.of(200_000), sizes.of(2_000_000)
    yield from _after_mass_update(few)
    (small, small_read), (large, large_read) = _runs(few), _runs(many)
    against = f"{many:,} keys against {few:,}"
    for name, run in large.items():
        times = run.megabytes / small[name].megabytes
        yield Figure(f"{name}, {against}", f"{times:.2f} times the memory; {run}", "1.2 times", times <= 1.2)
    times = large_read / small_read
    yield Figure(f"{_POLL}, {against}", f"{times:.2f} times the bytes read; {large_read:,}", "1.5 times", times <= 1.5)
