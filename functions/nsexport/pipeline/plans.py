"""What a run's plan, and then its commit, fix for all of its later jobs."""

from datetime import datetime
from functools import partial
from typing import Any

from nsexport.migrations import work_files
from nsexport.model import documents
from nsexport.model.manifest import Manifest
from nsexport.model.request import Request
from nsexport.model.source import Reading, SourcePlan
from nsexport.model.stored import Stored
from nsexport.pipeline.runtime import Step


class Plan(Stored):
    format_version: int = 2
    request: Request
    reading: Reading
    expected_rows: int | None
    shows_rows: bool
    # These name work files: the partitions, and the directory of the index that the run starts from, if any.
    partitions: str
    index: str | None = None
    watermark: datetime | None = None
    # The source's clock showed this as the run was planned. A backfill and a repair have none.
    as_of: datetime | None = None
    next_from: str | None = None
    revision: str | None = None
    # The run goes to each of these destinations, in order.
    settings: dict[str, Any] = {}
    # The last schema cache had these fields, which this release does not know. The commit hands them on.
    kept_in_cache: dict[str, Any] = {}


class Partitions(Stored):
    partition_infos: list[Any]


class Commit(Stored):
    format_version: int = 2
    manifest: Manifest
    prepared: dict[str, Any]


def plan_from(step: Step, request: Request, planned: SourcePlan) -> Plan:
    partitions = Partitions(partition_infos=list(planned.partitions))
    return Plan(
        request=request,
        reading=planned.reading,
        expected_rows=planned.expected_rows,
        shows_rows=planned.shows_rows,
        partitions=documents.save(step.runtime.blobs, step.work_key("partitions.json"), partitions),
    )


def is_full_load(step: Step, plan: Plan) -> bool:
    """A run of any other mode says nothing about how far the source is published."""
    return plan.reading.window.full and step.run.mode in ("all", "delta")


def plan_of(step: Step, key: str | None = None) -> Plan:
    blobs, key = step.runtime.blobs, key or step.run.plan
    assert key is not None, "later jobs are stored only after the plan"
    return documents.load(blobs, key, Plan, partial(work_files.plan, blobs, key, step.run, step.runtime.config))


def commit_of(step: Step) -> Commit:
    assert step.run.commit is not None, "deliveries are a later stage than the commit"
    return documents.load(step.runtime.blobs, step.run.commit, Commit, work_files.commit)
