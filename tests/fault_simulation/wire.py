"""NetSuite's requests, answered by the simulator in this process, with latency on the virtual clock."""

import io
from datetime import timedelta

import requests
from werkzeug.test import EnvironBuilder, run_wsgi_app

# NetSuite cuts a request off after this long.
LONGEST_REQUEST = timedelta(minutes=15)


class Wire(requests.Session):
    def __init__(self, sim, scheduler, random, trace, weather, concurrency):
        super().__init__()
        self.trust_env = False
        self._sim, self._scheduler, self._random, self._trace = sim, scheduler, random, trace
        self._weather, self._concurrency, self._in_flight = weather, concurrency, []
        # Each has the invocation of a request that times out, and the time at which NetSuite stops working on it.
        self._timeouts, self._abandoned = 0, []
        # Of the account's slots, which are as many as `concurrency`.
        self.taken_by_others = 0
        self.access_tokens, self.last_timeout = set(), None

    @property
    def is_idle(self):
        return not self._in_flight

    def send(self, request, *, timeout, **_):
        invocation = self._scheduler.current.owner
        invocation.check_alive()
        if (login := request.headers.get("Authorization", "")).startswith("Bearer "):
            self.access_tokens.add(login.removeprefix("Bearer "))
        self._in_flight.append(invocation)
        try:
            count = self._count_in_flight()
            self._trace.require(count <= self._concurrency, 5, f"{count} requests are in flight")
            is_refused = count + self.taken_by_others > self._concurrency
            self._travel(invocation, request)
            self._sim.faults.foreign_slots = self._sim.concurrency if is_refused else 0
            response = self._answer(request)
            self._trace.require(not self._sim._logins._locked_until, 8, "refused logins have locked the NetSuite user")
            # With every slot lost to a timeout, the rest of the storm would test nothing.
            if response.ok and self._timeouts < self._concurrency - 1 and self._weather.strikes("timeout"):
                self._time_out(invocation, timeout[1])
            self._travel(invocation, request)
            return response
        finally:
            self._in_flight.remove(invocation)

    def _count_in_flight(self):
        """A connection closes with its Lambda. A worker that a fault struck may not have said that it gave one up."""
        now = self._scheduler.now()
        abandoned = sum(now < until and not other.was_struck for other, until in self._abandoned)
        return abandoned + sum(now < other.deadline for other in self._in_flight)

    def _time_out(self, invocation, seconds):
        until = self._scheduler.now() + LONGEST_REQUEST * self._random.uniform(0.5, 0.98)
        self._timeouts += 1
        self.last_timeout = self._scheduler.now() + timedelta(seconds=seconds)
        self._scheduler.sleep(seconds)
        invocation.check_alive()
        self._abandoned.append((invocation, until))
        self._trace.note(f"A request is abandoned. NetSuite works on it until {until:%X}.")
        raise requests.ReadTimeout

    def _travel(self, invocation, request):
        # The export of contacts is a large one by its time, which costs less to simulate than rows do.
        mean_seconds = 8 if b"contact" in (request.body or b"") else 0.6
        self._scheduler.sleep(self._random.uniform(0.1, 0.9) * mean_seconds)
        invocation.check_alive()

    def _answer(self, request):
        path, _, query = request.path_url.partition("?")
        environ = EnvironBuilder(
            path, "http://127.0.0.1:8400", query, request.method, headers=dict(request.headers), data=request.body
        ).get_environ()
        try:
            chunks, status, headers = run_wsgi_app(self._sim.app, environ, buffered=True)
        except ConnectionResetError as error:
            raise requests.ConnectionError(error) from error
        finally:
            asked = self._sim.traffic.requests.pop()
            what = " ".join((asked.query or f"{asked.action or asked.method} {path}").split())
            self._trace.note(f"netsuite {asked.status}, {asked.rows} rows: {what}")
        body = b"".join(chunks)
        if len(body) < int(headers.get("Content-Length", 0)):
            raise requests.exceptions.ChunkedEncodingError
        response = requests.Response()
        response.status_code, response.raw = int(status.split()[0]), io.BytesIO(body)
        response.headers.update(headers)
        return response
