"""Three fingerprints of an export, each covering the one before. They are stored, so their inputs are a format."""

import json

from nsexport.config import Export, Feed
from nsexport.engine.state import LISTENING, Position
from nsexport.model.fingerprint import fingerprint


def mode_of(feed: Feed) -> str:
    return feed.mode if isinstance(feed, Export) else LISTENING


def subject_of(export: Export) -> str:
    """What is read. What was learnt about it holds for as long as this does."""
    options = json.dumps(export.options, sort_keys=True, default=str) if export.options else None
    script = {"loader": export.loader, "partitioner": export.partitioner, "options": options}
    search = {
        "search": export.saved_search and [export.saved_search, export.search_type, export.api, export.group_rows]
    }
    return fingerprint({"record": export.record, "query": export.query, **script, **search})


def lineage_of(export: Export) -> str:
    """Which rows and columns come out. When it changes, a delta starts again with a full load."""
    return fingerprint(
        {
            "subject": subject_of(export),
            "mode": export.mode,
            "on": (export.on or ("created", "updated", "deleted")) if export.mode == "delta" else None,
            "where": export.where,
            "exported_field": export.exported_field,
            "key": export.key,
            "columns": sorted(export.columns) if export.columns else None,
            "date_field": export.date_field,
            "starts_at": export.starts_at,
            "column_types": export.column_types or None,
            **_shaping(export),
        }
    )


def can_build_on(position: Position, export: Export) -> bool:
    """Whether what is published is whole for the export as it is now."""
    leaves_gap = position.files_lag and "files" in export.to
    return position.lineage == lineage_of(export) and position.in_parquet == export.writes_parquet and not leaves_gap


def definition_of(feed: Feed) -> str:
    """All that shapes a run's output. When it changes, an unfinished run cannot be carried on."""
    source = {"lineage": lineage_of(feed), "limit": feed.limit} if isinstance(feed, Export) else {"mode": LISTENING}
    return fingerprint({**source, **_shaping(feed), "to": feed.to, "format": feed.format})


def _shaping(feed: Feed) -> dict[str, object]:
    return {"rename": feed.rename or None, "transform": feed.transform}
