"""A table's jobs: one splits the change into tasks, some do those, and the last commits one snapshot."""

import hashlib
import uuid
from collections.abc import Sequence
from itertools import islice
from math import ceil

from nsexport.destinations.table import tasks
from nsexport.destinations.table.changes import Change
from nsexport.destinations.table.jobs import commit_job, merge_job, split_job
from nsexport.destinations.table.merging import Merge, Written, keys_in, scratch_database
from nsexport.destinations.table.metadata import location_of, note_published, publish
from nsexport.destinations.table.ordering import order_of
from nsexport.destinations.table.versions import Current, DataFile, Snapshot, Version, current_of, stored_versions
from nsexport.jobs.pacing import paced
from nsexport.model import documents
from nsexport.model.errors import NotResumableError, TransientError
from nsexport.model.source import Snooze
from nsexport.model.stored import Part, Stored
from nsexport.pipeline.runtime import Step

_TASKS_PER_JOB = 8
_SWAPS_PER_TRY = 3
# Each commit writes them all into a new metadata file, and a busy listener commits every few seconds.
MOST_SNAPSHOTS = 2500


class _Tasks(Stored):
    tasks: list[tasks.Task]
    jobs: int


class _Touched(Part):
    pieces_read: int = 0
    by_file: dict[int, list[int]] = {}


class _Result(Stored):
    # This is None if the task left its file as it was.
    written: list[Written] | None


def deliver(step: Step, change: Change) -> None:
    runtime, export = step.runtime, step.run.export
    for _ in range(_SWAPS_PER_TRY):
        current = current_of(runtime, export)
        version = current.version if current else None
        if current and current.version.snapshot.run == step.run.id:
            return note_published(runtime, export, current.pointer.location, current.version.number)
        if (version and version.snapshot.id) != change.base:
            raise NotResumableError("The table was dropped or changed while this run was under way. Run it again.")
        if step.job.id != commit_job().id:
            return (_split if step.job.id == split_job().id else _merge)(step, change, version)
        if _commit(step, change, current):
            return None
    raise TransientError("The catalog's entry for the table kept changing while this run tried to commit.")


def _split(step: Step, change: Change, version: Version | None) -> None:
    if step.cursor is None:
        found = _tasks(step, change, version)
        planned = _Tasks(tasks=found, jobs=max(min(len(found), step.run.width), ceil(len(found) / _TASKS_PER_JOB)))
        step.checkpoint(documents.save(step.runtime.blobs, step.work_key("tasks.json"), planned))
    else:
        planned = _planned(step)
    for number in range(1, planned.jobs + 1):
        job = merge_job(number)
        step.runtime.jobs(step.run).create(job.id, job)


def _tasks(step: Step, change: Change, version: Version | None) -> list[tasks.Task]:
    files, rewrites_all = version.files if version else [], bool(version and change.retyped(version))
    if not change.is_sorted:
        return tasks.appending(change.pieces, [] if change.replaces else files, rewrites_all=rewrites_all)
    if change.replaces:
        return tasks.replacing(change.pieces, files, sorted(map(order_of, change.held)))
    touched, highs = _Touched.model_validate(step.recall("touched") or {}), [file.high for file in files]
    left = change.pieces[touched.pieces_read :] if files else []
    for keys in paced(step, "touched", keys_in(step, left), lambda: touched.model_dump(mode="json")):
        for place in {tasks.file_for(highs, order_of(key)) for key in keys}:
            touched.by_file.setdefault(place, []).append(touched.pieces_read)
        touched.pieces_read += 1
    return tasks.merging(change.pieces, files, touched.by_file, rewrites_all=rewrites_all)


def _planned(step: Step) -> _Tasks:
    return documents.load(step.runtime.blobs, step.runtime.job(step.run, split_job().id).cursor, _Tasks)


def _merge(step: Step, change: Change, version: Version | None) -> None:
    """The cursor has the work file of each finished task's result."""
    planned, done = _planned(step), list(step.cursor or ())
    numbers = range(step.partition_number - 1, len(planned.tasks), planned.jobs)
    with scratch_database() as (database, scratch):
        merge = Merge(step, change, version, _schema_id(change, version), database, scratch)
        for number in numbers[len(done) :]:
            result = _Result(written=merge.do(planned.tasks[number], number))
            done.append(documents.save(step.runtime.blobs, step.work_key(f"task-{number}.json.gz"), result))
            step.checkpoint([*done])
            if len(done) < len(numbers) and not step.may_continue():
                raise Snooze


