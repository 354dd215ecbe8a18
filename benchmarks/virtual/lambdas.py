"""Lambda's execution environments, and SQS with its event source mapping."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import timedelta
from math import ceil
from typing import Any

from benchmarks.virtual.assumptions import INVOCATION_LOG_BYTES, SECONDS
from benchmarks.virtual.services import Meter
from nsexport.backends.aws.queue import BATCH_SIZE
from tests.support.cloud import lambda_context, sqs_event

# What a handler keeps between invocations: its backends, and with them NetSuite's access token.
environment: ContextVar[Any] = ContextVar("environment")
_request_ids = itertools.count(1)


class Function:
    def __init__(
        self, meter: Meter, handler: Callable[..., Any], boot: Callable[[], Any], *, megabytes: int, timeout: int
    ) -> None:
        self._meter, self._handler, self._boot = meter, handler, boot
        self._gigabytes, self._timeout = megabytes / 1024, timeout
        self._warm: list[Any] = []

    def invoke(self, event: dict[str, Any]) -> Any:
        meter, timeline = self._meter, self._meter.timeline
        began = timeline.seconds
        if self._warm:
            environment.set(self._warm.pop())
        else:
            environment.set(self._boot())
            meter.spend("cold start")
        deadline = timeline.now() + timedelta(seconds=self._timeout)
        meter.bill("invocation", "invocations")
        reply = self._handler(event, lambda_context(f"{next(_request_ids):036}", lambda: deadline - timeline.now()))
        if timeline.now() > deadline:
            raise TimeoutError(f"{self._handler.__module__} outlasted its {self._timeout} seconds.")
        meter.used["gigabyte-seconds"] += (timeline.seconds - began) * self._gigabytes
        meter.used["log bytes"] += INVOCATION_LOG_BYTES
        self._warm.append(environment.get())
        return reply


class Queue:
    """One message an invocation, oldest first, to at most `at_once` of them."""

    def __init__(self, meter: Meter, function: Function, at_once: int) -> None:
        self._meter, self._function, self._free = meter, function, at_once
        self._visible: deque[str] = deque()
        self.copies: Callable[[str], int] = lambda body: 1

    def send(self, bodies: Sequence[str], *, delay: timedelta = timedelta(0)) -> None:
        for start in range(0, len(bodies), BATCH_SIZE):
            self._meter.bill("queue send", "queue requests")
            for body in [one for one in bodies[start : start + BATCH_SIZE] for _ in range(self.copies(one))]:
                after = max(0, ceil(delay.total_seconds())) + self._meter.vary(SECONDS["queue delivery"])
                self._meter.timeline.start(lambda body=body: self._arrive(body), after)

    def _arrive(self, body: str) -> None:
        self._visible.append(body)
        if not self._free:
            return
        self._free -= 1
        while self._visible:
            if self._function.invoke(sqs_event(self._visible.popleft()))["batchItemFailures"]:
                raise RuntimeError("A handler failed on a message, though no fault was injected.")
            # The mapping receives it and deletes it, and only then polls again.
            self._meter.used["queue requests"] += 2
            self._meter.spend("queue send", 2)
        self._free += 1
