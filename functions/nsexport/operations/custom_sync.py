"""Writes a `[syncs.NAME]` table that can be appended to a configuration file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from nsexport.config import Config
from nsexport.config.feeds import feeds_of
from nsexport.config.sync import MOST_TABLES
from nsexport.model.catalog import table_name, table_names

_LONGEST_NAME = 48


def sync_block(tables: Iterable[str], configs: Sequence[Config]) -> tuple[str | None, list[str]]:
    """Returns the text, if any table is left for it, and warnings. The tables must be plain identifiers.

    Every environment inherits the block, so `configs` holds them all, after the one in use.
    """
    synced = {table for sync in configs[0].syncs.values() for table in (*sync.exports.values(), *sync.exclude)}
    wanted = [table for table in tables if table not in synced]
    # Two names collide if their folders or their Glue tables would.
    taken = {table for config in configs for name in (*feeds_of(config), *config.syncs) for table in table_names(name)}
    prefix = next(one for one in _prefixes() if taken.isdisjoint(table_name(one + table) for table in wanted))
    fitting = [table for table in wanted if len(prefix + table) <= _LONGEST_NAME]
    warnings = [
        f"{table!r} is too long for an export's name, so it is in no sync. Give it an [exports.NAME] table."
        for table in wanted
        if table not in fitting
    ]
    names = (name for name in _numbered("custom") if name not in taken)
    parts = [fitting[start : start + MOST_TABLES] for start in range(0, len(fitting), MOST_TABLES)]
    return "\n\n".join(_block(next(names), prefix, part) for part in parts) or None, warnings


def _prefixes() -> Iterator[str]:
    yield ""
    yield from (f"{name}_" for name in _numbered("ns"))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}{number}" for number in count(2))


def _block(name: str, prefix: str, tables: Sequence[str]) -> str:
    lines = [f"[syncs.{name}]", 'schedule = "rate(1 hour)"', *([f'prefix = "{prefix}"'] if prefix else [])]
    return "\n".join([*lines, "tables = [", *(f'  "{table}",' for table in tables), "]"])
