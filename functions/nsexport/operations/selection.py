"""What `retry` and `resolve` act on: one problem, all of one run, or all of an export."""

from collections.abc import Callable
from dataclasses import dataclass

import orjson

from nsexport.jobs.state import Run
from nsexport.model.errors import UsageError
from nsexport.model.problems import Problem
from nsexport.operations.errors import VERDICT_ID, failed_in_a_row
from nsexport.operations.posting import OUTBOX_ID
from nsexport.operations.removed import Waiting, is_removed, what_waits
from nsexport.operations.status import find_run
from nsexport.pipeline.problems import newest_problems
from nsexport.pipeline.runtime import Runtime


@dataclass(frozen=True)
class Selection:
    unfinished: Run | None
    # The oldest comes first.
    problems: list[Problem]
    is_everything: bool
    has_verdict: bool
    # These saves and events are selected too, and still wait to be published or posted.
    waiting: Waiting


def select(runtime: Runtime, name: str, run_id: str | None, problem_id: str | None) -> Selection:
    if run_id is not None and problem_id is not None:
        raise UsageError("--run takes in all of a run's problems. Pass it or --problem.")
    if run_id is not None:
        find_run(runtime, name, run_id)
    run = runtime.state_of(name).run
    # `errors` lists a failed run as a problem, under the run's id.
    is_meant = (
        run is not None
        and not run.is_final
        and (run_id or run.id) == run.id
        and _names_failure(runtime, run, problem_id)
    )
    problems = [
        problem
        for problem in newest_problems(runtime, name)
        if run_id in (None, problem.run) and problem_id in (None, problem.id)
    ]
    if problem_id is not None and not (problems or is_meant or problem_id in (VERDICT_ID, OUTBOX_ID)):
        raise UsageError(f"{name} has no open problem {problem_id!r}. `nsexport errors {name}` lists them.")
    is_everything = run_id is None and problem_id is None
    # Only a person who names the outbox, or has removed its export, gives up events that may yet be taken.
    takes_all = is_everything and is_removed(runtime, name)
    return Selection(
        run if is_meant else None,
        problems[::-1],
        is_everything,
        run_id is None and problem_id in (None, VERDICT_ID),
        what_waits(runtime, name, saves=takes_all, posts=takes_all or problem_id == OUTBOX_ID),
    )


def _names_failure(runtime: Runtime, latest: Run, problem_id: str | None) -> bool:
    """A failed run that was replaced left its work to the latest."""
    if problem_id in (None, latest.id):
        return True
    return any(run.id == problem_id for run in failed_in_a_row(runtime, latest.export))


def is_message_of(name: str) -> Callable[[str], bool]:
    def test(body: str) -> bool:
        try:
            message = orjson.loads(body)
        except orjson.JSONDecodeError:
            return False
        return isinstance(message, dict) and name in map(message.get, ("export", "listener", "outbox"))

    return test
