"""A deployed stack in one thread: the real handlers, on backends in memory and the simulator's clock.

Each handler runs under its function's role, and a call that the stack does not grant fails the test.
To interleave invocations, call the cloud from its `intercept`: the intercepted invocation hangs meanwhile.
"""

import itertools
import json
import random
import tomllib
from collections import namedtuple
from datetime import timedelta
from enum import Enum, auto
from textwrap import dedent
from types import SimpleNamespace
from unittest.mock import patch

from nsexport.backends.aws.process import LambdaProcess
from nsexport.config.document import parse_config
from nsexport.destinations.files.published import published_runs, read_manifest
from nsexport.handlers import deliver, load, merge, schedule, sweep, webhook
from nsexport.model.errors import NoCredentialsError
from nsexport.operations.accept_webhook import Receiver
from nsexport.operations.read_rows import all_rows
from nsexport.wiring import aws
from nsexport.wiring.assemble import Connection, Surroundings
from tests.support.fakes import FakeBlobs, FakeBus, FakeQueue, FakeTable, FakeTables, FakeTopic, InlineExecutor
from tests.support.guarded_ports import guarded_backends, guarded_signing_secrets
from tests.support.roles import Role, fail_on, name_of
from tests.support.webhooks import SECRET, api_event, signed

SWEEP_EVERY = timedelta(minutes=1)
WRITES = (
    "table.put",
    "table.delete",
    "queue.send",
    "deliver_queue.send",
    "merge_queue.send",
    "tables.swap",
    "blobs.put",
    "blobs.copy",
    "blobs.delete",
    "bus.put",
)

Call = namedtuple("Call", ["name", "args"])


class Fault(Enum):
    DIE_BEFORE = auto()
    DIE_AFTER = auto()
    FAIL = auto()
    LOSE_REPLY = auto()


class Death(BaseException):
    """The invocation was killed. None of its later backend calls goes through."""


class BackendError(Exception):
    pass


class VirtualClock:
    def __init__(self, sim):
        self.now, self.advance = sim.clock.now, sim.clock.advance

    def sleep(self, seconds):
        self.advance(timedelta(seconds=seconds))


def lambda_context(request_id, time_left=lambda: timedelta(minutes=15)):
    return SimpleNamespace(
        function_name="nsexport",
        memory_limit_in_mb=1024,
        invoked_function_arn="arn:aws:lambda:us-east-1:123456789012:function:nsexport",
        aws_request_id=request_id,
        get_remaining_time_in_millis=lambda: time_left() // timedelta(milliseconds=1),
    )


def sqs_event(*bodies):
    return {
        "Records": [{"messageId": f"m{n}", "body": body, "eventSource": "aws:sqs"} for n, body in enumerate(bodies)]
    }


