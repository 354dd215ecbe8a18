"""The account's users. Each save writes a marker that no other has, so a published row names its version."""

import itertools
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.fault_simulation.feeds import MARKER_COLUMNS, OVERLAP, SURNAMES

PRIVATE = "Private"
# The role may lose sight of this subsidiary.
BRANCH = 2
QUIET_CHANGES = ("late creation", "late edit", "drift", "unlogged deletion")
# For each table, its first rows and its share of the changes.
_TABLES = {
    "customer": (14, 4),
    "vendor": (4, 1),
    "employee": (10, 1),
    "contact": (40, 0),
    "transaction": (7, 3),
    "department": (9, 2),
    "accounttype": (8, 1),
}
# NetSuite numbers these from one sequence.
_ENTITIES = ("customer", "vendor", "employee", "contact")
_IN_SUBSIDIARIES = ("customer", "employee", "transaction")
_WITH_QUIET_CHANGES = ("customer", "transaction", "department")


class Version(NamedTuple):
    visible_at: datetime
    # None once it is deleted.
    marker: str | None
    # None for a deletion, and for a line.
    timestamp: datetime | None
    # No poll is bound to see it: it is a late commit, an unlogged deletion or a change that moved no timestamp.
    is_quiet: bool


class Account:
    def __init__(self, sim, random, trace, tables):
        self._sim, self._data, self._random, self._trace, self._tables = sim, sim.data, random, trace, tables
        self._saves, self._timestamps, self._lines = itertools.count(1), {}, defaultdict(list)
        # By table and id, oldest first. It is the truth against which the exports are judged.
        self.history = defaultdict(lambda: defaultdict(list))
        # By table, the ids of the branch's records.
        self.of_branch = defaultdict(set)
        self.on_order_saved = lambda id, marker: None

    def fill(self):
        self._data.add_custom_field("vendor", "custentity_exported", "Check Box")
        self._sim.searches.add("customsearch_orders", type="salesorder", columns=["internalid", "memo"])
        self._data.insert_many("subsidiary", [{"id": 1, "name": "Head office"}, {"id": BRANCH, "name": "Branch"}])
        for table in self._tables:
            for _ in range(_TABLES[table][0]):
                self._create(table)

    def change_something(self):
        [table] = self._random.choices(self._tables, [_TABLES[table][1] for table in self._tables])
        live, roll = self.live(table), self._random.random()
        if roll < 0.2 or table == "vendor":
            self._create(table)
        elif roll < 0.35 and len(live) > 6:
            self._delete(table, self._random.choice(list(live)))
        else:
            # A save may become visible some time after its timestamp.
            lag = self._random.choice((0, self._random.uniform(0, OVERLAP - 5)))
            self._edit(table, self._random.choice(list(live)), lag)

    def change_something_quietly(self, kind):
        if not (tables := [table for table in self._tables if table in _WITH_QUIET_CHANGES]):
            return
        table, lag = self._random.choice(tables), self._random.uniform(2, 6) * OVERLAP
        id = self._random.choice(live := list(self.live(table)))
        self._trace.fault("quiet change", kind)
        if kind == "unlogged deletion" and len(live) > 6:
            self._delete(table, id, is_quiet=True)
        elif kind == "late creation":
            self._create(table, lag, is_quiet=True)
        else:
            self._edit(table, id, None if kind == "drift" else lag, is_quiet=True)

    def edit_one_of_each(self, lag):
        for table in self._tables:
            if table in _WITH_QUIET_CHANGES:
                self._edit(table, self._random.choice(list(self.live(table))), lag)

    def edit_all(self):
        for table in self._tables:
            if table in _WITH_QUIET_CHANGES:
                for id in self.live(table):
                    self._edit(table, id, 0)

    def create_one_of_each(self):
        for table in self._tables:
            self._create(table)

    def live(self, table):
        return {id: versions[-1].marker for id, versions in self.history[table].items() if versions[-1].marker}

    def _create(self, table, lag=0, *, is_quiet=False):
        last = max(max(self.history[one], default=0) for one in (_ENTITIES if table in _ENTITIES else [table]))
        id, marker = last + self._random.choice((1, 1, 1, 41)), self._marker()
        timestamp = self._timestamps[table, id] = self._sim.clock.now() - timedelta(seconds=lag)
        values = {"id": id, **self._saved(table, marker, timestamp)}
        if table in _IN_SUBSIDIARIES and len(self.history[table]) % 4 == 1:
            self.of_branch[table].add(id)
        if table == "transaction":
            self._data.insert(table, recordtype="salesorder", type="SalesOrd", createddate=timestamp, **values)
            self._add_line(id, timestamp, is_quiet)
            self._add_line(id, timestamp, is_quiet)
            self.on_order_saved(id, marker)
        else:
            values |= {"id": str(id)} if table == "accounttype" else {}
            values |= {"lastname": self._random.choice(SURNAMES)} if table == "employee" else {}
            values |= {"subsidiary": self._subsidiary_of(table, id)} if table in _IN_SUBSIDIARIES else {}
            self._data.insert(table, **values)
        self._note(table, id, marker, is_quiet)

    def _edit(self, table, id, lag, *, is_quiet=False):
        """With no `lag`, the timestamp stays."""
        timestamp, marker = self._timestamps[table, id], self._marker()
        if lag is not None:
            timestamp = self._timestamps[table, id] = max(timestamp, self._sim.clock.now() - timedelta(seconds=lag))
        self._data.update(table, _key(table, id), **self._saved(table, marker, timestamp))
        self._note(table, id, marker, is_quiet)
        if table == "transaction":
            self._edit_lines(id, timestamp, is_quiet)
            self.on_order_saved(id, marker)

    def _edit_lines(self, order, timestamp, is_quiet):
        # A save of the order takes all its lines out of a window that is being read.
        for line in self._lines[order]:
            self._note("transactionline", line, self.history["transactionline"][line][-1].marker, is_quiet)
        lines = [line for line in self._lines[order] if self.history["transactionline"][line][-1].marker]
        line, roll = self._random.choice(lines), self._random.random()
        if roll < 0.25:
            self._add_line(order, timestamp, is_quiet)
        elif roll < 0.5 and len(lines) > 1:
            self._data.delete("transactionline", line)
            self._note("transactionline", line, None, is_quiet)
        else:
            self._data.update("transactionline", line, memo=(marker := self._marker()), linelastmodifieddate=timestamp)
            self._note("transactionline", line, marker, is_quiet)

    def _add_line(self, order, timestamp, is_quiet):
        marker, line = self._marker(), len(self.history["transactionline"]) + 1
        self._data.insert(
            "transactionline",
            uniquekey=line,
            transaction=order,
            id=len(self._lines[order]) + 1,
            memo=marker,
            subsidiary=self._subsidiary_of("transaction", order),
            linelastmodifieddate=timestamp,
        )
        self._lines[order].append(line)
        if order in self.of_branch["transaction"]:
            self.of_branch["transactionline"].add(line)
        self._note("transactionline", line, marker, is_quiet)

    def _delete(self, table, id, *, is_quiet=False):
        self._data.delete(table, _key(table, id), trace=not is_quiet)
        self._note(table, id, None, is_quiet)
        for line in self._lines[id] if table == "transaction" else ():
            self._note("transactionline", line, None, is_quiet)

    def _saved(self, table, marker, timestamp):
        timestamps = {} if table == "accounttype" else {"lastmodifieddate": timestamp}
        return {MARKER_COLUMNS.get(table, "comments"): marker, **timestamps}

    def _subsidiary_of(self, table, id):
        return BRANCH if id in self.of_branch[table] else 1

    def _marker(self):
        return f"{PRIVATE}-{next(self._saves)} <&'\"é"

    def _note(self, table, id, marker, is_quiet):
        timestamp = self._timestamps.get((table, id)) if marker else None
        self.history[table][id].append(Version(self._sim.clock.now(), marker, timestamp, is_quiet))
        self._trace.note(f"account: {table} {id} is {marker or 'deleted'}{', quietly' if is_quiet else ''}")


def _key(table, id):
    return str(id) if table == "accounttype" else id
