"""The account's users. Each save writes a marker that no other has, so a published row names its version."""

import itertools
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.fault_simulation.feeds import OVERLAP, SURNAMES

PRIVATE = "Private"
_COUNTS = {"customer": 14, "vendor": 4, "employee": 10, "contact": 40, "transaction": 7}


class Version(NamedTuple):
    visible_at: datetime
    # None once it is deleted.
    marker: str | None


class Account:
    def __init__(self, sim, random, trace):
        self._sim, self._data, self._random, self._trace = sim, sim.data, random, trace
        self._saves, self._timestamps, self._lines = itertools.count(1), {}, defaultdict(list)
        # By table and id, oldest first. It is the truth against which the exports are judged.
        self.history = defaultdict(lambda: defaultdict(list))
        self.on_order_saved = lambda id, marker: None

    def fill(self):
        self._data.add_custom_field("vendor", "custentity_exported", "Check Box")
        self._sim.searches.add("customsearch_orders", type="salesorder", columns=["internalid", "memo"])
        for table, count in _COUNTS.items():
            for _ in range(count):
                self._create(table)

    def change_something(self):
        table = self._random.choice(("customer",) * 4 + ("transaction",) * 3 + ("vendor", "employee"))
        live, roll = self.live(table), self._random.random()
        if roll < 0.2 or table == "vendor":
            self._create(table)
        elif roll < 0.35 and len(live) > 6:
            self._delete(table, self._random.choice(list(live)))
        else:
            self._edit(table, self._random.choice(list(live)))

    def create_one_of_each(self):
        for table in ("customer", "vendor", "transaction"):
            self._create(table)

    def live(self, table):
        return {id: versions[-1].marker for id, versions in self.history[table].items() if versions[-1].marker}

    def _create(self, table):
        id, marker = self._data.next_id(table) + self._random.choice((0, 0, 0, 40)), self._marker()
        if table == "transaction":
            self._data.insert(table, id=id, recordtype="salesorder", type="SalesOrd", memo=marker)
            self._add_line(id)
            self._add_line(id)
            self.on_order_saved(id, marker)
        else:
            surname = {"lastname": self._random.choice(SURNAMES)} if table == "employee" else {}
            self._data.insert(table, id=id, comments=marker, **surname)
        self._timestamps[table, id] = self._sim.clock.now()
        self._note(table, id, marker)

    def _edit(self, table, id):
        # A save may become visible some time after its timestamp.
        lag = timedelta(seconds=self._random.choice((0, self._random.uniform(0, OVERLAP - 5))))
        timestamp = self._timestamps[table, id] = max(self._timestamps[table, id], self._sim.clock.now() - lag)
        marker = self._marker()
        self._data.update(
            table, id, lastmodifieddate=timestamp, **{"memo" if table == "transaction" else "comments": marker}
        )
        self._note(table, id, marker)
        if table == "transaction":
            self._edit_lines(id, timestamp)
            self.on_order_saved(id, marker)

    def _edit_lines(self, order, timestamp):
        # A save of the order takes all its lines out of a window that is being read.
        for line in self._lines[order]:
            self._note("transactionline", line, self.history["transactionline"][line][-1].marker)
        lines = [line for line in self._lines[order] if self.history["transactionline"][line][-1].marker]
        line, roll = self._random.choice(lines), self._random.random()
        if roll < 0.25:
            self._add_line(order)
        elif roll < 0.5 and len(lines) > 1:
            self._data.delete("transactionline", line)
            self._note("transactionline", line, None)
        else:
            self._data.update("transactionline", line, memo=(marker := self._marker()), linelastmodifieddate=timestamp)
            self._note("transactionline", line, marker)

    def _add_line(self, order):
        marker, number = self._marker(), len(self._lines[order]) + 1
        line = self._data.insert("transactionline", transaction=order, id=number, memo=marker)
        self._lines[order].append(line)
        self._note("transactionline", line, marker)

    def _delete(self, table, id):
        self._data.delete(table, id)
        self._note(table, id, None)
        for line in self._lines[id] if table == "transaction" else ():
            self._note("transactionline", line, None)

    def _marker(self):
        return f"{PRIVATE}-{next(self._saves)} <&'\"é"

    def _note(self, table, id, marker):
        self.history[table][id].append(Version(self._sim.clock.now(), marker))
        self._trace.note(f"account: {table} {id} is {marker or 'deleted'}")
