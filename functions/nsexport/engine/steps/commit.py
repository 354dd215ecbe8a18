from nsexport.config import Export, Feed
from nsexport.engine.attempt import Attempt, LeaseLost
from nsexport.engine.definitions import lineage_of, subject_of
from nsexport.engine.families import merge_families
from nsexport.engine.harvest import Harvest, gather
from nsexport.engine.members import Standing
from nsexport.engine.once import check_first_run, load_ticks, ticked_lineage
from nsexport.engine.parquet.merging import merge
from nsexport.engine.parquet.schema import check_types_kept, with_nulls_typed
from nsexport.engine.plans import Plan, StoredMemory, plan_of
from nsexport.engine.problems import resolve_problems
from nsexport.engine.rejections import too_many_rejected
from nsexport.engine.shaping import new_name, renamed_columns
from nsexport.engine.slices import SliceIndex
from nsexport.engine.state import ExportState
from nsexport.engine.tasks import repair_key
from nsexport.engine.versions import Carried, load_published, standings, still_in_reach
from nsexport.model import documents
from nsexport.model.columns import Column
from nsexport.model.errors import SpoiltRunError
from nsexport.model.manifest import Commit, DataFile, Manifest, data_path
from nsexport.model.parquet import added_columns, published_types
from nsexport.model.repairs import Repair
from nsexport.model.ticks import Ticks

# Their runs say nothing about how far the source is published.
_PARTIAL_MODES = ("limit", "once")


def commit(attempt: Attempt) -> None:
    if attempt.run.commit is None:
        _swap(attempt)
    if attempt.run.purpose == "repair":
        settled = documents.load(attempt.runtime.blobs, repair_key(attempt.run), Repair).problems
        resolve_problems(attempt.runtime, attempt.run.export, settled)


def _swap(attempt: Attempt) -> None:
    """Name the run's files and its watermark in one swap. From then on the run can only go forward."""
    runtime, export, plan = attempt.runtime, attempt.export, plan_of(attempt)
    harvest = gather(attempt, plan.reading.columns)
    manifest = _manifest(attempt, export, plan, harvest)
    _check_publishable(attempt, export, manifest)
    staged, suffix = harvest.files, "jsonl.gz"
    if export.writes_parquet:
        columns = [*manifest.columns, *added_columns(of_listener=attempt.run.is_of_listener)]
        staged, suffix = merge(attempt, harvest.pieces, columns), "parquet"
    manifest.files = [
        DataFile(
            path=data_path(export.name, attempt.run.id, f"part-{number:06}.{suffix}"),
            rows=file.rows,
            bytes=file.bytes,
            sha256=file.sha256,
        )
        for number, file in enumerate(staged, 1)
    ]

    result = Commit(
        manifest=manifest,
        staged=[file.key for file in staged],
        events=harvest.events,
        ticks=_share_ticks(attempt, export, plan, harvest),
        keep_retry_data=export.keep_retry_data,
        receipt=plan.reading.receipt,
    )
    result_key = documents.save(runtime.blobs, attempt.work_key("commit.json"), result)
    moves = _moves(attempt, export, plan, harvest, result) if isinstance(export, Export) else {}

    def change(state: ExportState) -> None:
        if (run := state.active_run(attempt.run.id)) is None:
            raise LeaseLost
        if run.commit is not None:
            return
        run.commit, run.rows, run.watermark = result_key, manifest.rows, manifest.watermark
        run.dropped, run.source_empty = manifest.dropped, manifest.source_empty
        run.read_everything = manifest.full_load or run.mode == "once"
        state.position = state.position.model_copy(update=moves)
        state.full_load_owed &= not manifest.full_load
        if run.purpose == "backfill" and state.backfill and (end := plan.reading.window.end):
            state.backfill = None if end >= state.backfill.end else state.backfill.model_copy(update={"done_to": end})

    runtime.update_state(export.name, change)


def _moves(attempt: Attempt, export: Export, plan: Plan, harvest: Harvest, result: Commit) -> dict[str, object]:
    """What the commit changes in the export's position."""
    blobs, manifest = attempt.runtime.blobs, result.manifest
    moves: dict[str, object] = {"had_rows": True} if plan.shows_rows and not export.loader else {}
    if attempt.run.purpose is None:
        memory = StoredMemory(columns=list(harvest.columns.values()), notes=plan.reading.notes)
        moves |= {
            "subject": subject_of(export),
            "memory": documents.save(blobs, attempt.work_key("memory.json"), memory),
        }
    if result.ticks:
        moves["ticked_lineage"] = ticked_lineage(export, plan.revision)
        moves["unticked"] = {str(share): key for share, key in enumerate(result.ticks, 1)}
    if export.mode in _PARTIAL_MODES:
        return moves
    if manifest.rows or manifest.full_load:
        moves["has_published"] = manifest.rows > 0
    moves["carried"], moves["members"] = _carry_over(attempt, plan, harvest)
    changes = (documents.load(blobs, key, SliceIndex).families for key in harvest.indexes)
    return moves | {
        "watermark": plan.watermark,
        "lineage": lineage_of(export),
        "revision": plan.revision,
        "carry_from": plan.carry_from,
        "files_lag": "files" not in export.to,
        "in_parquet": export.writes_parquet,
        "families": plan.families and merge_families(blobs, plan.families, changes, attempt.work_key),
    }


