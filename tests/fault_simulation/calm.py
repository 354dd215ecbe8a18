"""After the storm: all work has to finish, and documented commands have to lead every feed back to health."""

import json
from datetime import datetime, timedelta
from functools import partial

from tests.fault_simulation import verifying
from tests.fault_simulation.account import BRANCH
from tests.fault_simulation.feeds import ABSENT, OVERLAP, RECONCILE, SYNC
from tests.fault_simulation.shouting import is_poison
from tests.fault_simulation.stack import TIMEOUT
from tests.fault_simulation.target import OUTAGES
from tests.fault_simulation.truth import described
from tests.fault_simulation.wire import LONGEST_REQUEST

_SECONDS_TO_RECOVER = 3600
_SECONDS_FOR_A_RUN = 600
_SECONDS_FOR_SMALL_RUN = 45
_SECONDS_WHILE_TARGET_IS_DOWN = 120
# A share is owed by a poll, and started by the sweep or the trigger after it.
_SECONDS_TO_RECONCILE = RECONCILE + 240


class Calm:
    def __init__(self, world):
        self._world, self._feeds, self._person, self._witness = world, world.feeds, world.person, world.witness
        self._scheduler, self._require = world.scheduler, world.trace.require
        self._began = world.scheduler.now()

    def recover(self):
        """Only triggers and sweeps help, unless a failed run asks something of a person."""
        world, calm_from = self._world, self._began + timedelta(seconds=2)

        def behind():
            return [name for name in self._feeds.scheduled if not self._has_polled(name, calm_from)]

        def unfinished():
            inbox = ["the inbox"] if world.unposted or any(world.stack.table.query("inbox/saves")) else []
            return behind() + inbox + self._busy() + sorted(self._person.is_to_resume)

        for second in range(0, _SECONDS_TO_RECOVER, 3):
            self._scheduler.sleep(3)
            if not unfinished():
                break
            if second % 60 == 3:
                self._poll(behind())
        self._require(not unfinished(), 6, f"an hour after the last fault, these are unfinished: {unfinished()}")
        # A slot that its worker could not give back is taken until that worker's timeout.
        free_at = max(calm_from + TIMEOUT, (world.wire.last_timeout or self._began - LONGEST_REQUEST) + LONGEST_REQUEST)
        self._scheduler.sleep((free_at - self._scheduler.now()).total_seconds())

    def wait_for_posts(self):
        partitions = [f"outbox/{name}{part}" for name in self._feeds.posting for part in ("", "/failed")]
        waiting = partial(filter, lambda partition: any(self._world.stack.table.query(partition)), partitions)
        self._wait(lambda: list(waiting()), _SECONDS_TO_RECOVER, 6, "events stay for an hour in")

    def find_quiet_changes(self):
        """Reconciling has to find them unaided. Otherwise a person asks for a repair, and then for a pass."""
        world, deltas = self._world, self._feeds.deltas
        for name in self._feeds.verified:
            self._settle()
            verifying.verify_on_schedule(world, name)
            verifying.verify_and_repair(world, name)
            verifying.audit_repaired(world, name)
        if "reconcile" in world.plot:
            for _ in range(_SECONDS_TO_RECONCILE // 60):
                if names := [name for name in deltas if self._wrong(name)]:
                    self._poll(names)
                    self._scheduler.sleep(60)
        else:
            for name in filter(self._wrong, deltas):
                self._person.reconcile(name, accept_removals=True)
        self._settle()
        for name in self._feeds.scheduled:
            self._require(not self._wrong(name), 1, f"when all is still, in {name} {self._wrong(name)}")

    def backfill_ahead_of_poll(self):
        """The backfill meets saves that showed up behind the watermark. Their events are still the next poll's."""
        self._run(self._feeds.backfilled)
        self._world.account.edit_one_of_each(lag=OVERLAP - 5)
        self._scheduler.sleep(2)
        for name in self._feeds.backfilled:
            self._person.backfill(name)
        self._settle()

    def run_while_target_is_down(self):
        world, began = self._world, self._scheduler.now()
        world.target.outage = world.random.choice(OUTAGES)
        world.trace.note(f"The target {world.target.outage}.")
        world.account.create_one_of_each()
        self._scheduler.sleep(2)
        world.trigger([name for name in self._feeds.posting if name in self._feeds.views])
        self._wait(
            lambda: [name for name in self._feeds.posting if not self._has_polled(name, began)],
            _SECONDS_WHILE_TARGET_IS_DOWN,
            5,
            "the target's outage holds up",
        )
        # This pause is sure to meet both a trigger and events that wait.
        if (name := world.random.choice(self._feeds.posting)) in self._feeds.views:
            self._scheduler.spawn(partial(world.trigger, [name]), 5)
        self._person.pause_for(name, 110)
        world.target.outage = None
        self.wait_for_posts()

    def race_small_against_large(self):
        self._settle()
        began = self._scheduler.now()
        self._world.trigger(["large"])
        self._wait(
            lambda: self._witness.run("large").get("status") != "running", _SECONDS_FOR_A_RUN, 6, "large has no plan"
        )
        self._scheduler.sleep(5)
        self._world.trigger(["sample"])
        for name, seconds in (("sample", _SECONDS_FOR_SMALL_RUN), ("large", _SECONDS_FOR_A_RUN)):
            self._wait(
                lambda name=name: not self._has_polled(name, began), seconds, 5, f"{name} is not done after {seconds} s"
            )

    def give_up_branch(self):
        """Each export has to fail until a person accepts the loss, and to bring the branch back once it can."""
        world, views = self._world, self._feeds.views
        names = [name for name in self._feeds.scheduled if views[name].mode in ("all", "delta")]
        self._settle()
        world.trace.fault("narrow role", "for good")
        world.sim.faults.hidden_subsidiaries.add(BRANCH)
        self._run(names)
        failed = [name for name in names if world.status.of(name).health == "failed"]
        trusting = [name for name in names if name not in failed and world.account.of_branch[views[name].table]]
        self._require(not trusting, 7, f"the role sees less, and these have not failed: {trusting}")
        world.truth.is_branch_given_up = True
        for name in failed:
            self._person.accept_lost_access(name)
        self._settle()
        # Of the few rows that are left, the transform may raise on most. That error asks for it to be fixed.
        if "shouted" in failed and "Most rows" in (self._witness.run("shouted").get("error") or ""):
            (world.folder / "fixed").touch()
            self._run(["shouted"])
        failing = [name for name in names if world.status.of(name).health == "failed"]
        self._require(not failing, 8, f"the loss is accepted, and these still fail: {failing}")
        world.sim.faults.hidden_subsidiaries.clear()
        self._run(names)
        world.truth.is_branch_given_up = False
        for name in names:
            self._require(not self._wrong(name), 1, f"the role sees all again, and in {name} {self._wrong(name)}")

    def mend(self):
        """The person removes each cause, and retries. Every feed then has to be ok, and right."""
        world, feeds = self._world, self._feeds
        self._settle()
        (world.folder / "fixed").touch()
        for name in feeds.posting:
            self._person.retry(name, has_fixed_target=True)
        self.wait_for_posts()
        began = self._scheduler.now()
        # A run ticks what the target has taken since the last.
        self._run(feeds.scheduled)
        for name in (*feeds.scheduled, *feeds.listeners):
            if world.status.of(name).health != "ok":
                self._person.retry_everything(name)
            for problem in world.status.of(name).problems:
                if self._is_beyond_retry(name, problem):
                    self._person.resolve(name, problem.id)
            if name in feeds.verified and world.status.of(name).health == "differs":
                verifying.verify_and_repair(world, name)
        self._settle()
        self.wait_for_posts()
        for name in (*feeds.scheduled, *feeds.listeners):
            health = world.status.of(name).health
            self._require(health == "ok", 8, f"every cause is removed and all is retried, and {name} is {health}")
        for name in feeds.scheduled:
            wrong = self._wrong(name, is_fixed=True)
            self._require(not wrong, 7, f"at the end {name} is ok, and {wrong}")
        if "sync" in world.plot:
            self._wait(lambda: not self._is_announced(began), 120, 3, "sync.succeeded is not sent")
            self._require(world.status.of(ABSENT).health == "absent", 7, f"{ABSENT} is not shown as absent")

    def _is_beyond_retry(self, name, problem):
        """A retry cannot tell a deleted record from a hidden one.

        A worker that dies as it stores a refused event leaves a problem with no data. The next sends that event again,
        which the audit checks.
        """
        if problem.kind == "row":
            return not self._world.truth.versions(name, int(problem.record_id))[-1].marker
        return problem.kind == "event" and not any(problem.id in path for path in self._world.stack.blobs.files)

    def _is_announced(self, after):
        events = [
            event for event in self._world.stack.bus.events if (event.export, event.type) == (SYNC, "sync.succeeded")
        ]
        return any(datetime.fromisoformat(json.loads(event.detail)["watermark"]) >= after for event in events)

    def _wrong(self, name, *, is_fixed=False):
        """Describes what differs from the account as it is now. A rejected row waits for its transform to be fixed."""
        view, now = self._feeds.views[name], self._scheduler.now()
        for state in self._witness.holdings(name).values() if view.mode != "limit" else ():
            wrong = self._world.truth.wrong(name, state, now, now)
            if view.part == "transform" and not is_fixed:
                wrong = {id: last for id, last in wrong.items() if not (last.marker and is_poison(last.marker))}
            if wrong:
                return described(wrong, state)
        return ""

    def _poll(self, names):
        for name in names:
            state = self._witness.states.get(name, {})
            errors = f"{self._witness.run(name).get('error')} {state.get('reconcile_error')}"
            if f"`nsexport run {name} --accept-removals`" in errors and not self._witness.is_running(name):
                self._person.reconcile(name, accept_removals=True)
            if "Fix those rows" in errors:
                (self._world.folder / "fixed").touch()
        self._world.trigger(names)

    def _run(self, names):
        self._scheduler.sleep(2)
        self._poll(names)
        self._scheduler.sleep(2)
        self._settle()

    def _settle(self):
        self._wait(self._busy, _SECONDS_FOR_A_RUN, 6, "with no fault, these do not end:")

    def _busy(self):
        stack, states = self._world.stack, self._witness.states
        owing = [
            name
            for name, state in states.items()
            if self._witness.run(name).get("status") != "failed"
            and any(state.get(debt) for debt in ("poll_owed", "backfill", "reconcile_owed"))
        ]
        workers = ["a worker"] if stack.running else []
        return workers + owing + [name for name in states if self._witness.is_running(name)]

    def _wait(self, left, seconds, promise, what):
        """Waits until `left` gives nothing."""
        ends_at = self._scheduler.now() + timedelta(seconds=seconds)
        while found := left():
            self._require(self._scheduler.now() < ends_at, promise, what if found is True else f"{what} {found}")
            self._scheduler.sleep(1)

    def _has_polled(self, name, after):
        return self._witness.polled_at.get(name, after) > after
