"""Backends in memory."""

import heapq
import io
import itertools
import re
import threading
from concurrent.futures import Executor, Future
from datetime import timedelta

from nsexport.model.catalog import Pointer


class FakeTable:
    def __init__(self):
        self.items = {}
        self._lock = threading.Lock()

    def get(self, partition, key):
        return self.items.get((partition, key))

    def query(self, partition, *, after=None, descending=False):
        for key in sorted((key for name, key in self.items if name == partition), reverse=descending):
            if (not after or (key < after if descending else key > after)) and (item := self.get(partition, key)):
                yield item

    def put(self, item, *, replacing):
        with self._lock:
            stored = self.get(item.partition, item.key)
            if (stored and stored.version) not in (replacing, item.version):
                return False
            self.items[item.partition, item.key] = item
            return True

    def delete(self, partition, key):
        self.items.pop((partition, key), None)


class FakeBlobs:
    def __init__(self):
        self.files = {}

    def put(self, key, content):
        self.files[key] = content.read()

    def open(self, key):
        if key not in self.files:
            raise FileNotFoundError(key)
        return io.BytesIO(self.files[key])

    def copy(self, source, target):
        self.put(target, self.open(source))

    def keys(self, prefix):
        return iter(sorted(key for key in self.files if key.startswith(prefix)))

    def delete(self, keys):
        for key in keys:
            self.files.pop(key, None)

    def url(self, key):
        return f"s3://bucket/{key}"


class FakeTables:
    """The catalog of the Iceberg tables."""

    def __init__(self):
        self.entries = {}
        self._revisions, self._lock = itertools.count(1), threading.Lock()

    def find(self, name):
        return self.entries.get(name)

    def swap(self, name, before, location, columns):
        with self._lock:
            if self.find(name) != before:
                return False
            self.entries[name] = Pointer(location, str(next(self._revisions)))
            return True

    def drop(self, name):
        self.entries.pop(name, None)


class FakeTopic:
    def __init__(self):
        self.messages = []

    def publish(self, subject, body):
        assert re.fullmatch("[!-~][ -~]{0,98}", subject), "SNS refuses this subject."
        assert 0 < len(body.encode()) <= 262_144, "SNS refuses this body."
        self.messages.append((subject, body))


class FakeBus:
    """`refuse(event)` may return a Refusal."""

    def __init__(self):
        self.refuse = lambda event: None
        self.events = []

    def put(self, events):
        refusals = [self.refuse(event) for event in events]
        self.events += [event for event, refusal in zip(events, refusals, strict=True) if refusal is None]
        return refusals


class FakeQueue:
    """`lateness(body)` gives the extra seconds of each copy that arrives: [] loses it, and [0, 9] repeats it."""

    def __init__(self, clock):
        self.lateness = lambda body: [0]
        self.messages = []
        self._clock, self._arrivals = clock, itertools.count()

    def send(self, bodies, *, delay=timedelta(0)):
        for body in bodies:
            for seconds in self.lateness(body):
                due = self._clock.now() + max(delay, timedelta(0)) + timedelta(seconds=seconds)
                heapq.heappush(self.messages, (due, next(self._arrivals), body))

    @property
    def next_due(self):
        return self.messages[0][0] if self.messages else None

    def receive(self):
        is_due = self.messages and self.next_due <= self._clock.now()
        return heapq.heappop(self.messages)[2] if is_due else None


class InlineExecutor(Executor):
    def submit(self, function, /, *args, **kwargs):
        future = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future
