"""Somebody at the command line. Each command is the operations that the CLI calls, and faults strike it too."""

from datetime import datetime
from typing import NamedTuple

from nsexport.config.feeds import feed_named
from nsexport.jobs import runs
from nsexport.model.errors import NsexportError
from nsexport.operations import pause, replay
from nsexport.operations.posting import try_posting_now
from nsexport.operations.retry_problems import retry_problems
from nsexport.operations.selection import select
from nsexport.wiring.aws import on_lambda


class Replay(NamedTuple):
    name: str
    start: datetime
    asked_at: datetime
    # The ids that the target had been sent by then.
    known: set[str]


class Person:
    def __init__(self, stack, target, scheduler, trace, paused_since):
        self._stack, self._target, self._scheduler, self._trace = stack, target, scheduler, trace
        # An export is in it from the end of a `pause` that succeeded to the start of the `resume`.
        self._paused_since = paused_since
        self.replays, self.is_to_resume = [], set()

    def cancel(self, name, run):
        """It is refused once the run is committed."""
        self._command("cancel", name, lambda runtime, _: runs.cancel(runtime, name, run))

    def pause_for(self, name, seconds):
        self.is_to_resume.add(name)
        self._insist("pause", name, lambda runtime, _: pause.pause(runtime, [name]))
        self._paused_since[name] = self._scheduler.now()
        self._scheduler.sleep(seconds)
        del self._paused_since[name]
        self._insist("resume", name, lambda runtime, _: pause.resume(runtime, [name]))
        self.is_to_resume.remove(name)

    def replay(self, name, start):
        def send(runtime, feed):
            replay.replay(runtime, feed, replay.sent_between(runtime, feed, start, None), "ops")
            try_posting_now(runtime, feed)

        for _ in range(3):
            asked = Replay(name, start, self._scheduler.now(), set(self._target.endpoints[name].bodies))
            if self._command("replay", name, send):
                self.replays.append(asked)
                return
            self._scheduler.sleep(60)

    def retry(self, name, *, has_fixed_target):
        def post_again(runtime, feed):
            runs.check_not_paused(runtime.state_of(name), name)
            retry_problems(
                runtime, feed, [one for one in select(runtime, name, None, None).problems if one.destination], "ops"
            )
            try_posting_now(runtime, feed)

        if has_fixed_target:
            self._target.endpoints[name].unwanted.clear()
        self._command("retry", name, post_again)

    def _insist(self, *command):
        while not self._command(*command):
            self._scheduler.sleep(10)

    def _command(self, kind, name, act):
        """Tells whether it succeeded."""

        def handler(_, context):
            runtime = on_lambda(context)
            try:
                act(runtime, feed_named(runtime.config, name))
            except NsexportError as error:
                self._trace.note(f"{kind} {name} is refused: {error}")
                return False
            return True

        self._trace.fault(kind, name)
        return bool(self._stack.invoke("person", handler, None))
