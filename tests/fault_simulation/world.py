"""One seed's account, deployment, people and observers, joined together."""

import io
import random
from datetime import UTC, datetime, timedelta
from functools import partial

from nsexport.handlers import schedule, sweep, verify, webhook
from nsexport.simulator import Simulator
from tests.fault_simulation.account import Account
from tests.fault_simulation.feeds import Feeds
from tests.fault_simulation.person import Person
from tests.fault_simulation.scheduler import Scheduler
from tests.fault_simulation.stack import Stack
from tests.fault_simulation.status import Status
from tests.fault_simulation.target import Target
from tests.fault_simulation.trace import Trace
from tests.fault_simulation.truth import Truth
from tests.fault_simulation.weather import Weather
from tests.fault_simulation.wire import Wire
from tests.fault_simulation.witness import Witness
from tests.support.webhooks import api_event, save, signed

# In these zones the clocks go back, the repeated hour ends, and the clocks go forward.
_CLOCK_CHANGES = (
    ("America/Los_Angeles", datetime(2026, 11, 1, 9, tzinfo=UTC)),
    ("Australia/Sydney", datetime(2026, 4, 4, 16, tzinfo=UTC)),
    ("America/Los_Angeles", datetime(2026, 11, 1, 10, tzinfo=UTC)),
    ("America/Los_Angeles", datetime(2026, 3, 8, 10, tzinfo=UTC)),
)


class World:
    def __init__(self, seed, plot, storm_seconds):
        self.plot, self.storm_seconds = plot, storm_seconds
        self.random = chance = random.Random(seed)
        self.seconds_before_storm = chance.choice((2, 600))
        self.sim = sim = self._simulator()
        self.scheduler = scheduler = Scheduler(sim.clock)
        self.trace = trace = Trace(scheduler)
        self.feeds = feeds = Feeds(plot, chance)
        # SOAP takes only token-based authentication.
        self.secret = sim.credentials("tba") | (sim.credentials("oauth2") if "oauth2" in plot else {})
        self.weather, self.account = Weather(chance, trace, plot), Account(sim, chance, trace, feeds.tables)
        self.stack, self.truth = Stack(scheduler, chance, trace, self.weather, self.secret), Truth(self.account, feeds)
        self.wire = Wire(sim, scheduler, chance, trace, self.weather, feeds.settings["concurrency"])
        paused_since = {}
        self.target = Target(scheduler, chance, trace, self.weather, feeds.settings["rate"], paused_since)
        self.person = Person(self.stack, self.target, scheduler, trace, paused_since)
        self.witness = Witness(self.stack, feeds, self.truth, self.target, scheduler, trace, paused_since)
        self.status = Status(self.stack, feeds, self.witness, self.truth, trace)
        self.stack.watch = self._watch
        sim.faults.intercept = lambda call: self.witness.see_request(call) or self.weather.outcome(call)
        self.log, self.unposted, self.accepted, self.folder = io.StringIO(), set(), [], None

    def deploy(self):
        self.stack.deploy(self.feeds.configuration(self.folder))

    def trigger(self, names):
        for name in self.feeds.triggers_of(names):
            event = {"export": name, "scheduled_time": self.scheduler.now().isoformat()}
            for after in self.weather.lateness("trigger", name):
                self.scheduler.spawn(partial(self.stack.invoke, "schedule", schedule.handler, event), after)

    def sweep_each_minute(self):
        while True:
            self.scheduler.sleep(60)
            for after in self.weather.lateness("trigger", "sweep"):
                self.scheduler.spawn(partial(self.stack.invoke, "sweep", sweep.handler, {}), after)

    def verify_on_schedule(self, name):
        """Tells whether the handler returned."""
        self.trace.fault("scheduled verify", name)
        return self.stack.invoke("verify", lambda *call: verify.handler(*call) or True, {"export": name})

    def post_save(self, id, marker):
        """As the script's outbox does, until it is accepted; and sometimes again after that."""
        body, webhook_id = save(id, type="edit", data={"memo": marker}), marker.split()[0].partition("-")[2]
        self.unposted.add(marker)
        while True:
            event = api_event("saves", signed(webhook_id, body, self.scheduler.now()), body)
            reply = self.stack.invoke("webhook", webhook.handler, event)
            if reply and reply["statusCode"] == 202:
                self.accepted.append(marker)
                if not self.weather.strikes("repeated trigger", "webhook"):
                    break
            self.scheduler.sleep(self.random.uniform(0, 60))
        self.unposted.remove(marker)

    def _simulator(self):
        chance, zone, start = self.random, "America/Los_Angeles", datetime(2026, 3, 2, 10, tzinfo=UTC)
        if "daylight-saving" in self.plot:
            zone, change = chance.choice(_CLOCK_CHANGES)
            start = change - timedelta(
                seconds=self.seconds_before_storm + int(chance.uniform(0.2, 0.7) * self.storm_seconds)
            )
        sim = Simulator(now=start, timezone=zone)
        sim.wall_clock = lambda: sim.clock.now().timestamp()
        if "daylight-saving" in self.plot:
            sim.faults.ambiguous_hour_reads_early = chance.random() < 0.7
            sim.faults.deletion_zone = chance.choice((None, None, "America/Los_Angeles", "UTC"))
        sim.faults.token_lifetime = chance.choice((60, 200, 3600))
        return sim

    def _watch(self, call, args, result):
        self.witness.watch(call, args, result)
        if result is not False:
            self.status.watch(call, args)
