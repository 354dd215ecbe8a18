"""A deployed stack in virtual time: the real handlers, as concurrent invocations, against the simulator."""

import io
import itertools
import json
import random
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache, partial
from typing import Any
from unittest.mock import patch

from benchmarks.account import REQUEST_SECONDS
from benchmarks.virtual.lambdas import Function, Queue, environment
from benchmarks.virtual.services import Blobs, Bus, Meter, Table, Tables
from benchmarks.virtual.timeline import Pool, Timeline
from nsexport.backends.aws.process import Onlooker
from nsexport.config.document import parse_config
from nsexport.handlers import deliver, load, merge, schedule, sweep, webhook
from nsexport.handlers.log import logger
from nsexport.jobs.job import Job
from nsexport.jobs.state import ExportState, Run
from nsexport.model.items import Items
from nsexport.netsuite.transport import Reply, Request, Transport
from nsexport.operations.accept_webhook import Receiver
from nsexport.pipeline.output import SliceOutput
from nsexport.pipeline.runtime import Runtime
from nsexport.simulator import Simulator
from nsexport.wiring import aws
from nsexport.wiring.assemble import Connection, Surroundings
from tests.support.webhooks import SECRET

_LOOK_EVERY = 0.05
_GIVE_UP_AFTER = 3600


class Stack:
    """Memory, timeouts and the mappings' concurrency are those of infra/nsexport_cdk."""

    def __init__(self, simulator: Simulator, settings: dict[str, Any]) -> None:
        self.simulator, self.config = simulator, parse_config(settings, None)
        self.timeline = timeline = Timeline(simulator.clock)
        self.meter = meter = Meter(timeline)
        self.table, self.blobs, self.bus = Table(meter), Blobs(meter), Bus(meter)
        self.foreign_slots = self.tries_used = self._in_flight = 0
        self.log = io.StringIO()
        ids = itertools.count(1)
        self._surroundings = Surroundings(timeline, lambda: f"{next(ids):016}", partial(Pool, timeline))
        self._schedule = Function(meter, schedule.handler, self._backends, megabytes=512, timeout=300)
        self._sweep = Function(meter, sweep.handler, self._backends, megabytes=512, timeout=120)
        self.webhook = Function(meter, webhook.handler, self._receiver, megabytes=1024, timeout=10)
        loading = Function(meter, load.handler, self._backends, megabytes=1024, timeout=900)
        delivering = Function(meter, deliver.handler, self._backends, megabytes=1024, timeout=120)
        self.queue = Queue(meter, loading, self.config.workers_at_once)
        self._deliver_queue = Queue(meter, delivering, len(self.config.listeners) + 2)
        merging = Function(meter, merge.handler, self._backends, megabytes=3008, timeout=900)
        self._merge_queue, self._tables = Queue(meter, merging, self.config.workers_at_once), Tables(meter)
        timeline.start(self._sweep_each_minute, after=30)

    def latest_run(self, name: str) -> Run | None:
        state = Items(self.table.stored, "exports", ExportState, str).get(name)
        return state and state.run

    def runtime(self) -> Runtime:
        return self._backends().runtime(Onlooker(self.timeline))

    def trigger(self, name: str) -> None:
        event = {"export": name, "scheduled_time": self.timeline.now().isoformat()}
        self.timeline.start(lambda: self._schedule.invoke(event))

    def run(self, name: str, rows: int) -> float:
        """The seconds from its trigger to its end. It must publish `rows`."""
        began, before = self.timeline.seconds, self.latest_run(name)
        self.trigger(name)
        self.wait_until(lambda: (run := self.latest_run(name)) and not run.is_active and run != before)
        if (run := self.latest_run(name)).status != "succeeded" or run.rows != rows:
            raise SystemExit(f"{name} {run.status} with {run.rows} of {rows} rows. {run.error or ''}")
        return self.timeline.seconds - began

    def wait_until(self, condition: Callable[[], object]) -> None:
        give_up_at = self.timeline.seconds + _GIVE_UP_AFTER
        while not condition():
            if self.timeline.failures:
                raise RuntimeError(f"The log ends:\n{self.log.getvalue()[-3000:]}") from self.timeline.failures[0]
            if self.timeline.seconds > give_up_at:
                raise SystemExit("The stack did not finish within an hour of virtual time.")
            self.timeline.sleep(_LOOK_EVERY)

    def exchange(self, send: Callable[[], Reply]) -> Reply:
        """The simulator answers at once, so it is told of the requests that are in flight in virtual time."""
        self.simulator.faults.foreign_slots = self.foreign_slots + self._in_flight
        reply = send()
        if reply.status == 429:
            self.meter.spend("refusal")
            return reply
        self._in_flight += 1
        self.timeline.sleep(self.meter.vary(REQUEST_SECONDS))
        self._in_flight -= 1
        self.meter.spend("parsing a row", (reply.document or {}).get("count", 0))
        return reply

    def _sweep_each_minute(self) -> None:
        self.timeline.start(self._sweep_each_minute, after=60)
        self._sweep.invoke({})

    def _backends(self) -> aws.AwsBackends:
        @cache
        def read_secret() -> str:
            self.meter.spend("secret read")
            return json.dumps(self.simulator.credentials("oauth2"))

        return aws.AwsBackends(
            config=self.config,
            table=self.table,
            queue=self.queue,
            deliver_queue=self._deliver_queue,
            blobs=self.blobs,
            bus=self.bus,
            tables=self._tables,
            merge_queue=self._merge_queue,
            connection=Connection(self.config, self.timeline, read_secret, "The secret"),
            surroundings=self._surroundings,
            read_loader_secret=lambda _, secret_id: read_secret(),
            forget_secret=read_secret.cache_clear,
        )

    def _receiver(self) -> Receiver:
        return Receiver(
            config=self.config,
            table=self.table,
            blobs=self.blobs,
            queue=self._deliver_queue,
            secrets=lambda recheck: [SECRET],
            clock=self.timeline,
            new_id=self._surroundings.new_id,
        )


@contextmanager
def deployed(simulator: Simulator, tables: str, concurrency: int = 4) -> Iterator[Stack]:
    """The account has just `concurrency` slots. Invocations that are under way at the end never get another turn."""
    # The client's backoff draws its jitter from here.
    random.seed(0)
    simulator.concurrency, simulator.wall_clock = concurrency, lambda: simulator.clock.now().timestamp()
    simulator.traffic.reset()
    send, emit, use_up_try = Transport.send, SliceOutput.emit, Job.use_up_try

    def timed_send(transport: Transport, request: Request) -> Reply:
        return stack.exchange(lambda: send(transport, request))

    def timed_emit(output: SliceOutput, rows: Sequence[Any]) -> None:
        stack.meter.spend("shaping a row", len(rows))
        emit(output, rows)

    def counted_try(job: Job, *args: Any, **kwargs: Any) -> None:
        stack.tries_used += 1
        use_up_try(job, *args, **kwargs)

    with simulator.serve() as base_url:
        netsuite = {"account": simulator.account, "concurrency": concurrency, "base_url": base_url}
        stack = Stack(simulator, {"netsuite": netsuite, **tomllib.loads(tables)})
        with (
            patch.object(aws, "lambda_backends", environment.get),
            patch.object(webhook, "lambda_receiver", environment.get),
            patch.object(Transport, "send", timed_send),
            patch.object(SliceOutput, "emit", timed_emit),
            patch.object(Job, "use_up_try", counted_try),
            patch.object(logger.registered_handler, "stream", stack.log),
            redirect_stdout(stack.log),
        ):
            yield stack
    stack.meter.used["log bytes"] += stack.log.tell()
