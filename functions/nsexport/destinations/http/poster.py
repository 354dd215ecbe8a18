"""Empties an outbox, one turn at a time. Any turn may die, and its last few events are then posted again."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from itertools import chain, groupby, islice

from nsexport.config import Export, Feed
from nsexport.config.feeds import feeds_of
from nsexport.destinations.events.staging import Line
from nsexport.destinations.http.client import LONGEST_POST, Answer, Target
from nsexport.destinations.http.outbox import LONG_AGO, Outbox, Parcel, Standing
from nsexport.destinations.http.pacing import AT_ONCE, LONGEST_SLEEP, Pacer
from nsexport.jobs.leases import Lease
from nsexport.model.errors import LostFileError, NsexportError
from nsexport.model.json_text import outer_fields
from nsexport.model.problems import Problem
from nsexport.pipeline.problems import is_open, key_of, reopen_problem, resolve_problems
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.settlements import Settler
from nsexport.pipeline.untaken import Untaken

logger = logging.getLogger(__name__)

NAME = "http"
_TURN, _TO_SETTLE = timedelta(seconds=40), timedelta(seconds=20)
# A turn's death posts at most this many events again.
_POSTS_PER_STEP = 100
_LONGEST_BACKOFF_SECONDS = 900
# The sweep wakes an outbox whose next turn is further off.
_LONGEST_DELAY = timedelta(minutes=1)
_GIVEN_UP_AFTER, _MOST_LONE_FAILURES = timedelta(days=3), 20
_FEWEST_TRIES = 10
# These fault the address or the login. After so many in a row the events wait, as a million problems would help nobody.
_NOT_OF_THE_EVENT = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
_MOST_REFUSALS = 100
# A 500 may be one event's own fault, so those behind it do not wait long for their first try.
_BACKOFF_AFTER_500 = timedelta(seconds=10)


def target_of(runtime: Runtime, feed: Feed) -> Target:
    assert feed.http is not None, "only a feed with an address posts"
    secret = runtime.read_secret(f"http_secret_{feed.name}", feed.http.secret)
    return Target.of(feed.http.url, secret, f"The secret {feed.http.secret}")


def can_post(runtime: Runtime, name: str) -> bool:
    feed = feeds_of(runtime.config).get(name)
    if not (feed and feed.http):
        return False
    state = runtime.state_of(name)
    # Events that a person has discarded lie in the outbox until the next sweep.
    return not (state.paused_at or state.renamed_to or state.posts_dismissed_to)


def wake_if_due(runtime: Runtime, name: str, within: timedelta = timedelta(0)) -> None:
    outbox = Outbox(runtime, name)
    due = outbox.next_due() if can_post(runtime, name) else None
    if due and (wait := due - runtime.clock.now()) <= within and not outbox.is_in_hand():
        outbox.wake(max(wait, timedelta(0)))


def take_turn(runtime: Runtime, name: str) -> None:
    """Whoever ends a turn looks at the outbox again, so a message may be dropped during one."""
    outbox, now, token = Outbox(runtime, name), runtime.clock.now(), runtime.new_id()
    if not can_post(runtime, name) or (due := outbox.next_due()) is None or due > now:
        return
    margin = LONGEST_POST + _TO_SETTLE
    ends_at = min(now + _TURN, (runtime.process.deadline or now + _TURN + margin) - margin)

    def claim(standing: Standing) -> Standing | None:
        if standing.lease and standing.lease.token != token and not standing.lease.is_over(now, runtime.process):
            return None
        standing.lease = Lease(token=token, process=runtime.process.id, expires_at=ends_at + margin)
        return standing

    if (standing := outbox.update(claim)) is None:
        return
    feed = feeds_of(runtime.config)[name]
    assert feed.http is not None
    patience = 1 if standing.failures else AT_ONCE
    pacer = Pacer(runtime, feed.http.rate, standing.closed_until, ends_at, patience)
    turn = _Turn(outbox, feed, standing, token, pacer)
    try:
        turn.run()
    finally:
        standing.lease = None
        turn.save_standing()
    wake_if_due(runtime, name, _LONGEST_DELAY)


@dataclass
class _Turn:
    outbox: Outbox
    feed: Feed
    standing: Standing
    token: str
    pacer: Pacer
    # This holds the key and the lines of the file last read, since a large one serves many steps.
    _cached: tuple[str, list[Line]] = ("", [])

    def __post_init__(self) -> None:
        self.runtime = self.outbox.runtime

    def run(self) -> None:
        clock, standing = self.runtime.clock, self.standing
        try:
            target = target_of(self.runtime, self.feed)
        except NsexportError as error:
            self._back_off(Answer("failed", str(error)), only_old=False)
            return

        while can_post(self.runtime, self.feed.name) and (posts := list(islice(self._due(), _POSTS_PER_STEP))):
            answers = self.pacer.send([partial(self._post, target, line) for _, line in posts])
            asked_for = [answer.retry_at for answer in answers if answer.retry_at]
            standing.closed_until = max(standing.closed_until, self.pacer.next_at, *asked_for)
            if standing.closed_until > clock.now() + LONGEST_SLEEP:
                self.save_standing()
            were_old = all(parcel.tries for parcel, _ in posts[: len(answers)])
            for parcel, settled in groupby(zip(posts, answers, strict=False), lambda one: one[0][0]):
                for (_, line), answer in settled:
                    self._settle(parcel, line, answer)
                self.outbox.advance(parcel)
            if answers and all(answer.outcome == "failed" for answer in answers[-self.pacer.patience :]):
                self._back_off(answers[-1], only_old=were_old)
                return
            if answers:
                standing.failures, standing.backoff_until, self.pacer.patience = 0, LONG_AGO, AT_ONCE
            if len(answers) < len(posts) or self.pacer.is_stopped:
                return

    def _post(self, target: Target, line: Line) -> Answer:
        answer = target.post(outer_fields(line.detail)["id"], line.detail, self.runtime.clock)
        standing = self.standing
        if answer.outcome != "failed":
            standing.refused_in_a_row = standing.refused_in_a_row + 1 if answer.status in _NOT_OF_THE_EVENT else 0
        return answer._replace(outcome="failed") if standing.refused_in_a_row > _MOST_REFUSALS else answer

    def save_standing(self) -> None:
        def change(latest: Standing) -> None:
            if latest.lease and latest.lease.token == self.token:
                for name, value in self.standing:
                    # A person may have forced another try during this turn.
                    if name != "forced_at":
                        setattr(latest, name, value)

        self.outbox.update(change)

    def _due(self) -> Iterator[tuple[Parcel, Line]]:
        """Older events go first. While posts fail, a new one does, since the fault may be the old one's own."""
        now = self.runtime.clock.now()
        failed = (parcel for parcel in self.outbox.failed.scan() if self.standing.is_due(parcel, now))
        fresh = self.outbox.fresh.scan()
        for parcel in chain(fresh, failed) if self.standing.failures else chain(failed, fresh):
            if not (lines := self._lines_left(parcel)):
                parcel.done = parcel.file.rows
                self.outbox.advance(parcel)
            yield from ((parcel, line) for line in lines)

    def _lines_left(self, parcel: Parcel) -> list[Line]:
        if parcel.done >= parcel.file.rows:
            return []
        if parcel.retries and not is_open(self.runtime, self.feed.name, parcel.retries):
            return []
        try:
            if self._cached[0] != parcel.file.key:
                self._cached = parcel.file.key, list(map(Line.parse, parcel.file.lines(self.runtime.blobs)))
        except LostFileError as loss:
            if self.outbox.is_settled(parcel):
                return []
            cause = (
                f"{loss.cause} It held {parcel.file.rows - parcel.done:,} events that were still to be posted. "
                f"If they are stored, send them with `nsexport replay {self.feed.name}`. Then resolve this problem."
            )
            lost = Problem(id=parcel.key, kind="event", subject="lost", cause=cause, destination=NAME)
            reopen_problem(self.runtime, self.feed.name, parcel.run, lost, None)
            return []
        return self._cached[1][parcel.done : parcel.done + _POSTS_PER_STEP]

    def _settle(self, parcel: Parcel, line: Line, answer: Answer) -> None:
        standing, now = self.standing, self.runtime.clock.now()
        if answer.outcome == "taken":
            standing.taken_at = now
            self._note_taken(parcel, line)
        elif answer.outcome == "refused":
            self._give_up(parcel, line, f"The post was refused: {answer.cause}", answer)
        else:
            standing.cause = answer.cause
            if self._wait_again(parcel, line, answer):
                return
        parcel.done += 1

    def _wait_again(self, parcel: Parcel, line: Line, answer: Answer) -> bool:
        """An event that fails for the first time moves to a parcel of its own. Returns True if it stays in this one."""
        now, is_own = self.runtime.clock.now(), parcel.tries > 0
        failed = parcel if is_own else self.outbox.parcel_of(parcel.run, line, keep_retry_data=parcel.keep_retry_data)
        failed.lone_failures += is_own and not answer.retry_at and self.standing.taken_at >= failed.tried_at
        failed.resent_by, failed.retries = parcel.resent_by, parcel.retries
        failed.tries, failed.tried_at = failed.tries + 1, now
        failed.due_at = now + _backoff(failed.tries)
        if not is_own:
            self.outbox.save(failed)
        elif failed.lone_failures >= _MOST_LONE_FAILURES or (
            failed.tries >= _FEWEST_TRIES and now - failed.since >= _GIVEN_UP_AFTER
        ):
            self._give_up(parcel, line, f"The post failed {failed.tries} times: {answer.cause}", answer)
            return False
        return is_own

    def _note_taken(self, parcel: Parcel, line: Line) -> None:
        problem = _problem_of(line, "").model_copy(update={"run": parcel.run})
        if isinstance(self.feed, Export) and self.feed.mode == "once":
            Untaken(self.runtime, self.feed.name).remove(problem.record_id or "", problem.id)
        if parcel.resent_by:
            resolve_problems(self.runtime, self.feed.name, [key_of(problem)], Settler("retried", parcel.resent_by))

    def _give_up(self, parcel: Parcel, line: Line, cause: str, answer: Answer) -> None:
        problem = _problem_of(line, f"{cause} Fix the cause, and run `nsexport retry {self.feed.name}`.")
        problem.reply = (parcel.keep_retry_data and answer.reply) or None
        data = line.detail if parcel.keep_retry_data else None
        reopen_problem(self.runtime, self.feed.name, parcel.run, problem, data)

    def _back_off(self, answer: Answer, *, only_old: bool) -> None:
        standing = self.standing
        standing.failures, standing.cause, standing.only_old_failed = standing.failures + 1, answer.cause, only_old
        wait = _backoff(standing.failures)
        if answer.status == HTTPStatus.INTERNAL_SERVER_ERROR and not only_old:
            wait = min(wait, _BACKOFF_AFTER_500)
        standing.backoff_until = self.runtime.clock.now() + wait
        logger.warning("A target is failing", extra={"export": self.feed.name, "detail": answer.cause})


def _problem_of(line: Line, cause: str) -> Problem:
    return line.problem(cause).model_copy(update={"destination": NAME})


def _backoff(failures: int) -> timedelta:
    return timedelta(seconds=min(2 ** min(failures - 1, 10), _LONGEST_BACKOFF_SECONDS))
