"""What waiting for a slot costs, on the virtual clock."""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks.account import account_of, export_of, narrow_customer
from benchmarks.figures import Figure, Sizes
from benchmarks.virtual.stack import Stack, deployed
from nsexport.jobs.slots import Slot
from nsexport.simulator import Simulator

_ROWS = 5
_WAITERS, _SECONDS_WAITED = 10, 300


def _account() -> Simulator:
    return account_of(_ROWS, narrow_customer, now=datetime(2026, 3, 2, 10, tzinfo=UTC))


def _exports(count: int) -> str:
    return "".join(export_of(narrow_customer).replace("exports.customers", f"exports.e{n}") for n in range(count))


def _trigger_all(stack: Stack) -> None:
    for name in stack.config.exports:
        stack.trigger(name)


def _see_all_succeed(stack: Stack) -> None:
    for name in stack.config.exports:
        stack.wait_until(lambda name=name: (run := stack.latest_run(name)) and not run.is_active)
        if (run := stack.latest_run(name)).rows_published != _ROWS:
            raise SystemExit(f"{name} {run.status} with {run.rows} of {_ROWS} rows. {run.error or ''}")


def _cost_of_each(count: int) -> tuple[dict[str, float], float]:
    with deployed(_account(), _exports(count)) as stack:
        _trigger_all(stack)
        _see_all_succeed(stack)
        used = Counter(stack.meter.used, writes=stack.meter.calls["table write"])
        return {unit: used[unit] / count for unit in ("writes", "invocations", "write units")}, stack.timeline.seconds


def many_exports(sizes: Sizes) -> Iterator[Figure]:
    count = sizes.of(100)
    (few, _), (many, seconds) = _cost_of_each(10), _cost_of_each(count)
    for unit, target in (("writes", "1.5 times"), ("invocations", "1.5 times"), ("write units", "")):
        times = many[unit] / few[unit]
        result = f"{times:.2f} times; {many[unit]:.1f} each, in {seconds:.0f} s"
        yield Figure(f"{count} exports due at once, against 10: {unit}", result, target, times <= 1.5)


def _invocations(share_repeated: float) -> tuple[int, int]:
    chance, repeats = random.Random(1), []

    def copies(body: str) -> int:
        repeats.append(chance.random() < share_repeated)
        return 1 + repeats[-1]

    with deployed(_account(), _exports(_WAITERS + 1), concurrency=1) as stack:
        # NetSuite has accepted the login before the wait begins.
        stack.run("e0", _ROWS)
        stack.queue.copies, before = copies, stack.meter.used["invocations"]
        (slot := Slot(stack.runtime(), "another", "held")).take(1)
        for name in list(stack.config.exports)[1:]:
            stack.trigger(name)
        stack.timeline.sleep(_SECONDS_WAITED)
        slot.release()
        _see_all_succeed(stack)
        return stack.meter.used["invocations"] - before, sum(repeats)


def repeats(sizes: Sizes) -> Iterator[Figure]:
    plain, _ = _invocations(0)
    for share, target in ((0.02, "1.2 times"), (0.2, "")):
        count, repeated = _invocations(share)
        measure = f"{share:.0%} of messages repeated while {_WAITERS} jobs wait five minutes for a slot"
        result = f"{count / plain:.2f} times the {plain:,} invocations; {repeated:,} repeated"
        yield Figure(measure, result, target, count <= 1.2 * plain)
