"""`to = ["events"]`. An event that the bus refuses waits for another pass, while the others go on."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby, islice
from typing import NamedTuple

from nsexport.destinations.events.log import keep_sent
from nsexport.destinations.events.sending import try_events
from nsexport.destinations.events.staging import Content, Line, StagesEvents
from nsexport.model.errors import ThrottledError, TransientError
from nsexport.model.events import Event
from nsexport.model.source import Snooze
from nsexport.model.stored import Part
from nsexport.pipeline.plans import Commit
from nsexport.pipeline.problems import note_problems, store_problem
from nsexport.pipeline.runtime import Step

# A worker's death sends at most this many events again.
_EVENTS_PER_CHECKPOINT = 500
# Waiting events are listed in the job's table item.
_MOST_WAITING = 1000
_LONGEST_WAIT_SECONDS = 300


class _Place(NamedTuple):
    file: int
    line: int
    tries: int = 0


class _Cursor(Part):
    next: _Place = _Place(0, 0)
    waiting: list[_Place] = []


class Events(StagesEvents):
    announces_runs = True

    def deliver(self, step: Step, commit: Commit) -> None:
        if (content := Content.model_validate(commit.prepared[self.name])).files:
            _Pass(step, content).run()
            note_problems(step)


class _Pass:
    def __init__(self, step: Step, content: Content) -> None:
        self._step, self._content, self._cursor = step, content, _Cursor.model_validate(step.cursor or {})
        self._throttled = False

    def run(self) -> None:
        cursor = self._cursor
        if cursor.waiting:
            self._save(cursor.next, self._send(list(self._waiting_events())))
        unsent = self._unsent_events()
        while len(cursor.waiting) < _MOST_WAITING and (chunk := list(islice(unsent, _EVENTS_PER_CHECKPOINT))):
            last = chunk[-1][0]
            waiting = cursor.waiting + self._send(chunk)
            self._log_sent_files(before=last.file)
            self._save(_Place(last.file, last.line + 1), waiting)
            if not self._step.may_continue():
                raise Snooze
        if len(cursor.waiting) < _MOST_WAITING:
            self._log_sent_files(before=len(self._content.files))
        if self._throttled:
            raise ThrottledError("EventBridge is throttling. If that lasts, ask AWS for a higher PutEvents quota.")
        if cursor.waiting:
            tries = min(place.tries for place in cursor.waiting)
            raise Snooze(wait=timedelta(seconds=min(2**tries, _LONGEST_WAIT_SECONDS)))

    def _log_sent_files(self, *, before: int) -> None:
        for file in range(self._cursor.next.file, before):
            keep_sent(self._step, self._content, file)

    def _unsent_events(self) -> Iterator[tuple[_Place, Line]]:
        start = self._cursor.next
        for file in range(start.file, len(self._content.files)):
            yield from (
                (_Place(file, number), line)
                for number, line in islice(self._read(file), start.line if file == start.file else 0, None)
            )

    def _waiting_events(self) -> Iterator[tuple[_Place, Line]]:
        for file, places in groupby(self._cursor.waiting, lambda place: place.file):
            by_line = {place.line: place for place in places}
            yield from ((by_line[number], line) for number, line in self._read(file) if number in by_line)

    def _read(self, file: int) -> Iterator[tuple[int, Line]]:
        # The file is fetched whole, as a download would time out while it waited for the bus.
        return enumerate(map(Line.parse, self._content.files[file].lines(self._step.runtime.blobs)))

    def _send(self, lines: Sequence[tuple[_Place, Line]]) -> list[_Place]:
        """Returns the places of the events that are owed another try."""
        runtime, run = self._step.runtime, self._step.run
        events = [Event(run.export, run.id, line.type, line.detail) for _, line in lines]
        tried = try_events(runtime, events, [place.tries for place, _ in lines], run.policy.max_tries)
        # A run that fails keeps its events, and one retry sends them all. A million problems would take far longer.
        codes = [one.code for one in tried if one.tries == 1 and one.outcome in ("refused", "given up")]
        if len(codes) == _EVENTS_PER_CHECKPOINT:
            raise TransientError(
                f"The event bus refused {len(codes)} events in a row ({', '.join(sorted(set(codes)))}). "
                "They are kept. Check the bus's policy and key."
            )
        waiting = []
        for (place, line), one in zip(lines, tried, strict=True):
            self._throttled |= one.outcome == "throttled"
            if one.outcome == "given up":
                data = line.detail if self._content.keep_retry_data else None
                store_problem(runtime, run, line.problem(one.cause), data)
            elif one.outcome != "sent":
                waiting.append(place._replace(tries=one.tries))
        return waiting

    def _save(self, next_: _Place, waiting: list[_Place]) -> None:
        # A checkpoint counts as progress, so a pass that was throttled throughout must not make one.
        if (next_, waiting) != (self._cursor.next, self._cursor.waiting):
            self._cursor.next, self._cursor.waiting = next_, waiting
            self._step.checkpoint(self._cursor.model_dump(mode="json"))
