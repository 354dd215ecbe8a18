"""Write-back for `once`. From its commit until its checkbox is set, a record is listed in the bookmark."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple

from pydantic import Field

from nsexport.config import Export
from nsexport.config.hashes import config_hash
from nsexport.jobs.attempt import LeaseLost
from nsexport.jobs.job import Job
from nsexport.jobs.state import ExportState
from nsexport.model import documents
from nsexport.model.errors import NsexportError, RefusedError, ServerFailedError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.manifest import Manifest
from nsexport.model.ports import Blobs
from nsexport.model.problems import Problem
from nsexport.model.records import Record
from nsexport.model.source import Snooze
from nsexport.model.stored import Part, Stored
from nsexport.netsuite.moment import read_moment
from nsexport.pipeline.plans import Commit, Plan
from nsexport.pipeline.problems import note_problems, store_problem
from nsexport.pipeline.protocols import Destination, Prepared
from nsexport.pipeline.runtime import Runtime, Step, feed_of
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import Writer
from nsexport.pipeline.staged import Staged
from nsexport.pipeline.untaken import Untaken
from nsexport.sources.links import fill, netsuite_page

_RECORDS_PER_JOB = 50
# A worker's death repeats at most this many write-backs.
_WRITES_PER_CHECKPOINT = 10
# The Record API knows these only as customers.
_API_TYPES = {"lead": "customer", "prospect": "customer"}


class PendingWrite(NamedTuple):
    """The record is published, and its checkbox is still to be set."""

    record_type: str
    record_id: int
    field: str
    was_missing: bool = False


class _PendingWrites(Stored):
    writes: list[PendingWrite] = Field(alias="ticks")


class State(Part):
    # This is the hash of the configuration that last wrote back, so that any other is on its first run.
    first_run: str | None = None
    # Each job's share has a work file of the write-backs that it has yet to make.
    pending: dict[str, str] = Field(default={}, alias="unticked")

    @classmethod
    def of(cls, runtime: Runtime, export: str) -> "State":
        return cls.model_validate(runtime.state_of(export).bookmark.states.get("once", {}))


def load_pending(blobs: Blobs, keys: Iterable[str]) -> list[PendingWrite]:
    return [write for key in keys for write in documents.load(blobs, key, _PendingWrites).writes]


def first_run_hash(export: Export, revision: str | None) -> str:
    return fingerprint({"lineage": config_hash(export), "revision": revision})


def check_first_run(runtime: Runtime, export: Export, revision: str | None, records: int) -> None:
    if records > export.max_records and State.of(runtime, export.name).first_run != first_run_hash(export, revision):
        raise NsexportError(
            f"This first run would export and tick {records:,} records, and max_records is {export.max_records:,}. "
            "Nothing was sent. If that is intended, raise `max_records`. If not, narrow the source."
        )


class _PendingWriter:
    def __init__(self, export: Export) -> None:
        self._export, self._writes, self._saved = export, dict[PendingWrite, None](), 0

    def add(self, records: Sequence[Record]) -> None:
        export = self._export
        for read in (record.as_read for record in records):
            record_type = read["recordtype"] if export.record == "transaction" else export.record or read["record_type"]
            self._writes[PendingWrite(record_type, int(read["id"]), export.exported_field or "")] = None

    def checkpoint(self) -> None:
        self._saved = len(self._writes)

    def store(self, blobs: Blobs, stem: str) -> str | None:
        writes = list(self._writes)[: self._saved]
        return documents.save(blobs, f"{stem}.ticks.json", _PendingWrites(writes=writes)) if writes else None

    def close(self) -> None: ...


@dataclass
class _Progress:
    done: int = 0
    # These have a bit for each place in the share, since a table item could not list them all.
    refused: int = 0
    missing: int = 0

    @classmethod
    def parse(cls, cursor: Any) -> "_Progress":
        return cls(*(int(part, 16) for part in cursor or ()))

    @property
    def cursor(self) -> list[str]:
        return [f"{part:x}" for part in (self.done, self.refused, self.missing)]


class WriteBack(Destination):
    def plan(self, step: Step, plan: Plan) -> int:
        """Returns how many jobs will write back."""
        export, records = _export_of(step), plan.expected_rows or 0
        # A search's rows may be lines, so only its commit knows how many records they are.
        if export.record and not export.transform:
            check_first_run(self.runtime, export, plan.revision, records)
        return min(self.runtime.concurrency, records // _RECORDS_PER_JOB + 1)

    def jobs(self, stage: int, plan: Plan) -> list[Job]:
        ids = (f"{stage}-tick-{share:03}" for share in range(1, plan.settings[self.name] + 1))
        return [Job(id=id_, kind="tick", partition_info=self.name, needs_slot=True) for id_ in ids]

    def writer(self, step: Step, schema: Schema) -> Writer:
        return _PendingWriter(_export_of(step))

    def prepare(self, step: Step, staged: Staged, manifest: Manifest) -> Prepared:
        """The content is the work file of each job's share, which includes the write-backs that earlier runs left."""
        blobs, export, plan = self.runtime.blobs, _export_of(step), staged.plan
        new, jobs = dict.fromkeys(load_pending(blobs, staged.parts_for(self.name))), plan.settings[self.name]
        check_first_run(self.runtime, export, plan.revision, len(new))
        # A record that the source still shows is not missing, whatever the last write-back was told.
        earlier = load_pending(blobs, plan.reading.receipt or ())
        writes = list({(write.field, write.record_id): write for write in [*earlier, *new]}.values())
        shares = [
            documents.save(blobs, step.work_key(f"ticks-{share}.json"), _PendingWrites(writes=writes[share::jobs]))
            for share in range(min(jobs, len(writes)))
        ]
        state = State.of(self.runtime, export.name)
        state.first_run = first_run_hash(export, plan.revision) if shares else state.first_run
        state.pending = {str(share): key for share, key in enumerate(shares, 1)}
        return Prepared(shares, state.model_dump())

    def checks(self, content: Any) -> Iterable[Callable[[], object]]:
        """Records that went out with no list for their write-back would go out again."""
        return (partial(load_pending, self.runtime.blobs, [key]) for key in content)

    def log_in(self) -> None:
        read_moment(self.runtime.netsuite())

    def deliver(self, step: Step, commit: Commit) -> None:
        share, progress = step.partition_number, _Progress.parse(step.cursor)
        writes = load_pending(self.runtime.blobs, commit.prepared[self.name][share - 1 : share])
        untaken = Untaken(self.runtime, step.run.export)
        may_be_untaken = bool(writes) and untaken.has_any()
        try:
            while progress.done < len(writes):
                if may_be_untaken and (marks := list(untaken.of(str(writes[progress.done].record_id)))):
                    # It stays pending, and so is not exported again, unless a person has given its event up.
                    progress.refused |= (not all(mark.is_dismissed for mark in marks)) << progress.done
                    progress.done += 1
                else:
                    self._write_back(step, writes[progress.done], progress)
                if progress.done % _WRITES_PER_CHECKPOINT == 0:
                    step.checkpoint(progress.cursor)
                if not step.may_continue():
                    raise Snooze
        except (Snooze, NsexportError):
            if progress != _Progress.parse(step.cursor):
                step.checkpoint(progress.cursor)
            raise
        left = [
            one._replace(was_missing=bool(progress.missing >> place & 1))
            for place, one in enumerate(writes)
            if progress.refused >> place & 1
        ]
        self._leave_for_next_run(step, str(share), left)
        note_problems(step)

    def _write_back(self, step: Step, one: PendingWrite, progress: _Progress) -> None:
        try:
            api_type = _API_TYPES.get(one.record_type, one.record_type)
            self.runtime.netsuite().set_checkbox(api_type, one.record_id, one.field)
        except (RefusedError, ServerFailedError) as error:
            is_missing = isinstance(error, RefusedError) and error.status == HTTPStatus.NOT_FOUND
            is_gone = is_missing and one.was_missing
            then = "It was missing twice, so it is not tried again." if is_gone else "The next run tries again."
            page = netsuite_page(self.runtime.config.netsuite.account, one.record_type)
            problem = Problem(
                id=f"{step.run.number}-{one.field}-{one.record_id}",
                kind="tick",
                subject="last tick" if is_gone else "tick",
                cause=f"The record is exported, and {one.field} could not be ticked. {then} {error}",
                record_type=one.record_type,
                record_id=str(one.record_id),
                link=page and fill(page, {"id": one.record_id}),
                is_retried=not is_gone,
            )
            store_problem(self.runtime, step.run, problem)
            progress.refused |= (not is_gone) << progress.done
            progress.missing |= is_missing << progress.done
        progress.done += 1

    def _leave_for_next_run(self, step: Step, share: str, left: list[PendingWrite]) -> None:
        key = None
        if left:
            key = documents.save(self.runtime.blobs, step.work_key("unticked.json"), _PendingWrites(writes=left))

        def change(state: ExportState) -> None:
            if state.active_run(step.run.id) is None:
                raise LeaseLost
            pending = state.bookmark.states.get(self.name, {}).get("unticked", {})
            pending.pop(share, None)
            if key:
                pending[share] = key

        self.runtime.update_state(step.run.export, change)


def _export_of(step: Step) -> Export:
    export = feed_of(step)
    assert isinstance(export, Export), "only an export has the mode once"
    return export
