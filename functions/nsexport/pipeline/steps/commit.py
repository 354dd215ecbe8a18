"""Names the run's files and its watermark in one swap. Only the loss of a work file takes that back."""

from typing import Any

from nsexport.config import Export
from nsexport.config.hashes import config_hash, origin_hash, source_hash
from nsexport.jobs.attempt import LeaseLost
from nsexport.jobs.pacing import paced
from nsexport.jobs.state import ExportState
from nsexport.keyindex.merging import Merge
from nsexport.keyindex.shards import Directory, as_levels
from nsexport.model import documents
from nsexport.model.manifest import Manifest
from nsexport.model.ports import INDEX_DIRECTORY
from nsexport.model.request import Backfill, Full, Incremental
from nsexport.model.source import SchemaCache
from nsexport.pipeline.bookmarks import had_rows, identities
from nsexport.pipeline.deduplication import directory_of
from nsexport.pipeline.manifests import check_publishable, manifest_of
from nsexport.pipeline.plans import Commit, plan_of
from nsexport.pipeline.protocols import destinations, schema_of
from nsexport.pipeline.reconciling import check_removals, note_progress
from nsexport.pipeline.repeats import leave_out_repeats
from nsexport.pipeline.runtime import Step, feed_of
from nsexport.pipeline.staged import Staged, gather


def commit(step: Step) -> None:
    if step.run.commit is not None:
        return
    runtime, feed, plan = step.runtime, feed_of(step), plan_of(step)
    staged = gather(step, plan, schema_of(runtime, feed, plan))
    leave_out_repeats(step, staged)
    manifest = manifest_of(step, staged)
    check_publishable(step, staged, manifest)
    directory = directory_of(step, plan.index)
    if isinstance(feed, Export):
        check_removals(step, feed, staged, directory)
    prepared = {one.name: one.prepare(step, staged, manifest) for one in destinations(runtime, plan.settings)}
    moves = _moves(step, feed, staged, manifest, directory) if isinstance(feed, Export) else {}
    moves |= {"needs_full_load": True} if any(one.needs_full_load for one in prepared.values()) else {}
    result = Commit(manifest=manifest, prepared={name: one.content for name, one in prepared.items()})
    rounded, events = max(one.rounded for one in prepared.values()), max(one.events for one in prepared.values())
    result_key = documents.save(runtime.blobs, step.work_key("commit.json"), result)

    def change(state: ExportState) -> None:
        if (run := state.active_run(step.run.id)) is None:
            raise LeaseLost
        if run.commit is not None:
            return
        run.commit, run.rows, run.watermark = result_key, manifest.rows, manifest.watermark
        run.dropped, run.rounded, run.source_empty = manifest.dropped, rounded, manifest.source_empty
        run.events = events
        # A sample has a full window too, and reads only a few rows of it.
        run.read_everything = plan.reading.window.full and run.mode != "limit"
        run.bookmark_before, state.bookmark = state.bookmark, state.bookmark.model_copy(update=moves, deep=True)
        state.bookmark.states |= {name: one.state for name, one in prepared.items() if one.state is not None}
        state.full_load_owed &= not run.read_everything
        state.may_drop_rejected &= state.full_load_owed
        if isinstance(feed, Export):
            note_progress(state, feed, staged, directory.current, run.bookmark_before.watermark)
        if isinstance(plan.request, Backfill) and state.backfill and (end := plan.request.window.end):
            state.backfill = None if end >= state.backfill.end else state.backfill.model_copy(update={"done_to": end})

    runtime.update_state(feed.name, change)


def _moves(step: Step, export: Export, staged: Staged, manifest: Manifest, directory: Directory) -> dict[str, Any]:
    plan, before = staged.plan, step.runtime.state_of(export.name).bookmark
    moves: dict[str, Any] = {}
    if isinstance(plan.request, Full | Incremental):
        cache = SchemaCache(columns=list(staged.schema.read.values()), notes=plan.reading.notes, **plan.kept_in_cache)
        is_same_source = before.source_hash == source_hash(export)
        moves = {
            "origin_hash": origin_hash(export),
            "source_hash": source_hash(export),
            "had_rows": plan.shows_rows or had_rows(before, export),
            "schema_cache": documents.save(step.runtime.blobs, step.work_key("schema.json"), cache),
            # A run that moves no watermark leaves the index of an earlier delta, unless that is of another source.
            "needs_full_load": before.needs_full_load or not is_same_source,
            "index": before.index if is_same_source else None,
        }
    if export.mode not in ("all", "delta"):
        return moves
    if manifest.rows or manifest.full_load:
        moves["has_published"] = manifest.rows > 0
    has_index = export.mode == "delta" and step.run.traits.needs_index
    moves |= {"index": _add_to_index(step, staged, directory) if has_index else None, "to_migrate": None}
    # A destination that misses a repair's rows is no longer whole either.
    moves["whole_in"] = identities(export)
    if not isinstance(plan.request, Full | Incremental):
        return moves | {"was_reread": before.was_reread or manifest.rows > 0}
    return moves | {
        "was_reread": False,
        "was_miscounted": staged.rows_read - staged.total("keys_removed") != plan.expected_rows,
        "rows_last_read": staged.rows_read - staged.total("deletions_read"),
        "watermark": plan.watermark,
        "next_from": plan.next_from,
        "config_hash": config_hash(export),
        "revision": plan.revision,
        "is_set_by_hand": False,
        "needs_full_load": False,
    }


def _add_to_index(step: Step, staged: Staged, directory: Directory) -> str:
    """Brings the directory up to date, and returns its work file. One that is unchanged keeps its file."""
    plan, request, blobs = staged.plan, staged.plan.request, step.runtime.blobs
    new = [shard for slice_ in staged.slices for shard in slice_.shards]
    if plan.index and not new and not isinstance(request, Full):
        return plan.index
    if isinstance(request, Full):
        for shard in directory.shards:
            shard.is_replaced = True
    saved = step.recall("index")
    merge = Merge.model_validate(saved) if saved else Merge(levels=directory.levels, waiting=as_levels(new))
    for _ in paced(step, "index", merge.steps(blobs, step.work_key), merge.model_dump):
        pass
    directory.levels, directory.is_partial, directory.keys_from = merge.levels, request.is_partial, request.keys_from
    before = 0 if isinstance(request, Full) else directory.current
    is_counted = before is not None and all(slice_.is_counted for slice_ in staged.slices)
    directory.current = (
        (before or 0) + staged.total("keys_added") - staged.total("keys_removed") if is_counted else None
    )
    return documents.save(blobs, step.work_key(INDEX_DIRECTORY), directory)
