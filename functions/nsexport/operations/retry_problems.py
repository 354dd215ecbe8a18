"""What it takes to try each problem again. Nothing here can put an older version of a row over a newer one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from nsexport.config import Export, Feed
from nsexport.config.feeds import feed_named
from nsexport.destinations.events.sending import try_events
from nsexport.destinations.events.staging import Line
from nsexport.destinations.files.current import current_state
from nsexport.destinations.files.history import newest_first
from nsexport.destinations.http.outbox import Outbox
from nsexport.destinations.table.destination import State
from nsexport.jobs.state import Run
from nsexport.keyindex.entries import index_key
from nsexport.model import documents
from nsexport.model.errors import NsexportError
from nsexport.model.events import Event
from nsexport.model.fingerprint import fingerprint
from nsexport.model.problems import REPEATED, Problem
from nsexport.model.request import Repair, Replay
from nsexport.model.rows import ADDED_FIELDS, ADDED_TO_SAVES
from nsexport.model.source import SchemaCache
from nsexport.operations.current_state import current_state_of, table_version
from nsexport.operations.deliver_saves import sweep_inbox
from nsexport.operations.start_run import ready_by_hand, retry_run, start_by_hand
from nsexport.operations.status import find_run
from nsexport.pipeline.problems import data_of, key_of, newest_problems, resolve_problems
from nsexport.pipeline.requests import start_repair
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.settlements import Settler, note_settled
from nsexport.sources.inbox import Message
from nsexport.sources.lines import follows_transactions
from nsexport.sources.saves import inbox_of
from nsexport.usercode.values import row_to_replay

_NO_WAY = "Its data was not kept, and its record cannot be read again by itself."


@dataclass
class Retrial:
    """What one `retry` of problems has done, and which runs it still needs."""

    by: str
    # These are done: events that the bus took, saves put back in the inbox, and rows that a newer version replaced.
    resent: int = 0
    requeued: int = 0
    outdated: int = 0
    # The events of these problems are back in the outbox.
    posted: list[str] = field(default_factory=list)
    # The outbox already held the events of these problems. This is None until the outbox has been read.
    in_outbox: set[str | None] | None = None
    repair: Repair = field(default_factory=Repair)
    needs_plain_run: bool = False
    # This says why each problem stays open, by its id.
    left: dict[str, str] = field(default_factory=dict)


def retry_unfinished(runtime: Runtime, run: Run, by: str) -> Run:
    started = retry_run(runtime, run.export)
    if run.status == "failed":
        note_settled(runtime, run.export, "run", run.error or "", Settler("restarted", by))
    return started


def retry_problems(runtime: Runtime, feed: Feed, problems: Sequence[Problem], by: str) -> Retrial:
    retrial, to_replay = Retrial(by, repair=Repair(by=by)), []
    is_read_by_every_run = isinstance(feed, Export) and _is_read_by_every_run(runtime, feed)
    for problem in problems:
        needs_data = problem.kind == "event" or not isinstance(feed, Export) or feed.loader
        data = data_of(runtime, problem) if needs_data else None
        if problem.kind == "event" and data:
            (_post_again if problem.destination else _resend)(runtime, problem, data, retrial)
        elif not isinstance(feed, Export):
            _requeue(runtime, problem, data, retrial)
        elif problem.kind == "tick" or (problem.kind == "row" and is_read_by_every_run):
            retrial.needs_plain_run = True
        elif problem.subject == REPEATED:
            retrial.left[problem.id] = "Its run published another row of that key. Correct the source, and resolve it."
        elif feed.loader and problem.kind == "row" and data:
            to_replay.append((problem, data))
        elif problem.kind == "row" and _lacks_key(runtime, feed):
            retrial.left[problem.id] = (
                f"It has no key to ask for it by. `nsexport run {feed.name} --full` reads it again."
            )
        elif _lacks_key(runtime, feed) or not _read_again(feed, problem, retrial.repair):
            retrial.left[problem.id] = _NO_WAY
    if isinstance(feed, Export) and to_replay:
        _replay(runtime, feed, to_replay, retrial)
    return retrial


def runs_for(runtime: Runtime, name: str, retrial: Retrial) -> Iterator[Run]:
    """Starts each run that the retrial needs, as it is asked for."""
    if retrial.requeued:
        sweep_inbox(runtime, runtime.config.listener(name))
        if started := runtime.state_of(name).run:
            yield started
    if retrial.repair.problems:
        run, is_ours = start_repair(runtime, ready_by_hand(runtime, name), retrial.repair)
        if not is_ours:
            # It could publish a newer version of a row than the one that was stored.
            raise NsexportError(f"exports.{name}: run {run.id} is unfinished. Retry the problems when it has ended.")
        yield run
    if retrial.needs_plain_run:
        yield start_by_hand(runtime, name)


def _is_read_by_every_run(runtime: Runtime, export: Export) -> bool:
    """Tells whether a plain run is the way to read a row again, as where no key can ask for it."""
    if export.mode != "all" or not (export.record or export.query):
        return export.mode != "delta"
    return _lacks_key(runtime, export)


def _lacks_key(runtime: Runtime, export: Export) -> bool:
    cache = runtime.state_of(export.name).bookmark.schema_cache if export.record or export.query else None
    return cache is not None and documents.load(runtime.blobs, cache, SchemaCache).notes.get("key") == []


def _resend(runtime: Runtime, problem: Problem, detail: bytes, retrial: Retrial) -> None:
    """Keeps the event's first id and `changed_at`, so that a receiver can tell that it is not the newest."""
    [tried] = try_events(runtime, [Event(problem.export, problem.run, problem.subject, detail)], [0], 1)
    if tried.outcome != "sent":
        retrial.left[problem.id] = f"The event bus refused it again ({tried.code})."
    else:
        resolve_problems(runtime, problem.export, [key_of(problem)], Settler("retried", retrial.by))
        retrial.resent += 1


