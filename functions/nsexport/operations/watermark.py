from datetime import datetime

from pydantic import BaseModel

from nsexport.config import Export
from nsexport.config.hashes import config_hash, source_hash
from nsexport.jobs.state import ExportState
from nsexport.model.bookmark import Bookmark
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.rows import timestamp_text
from nsexport.operations.times import parse_time
from nsexport.pipeline.account import check_account
from nsexport.pipeline.bookmarks import can_build_on, identities
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.lines import follows_transactions
from nsexport.sources.selectables import selectable_for


class WatermarkReport(BaseModel):
    """`--json` prints this, so its fields are public."""

    name: str
    watermark: datetime | None


def parse_watermark(runtime: Runtime, export: Export, text: str) -> datetime:
    if export.mode != "delta":
        raise UsageError(f'exports.{export.name}: only a "delta" goes by its watermark.')
    if export.record and selectable_for(export).tracking.is_whole:
        raise UsageError(
            f"exports.{export.name} follows no timestamp, so its watermark selects nothing. To read it again, run it "
            "with --reconcile."
        )
    instant = parse_time(export, "--set", text).replace(microsecond=0)
    if instant > runtime.clock.now():
        raise UsageError(
            "--set is in the future, so changes that are still to come would be skipped. Give a past time."
        )
    return instant


def consequences(export: Export, state: ExportState, instant: datetime) -> str:
    owed = {"The backfill": state.backfill, "The full load that was asked for": state.full_load_owed}
    given_up = "".join(f" {what} will be given up." for what, is_owed in owed.items() if is_owed)
    return _what_moves(export, state.bookmark, instant) + given_up


def _what_moves(export: Export, bookmark: Bookmark, instant: datetime) -> str:
    old, new = bookmark.watermark, timestamp_text(instant)
    places = " and ".join("the table" if name == "table" else name for name in export.to)
    if old is None or not can_build_on(bookmark, export):
        return f"No full load will be made. All changes before {new} will be skipped, in {places}."
    if instant > old:
        later = (
            ""
            if export.reconcile == "off" or export.loader
            else " Reconciling will publish them, with events only for deletions."
        )
        return f"The changes from {timestamp_text(old)} to {new} will be skipped, in {places}.{later}"
    if follows_transactions(export):
        return f"The transactions that changed since {new} will be read again, and their lines sent if they differ."
    first_ids = " For the very events that were sent, use `nsexport replay`." if export.sends_events else ""
    return f"The records that changed since {new} will be sent again as they are now, to {places}.{first_ids}"


def move_watermark(runtime: Runtime, export: Export, seen: Bookmark, instant: datetime) -> None:
    """`seen` is what the person agreed to move."""
    check_account(runtime, runtime.config, bind=True)

    def change(state: ExportState) -> None:
        if state.renamed_to:
            raise NsexportError(f"exports.{export.name} was renamed to {state.renamed_to}. Move the watermark of that.")
        if state.run and not state.run.is_final:
            raise NsexportError(
                f"exports.{export.name}: run {state.run.id} is unfinished. Wait for it, or retry or cancel it, first."
            )
        if state.bookmark == (moved := _moved(export, seen, instant)):
            return
        if state.bookmark != seen:
            raise NsexportError(
                f"exports.{export.name}: a run has moved the watermark meanwhile. Run the command again."
            )
        state.bookmark, state.full_load_owed, state.backfill = moved, False, None
        state.may_drop_rejected, state.reconcile_owed = False, None

    runtime.update_state(export.name, change)


def _moved(export: Export, bookmark: Bookmark, instant: datetime) -> Bookmark:
    if not can_build_on(bookmark, export):
        hashes = {"config_hash": config_hash(export), "source_hash": source_hash(export)}
        bookmark = Bookmark.model_validate(hashes | {"whole_in": identities(export), "states": bookmark.states})
    is_skip = bookmark.watermark is None or instant > bookmark.watermark
    skipped_to = timestamp_text(instant) if is_skip else bookmark.skipped_to
    # The next window starts at this very second, and publishes every version that it meets.
    return bookmark.model_copy(
        update={
            "watermark": instant,
            "next_from": timestamp_text(instant),
            "is_set_by_hand": True,
            "skipped_to": skipped_to,
        }
    )
