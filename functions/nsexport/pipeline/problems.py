"""An export's stored problems. They sort by run, and outlive its work files."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, takewhile

import orjson

from nsexport.jobs.state import ExportState, Run
from nsexport.model.items import Items
from nsexport.model.ports import PROBLEMS_FOLDER, work_prefix
from nsexport.model.problems import Problem
from nsexport.pipeline.runtime import Runtime, Step
from nsexport.pipeline.settlements import MOST_IN_AN_ENTRY, Settler, note_settled_problems


def store_problem(runtime: Runtime, run: Run, met: Problem, data: bytes | None = None, *, run_id: str = "") -> None:
    """It is idempotent."""
    _store(runtime, met.model_copy(update={"export": run.export, "run": run_id or run.id}), data, Items.create)


def reopen_problem(runtime: Runtime, export: str, run_id: str, met: Problem, data: bytes | None) -> None:
    """It takes the place of the same problem from an earlier try, even one that was resolved."""
    problem = met.model_copy(update={"export": export, "run": run_id})
    # After a rename its data lies in the earlier name's folder, where nothing else leads to it.
    problem.data = earlier.data if (earlier := _problems(runtime, export).get(key_of(problem))) else None
    _store(runtime, problem, data, Items.put)


def _store(
    runtime: Runtime, problem: Problem, data: bytes | None, write: Callable[[Items[Problem], str, Problem], None]
) -> None:
    problem.at = runtime.clock.now()
    if data is not None and problem.data is None:
        problem.data = f"{work_prefix(problem.export)}{PROBLEMS_FOLDER}/{key_of(problem)}.json"
    # The item comes first, so that no record's data is ever left where nothing leads to it and nothing deletes it.
    write(_problems(runtime, problem.export), key_of(problem), problem)
    _note_one_is_open(runtime, problem.export)
    if problem.data and data is not None:
        runtime.blobs.put(problem.data, io.BytesIO(data))


def newest_problems(runtime: Runtime, export: str) -> Iterator[Problem]:
    return (problem for problem in _problems(runtime, export).scan(descending=True) if not problem.is_resolved)


def is_open(runtime: Runtime, export: str, key: str) -> bool:
    return (problem := _problems(runtime, export).get(key)) is not None and not problem.is_resolved


def data_of(runtime: Runtime, problem: Problem) -> bytes | None:
    """Returns None too if the data is missing or damaged."""
    with suppress(FileNotFoundError, orjson.JSONDecodeError):
        if problem.data:
            with runtime.blobs.open(problem.data) as stream:
                return None if orjson.loads(data := stream.read()) is None else data
    return None


def resolve_problems(runtime: Runtime, export: str, keys: Iterable[str], settler: Settler | None) -> None:
    """Without a `settler` they have only moved, so they do not go on record as settled."""

    def mark(problem: Problem) -> None:
        problem.is_resolved = True

    def resolve(key: str) -> Problem | None:
        if problem := problems.get(key):
            problems.update(key, problem, mark)
        return problem

    def call_the_sweep(state: ExportState) -> None:
        state.has_resolved_problems, state.tidied_at = True, None

    problems, has_any, left = _problems(runtime, export), False, iter(keys)
    while batch := list(islice(left, MOST_IN_AN_ENTRY)):
        found = list(filter(None, runtime.read_each(batch, resolve)))
        has_any = has_any or bool(found)
        if settler:
            note_settled_problems(runtime, export, [problem for problem in found if not problem.is_resolved], settler)
    if has_any:
        runtime.update_state(export, call_the_sweep)


def may_have_problems(state: ExportState) -> bool:
    """False spares the reader of many exports a query for each."""
    return not state.has_no_problem and bool(state.run or state.earlier_names)


def note_whether_any_is_open(runtime: Runtime, state: ExportState) -> None:
    """Whoever stores a problem then calls off any check, so one that comes after the last look is not hidden."""

    def begin(latest: ExportState) -> None:
        latest.problem_check = token

    def end(latest: ExportState) -> None:
        if latest.problem_check == token:
            latest.has_no_problem, latest.problem_check = True, None

    if any(newest_problems(runtime, state.name)):
        _note_one_is_open(runtime, state.name)
    elif not state.has_no_problem:
        token = runtime.new_id()
        runtime.update_state(state.name, begin)
        if not any(newest_problems(runtime, state.name)):
            runtime.update_state(state.name, end)


def _note_one_is_open(runtime: Runtime, export: str) -> None:
    def change(state: ExportState) -> None:
        state.has_no_problem, state.problem_check = False, None

    runtime.update_state(export, change)


def move_problems(runtime: Runtime, old: ExportState, new: str) -> None:
    """It is idempotent. A problem's data stays where it is, and only the new item leads to it."""

    def leave(problem: Problem) -> None:
        problem.is_resolved, problem.data = True, None

    moved = []
    for problem in newest_problems(runtime, old.name):
        if not _is_read_again(runtime, old, problem):
            _problems(runtime, new).create(key_of(problem), problem.model_copy(update={"export": new}))
            _note_one_is_open(runtime, new)
            _problems(runtime, old.name).update(key_of(problem), problem, leave)
        moved.append(key_of(problem))
    resolve_problems(runtime, old.name, moved, None)


def _is_read_again(runtime: Runtime, old: ExportState, problem: Problem) -> bool:
    """Tells whether the sweep would have forgotten it."""
    if problem.kind != "row" or (latest := old.run) is None:
        return False
    run = latest if latest.id == problem.run else runtime.history(old.name).get(problem.run)
    return (run is not None and run.commit is None) or (latest.read_everything and problem.run < latest.id)


def forget_settled(runtime: Runtime, run: Run, *, has_read_everything: bool) -> None:
    """Forgets the resolved problems, and the earlier ones that a run which read everything has met anew."""
    for problem in _problems(runtime, run.export).scan():
        is_met_anew = problem.kind == "row" or (problem.is_retried and run.status == "succeeded")
        if problem.is_resolved or (has_read_everything and is_met_anew and problem.run < run.id):
            _forget(runtime, problem)


def note_problems(step: Step) -> None:
    count = sum(not problem.is_resolved for problem in _of_run(step.runtime, step.run.export, step.run.id))

    def change(state: ExportState) -> None:
        if run := state.active_run(step.run.id):
            run.problems = max(run.problems, count)

    if count:
        step.runtime.update_state(step.run.export, change)


def forget_resolved(runtime: Runtime, export: str, before: datetime) -> None:
    """Finds those whose resolver died before it could call the sweep."""
    for problem in takewhile(lambda problem: problem.at <= before, _problems(runtime, export).scan()):
        if problem.is_resolved:
            _forget(runtime, problem)


def first_rejection(runtime: Runtime, export: str, run: str) -> Problem | None:
    return next((problem for problem in _of_run(runtime, export, run) if problem.kind == "row"), None)


def forget_rejections(runtime: Runtime, export: str, run: str) -> None:
    for problem in _of_run(runtime, export, run):
        if problem.kind == "row":
            _forget(runtime, problem)


def _forget(runtime: Runtime, problem: Problem) -> None:
    if problem.data:
        runtime.blobs.delete([problem.data])
    _problems(runtime, problem.export).delete(key_of(problem))


def _of_run(runtime: Runtime, export: str, run: str) -> Iterator[Problem]:
    return takewhile(lambda problem: problem.run == run, _problems(runtime, export).scan(after=run))


def _problems(runtime: Runtime, export: str) -> Items[Problem]:
    return runtime.items(f"problems/{export}", Problem)


def key_of(problem: Problem) -> str:
    return "-".join(filter(None, (problem.run, problem.id, problem.destination)))