def _post_again(runtime: Runtime, problem: Problem, detail: bytes, retrial: Retrial) -> None:
    """The problem stays open until the target has taken the event."""
    if not feed_named(runtime.config, problem.export).http:
        retrial.left[problem.id] = "There is no `http` to post it to any more. Put that back, or resolve the problem."
        return
    outbox = Outbox(runtime, problem.export)
    if retrial.in_outbox is None:
        retrial.in_outbox = {parcel.retries for parcel in outbox.parcels()}
    if key_of(problem) not in retrial.in_outbox:
        parcel = outbox.parcel_of(problem.run, Line(detail, problem.parent), keep_retry_data=True)
        outbox.save(parcel.model_copy(update={"resent_by": retrial.by, "retries": key_of(problem)}))
    retrial.posted.append(key_of(problem))


def _requeue(runtime: Runtime, problem: Problem, data: bytes | None, retrial: Retrial) -> None:
    row = orjson.loads(data) if data and problem.kind == "row" else None
    if not isinstance(row, dict):
        retrial.left[problem.id] = _NO_WAY
        return
    save = {
        "account": runtime.config.netsuite.account,
        "record_id": row["_key"],
        **{name: row[f"_{name}"] for name in ("record_type", "type", "context", "changed_at", "truncated")},
        "data": {name: value for name, value in row.items() if name not in ADDED_TO_SAVES},
    }
    # The save needs a new id, since the inbox would drop its first one as a repeat.
    id_ = fingerprint({"id": row["_id"], "problem": key_of(problem)})
    message = Message(id=id_, received_at=runtime.clock.now(), changed_at=row["_changed_at"])
    inbox_of(runtime, problem.export).add(message, orjson.dumps(save))
    resolve_problems(runtime, problem.export, [key_of(problem)], Settler("retried", retrial.by))
    retrial.requeued += 1


