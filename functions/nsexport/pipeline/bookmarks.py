"""When a bookmark still holds, and how it is taken back."""

from typing import Any

from nsexport.config import Export
from nsexport.config.hashes import config_hash, origin_hash
from nsexport.jobs.runner import Delivered
from nsexport.jobs.state import ExportState, Run
from nsexport.migrations.bookmarks import estimated_bookmark
from nsexport.model.bookmark import Bookmark
from nsexport.model.errors import SourceEmptyError
from nsexport.pipeline.protocols import destination_type
from nsexport.pipeline.runtime import Runtime


def identities(export: Export) -> dict[str, Any]:
    types = {name: destination_type(name) for name in export.to}
    return {name: type_.identity(export) for name, type_ in types.items() if type_.needs_history}


def can_build_on(bookmark: Bookmark, export: Export) -> bool:
    is_whole = all(bookmark.whole_in.get(name) == identity for name, identity in identities(export).items())
    return is_whole and bookmark.config_hash == config_hash(export) and not bookmark.needs_full_load


def had_rows(bookmark: Bookmark, export: Export) -> bool:
    return bookmark.had_rows and bookmark.origin_hash in (None, origin_hash(export))


def check_shows_rows(bookmark: Bookmark, export: Export, shows_rows: bool) -> None:
    if not shows_rows and had_rows(bookmark, export) and not export.allow_empty:
        raise SourceEmptyError(
            "The source had rows, and NetSuite now shows none. That is how it answers a role that has lost a "
            "permission, so nothing was published and the watermark stays. Restore the role's View permission "
            "and subsidiaries or, if the source really is empty, set `allow_empty = true`."
        )


def take_back(runtime: Runtime, state: ExportState, run: Run, delivered: Delivered) -> None:
    bookmark = run.bookmark_before or estimated_bookmark(runtime, runtime.config, state, run)
    # Keys may have gone out that the earlier index lacks, so no poll would remove them.
    is_index_behind = delivered == "part" and run.mode == "delta" and run.traits.needs_index
    # The problems of earlier runs were dropped on the word of a run that read everything.
    bookmark.needs_full_load |= is_index_behind or run.read_everything
    state.bookmark = bookmark