def _check_publishable(attempt: Attempt, export: Feed, manifest: Manifest) -> None:
    if manifest.rejected > export.most_rejected:
        raise too_many_rejected(export)
    if not isinstance(export, Export) or export.allow_empty or not manifest.full_load or manifest.rows:
        return
    if manifest.dropped or manifest.rejected:
        cause = f"{manifest.dropped:,} were dropped by the transform, and {manifest.rejected:,} rejected. Mend that"
    elif export.loader:
        cause = 'The loader inserted none. If it loads only what changed, set mode = "delta"'
    else:
        return
    if attempt.runtime.state_of(export.name).position.has_published:
        raise SpoiltRunError(
            f"This full load has no rows, and would empty the current state. {cause}. "
            "If there really are none, set `allow_empty = true`."
        )


def _manifest(attempt: Attempt, export: Feed, plan: Plan, harvest: Harvest) -> Manifest:
    """With no files yet."""
    rows = harvest.rows
    labels = {name.lower(): name for name in reversed(harvest.columns)}
    return Manifest(
        name=export.name,
        run=attempt.run.id,
        account=attempt.runtime.config.netsuite.account,
        mode=attempt.run.mode,
        purpose=attempt.run.purpose,
        full_load=plan.reading.window.full and attempt.run.mode not in _PARTIAL_MODES,
        window=plan.reading.window,
        watermark=None if attempt.run.mode in _PARTIAL_MODES else plan.watermark,
        rows=rows,
        unchanged=harvest.rows_read + harvest.surplus - rows,
        expected=plan.expected_rows,
        rejected=harvest.rejected,
        dropped=harvest.dropped,
        source_empty=not plan.shows_rows,
        key=[new_name(export, labels.get(name, name)) for name in plan.reading.key],
        columns=_columns(attempt, export, harvest),
        format=export.format,
        files=[],
    )


def _columns(attempt: Attempt, export: Feed, harvest: Harvest) -> list[Column]:
    columns = renamed_columns(export, harvest.columns.values())
    if not export.writes_parquet:
        return list(harvest.shaped_columns.values()) or columns
    earlier = published_types(attempt.runtime.blobs, export.name)
    if export.transform:
        columns = with_nulls_typed(harvest.shaped_columns.values(), {column.name for column in columns}, earlier)
    check_types_kept(export, columns, earlier)
    return columns


def _share_ticks(attempt: Attempt, export: Feed, plan: Plan, harvest: Harvest) -> list[str]:
    if not isinstance(export, Export) or not plan.tick_jobs:
        return []
    blobs = attempt.runtime.blobs
    new = dict.fromkeys(tick for key in harvest.indexes for tick in documents.load(blobs, key, SliceIndex).ticks)
    check_first_run(export, plan.revision, attempt.runtime.state_of(export.name).position, len(new))
    # A record that the source still shows is not missing, whatever the last tick was told.
    ticks = list({(tick.field, tick.record_id): tick for tick in [*load_ticks(blobs, plan.unticked), *new]}.values())
    return [
        documents.save(blobs, attempt.work_key(f"ticks-{share}.json"), Ticks(ticks=ticks[share :: plan.tick_jobs]))
        for share in range(min(plan.tick_jobs, len(ticks)))
    ]


def _carry_over(attempt: Attempt, plan: Plan, harvest: Harvest) -> tuple[str | None, str | None]:
    """The blobs of the next run's versions and index. An index that is unchanged keeps its blob."""
    if plan.carry_from is None or plan.families:
        return None, None
    blobs = attempt.runtime.blobs
    before = load_published(blobs, plan.carried, plan.members)
    versions, members = dict(before.versions), before.members and before.members.model_copy(deep=True)
    for key in harvest.indexes:
        index = documents.load(blobs, key, SliceIndex)
        versions |= index.versions
        if members:
            members.mark((key, Standing.CURRENT) for key in index.members)
    carried_key, members_key = None, plan.members
    if members:
        members.mark(standings(versions))
        if members != before.members:
            members_key = documents.save(blobs, attempt.work_key("members.json"), members)
    if versions := still_in_reach(versions, plan.carry_from):
        carried_key = documents.save(blobs, attempt.work_key("carried.json"), Carried(versions=versions))
    return carried_key, members_key
