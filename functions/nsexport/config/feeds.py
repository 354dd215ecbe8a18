"""Exports and listeners share one set of names, and the job runner calls either an export."""

from nsexport.config import Config, Export, Feed
from nsexport.config.spelling import suggest
from nsexport.model.errors import UsageError


def feeds_of(config: Config) -> dict[str, Feed]:
    return {**config.exports, **config.listeners}


def feed_named(config: Config, name: str) -> Feed:
    if name in config.syncs or not config.listeners:
        return config.export(name)
    if name not in (feeds := feeds_of(config)):
        raise UsageError(f"There is no export or listener {name!r}. {suggest(name, feeds)}")
    return feeds[name]


def mode_of(feed: Feed) -> str:
    return feed.mode if isinstance(feed, Export) else "listener"


def table_of(feed: Feed) -> str:
    return f"{'exports' if isinstance(feed, Export) else 'listeners'}.{feed.name}"
