"""A large ledger and a year of its syncs, scaled up from small ones on the virtual clock."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from benchmarks.figures import Figure, Sizes
from benchmarks.virtual.bills import bill
from benchmarks.virtual.stack import Stack, deployed
from nsexport.operations.start_run import start_pass
from nsexport.simulator import Simulator

_LINES = '[exports.lines]\nrecord = "transactionline"\nmode = "delta"\nto = "table"\n'
_SYNC = '[syncs.ledger]\ntables = ["finance"]\nreconcile = "off"\n'
_ON_PAPER = 100_000_000
_QUARTER_HOUR, _WEEKS, _QUARTERS_OF_A_YEAR = 900, 52, 365 * 96
_CHANGES = 20


class _Cost(NamedTuple):
    seconds: float
    requests: int
    used: Counter[str]


def _ledger(transactions: int) -> Simulator:
    simulator = Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC))
    simulator.data.seed(customers=100, transactions=20)
    simulator.ledger.seed(transactions)
    simulator.clock.set(datetime(2026, 3, 3, 10, tzinfo=UTC))
    return simulator


def _cost(stack: Stack, start: Callable[[], object]) -> _Cost:
    """It lasts until every export has a new run that has succeeded."""
    names, requests = stack.config.exports, stack.simulator.traffic.requests
    before = _Cost(stack.timeline.seconds, len(requests), stack.meter.used.copy())
    earlier = {name: stack.latest_run(name) for name in names}
    start()
    for name in names:
        stack.wait_until(lambda name=name: (run := stack.latest_run(name)) != earlier[name] and not run.is_active)
        if (run := stack.latest_run(name)).status != "succeeded":
            raise SystemExit(f"{name} {run.status}. {run.error}")
    return _Cost(
        stack.timeline.seconds - before.seconds, len(requests) - before.requests, stack.meter.used - before.used
    )


def _load_and_pass(transactions: int) -> tuple[int, _Cost, _Cost]:
    with deployed(_ledger(transactions), _LINES) as stack:
        load = _cost(stack, lambda: stack.trigger("lines"))
        return stack.latest_run("lines").rows, load, _cost(stack, lambda: start_pass(stack.runtime(), "lines"))


def many_lines(sizes: Sizes) -> Iterator[Figure]:
    """What a second, larger ledger costs more than the first is scaled up, so that no fixed cost is."""
    (few, *small), (many, *large) = _load_and_pass(sizes.of(8000)), _load_and_pass(sizes.of(40_000))
    times = _ON_PAPER / (many - few)
    for name, less, more, repeats in zip(
        ("A first load", "A year of weekly passes"), small, large, (1, _WEEKS), strict=True
    ):
        hours, requests = (more.seconds - less.seconds) * times / 3600, (more.requests - less.requests) * times
        result = f"{hours:.1f} h and {requests:,.0f} requests each; {bill(more.used - less.used, times * repeats)}"
        yield Figure(f"{name} of {_ON_PAPER:,} lines in a table, from {few:,} and {many:,}", result)


def year_of_syncs(sizes: Sizes) -> Iterator[Figure]:
    with deployed(_ledger(sizes.of(500)), _SYNC) as stack:
        _cost(stack, lambda: stack.trigger("ledger"))
        for seed in range(2):
            stack.timeline.sleep(_QUARTER_HOUR / 3)
            used, began = stack.meter.used.copy(), stack.timeline.seconds
            stack.simulator.ledger.churn(_CHANGES, seed=seed)
            stack.timeline.sleep(1)
            poll = _cost(stack, lambda: stack.trigger("ledger"))
        stack.timeline.sleep(began + _QUARTER_HOUR - stack.timeline.seconds)
        year = bill(stack.meter.used - used, _QUARTERS_OF_A_YEAR)
    result = f"{poll.seconds:.0f} s and {poll.requests} requests each; {year}"
    yield Figure(f"A year of 15-minute syncs of `finance`, with {_CHANGES} changed transactions in each", result)
