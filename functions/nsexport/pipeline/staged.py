"""All that a run's partitions staged."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nsexport.model.errors import NotResumableError
from nsexport.pipeline.plans import Plan
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import Slice, SliceList


@dataclass
class Staged:
    plan: Plan
    schema: Schema
    slices: list[Slice] = field(default_factory=list)
    rows_read: int = 0
    rejected: int = 0

    def parts_for(self, destination: str) -> list[Any]:
        return [slice_.parts[destination] for slice_ in self.slices if destination in slice_.parts]

    def total(self, count: str) -> int:
        return sum(getattr(slice_, count) for slice_ in self.slices)


def gather(step: Step, plan: Plan, schema: Schema) -> Staged:
    staged = Staged(plan, schema)
    for rows_read, listed in slice_lists(step, plan):
        schema.add_read(listed.added_columns)
        schema.merge(listed.shaped_columns)
        schema.note_met(listed.columns_met)
        staged.slices += listed.slices
        staged.rows_read, staged.rejected = staged.rows_read + rows_read, staged.rejected + listed.rejected
    first: dict[str, str] = {}
    # The partitions of the user's code each declare their own columns.
    if step.run.traits.runs_user_code:
        for label in schema.read:
            if (other := first.setdefault(label.lower(), label)) != label:
                raise NotResumableError(f"The run declares both {other!r} and {label!r}. Spell the column one way.")
    return staged


def slice_lists(step: Step, plan: Plan) -> Iterator[tuple[int, SliceList]]:
    jobs = [(job.rows_read, job.slices) for job in step.runtime.jobs(step.run).scan() if job.slices]
    return step.runtime.read_each(jobs, lambda job: (job[0], SliceList.load(step.runtime.blobs, job[1], plan)))
