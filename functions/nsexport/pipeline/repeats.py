"""Readers take all rows of a key's latest run for current, so a run may publish only one insert of each key."""

import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from nsexport.config import Feed
from nsexport.jobs.pacing import paced
from nsexport.model.fingerprint import fingerprint
from nsexport.model.json_text import fields_as_written
from nsexport.model.problems import REPEATED, Problem
from nsexport.model.records import Record
from nsexport.model.stored import Part
from nsexport.pipeline.problems import store_problem
from nsexport.pipeline.protocols import destinations
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.slices import Slice, SliceWriter
from nsexport.pipeline.staged import Staged

_TOPIC = "repeats"
_BUCKETS = 256
_CAUSE = (
    "This run inserted another row with the same `key` and other values, and published the later of the two. "
    "Insert each key once, add a column to `key`, or name a `date_field` that tells the newer version."
)
# Of one key's inserts, the last of those with the latest timestamp counts. Another is in doubt if it differs from
# that one, and no timestamp shows it to be the older.
_RANKED = "SELECT * FROM inserts ORDER BY key, at DESC, rowid DESC"
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE inserts (key, at, content, slice, place);
CREATE TABLE overtaken (slice, place, is_in_doubt);
"""


class _Progress(Part):
    restaged: dict[int, Slice] = {}
    problems: int = 0


def staged_inserts(records: Sequence[Record], feed: Feed, *, without_deletions: bool) -> bytes:
    """Returns one line for some inserts. Each has its key, timestamp and hash, its event's facts, and its rows."""
    inserts: list[list[Any]] = []
    for record in records:
        if not record.part:
            # A link may name a column as it was read.
            read_as = orjson.dumps(record.as_read).decode() if feed.link else None
            event = (record.change, record.has_new_timestamp, read_as)
            inserts.append([record.key, record.timestamp, fingerprint(record.as_read), event])
        if not (without_deletions and record.is_deletion):
            inserts[-1].append(orjson.dumps(record.row).decode())
    return orjson.dumps(inserts)


def leave_out_repeats(step: Step, staged: Staged) -> None:
    """An insert that may be another record, and no older version, becomes a problem."""
    if not (suspects := _repeated_hashes(step, staged.slices)):
        return
    progress = _Progress.model_validate(step.recall(_TOPIC) or {})
    # With no name, the database spills to a file that is gone when it is closed.
    with closing(sqlite3.connect("")) as db:
        db.executescript(_SCHEMA)
        db.executemany("INSERT INTO inserts VALUES (?, ?, ?, ?, ?)", _placed(step, staged.slices, suspects))
        db.executemany("INSERT INTO overtaken VALUES (?, ?, ?)", _overtaken(db.execute(_RANKED)))
        db.execute("CREATE INDEX by_slice ON overtaken (slice)")
        left = sorted({one for (one,) in db.execute("SELECT DISTINCT slice FROM overtaken")} - progress.restaged.keys())
        for number in paced(step, _TOPIC, left, lambda: progress.model_dump(mode="json")):
            doubts = dict(db.execute("SELECT place, is_in_doubt FROM overtaken WHERE slice = ?", (number,)))
            progress.restaged[number] = _restage(step, staged, number, doubts, progress)
    for number, slice_ in progress.restaged.items():
        staged.slices[number] = slice_
    if progress.problems:
        staged.rejected += progress.problems
        step.note_rejected(progress.problems)


def _batches(step: Step, slices: Sequence[Slice]) -> Iterator[Iterator[list[Any]]]:
    files = step.runtime.read_each(slices, lambda one: one.inserts.lines(step.runtime.blobs) if one.inserts else ())
    return (map(orjson.loads, lines) for lines in files)


def _repeated_hashes(step: Step, slices: Sequence[Slice]) -> set[int]:
    """Takes eight bytes of memory for each insert, and no disk."""
    buckets = [array("q") for _ in range(_BUCKETS)]
    for batches in _batches(step, [slice_ for slice_ in slices if slice_.inserts]):
        for hashed in (hash(insert[0]) for batch in batches for insert in batch):
            buckets[hashed % _BUCKETS].append(hashed)
    return {hashed for bucket in buckets for hashed, count in Counter(bucket).items() if count > 1}


def _placed(step: Step, slices: Sequence[Slice], suspects: set[int]) -> Iterator[tuple[str | int, ...]]:
    for number, batches in enumerate(_batches(step, slices)):
        inserts = enumerate(insert for batch in batches for insert in batch)
        yield from ((*insert[:3], number, place) for place, insert in inserts if hash(insert[0]) in suspects)


def _overtaken(ranked: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, int, bool]]:
    for _, inserts in groupby(ranked, itemgetter(0)):
        (_, latest, counting, *_), *others = inserts
        yield from ((one, place, content != counting and at in ("", latest)) for _, at, content, one, place in others)


def _restage(step: Step, staged: Staged, number: int, overtaken: dict[int, bool], progress: _Progress) -> Slice:
    """Has the destinations write the slice again, without the inserts at these places."""
    feed, slice_, place = staged.schema.feed, staged.slices[number].model_copy(), -1
    writers = {one.name: one.writer(step, staged.schema) for one in destinations(step.runtime, staged.plan.settings)}
    with closing(SliceWriter(writers)) as writer:
        for batch in next(_batches(step, [slice_])):
            records: list[Record] = []
            for key, _, _, event, *rows in batch:
                if (place := place + 1) not in overtaken:
                    records += _records(step, rows, *event)
                elif rows:
                    slice_.rows -= len(rows)
                    slice_.surplus -= len(rows) - (not overtaken[place])
                    # One more than the limit fails the run, so no more need be stored.
                    if overtaken[place] and progress.problems <= feed.most_rejected:
                        progress.problems += 1
                        id_ = f"{step.run.number}-0-{progress.problems:05}"
                        problem = Problem(id=id_, subject=REPEATED, cause=_CAUSE, record_id=key, key=key)
                        store_problem(
                            step.runtime, step.run, problem, rows[0].encode() if feed.keep_retry_data else None
                        )
            if records:
                for part in writers.values():
                    part.add(records)
        writer.checkpoint()
        slice_.parts = writer.store(step.runtime.blobs, step.work_key(f"unique-{number:06}")).parts
    return slice_


def _records(step: Step, rows: Sequence[str], change: Any, is_new: bool, read_as: str | None) -> Iterator[Record]:
    for part, text in enumerate(rows):
        record = Record(_row_of(text) | {"_run": step.run.id}, change, part=part, has_new_timestamp=is_new)
        record.read_as = None if read_as is None else _row_of(read_as)
        yield record


def _row_of(text: str) -> dict[str, Any]:
    """A nested value stays text, so that none of its numbers passes through a float."""
    return fields_as_written(text.encode())
