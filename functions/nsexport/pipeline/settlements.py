"""The record of which problems were settled, by whom and when. Each entry expires after its export's `keep`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from nsexport.config.feeds import feeds_of
from nsexport.model.ports import Item
from nsexport.model.problems import Problem, gist_of
from nsexport.model.stored import Part, Stored
from nsexport.pipeline.runtime import Runtime

# An entry lists up to this many records, and has to fit one table item.
MOST_IN_AN_ENTRY = 50
_PARTITION = "settled"
_LONGEST_TEXT = 1000


class Settler(NamedTuple):
    # A problem is "retried" once that has worked. A failed run is "restarted", and may fail again.
    how: Literal["resolved", "retried", "restarted"]
    by: str | None


class SettledRecord(Part):
    record_type: str | None
    record_id: str
    link: str | None


class Settlement(Stored):
    key: str
    at: datetime
    expires_at: datetime
    export: str
    kind: str
    cause: str
    how: str
    by: str | None
    count: int
    records: list[SettledRecord]


def note_settled_problems(runtime: Runtime, export: str, problems: Sequence[Problem], settler: Settler) -> None:
    by_cause: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        by_cause.setdefault((problem.kind, gist_of(problem.cause)), []).append(problem)
    for alike in by_cause.values():
        records = [
            SettledRecord(
                record_type=one.record_type,
                record_id=one.record_id[:_LONGEST_TEXT],
                link=one.link if one.link and len(one.link) <= _LONGEST_TEXT else None,
            )
            for one in alike
            if one.record_id
        ]
        note_settled(runtime, export, alike[0].kind, alike[0].cause, settler, len(alike), records)


def note_settled(
    runtime: Runtime,
    export: str,
    kind: str,
    cause: str,
    settler: Settler,
    count: int = 1,
    records: Sequence[SettledRecord] = (),
) -> None:
    now, version = runtime.clock.now(), runtime.new_id()
    entry = Settlement(
        key=f"{now.astimezone(UTC):%Y%m%dT%H%M%S%f}-{version}",
        at=now,
        expires_at=now + feeds_of(runtime.config).get(export, runtime.config).jobs.keep,
        export=export,
        kind=kind,
        cause=cause[:_LONGEST_TEXT],
        count=count,
        records=list(records),
        **settler._asdict(),
    )
    runtime.table.put(Item(_PARTITION, entry.key, version, entry.as_json(), entry.expires_at), replacing=None)


def newest_settlements(runtime: Runtime, before: str | None = None) -> Iterator[Settlement]:
    entries = runtime.items(_PARTITION, Settlement).scan(after=before, descending=True)
    return (entry for entry in entries if entry.expires_at > runtime.clock.now())
