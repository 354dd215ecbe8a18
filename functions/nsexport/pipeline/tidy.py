"""Removes the work files that nothing needs, settled problems, and runs older than `keep`. Published files stay."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from itertools import islice, takewhile

from nsexport.jobs.job_log import forget_log
from nsexport.jobs.state import ExportState, Run
from nsexport.keyindex.shards import Directory
from nsexport.migrations.key_index import is_bucket_of_lines
from nsexport.model import documents
from nsexport.model.errors import LostFileError
from nsexport.model.ports import WORK_PREFIX, work_prefix
from nsexport.pipeline.problems import (
    forget_rejections,
    forget_resolved,
    forget_settled,
    newest_problems,
    note_whether_any_is_open,
)
from nsexport.pipeline.runtime import Runtime

_AT_LEAST_EVERY = timedelta(days=1)
# This is more runs than start between two sweeps.
_EARLIER_RUNS_SEEN = 10


def tidy_if_due(runtime: Runtime, state: ExportState) -> bool:
    now, run = runtime.clock.now(), state.run
    if run is None:
        if state.has_resolved_problems:
            forget_resolved(runtime, state.name, now)
        return False
    last_change = run.finished_at if run.is_final and run.finished_at else run.started_at
    if state.tidied_at and state.tidied_at > max(last_change, now - _AT_LEAST_EVERY):
        return False
    _delete_work_files(runtime, state, run)
    _forget_old_runs(runtime, state, run)
    _forget_rows_read_again(runtime, run)
    # Each sample takes the place of the one before.
    settles_rows = run.read_everything or (run.mode == "limit" and run.status == "succeeded")
    if settles_rows or state.has_resolved_problems:
        forget_settled(runtime, run, has_read_everything=settles_rows)
    forget_resolved(runtime, state.name, now - run.policy.keep)
    note_whether_any_is_open(runtime, state)

    def change(latest: ExportState) -> None:
        if latest.run and (latest.run.id, latest.run.is_final) == (run.id, run.is_final):
            latest.tidied_at, latest.has_resolved_problems = (
                now,
                latest.has_resolved_problems and not state.has_resolved_problems,
            )

    runtime.update_state(state.name, change)
    return True


def _delete_work_files(runtime: Runtime, state: ExportState, run: Run) -> None:
    # This is safe however stale `state` is: a later run writes under a later id, and builds only on what `state` names.
    def keys() -> Iterator[str]:
        return (key for name in state.names for key in runtime.blobs.keys(work_prefix(name)))

    needed: set[str] = set()
    for bookmark in filter(None, (state.bookmark, None if run.is_final else run.bookmark_before)):
        needed.update(_texts_in(bookmark.model_dump()))
        try:
            directory = documents.load(runtime.blobs, bookmark.index, Directory) if bookmark.index else Directory()
        except LostFileError:
            # A later commit may have replaced it, and may build on any of its shards.
            return
        if bookmark.to_migrate:
            needed.update(filter(is_bucket_of_lines, keys()))
        needed.update(shard.file for shard in directory.shards)

    def is_spent(key: str) -> bool:
        run_id = key.removeprefix(WORK_PREFIX).split("/")[1]
        # A run's id starts with a digit, so any other folder sorts after it and is kept.
        return key not in needed and (run_id < run.id or (run_id == run.id and run.is_final))

    runtime.blobs.delete([key for key in keys() if is_spent(key)])


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(member)


def _forget_rows_read_again(runtime: Runtime, latest: Run) -> None:
    """A run with no commit left its rows to the next one, which publishes or rejects them anew."""
    for run in takewhile(lambda run: run.commit is None, _runs_before(runtime, latest)):
        forget_rejections(runtime, run.export, run.id)


def _runs_before(runtime: Runtime, latest: Run) -> Iterator[Run]:
    return islice(runtime.history(latest.export).scan(after=latest.id, descending=True), _EARLIER_RUNS_SEEN)


def _forget_old_runs(runtime: Runtime, state: ExportState, latest: Run) -> None:
    # The heir has the problems, so it knows which runs to keep.
    for name in () if state.renamed_to else state.names:
        _forget_runs_of(runtime, name, latest)


def _forget_runs_of(runtime: Runtime, name: str, latest: Run) -> None:
    history = runtime.history(name)
    with_problems = cache(lambda: {problem.run for problem in newest_problems(runtime, latest.export)})
    for run in history.scan():
        if run.id >= latest.id or runtime.clock.now() - (run.finished_at or run.started_at) < latest.policy.keep:
            return
        # `retry` selects problems by their run, and gives the source the `partition_info` of the job that met each.
        if run.id in with_problems():
            continue
        jobs = runtime.jobs(run)
        for job in jobs.scan():
            jobs.delete(job.id)
        if run.traits.runs_user_code:
            forget_log(runtime, run)
        history.delete(run.id)
