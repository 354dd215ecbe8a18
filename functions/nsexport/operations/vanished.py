"""Whether a name that has never run may be an export or a listener that was renamed without saying so."""

from difflib import get_close_matches

from nsexport.config import Export, Feed, Listener
from nsexport.config.feeds import table_of
from nsexport.config.hashes import config_hash, definition_hash
from nsexport.config.renaming import place_of
from nsexport.jobs.state import ExportState
from nsexport.model.bookmark import Bookmark
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.heard import Heard, ever_listened, last_heard
from nsexport.sources.saves import inbox_of


def has_published(state: ExportState) -> bool:
    return bool(state.bookmark != Bookmark() or state.rows_ever_published or (state.run and state.run.commit))


def is_listener(runtime: Runtime, state: ExportState) -> bool:
    if state.run:
        return state.run.mode == "listener"
    return last_heard(inbox_of(runtime, state.name, state)) != Heard()


def suspected_rename(runtime: Runtime, feed: Feed, state: ExportState) -> str | None:
    """Returns what to tell a person, if the feed looks like a removed one under a new name."""
    if feed.start_afresh or has_published(state):
        return None
    twins = _exports_like(runtime, feed) if isinstance(feed, Export) else _listeners_like(runtime, feed)
    cause = "has the definition of {}, which is no longer in the file"
    if not twins and feed.renamed_from and feed.renamed_from[-1] not in runtime.removed:
        twins = get_close_matches(feed.renamed_from[-1], runtime.removed, cutoff=0.8)
        cause = f"is renamed from {feed.renamed_from[-1]}, which has never run, unlike {{}}"
    claimed = {name for other in runtime.config.feeds for name in other.renamed_from}
    if not (twins := [name for name in twins if name not in claimed and not runtime.state_of(name).renamed_to]):
        return None
    in_sync = " For a new `prefix`, give the sync `earlier_prefix`." if isinstance(feed, Export) and feed.sync else ""
    return (
        f"{table_of(feed)} {cause.format(twins[0])}. Starting afresh could repeat or skip events, so it has not run. "
        f'If it was renamed, write renamed_from = "{twins[0]}" in [{".".join(place_of(feed))}].{in_sync} '
        "If it really is new, write start_afresh = true."
    )


def _exports_like(runtime: Runtime, export: Export) -> list[str]:
    config, definition = config_hash(export), definition_hash(export)
    return [
        name
        for name, old in runtime.removed.items()
        if (has_published(old) or old.earlier_names)
        and (old.bookmark.config_hash == config or (old.run and old.run.definition == definition))
    ]


def _listeners_like(runtime: Runtime, listener: Feed) -> list[str]:
    assert isinstance(listener, Listener)

    def is_like(name: str) -> bool:
        heard = last_heard(inbox_of(runtime, name))
        # An earlier release noted no subject, so any listener that it ran may be the one.
        return bool(heard.last_at or runtime.state_of(name).earlier_names) and heard.subject in (None, listener.subject)

    return [name for name in ever_listened(runtime.table) if name not in runtime.config.listeners and is_like(name)]
