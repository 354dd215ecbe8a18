"""A busy account, on which faults strike while a person gives commands."""

from datetime import timedelta
from functools import partial

from nsexport.simulator import Outcome
from tests.fault_simulation import verifying
from tests.fault_simulation.account import BRANCH, QUIET_CHANGES
from tests.fault_simulation.feeds import OVERLAP
from tests.fault_simulation.target import OUTAGES
from tests.fault_simulation.weather import SPELLS


class Storm:
    def __init__(self, world):
        self._world, self._feeds, self._person, self._witness = world, world.feeds, world.person, world.witness
        self._random, self._scheduler, self._length = world.random, world.scheduler, world.storm_seconds

    def blow(self):
        self._world.weather.is_stormy = True
        self._plan_saves()
        self._plan_triggers()
        self._plan_spells()
        self._plan_commands()
        self._plan_rereads()
        self._scheduler.sleep(self._length + 2)
        self._world.weather.is_stormy = False

    def _at(self, earliest, latest, act, *args, **kwargs):
        """The bounds are shares of the storm."""
        self._scheduler.spawn(partial(act, *args, **kwargs), self._random.uniform(earliest, latest) * self._length)

    def _plan_saves(self):
        world, chance, spawn = self._world, self._random, self._scheduler.spawn
        if self._feeds.listeners:
            world.account.on_order_saved = lambda *save: spawn(partial(world.post_save, *save))
        for _ in range(self._length * len(self._feeds.tables) // 36):
            # Some saves share a second.
            at = chance.uniform(0, self._length)
            for _ in range(chance.choice((1, 1, 3))):
                spawn(world.account.change_something, at + chance.random())
        for _ in range(3 if "mass-update" in world.plot else 0):
            self._at(0.15, 0.9, self._mass_update)
        for kind in QUIET_CHANGES if world.plot & {"reconcile", "verify", "backfill"} else ():
            # The late one is likely to be left for the calm, past any full load and any further save.
            for earliest in (0, 0.9):
                self._at(earliest, 1, world.account.change_something_quietly, kind)

    def _mass_update(self):
        """A poll follows at once, and then some saves show up late among the rows that it has summed."""
        self._world.trace.fault("mass update")
        self._world.account.edit_all()
        self._scheduler.sleep(2)
        self._world.trigger(self._feeds.deltas)
        self._scheduler.sleep(OVERLAP / 2)
        self._world.account.edit_one_of_each(OVERLAP - 5)

    def _plan_triggers(self):
        for name in self._feeds.scheduled:
            # The sync's first table stands for all of it.
            if name != "accounttype":
                period = self._random.choice((70, 130) if self._feeds.views[name].mode == "delta" else (130, 240))
                for at in range(self._random.randrange(30), self._length, period):
                    self._scheduler.spawn(partial(self._world.trigger, [name]), at)

    def _plan_spells(self):
        chance, plot = self._random, self._world.plot
        spells = [partial(self._spell, kind) for kind in chance.sample(SPELLS, chance.choice((1, 2, 3)))]
        spells += [partial(self._spell, "target outage")] if self._feeds.posting else []
        spells += [self._narrow_role] * 2 if "narrow-role" in plot else []
        spells += [self._refuse_logins] if "refused-logins" in plot and chance.random() < 0.6 else []
        for spell in spells:
            self._at(0.1, 0.75, spell, chance.uniform(10, self._length / 5))
        for _ in range(3 if "oauth2" in plot else 0):
            self._at(0.1, 0.9, self._revoke_tokens)
        if self._feeds.scheduled:
            self._at(0, 0.7, self._in_mid_run, chance.choice(self._feeds.scheduled), self._redeploy)
            self._at(0, 0.7, self._in_mid_run, chance.choice(self._feeds.scheduled), self._cancel)

    def _plan_commands(self):
        chance, feeds, person = self._random, self._feeds, self._person
        choices = (feeds.posting, [*feeds.scheduled, *feeds.listeners])
        for name in dict.fromkeys(chance.choice(names) for names in choices if names):
            self._at(0, 0.7, person.pause_for, name, chance.uniform(0.05, 0.3) * self._length)
        for name in feeds.posting:
            at = chance.uniform(0.2, 1) * self._length
            start = self._scheduler.now() + timedelta(seconds=chance.uniform(-0.2, 0.8) * at)
            self._scheduler.spawn(partial(person.replay, name, start), at)
            self._at(0.3, 1, person.retry, name, has_fixed_target=chance.random() < 0.6)
        if "shouted" in feeds.views:
            self._at(0.3, 1, person.retry_everything, "shouted")

    def _plan_rereads(self):
        for name in self._feeds.backfilled * 2:
            self._at(0.2, 1, self._person.backfill, name)
        for name in self._feeds.deltas:
            if "reconcile" in self._world.plot and self._random.random() < 0.4:
                self._at(0.2, 1, self._person.reconcile, name)
        for name in self._feeds.verified:
            self._at(0.2, 0.5, self._keep_verifying, name)

    def _keep_verifying(self, name):
        while self._world.weather.is_stormy:
            self._random.choice((verifying.verify_and_repair, verifying.verify_on_schedule))(self._world, name)
            self._scheduler.sleep(self._random.uniform(0.1, 0.3) * self._length)

    def _spell(self, kind, seconds):
        world, chance = self._world, self._random
        if kind == "lost permission":
            self._lose_permission(seconds)
            return
        holder, name, value, normal = {
            "another integration": (
                world.wire,
                "taken_by_others",
                chance.randint(1, self._feeds.settings["concurrency"]),
                0,
            ),
            "NetSuite outage": (world.sim.faults, "outage", chance.choice((Outcome.MAINTENANCE, Outcome.RESET)), None),
            "AWS outage": (world.weather, "outage", chance.choice(("table", "blobs", "bus", "queue", "tables")), None),
            "target outage": (world.target, "outage", chance.choice(OUTAGES), None),
        }[kind]
        world.trace.fault(kind, f"{value}, for {seconds:.0f} s")
        setattr(holder, name, value)
        self._scheduler.sleep(seconds)
        setattr(holder, name, normal)

    def _lose_permission(self, seconds):
        views, faults = self._feeds.views, self._world.sim.faults
        table = self._random.choice(
            sorted({*self._feeds.tables, *(view.table for view in views.values())} - {"contact"})
        )
        # A table that an export has never seen with rows passes for an empty one, and a loader counts nothing.
        is_known = all(
            name in self._witness.polled_at for name in self._feeds.scheduled if views[name].table.startswith(table)
        )
        is_silent = is_known and table != "employee" and self._random.random() < 0.7
        tables = faults.hidden_tables if is_silent else faults.barred_tables
        self._world.trace.fault(
            "lost permission", f"{table}, {'silently' if is_silent else 'refused'}, for {seconds:.0f} s"
        )
        tables.add(table)
        self._witness.hidden_since[table] = self._scheduler.now()
        self._scheduler.sleep(seconds)
        tables.clear()
        self._witness.hidden_since.clear()

    def _narrow_role(self, seconds):
        """Complete means complete for the role, so each export has first to have seen the branch."""
        hidden = self._world.sim.faults.hidden_subsidiaries
        if not hidden and self._witness.polled_at.keys() >= set(self._feeds.scheduled):
            self._world.trace.fault("narrow role", f"for {seconds:.0f} s")
            hidden.add(BRANCH)
            self._scheduler.sleep(seconds)
            hidden.clear()
            self._world.trace.note("The role sees all again.")

    def _refuse_logins(self, seconds):
        self._world.trace.fault("logins refused", f"for {seconds:.0f} s")
        self._world.sim.faults.refuse_logins = True
        self._scheduler.sleep(seconds)
        self._world.sim.faults.refuse_logins = False
        if self._random.random() < 0.7:
            self._person.log_in()

    def _revoke_tokens(self):
        # A token that ends between its issue and its first use is a refused login.
        while not self._world.wire.is_idle:
            self._scheduler.sleep(1)
        self._world.trace.fault("revoked tokens")
        self._world.sim.revoke_tokens()

    def _in_mid_run(self, name, act):
        while self._world.weather.is_stormy and self._witness.run(name).get("status") != "running":
            self._scheduler.sleep(0.5)
        if self._world.weather.is_stormy:
            act(name)

    def _redeploy(self, _):
        self._world.trace.fault("redeploy")
        self._feeds.settings |= {"more_columns": ', "email"', "page_size": self._feeds.settings["page_size"] + 1}
        self._world.deploy()

    def _cancel(self, name):
        self._person.cancel(name, self._witness.run(name)["id"])
