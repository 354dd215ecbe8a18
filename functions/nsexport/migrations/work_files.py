"""The work files of a run that was under way at the upgrade. What is derived from one is stored beside it."""

from datetime import datetime
from itertools import chain
from typing import Any

from nsexport.config import Config
from nsexport.jobs.state import Run
from nsexport.keyindex.entries import Entry, KeyState, index_key
from nsexport.keyindex.lookup import KeyIndex
from nsexport.keyindex.shards import Directory
from nsexport.migrations import key_index
from nsexport.model import documents
from nsexport.model.errors import MissingFileError
from nsexport.model.ports import INDEX_DIRECTORY, Blobs
from nsexport.model.rows import timestamp_text

Fields = dict[str, Any]

_KINDS_BY_PURPOSE = {"backfill": "backfill", "repair": "refetch"}


def repair(old: Fields) -> Fields:
    return old | {"events": dict.fromkeys(old.pop("created"), "created")}


def plan(blobs: Blobs, key: str, run: Run, config: Config, old: Fields) -> Fields:
    window, events_from = old["reading"]["window"], old.pop("events_from")
    families, earlier_families = old.pop("families"), old.pop("earlier_families", None)
    indexes = {"carried": old.pop("carried"), "members": old.pop("members")}
    indexes["families"] = earlier_families if window["full"] else families
    knows_keys = bool(indexes["members"] or indexes["families"])
    request = {
        "kind": _KINDS_BY_PURPOSE.get(run.purpose or "", "full" if window["full"] else "incremental"),
        "window": window,
        "news": old["reading"]["news"],
        "has_index": knows_keys or not window["full"],
        "is_partial": not (knows_keys or window["full"]),
        "resends": run.purpose == "repair",
    }
    if window["full"]:
        request["events_from"] = timestamp_text(datetime.fromisoformat(events_from)) if events_from else ""
    if run.repair:
        request["repair"] = repair(key_index.load_fields(blobs, run.repair))
    feed = config.exports.get(run.export) or config.listeners.get(run.export)
    settings: Fields = {name: None for name in (feed.to if feed else ()) if name != "events" or run.is_announced}
    unticked, tick_jobs = old.pop("unticked"), old.pop("tick_jobs")
    if run.mode in ("once", "listener"):
        settings[run.mode] = tick_jobs or None
    if unticked:
        old["reading"]["receipt"] = unticked
    index = _index(blobs, indexes, f"{key}-") if run.mode == "delta" and run.traits.needs_index else None
    return old | {"request": request, "settings": settings, "next_from": old.pop("carry_from"), "index": index}


def _index(blobs: Blobs, files: dict[str, str | None], stem: str) -> str:
    try:
        documents.load(blobs, key := f"{stem}{INDEX_DIRECTORY}", Directory)
    except MissingFileError:
        return key_index.Conversion(files=files).finish(blobs, stem)
    return key


def slice_list(blobs: Blobs, is_full: bool, index: str | None, old: Fields) -> Fields:
    before = KeyIndex(blobs, documents.load(blobs, index, Directory) if index else Directory())
    slices = [_slice(blobs, is_full, before, one) for one in old["slices"]]
    return old | {"slices": slices, "has_too_many_rejected": old.pop("is_spoilt")}


def _slice(blobs: Blobs, is_full: bool, before: KeyIndex, old: Fields) -> Fields:
    index, pieces = key_index.load_fields(blobs, old["index"]), old.get("pieces", [])
    # Without members, a full load's keys still tell all that it published.
    published = index["members"] or (index["keys"] if is_full and not (old["dropped"] or index["families"]) else [])
    entries = dict(chain(key_index.current(published), key_index.versions(index["versions"])))
    # A transaction was noted with all of its lines, so any other that it had is gone.
    for parent in map(int, index["families"]):
        entries |= {index_key(key, parent): Entry(KeyState.DELETED) for key in before.children(parent)}
    entries.update(key_index.lines(index["families"]))
    parts = {
        "files": old["file"] or ({"pieces": pieces} if pieces else None),
        "events": old["events"],
        "once": old["index"] if index["ticks"] else None,
    }
    return {
        "parts": {name: part for name, part in parts.items() if part},
        "keys": old["index"],
        "shards": key_index.shards_of(blobs, iter(entries.items()), old["index"]),
        "rows": old["file"]["rows"] if old["file"] else sum(piece["rows"] for piece in pieces),
        **{name: old[name] for name in ("rejections", "dropped", "surplus")},
    }


def commit(old: Fields) -> Fields:
    """A destination that the run does not go to has no job, so what is prepared for it does no harm."""
    events = [{"key": key, "rows": 0, "bytes": 0} for key in old["events"]]
    prepared = {"files": old["staged"], "events": {"files": events, "keep_retry_data": old["keep_retry_data"]}}
    return {
        "format_version": 1,
        "manifest": old["manifest"],
        "prepared": prepared | {"once": old["ticks"], "listener": old["receipt"]},
    }
