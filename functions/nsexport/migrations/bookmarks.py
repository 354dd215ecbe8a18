"""The first release called a bookmark a position, and kept no copy of the one before a commit."""

from datetime import datetime, timedelta
from typing import Any

from nsexport.config import Config
from nsexport.jobs.runner import Runner
from nsexport.jobs.state import ExportState, Run
from nsexport.model.bookmark import Bookmark
from nsexport.model.rows import timestamp_text

_RENAMED = {"carry_from": "next_from", "subject": "source_hash", "lineage": "config_hash", "memory": "schema_cache"}
# A window reaches this much further back where daylight saving may repeat an hour.
_REPEATED_HOUR = timedelta(hours=1)


def bookmark(position: dict[str, Any], run: dict[str, Any] | None) -> dict[str, Any]:
    fields = {_RENAMED.get(name, name): value for name, value in position.items()}
    indexes = {name: fields.pop(name) for name in ("carried", "members", "families")}
    format_ = "parquet" if fields.pop("in_parquet", False) else "jsonl"
    files_lag = fields.pop("files_lag")
    once = {"first_run": fields.pop("ticked_lineage"), "unticked": fields.pop("unticked")}
    is_of_loader = run and run["traits"].get("runs_user_code")
    # A loader's next window began at its watermark.
    if is_of_loader and fields["watermark"] and not fields["next_from"]:
        fields["next_from"] = timestamp_text(datetime.fromisoformat(fields["watermark"]))
    return fields | {
        "to_migrate": indexes if fields["next_from"] and fields["schema_cache"] and not is_of_loader else None,
        "whole_in": {} if files_lag else {"files": format_},
        "states": {"once": once} if any(once.values()) else {},
    }


def estimated_bookmark(runner: Runner, config: Config, state: ExportState, run: Run) -> Bookmark:
    """Stands in for the bookmark before a commit. It leads to a full load whose events begin early enough."""
    now, export = state.bookmark, config.exports.get(run.export)
    earlier = runner.history(run.export).scan(after=run.id, descending=True)
    since = next((one.watermark for one in earlier if one.status == "succeeded" and one.watermark), None)
    if since is None and not (export and export.starts_at):
        since = run.started_at - timedelta(days=1)
    if run.mode != "delta":
        since = None
    kept = {name: getattr(now, name) for name in ("source_hash", "schema_cache", "had_rows", "has_published")}
    return Bookmark(
        watermark=since,
        next_from=since and timestamp_text(since - (export.overlap if export else timedelta(0)) - _REPEATED_HOUR),
        states={"once": now.states["once"] | {"unticked": {}}} if "once" in now.states else {},
        **kept,
    )