def _results(step: Step, planned: _Tasks) -> list[list[Written] | None]:
    jobs = list(islice(step.runtime.jobs(step.run).scan(after=split_job().id), planned.jobs))
    keys = [jobs[number % planned.jobs].cursor[number // planned.jobs] for number in range(len(planned.tasks))]
    return list(step.runtime.read_each(keys, lambda key: documents.load(step.runtime.blobs, key, _Result).written))


def _commit(step: Step, change: Change, current: Current | None) -> bool:
    """Returns False if the catalog's entry has changed, as it does when the sweep expires snapshots."""
    from nsexport.destinations.table.manifests import write_manifests

    runtime, export, before = step.runtime, step.run.export, current.version if current else None
    planned, replaced, written = _planned(step), set[int](), list[Written]()
    for task, result in zip(planned.tasks, _results(step, planned), strict=True):
        replaced.update(() if result is None else task.files)
        written += result or ()
    earlier = before.files if before else []
    files = [file.model_copy() for place, file in enumerate(earlier) if not (change.replaces or place in replaced)]
    files += [one.file for one in written]
    files.sort(key=lambda file: file.low if change.is_sorted else "")
    version = _next_version(step, change, before, files)
    if before and _is_same(before, version):
        return True
    write_manifests(
        runtime.blobs, export, before, version, written, version.snapshot.manifest_list.removesuffix(".avro")
    )
    if before:
        had = [*before.manifests, *(file.path for file in before.files)]
        has = {*version.manifests, *(file.path for file in files)}
        version.snapshot.removed = [path for path in had if path not in has]
    # The manifests of earlier snapshots name the table's old place.
    version.keep_only(version.snapshots[-1 if before and before.location != version.location else -MOST_SNAPSHOTS :])
    return publish(runtime, export, version, current.pointer if current else None)


def _is_same(before: Version, version: Version) -> bool:
    names = ("files", "fields", "location", "is_sorted", "is_log", "identity")
    return all(getattr(before, name) == getattr(version, name) for name in names)


def _schema_id(change: Change, version: Version | None) -> int:
    if version is None:
        return 0
    return version.snapshot.schema_id if version.fields == change.fields else max(version.schemas) + 1


def _next_version(step: Step, change: Change, before: Version | None, files: list[DataFile]) -> Version:
    runtime, run, token = step.runtime, step.run, step.runtime.new_id()
    parent, schema_id = before.snapshot if before else None, _schema_id(change, before)
    digest = hashlib.sha256(f"{run.export}/{run.id}/{token}".encode()).digest()
    snapshot = Snapshot(
        # Programs that read JSON numbers as floats keep 53 bits.
        id=int.from_bytes(digest[:8]) >> 11,
        parent=parent.id if parent else None,
        sequence=parent.sequence + 1 if parent else 1,
        at=max(runtime.clock.now(), parent.at) if parent else runtime.clock.now(),
        run=run.id,
        schema_id=schema_id,
        manifest_list=f"metadata/{run.id}-{token}.avro",
        summary=_summary(before.files if before else [], files),
        removed=[],
    )
    # Readers that list the folder take the highest number for current, also after the table was dropped.
    last = before.number if before else max(stored_versions(runtime.blobs, run.export), default=(0, ""))[0]
    return Version(
        number=last + 1,
        uuid=before.uuid if before else str(uuid.UUID(bytes=digest[16:], version=4)),
        location=location_of(runtime.blobs, run.export),
        schemas=(before.schemas if before else {}) | {schema_id: change.fields},
        last_field_id=max(before.last_field_id if before else 0, *(field.id for field in change.fields)),
        snapshots=[*(before.snapshots if before else ()), snapshot],
        files=files,
        manifests=[],
        is_sorted=change.is_sorted,
        is_log=change.is_log,
        identity=change.identity,
        first_run=before.first_run if before and not change.replaces else run.id,
    ).in_place_of(before)


def _summary(before: Sequence[DataFile], now: Sequence[DataFile]) -> dict[str, str]:
    had, has = {file.path for file in before}, {file.path for file in now}
    groups = {"added": [file for file in now if file.path not in had], "total": now}
    groups["deleted"] = [file for file in before if file.path not in has]
    summary = {"operation": "overwrite" if groups["deleted"] else "append", "total-delete-files": "0"}
    for name, files in groups.items():
        size = "removed-files-size" if name == "deleted" else f"{name}-files-size"
        counts = {f"{name}-data-files": len(files), f"{name}-records": sum(file.rows for file in files)}
        summary |= {key: str(count) for key, count in (counts | {size: sum(file.bytes for file in files)}).items()}
    return summary | {"total-position-deletes": "0", "total-equality-deletes": "0"}
