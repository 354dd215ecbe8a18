"""An earlier name has one heir, and is in use by nothing else."""

from collections.abc import Collection, Iterable, Iterator

from nsexport.config.export import Export
from nsexport.config.faults import Fault
from nsexport.config.feed import Feed


def renaming_faults(feeds: Collection[Feed], syncs: Iterable[str]) -> Iterator[Fault]:
    in_use, heirs = {*syncs, *(feed.name for feed in feeds)}, dict[str, str]()
    for feed in feeds:
        for name in feed.renamed_from:
            if name in in_use:
                message = f"{name!r} is still a name in this file. Give the earlier name, and remove its table."
            elif name.lower() == feed.name.lower():
                message = f"{name!r} differs only in case, so the two could share a folder. Choose another new name."
            elif (heir := heirs.setdefault(name, feed.name)) != feed.name:
                message = f"{heir!r} is renamed from {name!r} too, and only one can carry on. Remove the key from one."
            else:
                continue
            yield Fault((*place_of(feed), "renamed_from"), message)


def place_of(feed: Feed) -> tuple[str, ...]:
    """Returns the table of the file that takes this feed's own keys."""
    if not isinstance(feed, Export):
        return ("listeners", feed.name)
    return ("syncs", feed.sync, "overrides", feed.record or "") if feed.sync else ("exports", feed.name)
