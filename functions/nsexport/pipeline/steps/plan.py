from collections.abc import Callable

from nsexport.config import Export, Feed
from nsexport.jobs import job as jobs
from nsexport.jobs.attempt import LeaseLost
from nsexport.jobs.state import ExportState, Purpose
from nsexport.model import documents
from nsexport.model.request import Backfill, Full, Incremental, Window
from nsexport.model.source import SchemaCache, in_steps
from nsexport.pipeline.plans import Partitions, Plan, plan_from, plan_of
from nsexport.pipeline.protocols import destinations, kind_of, open_source, stage_for
from nsexport.pipeline.runtime import Step, feed_of
from nsexport.pipeline.steps.absence import unless_absent
from nsexport.pipeline.steps.plan_export import plan_export
from nsexport.pipeline.steps.plan_reconcile import plan_reconcile
from nsexport.pipeline.steps.plan_reread import plan_reread

_JOBS_PER_CHECKPOINT = 500
_PLANNERS: dict[Purpose | None, Callable[[Step, Export], Plan]] = {
    None: plan_export,
    "backfill": plan_reread,
    "repair": plan_reread,
    "reconcile": plan_reconcile,
}


def plan(step: Step) -> None:
    """Settle the window, columns and partitions once, then store the run's other jobs."""
    runtime, feed = step.runtime, feed_of(step)
    if not (key := step.run.plan or unless_absent(step, feed, lambda: _choose_plan(step, feed))):
        return
    chosen = plan_of(step, key)
    partition_infos = documents.load(runtime.blobs, chosen.partitions, Partitions).partition_infos
    to_store = [*(jobs.read_job(number, info) for number, info in enumerate(partition_infos, 1)), jobs.commit_job()]
    for destination in destinations(runtime, chosen.settings):
        to_store += destination.jobs(stage_for(destination.name), chosen)
    for batch in in_steps(to_store, _JOBS_PER_CHECKPOINT, step):
        for job in batch:
            runtime.jobs(step.run).create(job.id, job)


def _choose_plan(step: Step, feed: Feed) -> str:
    runtime = step.runtime
    made = _PLANNERS[step.run.purpose](step, feed) if isinstance(feed, Export) else _batch(step, feed)
    for destination in destinations(runtime, [*feed.to, *([step.run.mode] if kind_of(feed).acknowledge else [])]):
        if destination.needs_history or not isinstance(made.request, Backfill):
            made.settings[destination.name] = destination.plan(step, made)
    width = feed.jobs.workers if step.run.traits.runs_user_code else runtime.concurrency
    key = documents.save(runtime.blobs, step.work_key("plan.json"), made)

    def adopt_first(state: ExportState) -> str:
        if (run := state.active_run(step.run.id)) is None:
            raise LeaseLost
        if run.plan is None:
            run.is_absent, state.was_planned = False, True
            run.plan, run.status, run.as_of, state.absent_at = key, "running", made.as_of, None
            if isinstance(made.request, Full | Incremental):
                run.purpose, run.is_background = None, False
            run.width, run.expected_rows, run.withheld = width, made.expected_rows, made.reading.withheld
        return run.plan

    return runtime.update_state(feed.name, adopt_first)


def _batch(step: Step, feed: Feed) -> Plan:
    """A log's source holds just what is unpublished, so it has no window and no bookmark."""
    source, request = open_source(step.runtime, feed, step), Incremental(window=Window(full=False))
    return plan_from(step, request, source.plan(request, SchemaCache(), source.moment().now))
