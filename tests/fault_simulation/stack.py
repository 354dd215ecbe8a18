"""Lambda and SQS for the real handlers: many invocations at once, each stopping at every backend call."""

import itertools
import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

from nsexport.backends.aws.process import LambdaProcess
from nsexport.destinations.http import client, poster
from nsexport.destinations.http.pacing import Pacer
from nsexport.handlers import deliver, load, merge, webhook
from nsexport.netsuite import auth
from nsexport.netsuite.client import NetSuite
from nsexport.operations.accept_webhook import Receiver
from nsexport.sources.loader import queries
from nsexport.wiring import assemble, aws
from tests.fault_simulation.account import PRIVATE
from tests.fault_simulation.scheduler import TurnExecutor, TurnLock
from tests.fault_simulation.target import secret_of
from tests.support.cloud import BackendError, Death, Fault, lambda_context, sqs_event
from tests.support.fakes import FakeBlobs, FakeBus, FakeQueue, FakeTable, FakeTables, InlineExecutor
from tests.support.guarded_ports import guarded_backends, guarded_signing_secrets
from tests.support.roles import Role
from tests.support.webhooks import SECRET

TIMEOUT = timedelta(minutes=8)
_VISIBILITY = timedelta(minutes=2)
_CROWDED = 20
_PORTS = ("table", "queue", "deliver_queue", "merge_queue", "blobs", "bus", "tables")


class Invocation:
    def __init__(self, id, scheduler):
        self.id, self.deadline, self._now = id, scheduler.now() + TIMEOUT, scheduler.now
        self.is_dead, self.backends, self.role = False, None, None
        self._has_met_fault = self._has_ended = False

    @property
    def was_struck(self):
        return self.is_dead or self._has_met_fault or (not self._has_ended and self._now() >= self.deadline)

    def meet(self, fault):
        self._has_met_fault |= fault is not None
        self.is_dead |= fault in (Fault.DIE_BEFORE, Fault.DIE_AFTER)

    def end(self):
        self._has_ended = True

    def time_left(self):
        return self.deadline - self._now()

    def check_alive(self):
        if self.is_dead or self._now() >= self.deadline:
            self.is_dead = True
            raise Death


class _RememberingRole(Role):
    """Most calls repeat, and matching one against the policy is slow."""

    def __init__(self, handler, config, on_denial, granted):
        super().__init__(handler, config, on_denial)
        self._granted = granted

    def require(self, action, resource, context=None, why=""):
        if (call := (self._handler, action, resource, *(context or {}).items())) not in self._granted:
            super().require(action, resource, context, why)
            self._granted.add(call)


