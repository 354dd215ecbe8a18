from collections import deque
from contextlib import suppress

from nsexport.jobs.commits import delivered
from nsexport.jobs.pacing import paced
from nsexport.model.errors import LostFileError
from nsexport.model.request import Refetch
from nsexport.pipeline.plans import Commit, commit_of, plan_of
from nsexport.pipeline.problems import resolve_problems
from nsexport.pipeline.protocols import destinations
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.settlements import Settler
from nsexport.pipeline.staged import slice_lists

_CHECKS_PER_STEP = 200


def deliver(step: Step) -> None:
    """Works from the commit alone, so it finishes even if the export has since been changed or removed."""
    [destination] = destinations(step.runtime, [step.job.partition_info])
    try:
        commit = commit_of(step)
        _check_later_deliveries(step, commit)
        destination.deliver(step, commit)
    except LostFileError:
        # An earlier try may have finished, and died before it could say so.
        if not destination.is_delivered(step):
            raise
    if step.run.repair and next(step.runtime.jobs(step.run).scan(after=step.job.id), None) is None:
        # Without the repair's work files its problems stay open, and can be retried again.
        with suppress(LostFileError):
            _settle_problems(step)


def _check_later_deliveries(step: Step, commit: Commit) -> None:
    """A run that has published nothing can be read again at no cost, so the first delivery checks all the others."""
    _, *later = destinations(step.runtime, commit.prepared)
    checks = [check for destination in later for check in destination.checks(commit.prepared[destination.name])]
    if (
        not checks
        or step.job.kind != "deliver"
        or step.job.checkpoints
        or delivered(step.runtime, step.run) != "nothing"
    ):
        return
    done = step.recall("checked") or 0
    for start in paced(step, "checked", range(done, len(checks), _CHECKS_PER_STEP), lambda: done):
        deque(step.runtime.read_each(checks[start : (done := start + _CHECKS_PER_STEP)], lambda check: check()), 0)


def _settle_problems(step: Step) -> None:
    """A record that NetSuite did not return may only be hidden from the role, so its problem stays."""
    plan = plan_of(step)
    if isinstance(plan.request, Refetch) and (problems := plan.request.repair.problems):
        read = {None, *(key for _, listed in slice_lists(step, plan) for key in listed.keys_read(step.runtime.blobs))}
        settled = [problem for problem, row in problems.items() if row in read]
        resolve_problems(step.runtime, step.run.export, settled, Settler("retried", plan.request.repair.by))
