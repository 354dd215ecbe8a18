"""What published runs add up to. `cat`, `verify` and `retry` all ask here."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from nsexport.destinations.files.published import read_keys, read_lines
from nsexport.model.json_text import outer_fields
from nsexport.model.manifest import Manifest
from nsexport.model.ports import Blobs
from nsexport.model.rows import Row

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -131072;
CREATE TABLE latest (key TEXT PRIMARY KEY, run INTEGER) WITHOUT ROWID;
"""
# The oldest SQLite that Python runs on takes 999 parameters.
_KEYS_AT_ONCE = 900


class Version(NamedTuple):
    run: str
    line: bytes
    row: Row
    # A full load rejected the key's row, and repeated this earlier one.
    is_kept: bool


def current_state(blobs: Blobs, manifests: Sequence[Manifest], *, with_deletions: bool = False) -> Iterator[Version]:
    """Returns each key's rows from the latest run that has it. `manifests` come oldest first."""
    # With no name, the database spills to a file that is gone when it is closed.
    with closing(sqlite3.connect("")) as db:
        db.executescript(_SCHEMA)
        # The first run's keys need not be held: it counts wherever no later run does.
        for number, manifest in enumerate(manifests[1:], 1):
            db.executemany(f"INSERT OR REPLACE INTO latest VALUES (?, {number:d})", zip(read_keys(blobs, manifest)))
        last_with_rows = max((number for number, manifest in enumerate(manifests) if manifest.rows), default=0)
        for number, manifest in enumerate(manifests):
            lines = enumerate(read_lines(blobs, manifest), manifest.kept - manifest.rows)
            rows = (Version(manifest.run, line, outer_fields(line), place >= 0) for place, line in lines)
            rows = (one for one in rows if with_deletions or one.row["_op"] != "delete")
            while batch := list(islice(rows, _KEYS_AT_ONCE)):
                query = f"SELECT key FROM latest WHERE run > {number:d} AND key IN ({','.join('?' * len(batch))})"
                replaced = set(db.execute(query, [one.row["_key"] for one in batch]) if number < last_with_rows else ())
                yield from (one for one in batch if (one.row["_key"],) not in replaced)