class Stack:
    def __init__(self, scheduler, random, trace, weather, secret):
        self._scheduler, self._random, self._trace, self._weather = scheduler, random, trace, weather
        self.table, self.blobs, self.bus = FakeTable(), FakeBlobs(), FakeBus()
        self.tables, self.queues = FakeTables(), [FakeQueue(scheduler) for _ in range(3)]
        self.queue, self.deliver_queue, self.merge_queue = self.queues
        for queue in self.queues:
            queue.lateness = self._lateness
        self.bus.refuse, self._secret = weather.refusal, json.dumps(secret)
        self._numbers, ids = itertools.count(1), itertools.count(1)
        # A real sleep may run over too. It keeps those who poll for a dead worker's slot cheap to simulate.
        self._clock = SimpleNamespace(now=scheduler.now, sleep=lambda s: scheduler.sleep(s + 4 * random.random() ** 2))
        self._surroundings = assemble.Surroundings(
            self._clock, lambda: f"{next(ids):08}", lambda workers: TurnExecutor(scheduler, workers)
        )
        self.running, self._granted = 0, set()
        # Sees each backend call once it is applied, with its result.
        self.watch = lambda name, args, result: None

    def deploy(self, config):
        """Invocations that are under way keep the old configuration."""
        self.config, self._warm = config, []
        self._unwatched = aws.AwsBackends(
            config=config,
            connection=assemble.Connection(config, self._scheduler, lambda: self._secret, ""),
            surroundings=assemble.Surroundings(self._scheduler, new_executor=lambda _: InlineExecutor()),
            read_loader_secret=lambda _, secret_id: secret_of(secret_id),
            **{port: getattr(self, port) for port in _PORTS},
        )

    def onlooker(self):
        """Returns a runtime for reading, whose calls take no time and meet no fault."""
        return self._unwatched.runtime(LambdaProcess("onlooker", self._scheduler.now()))

    def patches(self, wire, target):
        stack = ExitStack()
        for module, name, value in (
            (aws, "lambda_backends", lambda: self._scheduler.current.owner.backends),
            (webhook, "lambda_receiver", self._receiver),
            (assemble, "NetSuite", partial(NetSuite, session=wire)),
            (auth, "threading", SimpleNamespace(Lock=lambda: TurnLock(self._scheduler))),
            (client, "_session", lambda: target),
            (poster, "Pacer", self._pacer),
            # It is closed by the loader's own thread, which takes no turns.
            (queries, "ThreadPoolExecutor", lambda _: InlineExecutor()),
        ):
            stack.enter_context(patch.object(module, name, value))
        return stack

    def invoke(self, kind, handler, event):
        """The handler's reply, or None if a fault ended it."""
        task, warm = self._scheduler.current, self._warm
        invocation = task.owner = Invocation(f"{kind}-{next(self._numbers)}", self._scheduler)
        connection = warm.pop() if warm else assemble.Connection(self.config, self._clock, lambda: self._secret, "")
        invocation.backends = aws.AwsBackends(
            config=self.config,
            connection=connection,
            surroundings=self._surroundings,
            read_loader_secret=lambda _, secret_id: secret_of(secret_id),
            **{port: _Port(port, partial(self._call, invocation)) for port in _PORTS},
        )
        if not self.config.listeners:
            invocation.backends = replace(invocation.backends, deliver_queue=invocation.backends.queue)
        if kind != "person":
            invocation.role = _RememberingRole(kind, self.config, partial(self._trace.require, False, 6), self._granted)
            invocation.backends = guarded_backends(invocation.backends, invocation.role)
        self.running += 1
        reply = None
        try:
            reply = handler(event, lambda_context(invocation.id, invocation.time_left))
        except* (Death, BackendError):
            self._trace.note("ended by a fault")
        if not invocation.is_dead:
            warm.append(connection)
        invocation.end()
        self.running -= 1
        task.owner = None
        return reply

    def _call(self, invocation, name, *args, **kwargs):
        invocation.check_alive()
        self._scheduler.sleep(self._weather.backend_seconds(name))
        invocation.check_alive()
        fault, result = self._weather.backend_fault(name), None
        if name.endswith(".send") and len(args[0]) > 1 and self._weather.strikes("part of a batch sent", weight=3):
            fault, args = Fault.LOSE_REPLY, (args[0][1:],)
        if fault not in (Fault.DIE_BEFORE, Fault.FAIL):
            result = self._apply(name, args, kwargs)
        invocation.meet(fault)
        invocation.check_alive()
        if fault:
            # A library's exception may quote what it was given.
            raise BackendError(name, PRIVATE, self._secret)
        return result

    def _apply(self, name, args, kwargs):
        port, method = name.split(".")
        backend = getattr(self, port)
        waiting = set(backend.messages) if method == "send" else None
        result = getattr(backend, method)(*args, **kwargs)
        if waiting is not None:
            self._poll_later(backend, waiting)
        self._trace.note(f"{name} {_subject(name, args)}{' (lost the swap)' if result is False else ''}")
        self.watch(name, args, result)
        return iter(list(result)) if isinstance(result, Iterator) and method != "open" else result

    def _lateness(self, body):
        # Each copy of a message that finds no slot sends itself again, so repeats compound while the wait lasts.
        return self._weather.lateness("message", body, may_repeat=len(self.queue.messages) < _CROWDED)

    def _poll_later(self, queue, known):
        for due, _, _ in sorted(set(queue.messages) - known):
            # Lambda's poller takes a while, so messages gather into batches.
            after = (due - self._scheduler.now()).total_seconds()
            after += self._random.uniform(0.01, 8 if after > 0.3 else 1)
            self._scheduler.spawn(partial(self._poll, queue), after)

    def _poll(self, queue):
        # The stack's batches hold one message. In a larger one, a small run may wait for all of a large one's turn.
        most = self._random.choice((1, 1, 1, 3)) if self._weather.is_stormy else 1
        bodies = list(itertools.islice(iter(queue.receive, None), most))
        if not bodies:
            return
        kind, module = (("load", load), ("deliver", deliver), ("merge", merge))[self.queues.index(queue)]
        reply = self.invoke(kind, module.handler, event := sqs_event(*bodies))
        failed = reply and [failure["itemIdentifier"] for failure in reply["batchItemFailures"]]
        known = set(queue.messages)
        again = [record["body"] for record in event["Records"] if failed is None or record["messageId"] in failed]
        queue.send(again, delay=_VISIBILITY)
        self._poll_later(queue, known)

    def _pacer(self, runtime, *args):
        """Its sleeps are exact, since one that ran over would hide a rate that is too high."""
        return Pacer(replace(runtime, clock=self._scheduler), *args, _lock=TurnLock(self._scheduler))

    def _receiver(self):
        invocation = self._scheduler.current.owner
        backends = invocation.backends
        return Receiver(
            config=backends.config,
            table=backends.table,
            blobs=backends.blobs,
            queue=backends.deliver_queue,
            secrets=guarded_signing_secrets([SECRET], invocation.role),
            clock=self._clock,
            new_id=self._surroundings.new_id,
        )


class _Port:
    def __init__(self, name, call):
        self._name, self._call = name, call

    def __getattr__(self, method):
        return partial(self._call, f"{self._name}.{method}")


def _subject(name, args):
    if name == "table.put":
        return f"{args[0].partition} {args[0].key}"
    if name == "tables.swap":
        return f"{args[0]} {args[2]}"
    if name == "bus.put":
        return " ".join(f"{event.export}:{event.type}" for event in args[0])
    return " ".join(str(arg) for arg in args if isinstance(arg, str | list))