class Cloud:
    def __init__(self, sim, base_url, seed=0):
        # The client's backoff draws its jitter from here.
        random.seed(seed)
        self.sim, self.base_url, self.clock = sim, base_url, VirtualClock(sim)
        sim.wall_clock = lambda: self.clock.now().timestamp()
        self.table, self.queue, self.blobs = FakeTable(), FakeQueue(self.clock), FakeBlobs()
        self.bus, self.deliver_queue = FakeBus(), FakeQueue(self.clock)
        self.tables, self.merge_queue = FakeTables(), FakeQueue(self.clock)
        self.topic, self.console_url = FakeTopic(), None
        self.secret = json.dumps(sim.credentials("tba"))
        self.loader_secrets = {}
        self.timeout = timedelta(minutes=15)
        # Sees each of the handlers' backend calls before it is made, and may return a Fault.
        self.intercept = lambda call: None
        self._denials = []
        ids = itertools.count(1)
        self.new_executor = lambda workers: InlineExecutor()
        self._surroundings = Surroundings(self.clock, lambda: f"{next(ids):08}", lambda n: self.new_executor(n))

    def deploy(self, tables, *, concurrency=2, account="1234567"):
        netsuite = {"account": account, "concurrency": concurrency, "base_url": self.base_url}
        self.config = parse_config({"netsuite": netsuite, **tomllib.loads(dedent(tables))}, None)
        self._connection = Connection(self.config, self.clock, self._read_secret, "The secret")
        if not self.config.listeners:
            # The delivery queue goes with the last listener.
            self.deliver_queue.messages.clear()
        if not self.config.has_tables:
            self.merge_queue.messages.clear()

    def _read_secret(self):
        if self.secret is None:
            raise NoCredentialsError
        return self.secret

    def once(self, matches, act):
        """At the first call that `matches`, return the Fault `act`, or call it."""

        def intercept(call):
            if not matches(call):
                return None
            self.intercept = lambda call: None
            return act if isinstance(act, Fault) else act()

        self.intercept = intercept

    def trigger(self, name, at=None):
        event = {"export": name, "scheduled_time": (at or self.clock.now()).isoformat()}
        self.invoke(schedule.handler, event)

    def post(self, webhook_id, body, name="orders", headers=None):
        """The answer's status, or None if an injected fault ended the invocation."""
        headers = signed(webhook_id, body, self.clock.now()) if headers is None else headers
        reply = self.invoke(webhook.handler, api_event(name, headers, body))
        return reply and reply["statusCode"]

    def sweep(self):
        self.invoke(sweep.handler, {})

    def deliver(self):
        """Hand one due message to its handler, if there is one. SQS brings back one that was not handled."""
        for queue, module in ((self.deliver_queue, deliver), (self.queue, load), (self.merge_queue, merge)):
            if (body := queue.receive()) is not None:
                if self.invoke(module.handler, sqs_event(body)) != {"batchItemFailures": []}:
                    queue.send([body], delay=self.timeout)
                return True
        return False

    def settle(self, until=None, within=timedelta(hours=2)):
        """Deliver messages, sweep each minute and let time pass, by default until no run is active."""
        until = until or (lambda: not any(state.run and state.run.is_active for state in self.runtime.exports.scan()))
        give_up_at, sweep_at = self.clock.now() + within, self.clock.now() + SWEEP_EVERY
        while not until():
            assert self.clock.now() < give_up_at, "the cloud did not settle"
            if self.clock.now() >= sweep_at:
                sweep_at = self.clock.now() + SWEEP_EVERY
                self.sweep()
            elif not self.deliver():
                due = filter(
                    None, (sweep_at, self.queue.next_due, self.deliver_queue.next_due, self.merge_queue.next_due)
                )
                self.clock.advance(min(due) - self.clock.now())

    def run(self, name):
        """Trigger the export, once the second of the latest edits is over, and return its run when all is still."""
        self.clock.sleep(1)
        self.trigger(name)
        self.settle()
        return self.state(name).run

    def invoke(self, handler, event):
        """The handler's reply, or None if an injected fault ended it."""
        invocation, role = _Invocation(self), Role(name_of(handler), self.config, self._denials.append)
        backends = guarded_backends(self._backends(lambda name, backend: _Gated(name, backend, invocation)), role)
        context = lambda_context(self._surroundings.new_id(), lambda: invocation.deadline - self.clock.now())
        reply = None
        try:
            with (
                patch.object(aws, "lambda_backends", lambda: backends),
                patch.object(webhook, "lambda_receiver", lambda: self._receiver(backends, role)),
            ):
                reply = handler(event, context)
        except* (Death, BackendError):
            pass
        finally:
            fail_on(self._denials)
        return reply

    @property
    def runtime(self):
        """For a person's operations, and for looking: no fault reaches it."""
        return self._backends(lambda _, backend: backend).runtime(LambdaProcess("cli", self.clock.now()))

    def state(self, name):
        return self.runtime.state_of(name)

    def jobs(self, name):
        return {job.id: job for job in self.runtime.jobs(self.state(name).run).scan()}

    def rows(self, name):
        return [json.loads(line) for line in all_rows(self.blobs, name)]

    def events(self, name, kind="record."):
        """The details that the bus took, of the types that start with `kind`."""
        return [json.loads(e.detail) for e in self.bus.events if e.export == name and e.type.startswith(kind)]

    def manifests(self, name):
        return [read_manifest(self.blobs, name, run) for run in published_runs(self.blobs, name)]

    def _receiver(self, backends, role):
        return Receiver(
            config=self.config,
            table=backends.table,
            blobs=backends.blobs,
            queue=backends.deliver_queue,
            secrets=guarded_signing_secrets([SECRET], role),
            clock=self.clock,
            new_id=self._surroundings.new_id,
        )

    def _backends(self, wrap):
        ports = {name: wrap(name, getattr(self, name)) for name in ("table", "queue", "deliver_queue", "blobs", "bus")}
        ports["topic"] = wrap("topic", self.topic)
        if not self.config.listeners:
            ports["deliver_queue"] = ports["queue"]
        if self.config.has_tables:
            ports |= {name: wrap(name, getattr(self, name)) for name in ("tables", "merge_queue")}
        return aws.AwsBackends(
            config=self.config,
            connection=self._connection,
            surroundings=self._surroundings,
            read_loader_secret=lambda _, secret_id: self.loader_secrets[secret_id],
            console_url=self.console_url,
            **ports,
        )


class _Invocation:
    def __init__(self, cloud):
        self._cloud, self._dead = cloud, False
        self.deadline = cloud.clock.now() + cloud.timeout

    def make(self, call, apply):
        fault = Fault.DIE_BEFORE if self._dead else self._cloud.intercept(call)
        if self._cloud.clock.now() >= self.deadline:
            fault = Fault.DIE_BEFORE
        result = None if fault in (Fault.DIE_BEFORE, Fault.FAIL) else apply()
        if fault in (Fault.DIE_BEFORE, Fault.DIE_AFTER):
            self._dead = True
            raise Death
        if fault in (Fault.FAIL, Fault.LOSE_REPLY):
            raise BackendError(call.name)
        return result


class _Gated:
    def __init__(self, name, backend, invocation):
        self._name, self._backend, self._invocation = name, backend, invocation

    def __getattr__(self, method):
        def call(*args, **kwargs):
            bound = getattr(self._backend, method)
            return self._invocation.make(Call(f"{self._name}.{method}", args), lambda: bound(*args, **kwargs))

        return call
