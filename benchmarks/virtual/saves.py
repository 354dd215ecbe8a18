"""One listener under a steady stream of webhooks, on the virtual clock."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from statistics import median

from benchmarks.figures import Figure, Sizes
from benchmarks.virtual.assumptions import POST_LOG_BYTES
from benchmarks.virtual.bills import bill
from benchmarks.virtual.stack import Stack, deployed
from benchmarks.webhooks import LISTENER, save_of
from nsexport.simulator import Simulator
from tests.support.webhooks import api_event, signed

_A_DAY = 1_000_000
_SECONDS_A_DAY = 86_400
# The stage's throttle, in infra/nsexport_cdk/webhook_api.py.
_MOST_A_SECOND = 50
# More than one run at a time can publish.
_FLOOD_A_SECOND = 500


def _post(stack: Stack, number: int) -> None:
    body = json.dumps(save_of(number, stack.timeline.now()))
    stack.meter.used.update({"posts": 1, "log bytes": POST_LOG_BYTES})
    stack.webhook.invoke(api_event("orders", signed(str(number), body, stack.timeline.now()), body))


def _stream(count: int, a_second: float) -> tuple[Stack, str]:
    chance, posted_at, published_at = random.Random(0), [], {}
    with deployed(Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC)), LISTENER) as stack:

        def all_are_published() -> bool:
            while stack.bus.taken:
                seconds, event = stack.bus.taken.pop()
                if event.type == "record.updated":
                    published_at[int(json.loads(event.detail)["record_id"])] = seconds
            return len(published_at) == count and not stack.latest_run("orders").is_active

        for number in range(count):
            stack.timeline.sleep(chance.expovariate(a_second))
            posted_at.append(stack.timeline.seconds)
            stack.timeline.start(partial(_post, stack, number))
        stack.wait_until(all_are_published)
    waits = [published_at[number] - seconds for number, seconds in enumerate(posted_at)]
    return stack, f"post to event: median {median(waits):.1f} s, longest {max(waits):.1f} s"


def on_paper(sizes: Sizes) -> Iterator[Figure]:
    count = sizes.of(3000)
    stack, waits = _stream(count, _A_DAY / _SECONDS_A_DAY)
    yield Figure(f"{_A_DAY:,} webhooks a day", f"{waits}; {bill(stack.meter.used, _A_DAY / count)}")
    for a_second in (_MOST_A_SECOND, _FLOOD_A_SECOND):
        stack, waits = _stream(count, a_second)
        yield Figure(
            f"{a_second} webhooks a second", f"{waits}; {count / stack.timeline.seconds:.0f} published a second"
        )
