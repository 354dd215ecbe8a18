"""A general ledger that can be filled, changed and added up."""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import cycle, islice
from random import Random

from nsexport.simulator.clock import Clock
from nsexport.simulator.data import Data
from nsexport.simulator.database import Database
from nsexport.simulator.ledger.bookkeeping import RECEIVABLES, Bookkeeper, open_amounts
from nsexport.simulator.ledger.edits import Edits
from nsexport.simulator.ledger.entries import Row, add_entries, book_rows
from nsexport.simulator.seed import past_moment, setup_rows
from nsexport.simulator.tables import TRANSACTION_TYPES

_RECORD_TYPES = ("invoice", "vendorbill", "journalentry", "itemfulfillment", "salesorder")
_EDITS = {
    "edited": Edits.edit_amount,
    "line_added": Edits.add_line,
    "line_removed": Edits.remove_line,
    "deleted": Edits.delete,
    "flipped": Edits.flip_posting,
    "recosted": Edits.recost,
}
_EDITABLE = """
    SELECT DISTINCT main.`transaction` FROM transactionline main
    JOIN transactionline other ON other.`transaction` = main.`transaction` AND other.subsidiary = main.subsidiary
    JOIN transactionaccountingline booked ON booked.`transaction` = main.`transaction` AND booked.transactionline = 0
    WHERE main.id = 0 AND other.id > 0 AND booked.accountingbook = 1 ORDER BY 1
"""
_POSTED = """
    SELECT accountingbook, subsidiary, account, booked.amount FROM transactionaccountingline booked
    LEFT JOIN transactionline line ON line.`transaction` = booked.`transaction` AND line.id = booked.transactionline
    WHERE posting = 'T' AND booked.amount IS NOT NULL
"""
# Booking more would make a large account slow to start.
_MOST_BOOKED = 5000
_FIRST_TRANSACTIONS = f"""
    SELECT id, id IN (SELECT `transaction` FROM transactionline) FROM `transaction` ORDER BY id LIMIT {_MOST_BOOKED}
"""
_PARTIES = "SELECT id, subsidiary FROM customer UNION ALL SELECT id, subsidiary FROM vendor"


class Ledger:
    def __init__(self, database: Database, data: Data, clock: Clock) -> None:
        self._database = database
        self._data = data
        self._clock = clock

    def seed(self, transactions: int, seed: int = 1) -> None:
        """Adds transactions of the past year, and the books, subsidiaries and accounts that are missing."""
        random, now = Random(seed), self._clock.now()
        setup = setup_rows(now) | {"accountingbook": book_rows()}
        with self._database.lock:
            for table in ("currency", "subsidiary", "account", "accountingbook"):
                present = {row["id"] for row in self._data.rows(table)}
                for id, row in enumerate(setup[table], 1):
                    if id not in present:
                        self._data.insert(table, **row | {"id": id, "lastmodifieddate": now - timedelta(days=365)})
            self._add([past_moment(now, random) for _ in range(transactions)], random)

    def book_documents(self, seed: int = 1) -> None:
        """Posts the transactions of `data.seed`, with periods, due dates and payments. No timestamp moves."""
        data = self._data
        with self._database.lock:
            has_lines = dict(self._database.connection.execute(_FIRST_TRANSACTIONS).fetchall())
            before = {id: data.rows("transaction", id=id)[0] for id in has_lines}
            periods = {row["startdate"]: row["id"] for row in data.rows("accountingperiod")}
            headers = [row.copy() for row in before.values()]
            for row in headers:
                row["postingperiod"] = periods.get(row["trandate"].replace(day=1))
            bookkeeper = Bookkeeper(data, dict(self._database.connection.execute(_PARTIES).fetchall()), Random(seed))
            bookkeeper.book([row for row in headers if not has_lines[row["id"]]])
            for row in headers:
                changed = {name: value for name, value in row.items() if value != before[row["id"]][name]}
                data.update("transaction", row["id"], **changed, lastmodifieddate=row["lastmodifieddate"])
            self._leave_journals_open({row["id"] for row in headers if row["recordtype"] == "journalentry"})

    def churn(self, changes: int, seed: int) -> dict[str, list[int]]:
        """Makes each kind of change in turn, each to another transaction. Returns their ids by kind."""
        random = Random(seed)
        changed: dict[str, list[int]] = {kind: [] for kind in ("created", *_EDITS)}
        kinds = list(islice(cycle(changed), changes))
        edits = [kind for kind in kinds if kind in _EDITS]
        with self._database.lock:
            editable = [id for [id] in self._database.connection.execute(_EDITABLE)]
            if len(editable) < len(edits):
                raise ValueError(f"The ledger is too small for {changes} changes. Seed more transactions first.")
            for kind, id in zip(edits, random.sample(editable, len(edits)), strict=True):
                _EDITS[kind](Edits(self._data, id, random))
                changed[kind].append(id)
            changed["created"] = self._add([self._clock.now()] * kinds.count("created"), random)
        return changed

    def trial_balance(self) -> dict[tuple[int, int, int], Decimal]:
        """Returns the sum of the posting lines by book, subsidiary and account, whatever the role can see."""
        totals: dict[tuple[int, int, int], Decimal] = defaultdict(Decimal)
        with self._database.lock:
            for book, subsidiary, account, amount in self._database.connection.execute(_POSTED):
                totals[book, subsidiary, account] += Decimal(amount)
        return dict(totals)

    def _leave_journals_open(self, journals: set[int]) -> None:
        for row in self._data.rows("transactionaccountingline", account=RECEIVABLES):
            if row["transaction"] in journals:
                key = (row["transaction"], row["transactionline"], row["accountingbook"])
                columns = open_amounts(row["amount"], Decimal()) | {"lastmodifieddate": row["lastmodifieddate"]}
                self._data.update("transactionaccountingline", key, **columns)

    def _add(self, timestamps: list[datetime], random: Random) -> list[int]:
        first = self._data.next_id("transaction")
        headers = [
            _header(id, timestamp, random.choice(_RECORD_TYPES)) for id, timestamp in enumerate(timestamps, first)
        ]
        totals = add_entries(self._data, headers, random)
        self._data.insert_many("transaction", (header | {"total": totals[header["id"]]} for header in headers))
        return [header["id"] for header in headers]


def _header(id: int, timestamp: datetime, record_type: str) -> Row:
    return {
        "id": id,
        "recordtype": record_type,
        "type": TRANSACTION_TYPES[record_type],
        "tranid": f"{record_type[:2].upper()}{id}",
        "trandate": timestamp.date(),
        "posting": record_type != "salesorder",
        "voided": False,
        "createddate": timestamp,
        "lastmodifieddate": timestamp,
    }
