"""Somebody at the command line. Each command is the operations that the CLI calls, and faults strike it too."""

from datetime import datetime, timedelta
from typing import NamedTuple

from nsexport.config.feeds import feed_named
from nsexport.jobs import runs
from nsexport.jobs.logins import end_pause
from nsexport.model.errors import NsexportError
from nsexport.operations import pause, replay
from nsexport.operations.backfill import start_backfill
from nsexport.operations.posting import try_posting_now
from nsexport.operations.resolve import dismiss
from nsexport.operations.retry_problems import retry_problems, retry_unfinished, runs_for
from nsexport.operations.selection import select
from nsexport.operations.start_run import ready_by_hand, start_full_load, start_pass
from nsexport.operations.status import find_run
from nsexport.operations.verdicts import note_verdict
from nsexport.operations.verify.verify import verify
from nsexport.pipeline.requests import start_repair, start_what_is_owed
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

    def backfill(self, name):
        first_day = self._scheduler.now().date() - timedelta(days=1)

        def start(runtime, export):
            start_backfill(runtime, name, first_day.isoformat(), None)
            start_what_is_owed(runtime, export)

        self._command("backfill", name, start)

    def reconcile(self, name, *, accept_removals=False):
        self._command("reconcile", name, lambda runtime, _: start_pass(runtime, name, accept_removals=accept_removals))

    def accept_lost_access(self, name):
        self._command("accept loss", name, lambda runtime, _: start_full_load(runtime, name, accept_lost_access=True))

    def log_in(self):
        """As `doctor` does once NetSuite has taken the credentials."""
        self._command("login", None, lambda runtime, _: end_pause(runtime, runtime.credentials_fingerprint()))

    def verify(self, name):
        """Returns the finding, if the comparison got to its end."""
        findings = []
        self._command("verify", name, lambda runtime, _: findings.append(verify(runtime, name)))
        return next(iter(findings), None)

    def repair(self, name, finding):
        def publish(runtime, export):
            is_ours = False
            while not is_ours:
                run, is_ours = start_repair(runtime, ready_by_hand(runtime, name), finding.repair)
                self._see_succeed(run)
            note_verdict(runtime, export.name, differences=0)

        self._command("repair", name, publish)

    def retry_everything(self, name):
        def try_again(runtime, feed):
            selection = select(runtime, name, None, None)
            if selection.unfinished:
                self._see_succeed(retry_unfinished(runtime, selection.unfinished, "ops"))
            for run in runs_for(runtime, name, retry_problems(runtime, feed, selection.problems, "ops")):
                self._see_succeed(run)

        self._command("retry", name, try_again)

    def resolve(self, name, problem):
        self._command(
            "resolve", name, lambda runtime, _: dismiss(runtime, name, select(runtime, name, None, problem), "ops")
        )

    def _see_succeed(self, run):
        while (run := find_run(self._stack.onlooker(), run.export, run.id)).is_active:
            self._scheduler.sleep(3)
            self._scheduler.current.owner.check_alive()
        if run.status != "succeeded":
            raise NsexportError(f"Run {run.id} is {run.status}.")

    def _insist(self, *command):
        while not self._command(*command):
            self._scheduler.sleep(10)

    def _command(self, kind, name, act):
        """Tells whether it succeeded."""

        def handler(_, context):
            runtime = on_lambda(context)
            try:
                act(runtime, name and feed_named(runtime.config, name))
            except NsexportError as error:
                self._trace.note(f"{kind} {name} is refused: {error}")
                return False
            return True

        self._trace.fault(kind, name or "")
        return bool(self._stack.invoke("person", handler, None))
