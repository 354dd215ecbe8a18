"""Backfills, repairs and reconciling. Each is a run that leaves the watermark, and an owed poll goes next."""

from datetime import datetime

from nsexport.config import Export
from nsexport.jobs.rescue import rescue
from nsexport.jobs.runs import begin
from nsexport.jobs.state import ExportState, Period, Run
from nsexport.model import documents
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.ports import work_prefix
from nsexport.model.reconciling import Comparison
from nsexport.model.request import Repair
from nsexport.model.rows import timestamp_text
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.work import spec_of


def ask_for_backfill(runtime: Runtime, export: Export, start: datetime, end: datetime | None) -> None:
    """It stops at the watermark, since later changes are the polls' to announce."""

    def change(state: ExportState) -> None:
        if (watermark := state.bookmark.watermark) is None:
            raise UsageError(f"exports.{export.name} has no watermark yet. Run it once without --from and --to.")
        if start >= watermark:
            raise UsageError(
                f"--from is past the watermark, {timestamp_text(watermark)}. The next run reads from there."
            )
        period, under_way = Period(start=start, end=min(end or watermark, watermark), done_to=start), state.backfill
        # The same period again carries on.
        if under_way is None:
            state.backfill = period
        elif under_way.start != start or period.end <= under_way.done_to:
            raise NsexportError(
                f"exports.{export.name}: a backfill from {timestamp_text(under_way.start)} is under way. "
                f"Give the same --from to carry it on, or run `nsexport cancel {export.name}`."
            )
        else:
            under_way.end = period.end

    runtime.update_state(export.name, change)


def start_what_is_owed(runtime: Runtime, export: Export) -> Run | None:
    """Returns the run that is under way or has failed, or else starts a poll that waited or a backfill's next part."""

    def change(state: ExportState) -> Run | None:
        if state.run and not state.run.is_final:
            return state.run
        if not (state.poll_owed or state.backfill):
            return None
        begin(runtime, state, spec_of(export), None if state.poll_owed else "backfill")
        return state.run

    if (run := runtime.update_state(export.name, change)) and run.is_active:
        rescue(runtime, run)
    return run


def ask_for_pass(runtime: Runtime, export: str, *, accept_removals: bool) -> None:
    def change(state: ExportState) -> None:
        state.reconcile_owed = Comparison(is_whole_pass=True, accepts_removals=accept_removals)

    runtime.update_state(export, change)


def start_reconciling(runtime: Runtime, export: Export) -> Run | None:
    """Returns the reconciling run that is under way, if one is or was owed."""

    def change(state: ExportState) -> Run | None:
        if state.reconcile_owed and not state.paused_at and (state.run is None or state.run.is_final):
            begin(runtime, state, spec_of(export), "reconcile")
        return state.run if state.run and state.run.is_active and state.run.comparison else None

    if run := runtime.update_state(export.name, change):
        rescue(runtime, run)
    return run


def start_repair(runtime: Runtime, export: Export, repair: Repair) -> tuple[Run, bool]:
    """Returns the repair's run and True, or another that has to end first and False."""

    token = runtime.new_id()

    def change(state: ExportState) -> tuple[Run, bool]:
        if state.run is None or state.run.is_final:
            run = begin(runtime, state, spec_of(export), "repair")
            # Two starters may each begin a run of this id, and the loser must not overwrite the winner's file.
            run.repair = documents.save(runtime.blobs, f"{work_prefix(run.export)}{run.id}/{token}-repair.json", repair)
            return run, True
        return state.run, token in (state.run.repair or "")

    run, is_ours = runtime.update_state(export.name, change)
    if run.is_active:
        rescue(runtime, run)
    return run, is_ours


def ask_for_full_load(runtime: Runtime, export: str, *, drop_rejected: bool = False) -> None:
    def change(state: ExportState) -> None:
        state.full_load_owed, state.may_drop_rejected = True, drop_rejected

    runtime.update_state(export, change)


def give_up_backfill(runtime: Runtime, export: str) -> None:
    def change(state: ExportState) -> None:
        state.backfill = None

    runtime.update_state(export, change)
