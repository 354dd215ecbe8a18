"""Retries or resolves chosen problems without waiting for a run. It works in steps, and stops when its time is up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import groupby, islice

from nsexport.config.feeds import feed_named, feeds_of, table_of
from nsexport.jobs.runs import check_not_paused
from nsexport.jobs.state import Run
from nsexport.model.errors import NsexportError
from nsexport.operations.errors import RECONCILE_ID, Open
from nsexport.operations.posting import try_posting_now
from nsexport.operations.removed import what_waits
from nsexport.operations.resolve import dismiss, what_is_dismissed
from nsexport.operations.retry_problems import retry_problems, retry_unfinished, runs_for
from nsexport.operations.selection import Selection
from nsexport.operations.start_run import start_by_hand
from nsexport.operations.sync_runs import retry_sync
from nsexport.operations.take_over import take_over
from nsexport.pipeline.runtime import Runtime

_IN_A_STEP = 50
# API Gateway waits 30 seconds for an answer.
_LONGEST_TURN = timedelta(seconds=12)
_NOT_BY_RETRYING = "Another try would not settle this. Do as its cause says."
NOT_BY_RESOLVING = "That cannot be resolved now. Do as its cause says, or wait for its run to end."


@dataclass
class Outcome:
    done: int = 0
    # Each says why something was left as it is.
    notes: list[str] = field(default_factory=list)
    # This is set if the time ran out. Passed as `after`, it makes the next call go on from there.
    stopped_at: str | None = None


def resolvable(runtime: Runtime, problems: Sequence[Open]) -> list[Open]:
    """The others would stay open: a refused sync, a stopped name, failed reconciling, and a run that is at work."""
    with_runs = {one.name: one for one in problems if one.report.kind == "run" and one.report.run}
    failed = {
        name for name, one in with_runs.items() if (run := _unfinished(runtime, [one])) and run.status == "failed"
    }

    def can_be(one: Open) -> bool:
        if one.report.kind == "run":
            return bool(one.report.run) and one.name in failed
        return one.report.kind not in ("sync", "name")

    return list(filter(can_be, problems))


def what_resolving_discards(runtime: Runtime, problems: Sequence[Open]) -> dict[str, list[str]]:
    by_name = groupby(sorted(problems, key=lambda one: one.name), lambda one: one.name)
    parts = {name: what_is_dismissed(runtime, name, _selection(runtime, list(its))) for name, its in by_name}
    return {name: words for name, words in parts.items() if words}


def resolve_some(runtime: Runtime, problems: Sequence[Open], by: str, after: str) -> Outcome:
    def resolve(step: list[Open]) -> Outcome:
        name, selection = step[0].name, _selection(runtime, step)
        if not what_is_dismissed(runtime, name, selection):
            return Outcome(notes=[NOT_BY_RESOLVING])
        count = len(resolvable(runtime, step))
        dismiss(runtime, name, selection, by)
        return Outcome(count, [NOT_BY_RESOLVING] if count < len(step) else [])

    return _in_steps(runtime, problems, resolve, lambda one: one.stored is None, after)


def retry_some(runtime: Runtime, problems: Sequence[Open], by: str, after: str) -> Outcome:
    def needs_a_run(one: Open) -> bool:
        has_own_data = one.stored and one.stored.data and (one.report.kind == "event" or one.name in listeners)
        return not has_own_data

    listeners = runtime.config.listeners
    return _in_steps(runtime, problems, partial(_retry, runtime, by), needs_a_run, after)


def _in_steps(
    runtime: Runtime,
    problems: Sequence[Open],
    act: Callable[[list[Open]], Outcome],
    go_together: Callable[[Open], bool],
    after: str,
) -> Outcome:
    def place(one: Open) -> str:
        # An outbox or an inbox can grow once the person has agreed, so what is done in one step comes first.
        return f"{not go_together(one):d} {one.name} {one.key}"

    def steps() -> Iterator[list[Open]]:
        left = sorted((one for one in problems if place(one) > after), key=place)
        for (_, are_one_step), alike in groupby(left, lambda one: (one.name, go_together(one))):
            while step := list(islice(alike, None if are_one_step else _IN_A_STEP)):
                yield step

    total, ends_at, reached = Outcome(), runtime.clock.now() + _LONGEST_TURN, None
    for step in steps():
        if reached and runtime.clock.now() > ends_at:
            total.stopped_at = reached
            break
        try:
            outcome = act(step)
        except NsexportError as error:
            outcome = Outcome(notes=[str(error)])
        total.done, reached = total.done + outcome.done, place(step[-1])
        total.notes = list(dict.fromkeys([*total.notes, *(f"{step[0].name}: {note}" for note in outcome.notes)]))
    return total


def _selection(runtime: Runtime, problems: Sequence[Open]) -> Selection:
    name, kinds = problems[0].name, {one.report.kind for one in problems}
    return Selection(
        unfinished=_unfinished(runtime, problems),
        problems=sorted((one.stored for one in problems if one.stored), key=lambda problem: problem.run),
        is_everything=False,
        has_verdict="verify" in kinds,
        waiting=what_waits(runtime, name, saves="save" in kinds, posts="outbox" in kinds),
    )


def _unfinished(runtime: Runtime, problems: Sequence[Open]) -> Run | None:
    """A failed run that was replaced left its work to the latest."""
    if not any(one.report.kind == "run" and one.report.run for one in problems):
        return None
    run = runtime.state_of(problems[0].name).run
    return run if run and not run.is_final else None


def _retry(runtime: Runtime, by: str, step: list[Open]) -> Outcome:
    name, kinds = step[0].name, {one.report.kind for one in step}
    if sync := runtime.config.syncs.get(name):
        retry_sync(runtime, sync)
        return Outcome(len(step))
    if name not in feeds_of(runtime.config):
        return Outcome(notes=["It is no longer in the file. Put it back, or resolve what it has left."])
    feed = feed_named(runtime.config, name)
    take_over(runtime, feed, by_hand=True)
    check_not_paused(runtime.state_of(name), table_of(feed))
    selection = _selection(runtime, step)
    done = sum(one.report.kind == "name" or (one.report.kind == "outbox" and bool(feed.http)) for one in step)
    reconciles = any(one.stored is None and one.report.id == RECONCILE_ID for one in step)
    if selection.unfinished:
        retry_unfinished(runtime, selection.unfinished, by)
        done += sum(one.report.kind == "run" for one in step)
    notes = [_NOT_BY_RETRYING] if done + reconciles + len(selection.problems) < len(step) else []
    retrial = retry_problems(runtime, feed, selection.problems, by)
    if retrial.posted or "outbox" in kinds:
        try_posting_now(runtime, feed)
    try:
        list(runs_for(runtime, name, retrial))
        if reconciles:
            # Reconciling that has failed is tried again after each poll.
            start_by_hand(runtime, name)
            done += 1
    except NsexportError as error:
        return Outcome(done, [str(error)])
    return Outcome(done + len(selection.problems) - len(retrial.left), [*notes, *retrial.left.values()])
