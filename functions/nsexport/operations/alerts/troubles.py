"""What is wrong at this moment. An export that is well costs no request beyond those of `health`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, islice

from nsexport.config import Export, Feed
from nsexport.config.feeds import feeds_of
from nsexport.jobs.logins import PAUSED, Login, last_login
from nsexport.jobs.state import ExportState
from nsexport.model.errors import NoCredentialsError
from nsexport.model.problems import Problem
from nsexport.model.rows import timestamp_text
from nsexport.operations.certificate import nearing_end
from nsexport.operations.deployed import credentials_missing_at
from nsexport.operations.discretion import discreet_link
from nsexport.operations.errors import failed_in_a_row
from nsexport.operations.health import Health
from nsexport.operations.posting import report_outbox, waiting_posts
from nsexport.operations.removed import removed_names, report_removed
from nsexport.operations.sync_events import states_of
from nsexport.operations.sync_status import sync_error
from nsexport.operations.verdicts import verdict_on
from nsexport.pipeline.problems import newest_problems
from nsexport.pipeline.protocols import kind_of
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.heard import last_heard
from nsexport.sources.saves import inbox_of

# This stands where an export's name would, and no export can have it.
ACCOUNT = "the NetSuite login"
PROBLEMS_READ = 100
PROBLEM_KINDS = ("row", "event", "tick")


@dataclass(frozen=True)
class Trouble:
    name: str
    # `message.KINDS` lists these.
    kind: str
    # This is called only when a message is written, since it may read the table. Its text may quote a record.
    causes: Callable[[], Sequence[str]]
    links: Sequence[str] = ()
    count: str = ""
    # A refused or missing login explains it, and that is told in its place.
    is_excused: bool = False
    # The run that met it is still under way, and may meet more or take it back.
    is_growing: bool = False
    # Its newest event was given up at this instant. Each is a new loss, whereas every full load rejects a row anew.
    recurred_at: datetime | None = None


class Troubles:
    def __init__(self, runtime: Runtime, health: Health) -> None:
        self._runtime, self._feeds, self._login = runtime, feeds_of(runtime.config), last_login(runtime)
        self._states = {state.name: state for state in runtime.exports.scan()}
        self._partly_read: set[str] = set()
        self._lacks_credentials = _lacks_credentials(runtime, self._states)
        failed = [state.name for state in health.failed if state.name in self._feeds]
        found = chain(
            self._of_account(health),
            self._of_syncs(health),
            *runtime.read_each(failed, lambda name: list(self._of_failed(name))),
            self._of_others(health),
        )
        self.present = {(one.name, one.kind): one for one in found if not self._is_paused(one.name)}
        # Nobody will resume a removed export, so what it has left is reported even while it is paused.
        self.present |= {(one.name, one.kind): one for one in self._of_removed()}

    def can_recover(self, name: str, kind: str) -> bool:
        """What was wrong with a name that has left the file is dropped without a word."""
        return kind == "left" or name == ACCOUNT or name in self._feeds or name in self._runtime.config.syncs

    def may_linger(self, name: str, kind: str, told_at: datetime) -> bool:
        """Tells whether a trouble that does not show may yet not be over. A pause or a new setting can hide one."""
        runtime, state, feed = self._runtime, self._state(name), self._feeds.get(name)
        if kind == "left":
            return False
        if self._is_paused(name) or state.failing:
            return True
        if sync := runtime.config.syncs.get(name):
            return not any(one.last_success_at and not one.absent_at for one in states_of(sync, self._states))
        match kind:
            case "missing":
                return self._lacks_credentials
            case "stopped" if feed:
                # The stop is lifted for each try of the earlier name's failed run.
                return any(self._state(old).failing for old in feed.renamed_from)
            case "overdue" if isinstance(feed, Export) and feed.schedule:
                return state.last_success_at is None or state.last_success_at < told_at
            case "silent":
                heard_at = last_heard(inbox_of(runtime, name, state)).last_at
                return heard_at is None or heard_at < told_at
            case "differs":
                # A comparison that is under way has stored an error in advance.
                verdict = verdict_on(runtime, name)
                return bool(verdict.differences or verdict.error)
        return kind in PROBLEM_KINDS and name in self._partly_read

    def _state(self, name: str) -> ExportState:
        return self._states.get(name) or ExportState(name=name)

    def _is_paused(self, name: str) -> bool:
        sync = self._runtime.config.syncs.get(name)
        return all(self._state(one).paused_at for one in (sync.exports if sync else [name]))

    def _logs_in(self, name: str) -> bool:
        return isinstance(feed := self._feeds.get(name), Export) and kind_of(feed).traits.needs_slot

    def _of_account(self, health: Health) -> Iterator[Trouble]:
        # A pause lapses so that the login is tried again, but the refusal stands until one is accepted.
        if self._login.paused_until:
            yield Trouble(ACCOUNT, "refused", _known(self._login.refusal or ""))
        # A new stack has a day to get its credentials before anything is overdue.
        if self._lacks_credentials and any(self._logs_in(state.name) for state in health.overdue):
            yield Trouble(ACCOUNT, "missing", _known(str(NoCredentialsError())))
        if end := nearing_end(self._login.certificate_expires, self._runtime.clock.now()):
            yield Trouble(ACCOUNT, "expiring", _known(end))

    def _of_syncs(self, health: Health) -> Iterator[Trouble]:
        for sync in filter(None, (self._runtime.config.syncs.get(state.name) for state in health.failed)):
            if error := sync_error(self._runtime, sync, states_of(sync, self._states)):
                yield Trouble(sync.name, "failed", _known(error))

    def _of_failed(self, name: str) -> Iterator[Trouble]:
        state = self._state(name)
        if state.stopped:
            # A run's error follows the first line, and is made discreet by itself.
            yield Trouble(name, "stopped", partial(state.stopped.cause.split, "\n", 1))
        if state.failing or state.reconcile_error is not None:
            is_excused = self._is_blocked and _failed_to_log_in(state, self._login)
            yield Trouble(name, "failed", partial(_failure_of, self._runtime, state), is_excused=is_excused)
        if (outbox := report_outbox(self._runtime, name)) and outbox.is_delayed:
            cause = f"{outbox.cause or 'Nothing posts them.'} The oldest waits since {timestamp_text(outbox.since)}."
            yield Trouble(name, "delayed", _known(cause), count=f"{outbox.waiting:,}")
        problems = list(islice(newest_problems(self._runtime, name), PROBLEMS_READ))
        if len(problems) == PROBLEMS_READ:
            self._partly_read.add(name)
        for kind in PROBLEM_KINDS:
            if of_kind := [problem for problem in problems if problem.kind == kind]:
                yield self._of_problems(self._feeds[name], state, of_kind)

    def _of_problems(self, feed: Feed, state: ExportState, problems: Sequence[Problem]) -> Trouble:
        account = self._runtime.config.netsuite.account
        return Trouble(
            feed.name,
            problems[0].kind,
            _known(*(problem.cause for problem in problems)),
            links=list(filter(None, (discreet_link(account, feed, problem) for problem in problems))),
            count=f"{len(problems)}{' or more' if feed.name in self._partly_read else ''}",
            is_growing=state.active_run(problems[0].run) is not None,
            recurred_at=max(problem.at for problem in problems) if problems[0].kind == "event" else None,
        )

    def _of_others(self, health: Health) -> Iterator[Trouble]:
        # An export that keeps failing, or is stopped, becomes overdue too, which is no news.
        for state in (state for state in health.overdue if not (state.failing or state.stopped)):
            last = state.last_success_at
            cause = f"No run has succeeded since {timestamp_text(last)}." if last else "No run has succeeded yet."
            is_excused = self._is_blocked and self._logs_in(state.name)
            yield Trouble(state.name, "overdue", _known(cause), is_excused=is_excused)
        for name in health.silent:
            yield Trouble(name, "silent", _known("It has heard nothing for longer than its `expect_every`."))
        for name in health.unverified:
            yield Trouble(name, "differs", partial(_verdict_of, self._runtime, name))

    def _of_removed(self) -> Iterator[Trouble]:
        inherited = {name for feed in self._feeds.values() for name in feed.renamed_from}
        for state in map(self._state, removed_names(self._runtime)):
            if state.name not in inherited and _has_left_work(self._runtime, state):
                is_at_work = state.run is not None and state.run.is_active
                yield Trouble(state.name, "left", partial(_left_by, self._runtime, state.name), is_growing=is_at_work)

    @property
    def _is_blocked(self) -> bool:
        return self._login.paused_until is not None or self._lacks_credentials


def _known(*causes: str) -> Callable[[], Sequence[str]]:
    return lambda: causes


def _lacks_credentials(runtime: Runtime, states: Mapping[str, ExportState]) -> bool:
    """They were found missing, and no run that logs in has been started since."""
    if (missing_at := credentials_missing_at(runtime)) is None:
        return False
    return not any(
        max(run.started_at, state.last_trigger or missing_at, state.last_success_at or missing_at) > missing_at
        for state in states.values()
        if (run := state.run) and run.traits.needs_slot
    )


def _failed_to_log_in(state: ExportState, login: Login) -> bool:
    if (run := state.run) is None:
        return False
    error = run.error or state.reconcile_error
    was_refused = any(refusal.work.startswith(f"{run.export}/{run.id}/") for refusal in login.refusals)
    return was_refused or (error.startswith((PAUSED, str(NoCredentialsError()))) if error else run.traits.needs_slot)


def _failure_of(runtime: Runtime, state: ExportState) -> list[str]:
    def errors() -> Iterator[str | None]:
        if state.failing and state.run:
            yield state.run.error
            # A run that is carried on drops its error, while its job keeps it.
            yield from (job.error for job in runtime.jobs(state.run).scan())
            yield from (run.error for run in failed_in_a_row(runtime, state.name))
        yield state.reconcile_error

    return [next(filter(None, errors()), "A run failed, and is being tried again.")]


def _has_left_work(runtime: Runtime, state: ExportState) -> bool:
    """Every sweep calls this, so it stops at the first thing that it finds."""
    inbox = inbox_of(runtime, state.name, state)
    return bool(
        (state.run and not (state.run.is_final or state.run.is_active))
        or any(newest_problems(runtime, state.name))
        or any(waiting_posts(runtime, state))
        or any(map(inbox.is_pending, inbox.waiting()))
    )


def _left_by(runtime: Runtime, name: str) -> list[str]:
    left = report_removed(runtime, name)
    counts = {
        "Unpublished saves": left.waiting_saves,
        "Unposted events": left.waiting_posts,
        "Open problems": left.open_problems,
        "Unfinished runs": int(left.unfinished_run is not None),
    }
    parts = [f"{what}: {count:,}." for what, count in counts.items() if count]
    return [" ".join(["It is no longer in the file.", *parts])]


def _verdict_of(runtime: Runtime, name: str) -> list[str]:
    verdict = verdict_on(runtime, name)
    return [f"{verdict.differences:,} rows differ." if verdict.differences else verdict.error or ""]
