"""Export-once. From its commit until its box is ticked, a record is listed in the export's position, and not read."""

from collections.abc import Iterable
from functools import lru_cache

from nsexport.config import Export
from nsexport.engine.definitions import lineage_of
from nsexport.engine.state import Position
from nsexport.model import documents
from nsexport.model.errors import NsexportError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.ports import Blobs
from nsexport.model.rows import EVENT, Row
from nsexport.model.ticks import Tick, Ticks

_RECORDS_PER_JOB = 50


def load_ticks(blobs: Blobs, keys: Iterable[str]) -> list[Tick]:
    return [tick for key in keys for tick in documents.load(blobs, key, Ticks).ticks]


# Every partition of a run needs the same blobs, which never change.
@lru_cache(maxsize=1)
def ids_to_skip(blobs: Blobs, keys: tuple[str, ...], field: str) -> frozenset[int]:
    return frozenset(tick.record_id for tick in load_ticks(blobs, keys) if tick.field == field)


def ticks_for(export: Export, field: str, published: Iterable[Row]) -> list[Tick]:
    ticks: dict[Tick, None] = {}
    for row in published:
        read = row.get(EVENT, {}).get("read_as", row)
        record_type = read["recordtype"] if export.record == "transaction" else export.record or read["record_type"]
        ticks[Tick(record_type, int(read["id"]), field)] = None
    return list(ticks)


def tick_jobs_for(records: int, concurrency: int) -> int:
    return min(concurrency, records // _RECORDS_PER_JOB + 1)


def ticked_lineage(export: Export, revision: str | None) -> str:
    return fingerprint({"lineage": lineage_of(export), "revision": revision})


def check_first_run(export: Export, revision: str | None, position: Position, records: int) -> None:
    if position.ticked_lineage != ticked_lineage(export, revision) and records > export.max_records:
        raise NsexportError(
            f"This first run would export and tick {records:,} records, and max_records is {export.max_records:,}. "
            "Nothing was sent. If that is intended, raise `max_records`. If not, narrow the source."
        )
