"""One seed's story: a storm of faults on a busy account, a calm in which all must finish, and the audit."""

import io
import random
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

from nsexport.handlers import schedule, sweep, webhook
from nsexport.handlers.log import logger
from nsexport.simulator import Outcome, Simulator
from tests.fault_simulation import audit
from tests.fault_simulation.account import Account
from tests.fault_simulation.feeds import POSTING, SCHEDULED, VIEWS, configuration
from tests.fault_simulation.person import Person
from tests.fault_simulation.scheduler import Scheduler
from tests.fault_simulation.stack import TIMEOUT, Stack
from tests.fault_simulation.target import OUTAGES, Target
from tests.fault_simulation.trace import Trace
from tests.fault_simulation.weather import SPELLS, Weather
from tests.fault_simulation.wire import Wire
from tests.fault_simulation.witness import Witness
from tests.support.webhooks import api_event, save, signed

STORM_SECONDS = 720
_SECONDS_TO_RECOVER = 3600
_SECONDS_FOR_SMALL_RUN = 45
_SECONDS_WHILE_TARGET_IS_DOWN = 120


class Scenario:
    def __init__(self, seed, storm_seconds=STORM_SECONDS):
        self._seed, self._storm_seconds, self._random = seed, storm_seconds, random.Random(seed)
        chance = self._random
        self._sim = sim = Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC))
        sim.wall_clock = lambda: sim.clock.now().timestamp()
        self._scheduler = scheduler = Scheduler(sim.clock)
        self.trace = trace = Trace(scheduler)
        self._settings = {
            "concurrency": chance.choice((2, 3, 4)),
            "api": chance.choice(("restlet", "soap")),
            "page_size": chance.choice((3, 5, 8)),
            "more_columns": "",
            "rate": chance.choice((0.4, 2, 50)),
            "without_bus": chance.choice(POSTING),
        }
        self._weather, self._account = Weather(chance, trace), Account(sim, chance, trace)
        self._stack = Stack(scheduler, chance, trace, self._weather, sim.credentials("tba"))
        self._wire = Wire(sim, scheduler, chance, trace, self._settings["concurrency"])
        paused_since = {}
        self._target = Target(scheduler, chance, trace, self._weather, self._settings["rate"], paused_since)
        self._person = Person(self._stack, self._target, scheduler, trace, paused_since)
        self._witness = Witness(self._stack, self._account, self._target, scheduler, trace, paused_since)
        self._stack.watch = self._witness.watch
        sim.faults.intercept = lambda call: self._witness.see_request(call) or self._weather.outcome(call)
        self._log, self._outbox, self._accepted = io.StringIO(), set(), []

    def play(self):
        """Raises Broken."""
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.enter_context(self._stack.patches(self._wire, self._target))
            stack.enter_context(patch.object(logger.registered_handler, "stream", self._log))
            stack.enter_context(redirect_stdout(self._log))
            # A loader's thread takes no turns. This way it too runs only while its worker waits.
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(10)
            # The client's backoff draws its jitter from here.
            random.seed(self._seed)
            self._scheduler.run(self._story)
        return self

    def _story(self):
        self.trace.note(f"seed {self._seed}: {self._settings}")
        self._account.fill()
        self._stack.deploy(configuration(self._folder, **self._settings))
        self._scheduler.sleep(self._random.choice((2, 600)))
        self._scheduler.spawn(self._sweep_each_minute)
        self._storm()
        self.trace.note("The faults stop.")
        self._recover()
        # A slot that its worker could not give back is taken until that worker's timeout.
        self._scheduler.sleep(TIMEOUT.total_seconds())
        self._wait_for_posts()
        require = self.trace.require
        audit.audit_posts(require, self._stack, self._witness, self._target, after_retry=False)
        audit.audit_current(require, self._account, self._witness, SCHEDULED)
        self._run_while_target_is_down()
        self._race_small_against_large()
        self._wait_for_posts()
        self._retry_refused_posts()
        audit.audit_logs(require, self._log.getvalue(), self._sim.credentials("tba"))
        audit.audit_files(require, self._stack, self._witness)
        audit.audit_current(require, self._account, self._witness, ("customers", "new_vendors", "large"))
        audit.audit_ticks(require, self._sim)
        audit.audit_listener(require, self._witness, self._accepted)
        audit.audit_events(require, self._stack, self._witness, self._target, self._settings["without_bus"])
        audit.audit_posts(require, self._stack, self._witness, self._target, after_retry=True)
        audit.audit_replays(require, self._witness, self._target, self._person.replays)

    def _storm(self):
        chance, spawn, length = self._random, self._scheduler.spawn, self._storm_seconds
        self._weather.is_stormy = True
        self._account.on_order_saved = lambda *save: spawn(partial(self._post, *save))
        for _ in range(length // 8):
            # Some saves share a second.
            at = chance.uniform(0, length)
            for _ in range(chance.choice((1, 1, 3))):
                spawn(self._account.change_something, at + chance.random())
        for name in SCHEDULED:
            period = chance.choice((70, 130) if VIEWS[name].mode == "delta" else (130, 240))
            for at in range(chance.randrange(30), length, period):
                spawn(partial(self._schedule, name), at)
        for kind in (*chance.sample(SPELLS, 3), "target outage"):
            spawn(partial(self._spell, kind, chance.uniform(10, length / 5)), chance.uniform(0.1, 0.75) * length)
        spawn(partial(self._in_mid_run, "customers", self._redeploy), chance.uniform(0, length * 0.7))
        name = chance.choice(SCHEDULED)
        spawn(partial(self._in_mid_run, name, partial(self._cancel, name)), chance.uniform(0, length * 0.7))
        self._plan_commands()
        self._scheduler.sleep(length + 2)
        self._weather.is_stormy = False

    def _plan_commands(self):
        chance, spawn, length, person = self._random, self._scheduler.spawn, self._storm_seconds, self._person
        for name in dict.fromkeys((chance.choice(POSTING), chance.choice((*SCHEDULED, "saves")))):
            spawn(partial(person.pause_for, name, chance.uniform(0.05, 0.3) * length), chance.uniform(0, 0.7) * length)
        for _ in range(2):
            at = chance.uniform(0.2, 1) * length
            start = self._scheduler.now() + timedelta(seconds=chance.uniform(-0.2, 0.8) * at)
            spawn(partial(person.replay, chance.choice(POSTING), start), at)
        for name in POSTING:
            spawn(partial(person.retry, name, has_fixed_target=chance.random() < 0.6), chance.uniform(0.3, 1) * length)

    def _spell(self, kind, seconds):
        faults, chance = self._sim.faults, self._random
        if kind == "lost permission":
            self._lose_permission(chance.choice(("customer", "transaction", "transactionline", "vendor")), seconds)
            return
        holder, name, value, normal = {
            "another integration": (self._wire, "taken_by_others", chance.randint(1, self._settings["concurrency"]), 0),
            "NetSuite outage": (faults, "outage", chance.choice((Outcome.MAINTENANCE, Outcome.RESET)), None),
            "AWS outage": (self._weather, "outage", chance.choice(("table", "blobs", "bus", "queue", "tables")), None),
            "target outage": (self._target, "outage", chance.choice(OUTAGES), None),
        }[kind]
        self.trace.fault(kind, f"{value}, for {seconds:.0f} s")
        setattr(holder, name, value)
        self._scheduler.sleep(seconds)
        setattr(holder, name, normal)

    def _lose_permission(self, table, seconds):
        # A table that an export has never seen with rows passes for an empty one.
        is_known = all(self._witness.publications[name] for name in SCHEDULED if VIEWS[name].table.startswith(table))
        is_silent = is_known and self._random.random() < 0.7
        tables = self._sim.faults.hidden_tables if is_silent else self._sim.faults.barred_tables
        self.trace.fault("lost permission", f"{table}, {'silently' if is_silent else 'refused'}, for {seconds:.0f} s")
        tables.add(table)
        self._witness.hidden_since[table] = self._scheduler.now()
        self._scheduler.sleep(seconds)
        tables.clear()
        self._witness.hidden_since.clear()

    def _in_mid_run(self, name, act):
        while self._weather.is_stormy and self._witness.run(name).get("status") != "running":
            self._scheduler.sleep(0.5)
        if self._weather.is_stormy:
            act()

    def _redeploy(self):
        self.trace.fault("redeploy")
        self._settings |= {"more_columns": ', "email"', "page_size": self._settings["page_size"] + 1}
        self._stack.deploy(configuration(self._folder, **self._settings))

    def _cancel(self, name):
        self._person.cancel(name, self._witness.run(name)["id"])

    def _schedule(self, name):
        event = {"export": name, "scheduled_time": self._scheduler.now().isoformat()}
        for after in self._weather.lateness("trigger", name):
            self._scheduler.spawn(partial(self._stack.invoke, "schedule", schedule.handler, event), after)

    def _sweep_each_minute(self):
        while True:
            self._scheduler.sleep(60)
            for after in self._weather.lateness("trigger", "sweep"):
                self._scheduler.spawn(partial(self._stack.invoke, "sweep", sweep.handler, {}), after)

    def _post(self, id, marker):
        """As the script's outbox does, until it is accepted; and sometimes again after that."""
        body, webhook_id = save(id, type="edit", data={"memo": marker}), marker.split()[0].partition("-")[2]
        self._outbox.add(marker)
        while True:
            event = api_event("saves", signed(webhook_id, body, self._scheduler.now()), body)
            reply = self._stack.invoke("webhook", webhook.handler, event)
            if reply and reply["statusCode"] == 202:
                self._accepted.append(marker)
                if not self._weather.strikes("repeated trigger", "webhook"):
                    break
            self._scheduler.sleep(self._random.uniform(0, 60))
        self._outbox.remove(marker)

    def _recover(self):
        """With no help from a person: only triggers and sweeps."""
        calm_from, witness = self._scheduler.now() + timedelta(seconds=2), self._witness

        def behind():
            return [name for name in SCHEDULED if not self._has_succeeded(name, calm_from)]

        def unfinished():
            stack = self._stack
            inbox = ["the inbox"] if self._outbox or any(stack.table.query("inbox/saves")) else []
            busy = ["a worker"] if stack.running or any(queue.messages for queue in stack.queues) else []
            running = [name for name in witness.states if witness.run(name).get("status") == "running"]
            return behind() + inbox + busy + running + sorted(self._person.is_to_resume)

        for second in range(_SECONDS_TO_RECOVER):
            self._scheduler.sleep(1)
            if not unfinished():
                break
            for name in behind() if second % 60 == 3 else ():
                self._schedule(name)
        self.trace.require(not unfinished(), 6, f"an hour after the last fault, these are unfinished: {unfinished()}")

    def _wait_for_posts(self):
        began, table = self._scheduler.now(), self._stack.table
        partitions = [f"outbox/{name}{part}" for name in POSTING for part in ("", "/failed")]
        while waiting := [partition for partition in partitions if any(table.query(partition))]:
            self.trace.require(self._is_within(began, _SECONDS_TO_RECOVER), 6, f"events stay in {waiting} for an hour")
            self._scheduler.sleep(5)

    def _run_while_target_is_down(self):
        self._target.outage, began = self._random.choice(OUTAGES), self._scheduler.now()
        self.trace.note(f"The target {self._target.outage}.")
        self._account.create_one_of_each()
        self._scheduler.sleep(2)
        for name in POSTING:
            if name in SCHEDULED:
                self._schedule(name)
        for name in POSTING:
            self._wait_for_success(name, began, _SECONDS_WHILE_TARGET_IS_DOWN, "while the target is down")
        # This pause is sure to meet both a trigger and events that wait.
        if (name := self._random.choice(POSTING)) in SCHEDULED:
            self._scheduler.spawn(partial(self._schedule, name), 5)
        self._person.pause_for(name, 110)
        self._target.outage = None

    def _retry_refused_posts(self):
        for name in POSTING:
            self._person.retry(name, has_fixed_target=True)
        self._wait_for_posts()
        # The next run ticks what the target has taken since the last.
        began = self._scheduler.now()
        self._schedule("new_vendors")
        self._wait_for_success("new_vendors", began, 600, "after a retry")

    def _wait_for_success(self, name, began, seconds, when):
        while not self._has_succeeded(name, began):
            self.trace.require(self._is_within(began, seconds), 5, f"{name} is not done in {seconds} s, {when}")
            self._scheduler.sleep(1)

    def _race_small_against_large(self):
        began = self._scheduler.now()
        self._schedule("large")
        while self._witness.run("large").get("status") != "running" and self._is_within(began, 600):
            self._scheduler.sleep(1)
        self._scheduler.sleep(5)
        asked = self._scheduler.now()
        self._schedule("sample")
        for name, seconds in (("sample", _SECONDS_FOR_SMALL_RUN), ("large", 600)):
            while not self._has_succeeded(name, began):
                self.trace.require(self._is_within(asked, seconds), 5, f"{name} is not done after {seconds} s")
                self._scheduler.sleep(1)

    def _is_within(self, start, seconds):
        return self._scheduler.now() - start < timedelta(seconds=seconds)

    def _has_succeeded(self, name, begun_after):
        run = self._witness.run(name)
        return run.get("status") == "succeeded" and datetime.fromisoformat(run["started_at"]) > begun_after
