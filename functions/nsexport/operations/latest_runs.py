"""The latest run that has each key, in a temporary database, as the keys may be many millions."""

import sqlite3
from collections.abc import Iterable, Sequence

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -131072;
CREATE TABLE latest (key TEXT PRIMARY KEY, run INTEGER) WITHOUT ROWID;
"""
# The oldest SQLite that Python runs on takes 999 parameters.
KEYS_AT_ONCE = 900


class LatestRuns:
    """Runs are numbered, and noted, oldest first."""

    def __init__(self) -> None:
        # With no name, it spills to a file that is gone when the process is.
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def note(self, run: int, keys: Iterable[str]) -> None:
        self._db.executemany(f"INSERT OR REPLACE INTO latest VALUES (?, {run:d})", zip(keys))

    def superseded(self, run: int, keys: Sequence[str]) -> set[str]:
        query = f"SELECT key FROM latest WHERE run > ? AND key IN ({','.join('?' * len(keys))})"
        return {key for (key,) in self._db.execute(query, (run, *keys))}

    def close(self) -> None:
        self._db.close()
