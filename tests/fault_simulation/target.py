"""The web service that takes the posts, in this process and on the virtual clock. It judges each post as it is sent."""

import base64
import io
import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import requests
from standardwebhooks import Webhook
from urllib3 import HTTPResponse

from tests.fault_simulation.account import PRIVATE
from tests.fault_simulation.feeds import POSTING

KEYS = {name: base64.b64encode(f"the signing key of {name}".encode()).decode() for name in POSTING}
BEARER = "Bearer of-the-simulation"
OUTAGES = ("refuses connections", "is silent", "answers 503")
_MOST_IN_FLIGHT = 8
# A turn that began just before a pause posts for 40 seconds, and its last post may wait 2 for the rate.
_TO_STOP_POSTING = timedelta(seconds=42)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def secret_of(secret_id):
    key = KEYS[secret_id.removeprefix("hooks/")]
    return json.dumps({"signing_key": f"whsec_{key}", "headers": {"Authorization": BEARER}})


class Endpoint:
    """What one export's URL has been sent, and has asked for."""

    def __init__(self):
        # These are by event id. An event is `seen_at` when it last arrived, whatever the answer.
        self.bodies, self.seen_at, self.taken, self.unwanted = {}, {}, set(), set()
        self.last_post, self.in_flight, self.lease = _LONG_AGO, 0, None
        # The latest Retry-After of the turns that ended in order, and that of the present turn.
        self.closed_until = self.closed_in_turn = _LONG_AGO


class Target:
    """It stands in for the product's session, and for that session's adapter."""

    def __init__(self, scheduler, random, trace, weather, rate, paused_since):
        self._scheduler, self._random, self._trace, self._weather = scheduler, random, trace, weather
        self._gap, self._paused_since = timedelta(seconds=1 / rate), paused_since
        self.endpoints, self.outage = defaultdict(Endpoint), None

    def merge_environment_settings(self, *_):
        return {"proxies": {}, "verify": True}

    def get_adapter(self, _):
        return self

    def send(self, request, *, timeout, **_):
        invocation, name = self._scheduler.current.owner, request.path_url.removeprefix("/")
        invocation.check_alive()
        endpoint = self.endpoints[name]
        self._check_timing(name, endpoint)
        self._check_content(name, endpoint, request)
        endpoint.in_flight += 1
        try:
            self._travel()
            status, wait = self._answer(name, endpoint, request.headers["webhook-id"], timeout[1])
            self._travel()
        finally:
            endpoint.in_flight -= 1
            invocation.check_alive()
        response = requests.Response()
        # A service may quote the record in its reply.
        response.status_code, response.raw = status, HTTPResponse(io.BytesIO(PRIVATE.encode()), preload_content=False)
        if wait:
            response.headers["Retry-After"] = self._close(endpoint, wait)
        return response

    def see_lease(self, name, lease):
        """A turn stores a Retry-After as it gives its lease back, so one that never does cannot pass it on."""
        endpoint = self.endpoints[name]
        if lease is None:
            endpoint.closed_until = max(endpoint.closed_until, endpoint.closed_in_turn)
        if lease != endpoint.lease:
            endpoint.lease, endpoint.closed_in_turn = lease, _LONG_AGO

    def _check_timing(self, name, endpoint):
        now, require = self._scheduler.now(), self._trace.require
        since, closed_until = now - endpoint.last_post, max(endpoint.closed_until, endpoint.closed_in_turn)
        require(since >= self._gap, 5, f"{name} posts {since} after its last post, which is above its rate")
        require(now >= closed_until, 5, f"{name} posts despite a Retry-After that lasts until {closed_until}")
        require(endpoint.in_flight < _MOST_IN_FLIGHT, 5, f"{name} has more than {_MOST_IN_FLIGHT} posts in flight")
        require(now - self._paused_since.get(name, now) <= _TO_STOP_POSTING, 4, f"{name} is paused, and posts")
        endpoint.last_post = now

    def _check_content(self, name, endpoint, request):
        headers, event, require = request.headers, json.loads(request.body), self._trace.require
        signature = Webhook(KEYS[name]).sign(event["id"], now := self._scheduler.now(), request.body.decode())
        found = [headers.get(f"webhook-{part}") for part in ("id", "timestamp", "signature")]
        is_signed = found == [event["id"], str(int(now.timestamp())), signature]
        require(is_signed and headers.get("Authorization") == BEARER, 9, f"a post of {name} is wrongly signed: {found}")
        require(event["name"] == name, 3, f"the URL of {name} is sent an event of {event['name']}")
        first = endpoint.bodies.setdefault(event["id"], request.body)
        require(request.body == first, 3, f"{name} posted {first}, and repeats it as {request.body}")

    def _travel(self):
        is_slow = self._weather.strikes("slow post")
        self._scheduler.sleep(self._random.uniform(0.01, 9 if is_slow else 0.3))

    def _answer(self, name, endpoint, id, patience):
        """Returns the status, and the seconds of any Retry-After."""
        chance, strikes = self._random, self._weather.strikes
        if self.outage:
            self._trace.note(f"target {self.outage}: {name} {id}")
            return self._fail(self.outage, patience)
        endpoint.seen_at[id] = self._scheduler.now()
        if strikes("throttled post", id):
            answer = chance.choice((429, 503)), chance.choice((1, 5, 30, 120))
        elif strikes("failed post", id):
            answer = chance.choice((408, 429, 500, 502)), None
        elif id in endpoint.unwanted or strikes("refused post", id):
            endpoint.unwanted.add(id)
            answer = chance.choice((302, 400, 422)), None
        else:
            endpoint.taken.add(id)
            answer = chance.choice((200, 204)), None
        self._trace.note(f"target {answer[0]}{f', for {answer[1]} s' if answer[1] else ''}: {name} {id}")
        return self._fail(chance.choice(OUTAGES), patience) if strikes("lost reply to a post", id) else answer

    def _fail(self, how, patience):
        if how == "is silent":
            self._scheduler.sleep(patience - 9)
            raise requests.ReadTimeout(PRIVATE)
        if how == "refuses connections":
            raise requests.ConnectionError(PRIVATE)
        return 503, None

    def _close(self, endpoint, seconds):
        """The seconds count from the reply's arrival. A date has no fraction of a second."""
        until, text = self._scheduler.now() + timedelta(seconds=seconds), str(seconds)
        if self._random.random() < 0.3:
            until = until.replace(microsecond=0)
            text = format_datetime(until.astimezone(UTC), usegmt=True)
        endpoint.closed_in_turn = max(endpoint.closed_in_turn, until)
        return text
