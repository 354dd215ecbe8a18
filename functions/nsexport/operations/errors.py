"""All that needs a person, grouped by cause."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice, takewhile
from typing import NamedTuple

from pydantic import BaseModel

from nsexport.config.feeds import feed_named, feeds_of
from nsexport.jobs.state import Run
from nsexport.model.problems import Problem, gist_of
from nsexport.operations.glance import at_a_glance
from nsexport.operations.posting import OUTBOX_ID, report_outbox, waiting_posts
from nsexport.operations.removed import is_removed, left_open, waiting_saves
from nsexport.operations.reports import ProblemReport, report_problem
from nsexport.operations.sync_status import sync_error
from nsexport.operations.verdicts import verdict_on
from nsexport.pipeline.problems import key_of, may_have_problems, newest_problems
from nsexport.pipeline.runtime import Runtime

VERDICT_ID, RECONCILE_ID = "verify", "reconcile"
_LISTED_OF_A_CAUSE = 1000


class Cause(BaseModel):
    name: str
    # The kind is "run", "sync", "verify", "outbox", "row", "event", "tick" (a write-back), "name" (a doubt about a
    # rename) or "save" (in a removed listener's inbox).
    kind: str
    cause: str
    count: int
    first_at: datetime
    last_at: datetime
    # The newest comes first.
    problems: list[ProblemReport]


class ErrorsReport(BaseModel):
    """`--json` prints this, so its fields are public."""

    causes: list[Cause]
    dead_letters: int


class Open(NamedTuple):
    name: str
    report: ProblemReport
    # A row, an event or a write-back has this. The rest is read off the export's state.
    stored: Problem | None = None

    @property
    def key(self) -> str:
        """No two have the same."""
        return f"{self.name}/{key_of(self.stored) if self.stored else self.report.id}"


def errors(runtime: Runtime, name: str | None, dead_letters: int) -> ErrorsReport:
    causes: dict[tuple[str, str, str], Cause] = {}
    for feed, problem, _ in open_problems(runtime, name):
        first = Cause(
            name=feed,
            kind=problem.kind,
            cause=problem.cause,
            count=0,
            first_at=problem.at,
            last_at=problem.at,
            problems=[],
        )
        cause = causes.setdefault((feed, problem.kind, gist_of(problem.cause)), first)
        cause.count, cause.first_at = cause.count + 1, min(cause.first_at, problem.at)
        if cause.count <= _LISTED_OF_A_CAUSE:
            cause.problems.append(problem)
    return ErrorsReport(
        causes=sorted(causes.values(), key=lambda one: one.last_at, reverse=True), dead_letters=dead_letters
    )


def open_problems(runtime: Runtime, name: str | None) -> Iterator[Open]:
    """The name is of a sync, an export or a listener, which may have been removed. None stands for all."""
    runtime, in_file = at_a_glance(runtime), feeds_of(runtime.config)
    syncs = [sync for sync in runtime.config.syncs.values() if name in (None, sync.name)]
    if name is None:
        names = [*in_file, *(removed.name for removed in left_open(runtime))]
    elif syncs:
        names = list(syncs[0].exports)
    else:
        names = [name if is_removed(runtime, name) else feed_named(runtime.config, name).name]
    for sync in syncs:
        states = list(map(runtime.state_of, sync.exports))
        if error := sync_error(runtime, sync, states):
            at = max((state.run.started_at for state in states if state.run), default=runtime.clock.now())
            yield Open(sync.name, _without_record("sync", "", at, "sync", error))
    for feed in names:
        yield from (Open(feed, report) for report in (_of_state if feed in in_file else _left_by)(runtime, feed))
        if may_have_problems(runtime.state_of(feed)):
            for problem in newest_problems(runtime, feed):
                yield Open(feed, report_problem(problem, runtime.blobs), problem)


def _of_state(runtime: Runtime, name: str) -> Iterator[ProblemReport]:
    state, verdict = runtime.state_of(name), verdict_on(runtime, name)
    if state.stopped:
        yield _without_record("name", "", state.stopped.at, "name", state.stopped.cause)
    if state.run and state.failing:
        # These are the runs since the last that succeeded, or was dismissed.
        for run in failed_in_a_row(runtime, name):
            yield _without_record(run.id, run.id, run.finished_at or run.started_at, "run", run.error or "")
    elif state.run and state.reconcile_error:
        yield _without_record(RECONCILE_ID, "", state.run.started_at, "run", state.reconcile_error)
    if verdict.at and verdict.is_bad(runtime.clock.now()):
        cause = (
            verdict.error
            or f"{verdict.differences:,} rows differ from NetSuite. Run `nsexport verify {name} --repair`."
        )
        yield _without_record(VERDICT_ID, "", verdict.at, "verify", cause)
    if (outbox := report_outbox(runtime, name)) and outbox.cause:
        yield _without_record(OUTBOX_ID, "", outbox.since, "outbox", f"Events wait in the outbox. {outbox.cause}")


def _left_by(runtime: Runtime, name: str) -> Iterator[ProblemReport]:
    state = runtime.state_of(name)
    cause = f"{name} is no longer in the file. Put it back to publish what waits, or run `nsexport resolve {name}`."
    if (run := state.run) and not run.is_final:
        error = run.error or f"{name} is no longer in the file, and this run has not ended."
        yield _without_record(run.id, run.id, run.finished_at or run.started_at, "run", error)
    if parcels := list(waiting_posts(runtime, state)):
        yield _without_record(OUTBOX_ID, "", min(parcel.since for parcel in parcels), "outbox", cause)
    for key, at in reversed(waiting_saves(runtime, state)):
        yield _without_record(key, "", at, "save", cause)


def failed_in_a_row(runtime: Runtime, name: str) -> Iterator[Run]:
    latest = runtime.state_of(name).run
    runs = chain([latest], runtime.history(name).scan(after=latest.id, descending=True)) if latest else iter(())
    ended = (run for run in runs if not run.is_active)
    return islice(takewhile(lambda run: run.status == "failed", ended), _LISTED_OF_A_CAUSE)


def _without_record(id_: str, run: str, at: datetime, kind: str, cause: str) -> ProblemReport:
    unknown = dict.fromkeys(("record_type", "record_id", "link", "data_url"))
    return ProblemReport(id=id_, run=run, at=at, kind=kind, subject=kind, cause=cause, **unknown)