def _read_again(export: Export, problem: Problem, repair: Repair) -> bool:
    """NetSuite's present version is never older than a stored one, so stored data is not used."""
    key = problem.record_id if export.saved_search else problem.key or (None if export.key else problem.record_id)
    if export.loader or export.mode not in ("all", "delta") or key is None:
        return False
    if export.saved_search and (export.mode == "all" or not key.removeprefix("-").isdecimal()):
        return False
    if follows_transactions(export):
        if problem.parent is None:
            return False
        if problem.parent not in repair.parents:
            repair.parents.append(problem.parent)
    elif key not in repair.gone and key not in repair.fetch:
        (repair.gone if problem.subject == "record.deleted" else repair.fetch).append(key)
    row_key = problem.key or key
    repair.problems[key_of(problem)] = None if follows_transactions(export) else row_key
    # A child row that is read again unchanged gets no event, unless one is owed.
    change = "created" if problem.subject == "record.created" else problem.change
    if change == "created" or (change and problem.parent is not None and problem.kind == "event"):
        repair.events[index_key(row_key, problem.parent)] = change
    return True


def _replay(runtime: Runtime, export: Export, rejected: list[tuple[Problem, bytes]], retrial: Retrial) -> None:
    keys, table = {problem.key for problem, _ in rejected}, table_version(runtime, export)
    published = _last_runs(runtime, export, keys, since=rejected[0][0].run) if export.key else {}
    # A table keeps no trace of a deleted key, where files have its deletion.
    last_deletion = State.of(runtime, export.name).last_deletion if table and "files" not in export.to else ""
    # All of one run's inserts of a key are replayed, and the commit chooses among them as it would have then.
    newest_rejected = {one.key: one.run for one in reversed(list(newest_problems(runtime, export.name)))}
    latest = runtime.state_of(export.name).run
    by_job: dict[tuple[str, str], Replay] = {}
    for problem, data in rejected:
        last_run, is_kept = published.get(problem.key, ("", False))
        last_run = "" if is_kept and last_run == problem.run else last_run
        if export.key and problem.key and (last_run > problem.run or newest_rejected[problem.key] > problem.run):
            resolve_problems(runtime, export.name, [key_of(problem)], Settler("retried", retrial.by))
            retrial.outdated += 1
        elif last_run == problem.run:
            retrial.left[problem.id] = "Its run also published that key, and which is newer cannot be told."
        elif export.key and not last_run and last_deletion >= problem.run:
            retrial.left[problem.id] = "Without files, nothing tells whether a later run deleted that key."
        elif export.key and not (table or "files" in export.to) and (latest is None or latest.id != problem.run):
            retrial.left[problem.id] = "Without files, nothing tells whether a later run sent a newer version."
        else:
            job = runtime.job(find_run(runtime, export.name, problem.run), problem.job or "")
            replay = by_job.setdefault((problem.run, job.id), Replay(partition_info=job.partition_info))
            replay.rows.append(_as_inserted(row_to_replay(data)))
            retrial.repair.problems[key_of(problem)] = None
    retrial.repair.replays = list(by_job.values())


def _last_runs(runtime: Runtime, export: Export, keys: set[str | None], since: str) -> dict[Any, tuple[str, bool]]:
    """Returns the run that last published each key, and whether it only repeated an earlier version."""
    if "files" not in export.to:
        rows = current_state_of(runtime, export).rows()
        return {row["_key"]: (row["_run"], False) for row in rows if row["_key"] in keys}
    later = [*newest_first(runtime, export.name, since=since)][::-1]
    versions = current_state(runtime.blobs, later, with_deletions=True)
    return {one.row["_key"]: (one.run, one.is_kept) for one in versions if one.row["_key"] in keys}


def _as_inserted(row: object) -> object:
    return {name: value for name, value in row.items() if name not in ADDED_FIELDS} if isinstance(row, dict) else row
