"""One seed's story: a storm of faults on a busy account, a calm in which all must finish, and the audit."""

import random
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from nsexport.handlers.log import logger
from tests.fault_simulation import audit
from tests.fault_simulation.calm import Calm
from tests.fault_simulation.plot import plot_of
from tests.fault_simulation.storm import Storm
from tests.fault_simulation.world import World

STORM_SECONDS = 720


class Scenario:
    def __init__(self, seed, plot=None, storm_seconds=STORM_SECONDS):
        self._seed, self.plot = seed, frozenset(plot or plot_of(seed))
        self._world = World(seed, self.plot, storm_seconds)
        self.trace = self._world.trace

    def play(self):
        """Raises Broken."""
        world = self._world
        with ExitStack() as stack:
            world.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.enter_context(world.stack.patches(world.wire, world.target))
            stack.enter_context(patch.object(logger.registered_handler, "stream", world.log))
            stack.enter_context(redirect_stdout(world.log))
            # A loader's thread takes no turns. This way it too runs only while its worker waits.
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(10)
            # The client's backoff draws its jitter from here.
            random.seed(self._seed)
            world.scheduler.run(self._story)
        return self

    def _story(self):
        world = self._world
        self.trace.note(f"seed {self._seed}: {world.feeds.settings}")
        world.account.fill()
        world.deploy()
        world.scheduler.sleep(world.seconds_before_storm)
        world.scheduler.spawn(world.sweep_each_minute)
        Storm(world).blow()
        self.trace.note("The faults stop.")
        calm = Calm(world)
        calm.recover()
        calm.wait_for_posts()
        self._audit_posts(after_retry=False)
        calm.find_quiet_changes()
        if world.feeds.backfilled:
            calm.backfill_ahead_of_poll()
        if world.feeds.posting:
            calm.run_while_target_is_down()
        if "race" in self.plot:
            calm.race_small_against_large()
        if "narrow-role" in self.plot:
            calm.give_up_branch()
        calm.mend()
        self._audit()

    def _audit(self):
        world, require = self._world, self.trace.require
        audit.audit_logs(require, world.log.getvalue(), world.secret, world.wire.access_tokens)
        if "refused-logins" not in self.plot:
            audit.audit_no_refusal(require, world.log.getvalue())
        audit.audit_files(require, world.stack, world.feeds, world.witness)
        audit.audit_ticks(require, world.sim)
        audit.audit_listener(require, world.witness, world.accepted)
        audit.audit_events(require, world.stack, world.feeds, world.witness, world.truth, world.target)
        self._audit_posts(after_retry=True)
        audit.audit_replays(require, world.witness, world.target, world.person.replays)

    def _audit_posts(self, *, after_retry):
        world = self._world
        audit.audit_posts(
            self.trace.require,
            world.stack,
            world.feeds,
            world.witness,
            world.truth,
            world.target,
            after_retry=after_retry,
        )
