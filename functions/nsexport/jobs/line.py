"""The one item that says who holds a slot and who waits for one. Nothing here has a side effect beyond it."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from nsexport.jobs.leases import Lease
from nsexport.model.ports import Process
from nsexport.model.stored import Stored

# A waiter that is awake and does not ask within this time loses its place.
PLACE_KEPT_FOR = timedelta(seconds=10)


class Claim(Lease):
    export: str
    since: datetime
    is_background: bool = False


class Waiter(NamedTuple):
    """Hundreds share the item, and DynamoDB bills each write by its size, so it is stored without field names."""

    export: str
    # One that is no job has no run. It keeps asking by itself, under its token.
    run: str
    job: str
    is_background: bool
    process: str
    # None means that it sleeps, and has no message until it is woken.
    awake_until: datetime | None = None
    # This write woke it. Only the message that names the write may give its place up.
    woken_by: str | None = None

    def is_same(self, other: "Waiter") -> bool:
        return self[:3] == other[:3]


class Board(Stored):
    held: list[Claim] = []
    # They stand in the order of their coming.
    line: list[Waiter] = []

    def holdings(self) -> Counter[str]:
        return Counter(claim.export for claim in self.held)

    def drop_lapsed(self, now: datetime, judge: Process) -> None:
        self.held = [claim for claim in self.held if not claim.is_over(now, judge)]
        gone = set(filter(judge.is_gone, {one.process for one in self.line}))
        self.line = [
            one for one in self.line if one.process not in gone and (one.awake_until is None or now < one.awake_until)
        ]

    def first_in_line(self, limit: int) -> list[int]:
        """Returns the places of those who get the slots that are free under the limit."""
        holdings, ranks = self.holdings(), []
        for place, one in enumerate(self.line):
            ranks.append((one.is_background, holdings[one.export], place))
            holdings[one.export] += 1
        return [place for *_, place in sorted(ranks)[: max(limit - len(self.held), 0)]]

    def join(self, waiter: Waiter) -> int:
        """Returns its place, which is the one that it has if it is in line already."""
        place = next((place for place, one in enumerate(self.line) if one.is_same(waiter)), len(self.line))
        if place == len(self.line):
            self.line.append(waiter)
        self.line[place] = self.line[place]._replace(is_background=waiter.is_background)
        return place

    def wake(self, limit: int, now: datetime, write: str) -> list[Waiter]:
        """Returns all whom this write has woken, so it gives the same after a lost reply."""
        for place in self.first_in_line(limit):
            if self.line[place].awake_until is None:
                self.line[place] = self.line[place]._replace(awake_until=now + PLACE_KEPT_FOR, woken_by=write)
        return [one for one in self.line if one.woken_by == write]
