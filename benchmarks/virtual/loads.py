"""First loads, on the virtual clock. Rows are narrow, and are charged the processor time of wide ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from statistics import median

from benchmarks.account import account_of, export_of, limit_at, narrow_customer
from benchmarks.figures import Figure, Sizes
from benchmarks.virtual.bills import bill
from benchmarks.virtual.stack import deployed
from nsexport.simulator import Simulator

_CUSTOMERS = export_of(narrow_customer)
_VENDORS = '[exports.vendors]\nrecord = "vendor"\nmode = "delta"\ncolumns = ["entityid"]\n'
_DELTA_ROWS = 10
_DELTAS = 8
_ON_PAPER = 100_000_000


@cache
def _account(rows: int) -> Simulator:
    return account_of(rows, narrow_customer, now=datetime(2026, 3, 2, 10, tzinfo=UTC))


@dataclass(frozen=True)
class _Load:
    seconds: float
    # Of the limit that the slots left to nsexport set.
    share: float
    requests: int
    refused: int
    tries_used: int
    used: Counter[str]

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.share:.1%} of the limit, {self.requests:,} requests"


@cache
def _load(rows: int, concurrency: int, foreign_slots: int = 0) -> _Load:
    with deployed(_account(rows), _CUSTOMERS, concurrency) as stack:
        stack.foreign_slots = foreign_slots
        seconds = stack.run("customers", rows)
    statuses = [request.status for request in stack.simulator.traffic.requests]
    share = rows / seconds / limit_at(concurrency - foreign_slots)
    return _Load(seconds, share, len(statuses), statuses.count(429), stack.tries_used, stack.meter.used)


def fifteen(sizes: Sizes) -> Iterator[Figure]:
    for rows, target in ((sizes.of(400_000), 0.75), (sizes.of(4_000_000), 0.85)):
        load = _load(rows, 15)
        yield Figure(f"Concurrency 15, {rows:,} rows", str(load), f"{target:.0%}", load.share >= target)


def small_delta(sizes: Sizes) -> Iterator[Figure]:
    rows, waits = sizes.of(4_000_000), []
    simulator = _account(rows)
    with deployed(simulator, _CUSTOMERS + _VENDORS) as stack:

        def add_and_export() -> float:
            simulator.data.insert_many("vendor", ({"entityid": f"V{number}"} for number in range(_DELTA_ROWS)))
            stack.timeline.sleep(1)
            return stack.run("vendors", _DELTA_ROWS)

        add_and_export()
        stack.trigger("customers")
        for pause in range(_DELTAS):
            stack.timeline.sleep(pause)
            waits.append(add_and_export())
            if not stack.latest_run("customers").is_active:
                raise SystemExit("The load ended before the last delta did. Raise --scale.")
    result = f"median {median(waits):.1f} s, longest {max(waits):.1f} s, of {_DELTAS}"
    yield Figure(f"A {_DELTA_ROWS}-row delta during a load of {rows:,}", result, "30 s", max(waits) <= 30)


def crowded(sizes: Sizes) -> Iterator[Figure]:
    rows = sizes.of(400_000)
    for slots in (4, 16):
        load = _load(rows, slots, foreign_slots=slots // 2)
        refused = load.refused / load.requests
        yield Figure(
            f"Another integration holds {slots // 2} of {slots} slots, {rows:,} rows",
            f"{load.tries_used} tries used, {refused:.1%} refused; {load}",
            "no try, under 5%",
            load.tries_used == 0 and refused < 0.05,
        )


def on_paper(sizes: Sizes) -> Iterator[Figure]:
    rows = sizes.of(4_000_000)
    for concurrency in (4, 15):
        load, times = _load(rows, concurrency), _ON_PAPER / rows
        result = f"{load.seconds * times / 3600:.1f} h; {bill(load.used, times)}"
        yield Figure(f"{_ON_PAPER:,} rows at concurrency {concurrency}", result)
